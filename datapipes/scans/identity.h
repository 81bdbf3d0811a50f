/// What a source says of its files in `Stage::identity`.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace hr {

/// "12 files, 1,200 bytes, digest 9f…": of their sizes, and their names from the deepest folder
/// that holds them all. A pipe has no size.
std::string identity_of_files(const std::vector<std::string>& paths);

/// The same for files whose sizes are known. `path` gives the one of each number.
std::string identity_of_files(const std::vector<std::uint64_t>& sizes,
                              const std::function<std::string(std::size_t)>& path);

/// The sizes of `count` files, asked for side by side. A file that is missing has none, since
/// reading it is what should fail.
std::vector<std::uint64_t> sizes_of_files(std::size_t count,
                                          const std::function<std::string(std::size_t)>& path);

/// An identity that is computed on first use. It takes no lock, so forks and threads are safe.
class LazyIdentity {
 public:
  LazyIdentity() = default;
  LazyIdentity(const LazyIdentity&) = delete;
  LazyIdentity& operator=(const LazyIdentity&) = delete;
  ~LazyIdentity();

  const std::string& get(const std::function<std::string()>& compute) const;

 private:
  mutable std::atomic<const std::string*> text_ = nullptr;
};

}  // namespace hr
