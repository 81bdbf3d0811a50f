/// What every file of definitions uses.
#pragma once

#include <fmt/core.h>

#include "base/error.h"
#include "tensor_engine/api/arithmetic.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/dispatch/define.h"
#include "tensor_engine/dispatch/names.h"

namespace hr::ops {

using dispatch::define;
using dispatch::Definition;
using dispatch::Definitions;
using dispatch::Precision;
namespace names = dispatch::names;

using Tensors = std::vector<Tensor>;

/// Throws Error, which is what PyTorch's RuntimeError is here, unless `condition` holds.
template <class... T>
void require(bool condition, fmt::format_string<T...> message, T&&... values) {
  if (!condition) [[unlikely]] {
    throw Error(fmt::format(message, std::forward<T>(values)...));
  }
}

}  // namespace hr::ops
