/// The latest things that a loader did, and their form as a Chrome trace.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hr {

/// Not safe between threads.
class Timeline {
 public:
  static constexpr std::size_t kMostSpans = 65'536;

  /// The rows of the trace. Worker n is at `kFirstWorker + n`.
  static constexpr int kLoop = 0;
  static constexpr int kOrder = 1;
  static constexpr int kFirstWorker = 2;

  struct Span {
    /// In nanoseconds.
    std::int64_t start = 0;
    std::int64_t duration = 0;
    int row = 0;
    /// Its place among the names that `write` is given.
    std::uint32_t name = 0;
  };

  /// Past `kMostSpans`, it takes the place of the oldest.
  void add(const Span& span);

  /// The file appears whole or not at all. A name may hold any bytes.
  void write(const std::string& path, const std::vector<std::string>& names) const;

 private:
  std::vector<Span> spans_;
  std::size_t oldest_ = 0;
};

}  // namespace hr
