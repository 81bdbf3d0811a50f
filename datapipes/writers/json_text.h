/// Values as JSON that Python's json module reads back.
#pragma once

#include <string>

#include "value/value.h"

namespace hr {

/// One line, with no control character in it. Tensors become nested lists, and bytes of a string
/// that are not UTF-8 the surrogates of Python's file names. Throws TypeError for bytes.
std::string json_of(const Value& value);

}  // namespace hr
