/// Who signs requests to S3, and where they go, by the rules of Amazon's own tools.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "datapipes/remote/settings.h"
#include "datapipes/remote/waiting.h"

namespace hr::remote {

using Profile = std::map<std::string, std::string>;

/// The chosen profile's keys from both of the AWS files. Throws NetworkError if one was named and
/// is in neither.
Profile read_profile(const Settings& settings);

/// Keeps credentials until shortly before they expire. Safe to share between threads.
class CredentialStore {
 public:
  explicit CredentialStore(std::shared_ptr<const Settings> settings)
      : settings_(std::move(settings)) {}

  /// Nothing for anonymous access. They are looked up anew if they are those that a server
  /// `rejected`. Throws NetworkError.
  std::optional<storage::Credentials> get(const storage::Credentials* rejected = nullptr);

 private:
  std::shared_ptr<const Settings> settings_;
  PatientMutex mutex_;
  std::optional<storage::Credentials> held_;
  std::chrono::system_clock::time_point renew_at_;
  /// Why the last look failed, which stands until `renew_at_`.
  std::string failure_;
};

bool same_keys(const storage::Credentials& a, const storage::Credentials& b);

}  // namespace hr::remote
