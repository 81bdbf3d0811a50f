/// Runs an operator for Python, without the GIL if it is long.
///
/// Note [Tensors in use]
/// While a kernel runs without the GIL, another thread could give one of its arguments a new shape
/// or storage, with `resize_` or `t_` say, and so free the memory under it. So such a kernel lists
/// its tensors, and whatever rebinds a tensor first waits until it is on no list, and then keeps
/// the GIL. Writes to the elements race as they do in PyTorch, which harms only the numbers.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "python/bindings/engine/form.h"

namespace hr::python {

/// From this many elements on, work is worth letting other threads run.
inline constexpr std::int64_t kLongWork = 1 << 15;

/// Gives up the GIL until the end of the scope, for work on `tensors`.
class Working {
 public:
  explicit Working(std::vector<const TensorImpl*> tensors) : listed_(std::move(tensors)) {}

 private:
  struct Listed {
    explicit Listed(std::vector<const TensorImpl*> used);
    Listed(const Listed&) = delete;
    Listed& operator=(const Listed&) = delete;
    ~Listed();

    std::vector<const TensorImpl*> tensors;
  };

  Listed listed_;
  NoGil released_;
};

/// Returns once no thread is Working on them, which stays so while the caller keeps the GIL.
void wait_until_unused(std::span<const Tensor> tensors);

inline void wait_until_unused(const Tensor& tensor) {
  wait_until_unused(std::span(&tensor, 1));
}

/// Runs a form with the values that were parsed for it.
py::object run(const Form& form, const Values& values);

}  // namespace hr::python
