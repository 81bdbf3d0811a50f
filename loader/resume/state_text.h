/// A saved state as JSON. Its checksum is taken of this text, so not one byte of it may change.
#pragma once

#include <string>

#include "value/value.h"

namespace hr {

/// With sorted fields, so that equal states have equal text. What JSON cannot hold is null.
std::string state_text(const Value& state);

}  // namespace hr
