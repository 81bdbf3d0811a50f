/// The names of one tensor's dimensions, and how those of two are matched.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tensor_engine/dispatch/op.h"

namespace hr::dispatch::names {

/// "" is a dimension without a name.
using Names = std::vector<std::string>;

/// One for each dimension.
Names of(const Tensor& tensor);

/// Throws Error unless there are `count` of them, each empty or an identifier, and none twice.
void check(std::string_view who, const Names& names, std::size_t count);

/// Checks them, and gives them to `tensor`.
void assign(std::string_view who, const Tensor& tensor, Names names);

/// Matches them from the right. Throws Error if two differ, or one name is in two places.
Names unify(std::string_view who, const Names& a, const Names& b);

/// "['N', None]".
std::string to_string(const Names& names);

/// An argument of a call, by its number.
template <class T>
const T& argument(Arguments arguments, int number) {
  return *static_cast<const T*>(arguments[number]);
}

/// The rule of an operator that takes names, and gives none.
Names dropped(const Op& op, Arguments arguments);

}  // namespace hr::dispatch::names
