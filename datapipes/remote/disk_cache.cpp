#include "datapipes/remote/disk_cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "base/digest.h"
#include "base/unique_fd.h"
#include "datapipes/remote/settings.h"

namespace hr::remote {
namespace {

// Note [The disk cache]
// A block's file is named by a digest of its URL and its number, and says of which version it is.
// Readers take no lock: a block appears by a rename, and has a checksum, since nothing is synced.
// Writers hold a lock on the file "usage", which counts the bytes, and make room before they write.

constexpr std::uint64_t kBlock = std::uint64_t{256} << 10;
constexpr std::uint64_t kPage = 4096;

struct Header {
  std::uint64_t checksum = 0;
  std::uint64_t file_size = 0;
  std::uint64_t version_size = 0;
  std::array<char, 232> version{};

  std::string_view version_text() const {
    return {version.data(), std::min<std::size_t>(version_size, version.size())};
  }
};

std::uint64_t on_disk(std::uint64_t size) {
  return (size + kPage - 1) / kPage * kPage;
}

bool read_exactly(const UniqueFd& fd, void* target, std::size_t size, off_t offset) {
  return ::pread(fd.get(), target, size, offset) == static_cast<ssize_t>(size);
}

bool write_exactly(const UniqueFd& fd, const void* bytes, std::size_t size, off_t offset) {
  return ::pwrite(fd.get(), bytes, size, offset) == static_cast<ssize_t>(size);
}

/// The right to write, if it could be had soon.
class Writer {
 public:
  Writer(std::string folder, std::uint64_t limit) : folder_(std::move(folder)), limit_(limit) {
    std::error_code ignored;
    std::filesystem::create_directories(folder_, ignored);
    usage_.reset(::open((folder_ + "usage").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    for (int tries = 0; usage_ && ::flock(usage_.get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
      if (errno != EWOULDBLOCK || tries == 250) {
        usage_.reset();
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    if (usage_ && !read_exactly(usage_, &used_, sizeof used_, 0)) {
      used_ = limit_;
    }
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  // Closing would not do, if a child has been forked meanwhile.
  ~Writer() { ::flock(usage_.get(), LOCK_UN); }

  void write(const std::string& path, const Header& header, std::string_view bytes) {
    const std::uint64_t size = on_disk(sizeof header + bytes.size());
    if (!usage_ || size > limit_) {
      return;
    }
    if (used_ > limit_ - size) {
      evict_to(std::min(limit_ - size, limit_ / 10 * 8));
    }
    if (used_ > limit_ - size) {
      return;
    }
    // Counted first, so that a kill leaves the count too high, which the next eviction mends.
    used_ += size;
    const std::string incoming = folder_ + "incoming";
    const UniqueFd fd(::open(incoming.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!write_exactly(usage_, &used_, sizeof used_, 0) ||
        !write_exactly(fd, &header, sizeof header, 0) ||
        !write_exactly(fd, bytes.data(), bytes.size(), sizeof header) ||
        std::rename(incoming.c_str(), path.c_str()) != 0) {
      ::unlink(incoming.c_str());
    }
  }

 private:
  /// Removes the blocks that were used longest ago, and counts the rest.
  void evict_to(std::uint64_t goal) {
    std::vector<std::tuple<time_t, long, std::uint64_t, std::string>> blocks;
    used_ = 0;
    std::error_code error;
    for (std::filesystem::directory_iterator it(folder_, error), end; !error && it != end;
         it.increment(error)) {
      if (struct stat status{};
          it->path().extension() == ".block" && ::stat(it->path().c_str(), &status) == 0) {
        const std::uint64_t size = on_disk(static_cast<std::uint64_t>(status.st_size));
        blocks.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, size, it->path());
        used_ += size;
      }
    }
    std::ranges::sort(blocks);
    for (const auto& [seconds, nanoseconds, size, path] : blocks) {
      used_ -= used_ > goal && ::unlink(path.c_str()) == 0 ? size : 0;
    }
  }

  std::string folder_;
  std::uint64_t limit_;
  UniqueFd usage_;
  std::uint64_t used_ = 0;
};

class CachedFetch final : public Fetch {
 public:
  CachedFetch(Range range, const storage::Options& options)
      : range_(std::move(range)),
        folder_(options.cache_dir + "/blocks-1/"),
        limit_(options.cache_size),
        name_(Digest().add(range_.url).hex()),
        start_(range_.offset / kBlock * kBlock) {
    if (!all_present()) {
      fetch_ = fetch_blocks();
    } else if (range_.version.empty()) {
      check_ = backend_of(range_.url).start({.url = range_.url, .length = 1});
    }
  }

  Piece get() override {
    std::optional<Piece> piece;
    if (fetch_ == nullptr &&
        (check_ == nullptr || check_->get().version == found_.version_text())) {
      piece = load();
    }
    if (!piece) {
      piece = (fetch_ != nullptr ? std::move(fetch_) : fetch_blocks())->get();
      store(*piece);
    }
    const std::size_t lead = std::min(range_.offset - start_, piece->bytes.size());
    const Buffer wanted =
        piece->bytes.slice(lead, std::min(range_.length, piece->bytes.size() - lead));
    // A small member must not hold its whole block in memory.
    piece->bytes =
        wanted.size() < piece->bytes.size() / 2 ? Buffer::copy_of(wanted.view()) : wanted;
    return std::move(*piece);
  }

 private:
  std::string path_at(std::uint64_t offset) const {
    return fmt::format("{}{}-{}.block", folder_, name_, offset / kBlock);
  }

  std::uint64_t blocks_end() const { return (range_.end() + kBlock - 1) / kBlock * kBlock; }

  std::uint64_t checksum(const Header& header, std::uint64_t offset, std::string_view bytes) const {
    return Digest()
        .add(offset)
        .add(range_.url)
        .add(header.file_size)
        .add(header.version_text())
        .add(bytes)
        .bits();
  }

  std::unique_ptr<Fetch> fetch_blocks() const {
    return backend_of(range_.url)
        .start({range_.url, range_.version, start_, blocks_end() - start_});
  }

  bool all_present() {
    const UniqueFd fd(::open(path_at(start_).c_str(), O_RDONLY | O_CLOEXEC));
    bool present = fd && read_exactly(fd, &found_, sizeof found_, 0) && found_.file_size > start_ &&
                   (range_.version.empty() || range_.version == found_.version_text());
    for (std::uint64_t at = start_ + kBlock;
         present && at < std::min(range_.end(), found_.file_size); at += kBlock) {
      present = ::access(path_at(at).c_str(), R_OK) == 0;
    }
    return present;
  }

  std::optional<Piece> load() const {
    const auto [bytes, data] = Buffer::allocate(std::min(blocks_end(), found_.file_size) - start_);
    for (std::uint64_t at = 0; at < bytes.size(); at += kBlock) {
      const std::string_view block = bytes.view().substr(at, kBlock);
      const UniqueFd fd(::open(path_at(start_ + at).c_str(), O_RDONLY | O_CLOEXEC));
      Header header;
      if (!read_exactly(fd, &header, sizeof header, 0) ||
          !read_exactly(fd, data + at, block.size(), sizeof header) ||
          header.checksum != checksum(found_, start_ + at, block)) {
        return std::nullopt;
      }
      ::futimens(fd.get(), nullptr);
    }
    return Piece{bytes, found_.file_size, std::string(found_.version_text())};
  }

  void store(const Piece& piece) const {
    Header header{0, piece.size.value_or(0), piece.version.size()};
    if (!piece.ranges || piece.version.empty() || piece.version.size() > header.version.size() ||
        start_ + piece.bytes.size() != std::min(blocks_end(), header.file_size)) {
      return;
    }
    std::ranges::copy(piece.version, header.version.begin());
    Writer writer(folder_, limit_);
    for (std::uint64_t at = 0; at < piece.bytes.size(); at += kBlock) {
      const std::string_view block = piece.bytes.view().substr(at, kBlock);
      header.checksum = checksum(header, start_ + at, block);
      writer.write(path_at(start_ + at), header, block);
    }
  }

  Range range_;
  std::string folder_;
  std::uint64_t limit_;
  std::string name_;
  std::uint64_t start_;
  Header found_;
  /// The blocks themselves; or, if they are here and no version was stated, which is current.
  std::unique_ptr<Fetch> fetch_;
  std::unique_ptr<Fetch> check_;
};

}  // namespace

std::unique_ptr<Fetch> start_cached(const Range& range) {
  const storage::Options& options = current_options();
  if (options.cache_dir.empty()) {
    return backend_of(range.url).start(range);
  }
  return std::make_unique<CachedFetch>(range, options);
}

}  // namespace hr::remote
