#include "datapipes/scans/scan_cache.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <chrono>
#include <thread>
#include <utility>

#include "datapipes/scans/cache_entry.h"
#include "datapipes/storage/access.h"

namespace hr {
namespace {

constexpr std::uint64_t kSmallFile = std::uint64_t{1} << 20;

std::string state_of(const FileStatus& status) {
  return fmt::format("{} {}", status.size, status.version);
}

/// Whether any change from now on will give the file another mtime. It waits for that where the
/// file system's clock is fine enough.
bool settles(const std::string& path, bool may_wait) {
  using std::chrono::nanoseconds;
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) {
    return false;
  }
  const auto stamp = std::chrono::seconds(status.st_mtime) + nanoseconds(status.st_mtim.tv_nsec);
  const nanoseconds age = std::chrono::system_clock::now().time_since_epoch() - stamp;
  const nanoseconds tick = clock_tick(stamp);
  if (std::chrono::abs(age) >= tick) {
    return true;
  }
  if (!may_wait || tick >= kSlowScan) {
    return false;
  }
  std::this_thread::sleep_for(tick - age);
  return true;
}

Buffer aligned(Buffer bytes) {
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(bytes.data()) % 8 == 0;
  return is_aligned ? std::move(bytes) : Buffer::copy_of(bytes.view());
}

}  // namespace

Scanned scan_through_cache(std::string_view kind, const File& file,
                           const std::function<Buffer()>& scan) {
  const FileStatus status = file.path.empty() ? FileStatus() : status_of(file.path);
  const bool outdated =
      is_url(file.path) && !file.version.empty() && file.version != status.version;
  if (status.version.empty() || outdated || is_pipe(file.path)) {
    return {aligned(scan())};
  }
  // Members that are packed together have one range, and differ only in name.
  const std::string range = fmt::format("{} {} {}", file.offset, file.size.value_or(UINT64_MAX),
                                        file.packing ? "/" + file.name : "");
  const CacheEntry entry({kind, canonical_path(file.path), range});
  const std::string state = state_of(status);
  if (std::optional<Buffer> bytes = entry.load(state)) {
    return {std::move(*bytes), true};
  }

  const bool remote = is_url(file.path);
  const bool large = remote || file.size.value_or(status.size) >= kSmallFile;
  const bool settled = remote || settles(file.path, large);
  const auto start = std::chrono::steady_clock::now();
  Buffer bytes = aligned(scan());
  const bool worthwhile = large || std::chrono::steady_clock::now() - start >= kSlowScan;
  if (settled && worthwhile && state_of(status_of(file.path)) == state &&
      entry.store(state, {bytes.view()})) {
    // Mapped, it is shared with the other ranks, and the system may page it out.
    if (std::optional<Buffer> mapped = entry.load(state)) {
      return {std::move(*mapped), true};
    }
  }
  return {std::move(bytes)};
}

Buffer cached_scan(std::string_view kind, const File& file, const std::function<Buffer()>& scan) {
  return scan_through_cache(kind, file, scan).bytes;
}

}  // namespace hr
