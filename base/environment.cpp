#include "base/environment.h"

#include <charconv>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/text.h"

namespace hr {

std::optional<std::uint64_t> bytes_in_variable(const char* name) {
  const char* set = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets one
  if (set == nullptr || *set == 0) {
    return std::nullopt;
  }
  const std::string_view text = set;
  std::uint64_t bytes = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), bytes);
  if (error != std::errc() || stop != text.end()) {
    throw std::invalid_argument(std::string(name) + " must be a number of bytes, not " +
                                quote(text));
  }
  return bytes;
}

}  // namespace hr
