/// What operators ask about gradients, in a program that has none.
#include "tensor_engine/core/tensor.h"

// NOLINTBEGIN(readability-convert-member-functions-to-static): autograd's are not static
namespace hr {

bool Tensor::requires_grad() const {
  return false;
}

const Tensor& Tensor::requires_grad_(bool /*required*/) const {
  return *this;
}

Tensor Tensor::grad() const {
  return {};
}

}  // namespace hr
// NOLINTEND(readability-convert-member-functions-to-static)
