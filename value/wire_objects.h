/// Reads the wire form for a caller that must choose what its objects become.
#pragma once

#include <functional>
#include <string_view>

#include "value/value.h"

namespace hr {

/// Gets an object's `wire_name()` and `to_wire()`, and throws DataError to refuse it.
using Revive = std::function<Value(std::string_view name, Value parts)>;

/// As `from_wire`, but no WireReviver is asked: those may unpickle and open files, which bytes from
/// a network must not make them do.
Value from_wire_with(std::string_view bytes, const Revive& revive);

}  // namespace hr
