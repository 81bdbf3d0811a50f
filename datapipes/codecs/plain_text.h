/// Text and integers as people save them. `subject` is how messages name the data.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hr {

/// UTF-8 with "\n" for every line end and no byte order mark, from UTF-8, UTF-16 or UTF-32.
/// Throws DataError for any other encoding, rather than guess.
std::string decode_text(std::string_view bytes, const std::string& subject);

/// What iconv calls the encoding of text that starts with `head`, if a byte order mark or the zeros
/// of UTF-16 show it, or else "".
std::string unicode_encoding_of(std::string_view head);

/// One decimal integer, with any white space around it. Throws DataError for anything else.
std::int64_t decode_integer(std::string_view bytes, const std::string& subject);

}  // namespace hr
