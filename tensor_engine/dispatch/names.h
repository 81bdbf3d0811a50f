/// The rules by which the names of dimensions pass through operators. See NameRule.
#pragma once

#include <string>
#include <vector>

#include "tensor_engine/dispatch/op.h"

namespace hr::dispatch::names {

/// Those of all the tensor arguments, matched from the right.
std::vector<std::string> broadcast(const Op& op, Arguments arguments);

/// Those of the first argument.
std::vector<std::string> same(const Op& op, Arguments arguments);

/// Those of the first argument without the parameter `dim` (all, if there is none), unless the
/// parameter `keepdim` is true.
std::vector<std::string> reduce(const Op& op, Arguments arguments);

/// Those of a product of matrices or vectors: the last two tensor arguments.
std::vector<std::string> product(const Op& op, Arguments arguments);

}  // namespace hr::dispatch::names
