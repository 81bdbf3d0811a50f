/// Derivatives of whole functions, as in torch.autograd.functional, and checks of them.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "base/error.h"
#include "tensor_engine/core/tensor.h"

namespace hr::autograd {

using TensorFunction = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

struct FunctionalOptions {
  /// The results can be differentiated in turn.
  bool create_graph = false;

  /// An output that does not depend on an input is an error, and not zeros.
  bool strict = false;
};

/// The outputs of the function, and the product.
using Product = std::pair<std::vector<Tensor>, std::vector<Tensor>>;

/// `v` has a tensor for each output, or for `jvp` each input. One of one element may be left out.
Product vjp(const TensorFunction& function, const std::vector<Tensor>& inputs,
            const std::vector<Tensor>& v = {}, FunctionalOptions options = {});
Product jvp(const TensorFunction& function, const std::vector<Tensor>& inputs,
            const std::vector<Tensor>& v = {}, FunctionalOptions options = {});

/// `[i][j]` has the shape of output i and then that of input j.
std::vector<std::vector<Tensor>> jacobian(const TensorFunction& function,
                                          const std::vector<Tensor>& inputs,
                                          FunctionalOptions options = {});

/// Of a function whose one output has one element.
std::vector<std::vector<Tensor>> hessian(const TensorFunction& function,
                                         const std::vector<Tensor>& inputs,
                                         FunctionalOptions options = {});

/// A gradient is not what finite differences give.
class GradcheckError : public Error {
 public:
  using Error::Error;
};

struct GradcheckOptions {
  double eps = 1e-6;
  double atol = 1e-5;
  double rtol = 1e-3;
};

/// Compares the gradients of the inputs that require one with central differences, which need
/// float64 or complex128. Throws GradcheckError if they differ.
void gradcheck(const TensorFunction& function, const std::vector<Tensor>& inputs,
               GradcheckOptions options = {});

/// The same for the gradients of the gradients. Random ones stand in for missing `grad_outputs`.
void gradgradcheck(const TensorFunction& function, const std::vector<Tensor>& inputs,
                   std::vector<Tensor> grad_outputs = {}, GradcheckOptions options = {});

}  // namespace hr::autograd
