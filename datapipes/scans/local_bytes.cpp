#include "datapipes/scans/local_bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/limits.h"
#include "base/unique_fd.h"

namespace hr {

std::optional<Buffer> local_bytes(const std::string& path) {
  constexpr std::size_t kWorthMapping = 16 << 10;
  const UniqueFd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!fd || ::fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size >= kWorthMapping) {
    void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd.get(), 0);
    if (start != MAP_FAILED) {
      return Buffer(std::shared_ptr<void>(start, [size](void* data) { ::munmap(data, size); }),
                    {static_cast<const std::uint8_t*>(start), size});
    }
    if (size > limits().member_bytes) {
      return std::nullopt;
    }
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

}  // namespace hr
