#include "cli/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "base/text.h"

namespace hr::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets one
  return value == nullptr ? "" : value;
}

bool is_terminal() {
  return ::isatty(STDERR_FILENO) == 1 && variable("TERM") != "dumb";
}

void show(std::string_view text) {
  (void)std::fwrite(text.data(), 1, text.size(), stderr);
}

std::string time_text(double seconds) {
  const auto whole = static_cast<std::uint64_t>(std::min(seconds + 0.5, 1e9));
  return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                      : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

std::string size_text(std::uint64_t bytes) {
  constexpr std::array kUnits = {"kB", "MB", "GB", "TB", "PB", "EB"};
  if (bytes < 1000) {
    return fmt::format("{} B", bytes);
  }
  double size = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; size >= 999.95; ++unit) {
    size /= 1000;
  }
  return fmt::format("{:.1f} {}", size, kUnits.at(unit));
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

void complain(std::string_view kind, std::string_view message) {
  const bool colour = is_terminal() && variable("NO_COLOR").empty();
  std::string text(is_terminal() ? kEraseLine : "");
  text += colour ? fmt::format("\x1b[1;{}m{}:\x1b[0m ", kind == "error" ? 31 : 33, kind)
                 : fmt::format("{}: ", kind);
  while (!message.empty()) {
    const std::string_view line = message.substr(0, message.find('\n'));
    text += printable(line) + '\n';
    message.remove_prefix(std::min(message.size(), line.size() + 1));
  }
  show(text);
}

Progress::Progress(std::string action, std::optional<std::uint64_t> total)
    : action_(std::move(action)), total_(total), shown_(is_terminal()) {}

Progress::~Progress() {
  show(shown_ ? kEraseLine : "");
}

double Progress::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Progress::advance(std::uint64_t count) {
  done_ += count;
  if (!shown_ || seconds() < next_draw_) {
    return;
  }
  next_draw_ = seconds() + 0.1;
  const double rate = static_cast<double>(done_) / seconds();
  const std::string speed = with_commas(static_cast<std::uint64_t>(rate)) + "/s";
  std::string line = fmt::format("{} {}  {}", action_, with_commas(done_), speed);
  if (total_ && done_ > 0 && done_ <= *total_) {
    constexpr std::uint64_t kWidth = 20;
    line = fmt::format("{} [{:<{}}] {} of {}  {}  {} left", action_,
                       std::string(done_ * kWidth / *total_, '#'), kWidth, with_commas(done_),
                       with_commas(*total_), speed,
                       time_text(static_cast<double>(*total_ - done_) / rate));
  }
  // A line that wraps could not be drawn over.
  winsize window{};
  const bool sized = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  show(std::string(kEraseLine) + line.substr(0, sized ? window.ws_col - 1U : 79));
}

}  // namespace hr::cli
