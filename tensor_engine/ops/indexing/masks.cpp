/// Reads and writes where a mask is true.
#include "tensor_engine/dispatch/dim_names.h"
#include "tensor_engine/ops/indexing/writing.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

void check_mask(std::string_view who, const Tensor& mask) {
  require(mask.dtype() == DType::boolean, "{}: the mask must be bool, not {}", who,
          name_of(mask.dtype()));
}

Tensor expanded(const Tensor& tensor, const Dims& shape) {
  return tensor.shape() == shape ? tensor : expand(tensor, shape);
}

Tensor selected(const Tensor& self, const Tensor& mask) {
  check_mask("masked_select", mask);
  const Dims shape = broadcast_shapes(self.shape(), mask.shape());
  return device::where_true(expanded(self, shape), expanded(mask, shape));
}

void scatter_into(const Tensor& self, const Tensor& mask, const Tensor& source) {
  check_mask("masked_scatter", mask);
  check_same_dtype("masked_scatter", self, source);
  const Tensor flags = expanded(apart_from(self, mask, DType::boolean), self.shape());
  const Tensor target = device::packed(self, self.dtype());
  device::with_counted(flags, [&](const auto& counted) {
    require(counted.count() <= source.numel(), "masked_scatter: there are {} values for {} places",
            source.numel(), counted.count());
    counted.scatter(target, device::packed(apart_from(target, source, self.dtype()), self.dtype()));
  });
  if (!target.is_same(self)) {
    device::copy(self, target);
  }
}

const Definitions kDefinitions([] {
  define("masked_select(Tensor self, Tensor mask)",
         "The elements where `mask` is true, as a vector.")
      .kernel(selected)
      .anywhere()
      .derivative("self: self.shape, mask",
                  [](const Tensor& grad, const Dims& shape, const Tensor& mask) {
                    return masked_scatter_(new_zeros(grad, broadcast_shapes(shape, mask.shape())),
                                           mask, grad);
                  })
      .names([](const dispatch::Op& op, dispatch::Arguments arguments) {
        names::broadcast(op, arguments);
        return names::Names();
      });
  define("masked_scatter[_](Tensor self, Tensor mask, Tensor source)",
         "With the elements of `source`, in order, where `mask` is true.")
      .writer([](const Tensor& out, const Tensor& self, const Tensor& mask, const Tensor& source) {
        const Dims shape = broadcast_shapes(self.shape(), mask.shape());
        Tensor result = out.is_same(self) && shape == self.shape()
                            ? self
                            : clone(expanded(self, shape), MemoryFormat::contiguous);
        scatter_into(result, mask, source);
        return result;
      })
      .anywhere()
      .derivative("self: mask",
                  [](const Tensor& grad, const Tensor& mask) { return masked_fill(grad, mask, 0); })
      .derivative("source: mask, source.shape",
                  [](const Tensor& grad, const Tensor& mask, const Dims& shape) {
                    return _spread(masked_select(grad, mask), shape, {1}, 0);
                  });
  define("nonzero(Tensor self)", "The indices of the elements that are not zero, as rows.")
      .kernel(device::true_coordinates)
      .anywhere()
      .constant();
  define("argwhere(Tensor self)", "The indices of the elements that are not zero, as rows.")
      .kernel(device::true_coordinates)
      .anywhere()
      .constant();
});

}  // namespace
}  // namespace hr::ops
