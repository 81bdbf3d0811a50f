#include "datapipes/formats/records/rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/scans/identity.h"
#include "datapipes/storage/access.h"

namespace hr {

void Starts::add(std::uint64_t rows) {
  if (rows > INT64_MAX - total()) {
    throw DataError("the files claim to hold more than 2^63 rows.");
  }
  ends_.push_back(total() + rows);
}

Starts::Spot Starts::find(std::uint64_t index) const {
  const auto part =
      static_cast<std::size_t>(std::ranges::upper_bound(ends_, index) - ends_.begin());
  return {part, index - (part == 0 ? 0 : ends_[part - 1])};
}

SourceRows::SourceRows(Source source) : source_(std::move(source)) {}

std::string SourceRows::identity() const {
  return fmt::format("{} rows in {}", with_commas(size()), identity_of_files(source_.paths));
}

bool SourceRows::replayable() const {
  return std::ranges::none_of(source_.paths, is_pipe);
}

std::string SourceRows::name(std::uint64_t index, Key /*epoch*/) const {
  const auto [file, row] = files_.find(index);
  return fmt::format("{}, row {}", public_name(source_.paths[file]), row);
}

std::vector<std::size_t> choose_columns(const std::vector<std::string>& names,
                                        const std::vector<std::string>& wanted,
                                        const std::string& subject) {
  std::vector<std::size_t> places(wanted.empty() ? names.size() : 0);
  std::iota(places.begin(), places.end(), 0);
  for (const std::string& name : wanted) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      throw std::invalid_argument(fmt::format("{} has no column {}. It has {}.", subject,
                                              quote(name), quoted_names(names)));
    }
    places.push_back(static_cast<std::size_t>(found - names.begin()));
  }
  return places;
}

std::string quoted_names(const std::vector<std::string>& names) {
  constexpr std::size_t kMostShown = 30;
  std::string text = names.empty() ? "none" : "";
  for (std::size_t i = 0; i < std::min(names.size(), kMostShown); ++i) {
    text += (i == 0 ? "" : ", ") + quote(std::string_view(names[i]).substr(0, 100));
  }
  return names.size() > kMostShown ? text + " and more" : text;
}

}  // namespace hr
