#include "tensor_engine/ops/products/subscripts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace hr::ops {
namespace {

[[noreturn]] void refuse(std::string_view equation, std::string_view problem) {
  throw Error(fmt::format("einsum: in {}, {}", quote(equation), problem));
}

struct Term {
  Dims letters;

  /// How many letters stand before the ellipsis.
  std::optional<std::size_t> ellipsis;

  Dims labels(std::int64_t covered) const {
    Dims result;
    for (std::size_t i = 0; i <= letters.size(); ++i) {
      for (std::int64_t label = ellipsis == i ? -covered : 0; label < 0; ++label) {
        result.push_back(label);
      }
      if (i < letters.size()) {
        result.push_back(letters[i]);
      }
    }
    return result;
  }
};

Term read_term(std::string_view equation, std::string_view text) {
  Term term;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      term.letters.push_back(c);
    } else if (text.substr(i).starts_with("...") && !term.ellipsis) {
      term.ellipsis = term.letters.size();
      i += 2;
    } else if (c != ' ') {
      refuse(equation, fmt::format("{} is not letters with at most one '...'", quote(text)));
    }
  }
  return term;
}

}  // namespace

Subscripts parse_subscripts(std::string_view equation, std::span<const std::int64_t> ranks) {
  const std::size_t arrow = equation.find("->");
  std::string_view left = equation.substr(0, arrow);
  if (const auto terms = std::ranges::count(left, ',') + 1; terms != std::ssize(ranks)) {
    refuse(equation, fmt::format("there are {} terms for {} operands", terms, ranks.size()));
  }
  Subscripts result;
  std::array<std::int64_t, 128> uses{};
  std::int64_t widest = 0;
  for (const std::int64_t rank : ranks) {
    const std::string_view text = left.substr(0, left.find(','));
    left.remove_prefix(std::min(text.size() + 1, left.size()));
    const Term term = read_term(equation, text);
    const std::int64_t covered = rank - static_cast<std::int64_t>(term.letters.size());
    if (covered < 0 || (covered > 0 && !term.ellipsis)) {
      refuse(equation, fmt::format("{} does not fit operand {}, which has {} dimensions",
                                   quote(text), result.inputs.size(), rank));
    }
    widest = std::max(widest, covered);
    result.inputs.push_back(term.labels(covered));
    for (const std::int64_t letter : term.letters) {
      ++uses[letter];
    }
  }
  Term output{{}, 0};
  if (arrow == std::string_view::npos) {
    for (std::int64_t letter = 0; letter < std::ssize(uses); ++letter) {
      if (uses[letter] == 1) {
        output.letters.push_back(letter);
      }
    }
  } else {
    output = read_term(equation, equation.substr(arrow + 2));
  }
  for (const std::int64_t letter : output.letters) {
    if (std::exchange(uses[letter], 0) == 0) {
      refuse(equation, fmt::format("the output's '{}' is repeated, or is in no operand",
                                   static_cast<char>(letter)));
    }
  }
  result.output = output.labels(widest);
  return result;
}

}  // namespace hr::ops
