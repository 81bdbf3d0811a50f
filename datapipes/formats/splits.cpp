#include "datapipes/formats/splits.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/storage/path.h"

namespace hr {

std::vector<std::string> words_in(std::string_view text) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";
  const std::string lower = lower_case(text);
  std::vector<std::string> words;
  for (std::size_t at = lower.find_first_of(kLetters); at != std::string::npos;) {
    const std::size_t end =
        lower.compare(at, 4, "t10k") == 0 ? at + 4 : lower.find_first_not_of(kLetters, at);
    words.push_back(lower.substr(at, end - at));
    at = lower.find_first_of(kLetters, end);
  }
  return words;
}

std::string split_named(std::string_view word) {
  const std::string lower = lower_case(word);
  const std::string_view name = lower;
  if (name == "train" || name == "training") {
    return "train";
  }
  if (name == "val" || name == "valid" || name == "validation" || name == "eval" || name == "dev") {
    return "val";
  }
  return name == "test" || name == "testing" || name == "t10k" ? "test" : "";
}

std::string split_word_in(std::string_view path) {
  std::vector<std::string> words = words_in(path);
  while (!words.empty() && split_named(words.back()).empty()) {
    words.pop_back();
  }
  return words.empty() ? "" : words.back();
}

std::string split_in(std::string_view path) {
  return split_named(split_word_in(path));
}

bool same_split(std::string_view first, std::string_view second) {
  const std::string named = split_named(first);
  return named.empty() ? lower_case(first) == lower_case(second) : named == split_named(second);
}

void throw_mixed_splits(const std::string& path, const std::set<std::string>& splits) {
  const std::string names = fmt::format("{}", fmt::join(splits, " and "));
  throw DataError(
      fmt::format("{} holds the splits {}, which must not be mixed. Open one of them, "
                  "by its own path or with split={}.",
                  quote(path), printable(names.substr(0, 400)),
                  quote(splits.contains("train") ? "train" : *splits.begin())));
}

void throw_no_split(const std::string& path, const std::string& split) {
  throw DataError(fmt::format("{} has no split {}.", quote(path), quote(split)));
}

}  // namespace hr
