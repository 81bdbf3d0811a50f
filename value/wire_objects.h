/// The wire form on a network, where tensors travel inside it and no sender chooses what is made.
#pragma once

#include <functional>
#include <string_view>

#include "value/value.h"

namespace hr {

/// The bytes of `to_wire`, with each large tensor copied once, and into recycled memory.
Buffer to_wire_buffer(const Value& value);

/// Gets an object's `wire_name()` and `to_wire()`, and throws DataError to refuse it.
using Revive = std::function<Value(std::string_view name, Value parts)>;

/// As `from_wire`, but no WireReviver is asked: those may unpickle and open files, which bytes from
/// a network must not make them do.
Value from_wire_with(std::string_view bytes, const Revive& revive);

}  // namespace hr
