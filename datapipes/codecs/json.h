/// JSON as Python's json module reads it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "value/value.h"

namespace hr {

/// An integer past 64 bits is an Object with this wire name, whose wire form is its digits.
inline constexpr const char* kBigIntegerWireName = "big_integer";

/// Takes any text that `decode_text` does, and NaN and Infinity, which Python writes. Of two
/// fields with one name, the last counts. Throws a DataError that names `subject`.
Value decode_json(std::string_view bytes, const std::string& subject);

/// The same for UTF-8 alone, at a speed that suits millions of small documents. If `fields` are
/// given, an object's others are left out. The error has no subject: "is not valid JSON: …".
Value parse_json(std::string_view text, std::span<const std::string> fields = {});

}  // namespace hr
