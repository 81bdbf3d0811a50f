/// What the command shows while it runs, and how it writes numbers.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

namespace hr::cli {

/// "1.5 GB".
std::string size_text(std::uint64_t bytes);

/// "1 shard", "1,200 shards".
std::string counted(std::uint64_t count, std::string_view noun);

/// A line on stderr that starts with `kind`, which is in colour on a terminal unless NO_COLOR is
/// set. `message` may have several lines.
void complain(std::string_view kind, std::string_view message);

/// A bar with the rate and the time left. It is drawn only if stderr is a terminal.
class Progress {
 public:
  Progress(std::string action, std::optional<std::uint64_t> total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void advance(std::uint64_t count = 1);
  double seconds() const;

 private:
  std::string action_;
  std::optional<std::uint64_t> total_;
  std::uint64_t done_ = 0;
  bool shown_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double next_draw_ = 0.1;
};

}  // namespace hr::cli
