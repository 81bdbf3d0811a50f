#include "datapipes/scans/local_bytes.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/limits.h"
#include "base/unique_fd.h"

namespace hr {
namespace {

bool is_on_this_machine(int fd) {
  constexpr std::uint32_t kZfs = 0x2FC12FC1;
  constexpr std::array<std::uint32_t, 7> kKinds = {EXT4_SUPER_MAGIC,
                                                   XFS_SUPER_MAGIC,
                                                   BTRFS_SUPER_MAGIC,
                                                   F2FS_SUPER_MAGIC,
                                                   TMPFS_MAGIC,
                                                   OVERLAYFS_SUPER_MAGIC,
                                                   kZfs};
  struct statfs status{};
  return ::fstatfs(fd, &status) == 0 &&
         std::ranges::count(kKinds, static_cast<std::uint32_t>(status.f_type)) > 0;
}

std::optional<Buffer> load(const std::string& path, bool replaceable) {
  constexpr std::size_t kWorthMapping = 16 << 10;
  const UniqueFd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!fd || ::fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size >= kWorthMapping && (!replaceable || is_on_this_machine(fd.get()))) {
    void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd.get(), 0);
    if (start != MAP_FAILED) {
      return Buffer(std::shared_ptr<void>(start, [size](void* data) { ::munmap(data, size); }),
                    {static_cast<const std::uint8_t*>(start), size});
    }
  }
  if (size > limits().member_bytes) {
    return std::nullopt;
  }
  const auto [bytes, data] = Buffer::allocate(size);
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = ::read(fd.get(), data + done, size - done);
    if (count > 0) {
      done += static_cast<std::size_t>(count);
    } else if (count == 0 || errno != EINTR) {
      return std::nullopt;
    }
  }
  return bytes;
}

}  // namespace

std::optional<Buffer> local_bytes(const std::string& path) {
  return load(path, false);
}

std::optional<Buffer> replaceable_bytes(const std::string& path) {
  return load(path, true);
}

}  // namespace hr
