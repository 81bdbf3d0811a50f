/// What each kind of remote storage can do.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "datapipes/remote/filesystem.h"
#include "datapipes/remote/range.h"
#include "datapipes/streams/stream.h"

namespace hr::remote {

/// A length that no file reaches.
inline constexpr std::uint64_t kToTheEnd = std::uint64_t{1} << 62;

/// The server has nothing against the credentials, but they do not allow this.
class Refused : public NetworkError {
 public:
  using NetworkError::NetworkError;
};

/// A range on its way. Destroying it ends the request.
class Fetch {
 public:
  virtual ~Fetch() = default;

  /// Waits for it. Call it once. Throws FileError or NetworkError.
  virtual Piece get() = 0;
};

enum class Depth : std::uint8_t {
  /// Enough to tell whether the folder exists.
  any,
  children,
  all,
};

/// Safe to share between threads, and never destroyed.
class Backend {
 public:
  virtual ~Backend() = default;

  /// `range` is not empty. This waits for nothing but credentials.
  virtual std::unique_ptr<Fetch> start(const Range& range) const = 0;

  /// Throws FileError if `url` is not a file.
  virtual FileStatus status(const std::string& url) const;

  /// Visits what lies in `folder`, which ends in a slash, and has a name that starts with `stem`.
  /// A folder that exists and is empty may give an entry with no name.
  virtual void list(const std::string& folder, const std::string& stem, Depth depth,
                    const std::function<void(storage::Entry)>& visit) const = 0;

  /// Whether the file has ranges, if that is known without asking.
  virtual std::optional<bool> known_ranges(const std::string& /*url*/) const { return true; }

  /// For a file without ranges: all of `range` in one request.
  virtual std::unique_ptr<Stream> stream(const Range& range) const;
};

/// Throws std::invalid_argument if nothing serves the scheme.
const Backend& backend_of(const std::string& url);

}  // namespace hr::remote
