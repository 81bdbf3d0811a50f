/// Puts users' names and large numbers into messages.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hr {

/// `text` as valid UTF-8 that cannot steer a terminal: control characters and stray bytes
/// become \xNN.
std::string printable(std::string_view text);

/// `printable(text)` in single quotes.
std::string quote(std::string_view text);

/// 73400320 as "73,400,320".
std::string with_commas(std::uint64_t number);

bool is_utf8(std::string_view text);

}  // namespace hr
