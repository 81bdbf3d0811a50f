/// How remote storage is reached. docs/reference/storage.md says where the defaults come from.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace hr::storage {

struct Credentials {
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;
  /// New ones are asked for some minutes before this.
  std::optional<std::chrono::system_clock::time_point> expires;
};

/// An empty string leaves the choice to the environment.
struct Options {
  /// For a service other than Amazon's: "https://storage.example.com:9000".
  std::string endpoint;
  std::string region;
  std::string profile;
  /// Signs nothing, whatever credentials there are.
  bool anonymous = false;
  /// Called in each process that reads, on any thread, and again when its result expires.
  std::function<Credentials()> credentials;
  /// The certificates to trust, in place of the system's.
  std::string ca_file;

  /// How often in a row a request is repeated without getting any further.
  int retries = 8;
  /// Seconds before the first retry. It doubles each time, up to a hundredfold.
  double backoff = 0.1;
  /// Seconds without a byte, after which a request is repeated.
  double stall_timeout = 20;
  /// How many requests one process has under way for data that nobody waits for yet.
  int connections = 128;
  /// How many bytes are fetched ahead of a stream.
  std::uint64_t read_ahead = std::uint64_t{32} << 20;

  /// Where to keep what was fetched, if anywhere, and how many bytes at most.
  std::string cache_dir;
  std::uint64_t cache_size = std::uint64_t{10} << 30;
};

/// Sets the options of the whole process, and of the workers that it starts from then on. Throws
/// std::invalid_argument for one that is out of range.
void configure(Options options);

/// What was configured last.
Options options();

}  // namespace hr::storage
