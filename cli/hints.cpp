#include "cli/hints.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace hr::cli {
namespace {

std::size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t changed = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({changed, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string flag_hints(std::string_view message) {
  constexpr auto kFlags = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"split=", "--from-split"},
      {"format=", "--from"},
      {"encoding=", "--encoding"},
      {"delimiter=", "--delimiter"},
      {"header=", "--header"},
      {"types=", "--types"},
      {"root=", "--root"},
      {"dtype=", "--dtype"},
      {"sequence_length=", "--sequence-length"},
      {"last_dot=", "--last-dot"},
      {"allow_missing_end=", "--allow-missing-end"},
      {"set_limits", "--limit NAME=N"},
  });
  std::string hints;
  for (const auto& [option, flag] : kFlags) {
    if (message.find(" " + std::string(option)) != std::string_view::npos) {
      hints += fmt::format("\nFor {}, this command has {}.", option, flag);
    }
  }
  return hints;
}

std::string suggestion(const std::string& word, const std::vector<std::string>& known) {
  std::string nearest;
  std::size_t least = std::min<std::size_t>(word.size() / 3, 3) + 2;
  for (const std::string& candidate : known) {
    const bool begins = word.size() > 3 && candidate.starts_with(word);
    if (const std::size_t distance = begins ? 1 : edit_distance(word, candidate);
        distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest.empty() ? "" : fmt::format(" Did you mean {}?", nearest);
}

}  // namespace hr::cli
