/// Tensors of one value, or of none yet.
#include <cstring>

#include "tensor_engine/cpu/parallel.h"
#include "tensor_engine/dispatch/dim_names.h"
#include "tensor_engine/ops/creation/dtype_of.h"
#include "tensor_engine/ops/creation/unwritten.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using MaybeFormat = std::optional<MemoryFormat>;
using MaybeNames = std::optional<names::Names>;

Tensor named(std::string_view who, Tensor tensor, const MaybeNames& given) {
  if (given) {
    names::assign(who, tensor, *given);
  }
  return tensor;
}

/// `fresh` has no gaps, as in the next.
Tensor filled(std::string_view who, Tensor fresh, const Scalar& value) {
  cpu::check_fits(who, value, fresh.dtype());
  device::fill(fresh, value);
  return fresh;
}

Tensor zeroed(Tensor fresh) {
  if (fresh.numel() > cpu::kGrain || !fresh.device().is_cpu()) {
    device::fill(fresh, 0);
  } else if (fresh.numel() > 0) {
    std::memset(fresh.raw_data(), 0, fresh.nbytes());
  }
  return fresh;
}

Tensor like(const Tensor& input, const TensorOptions& options, MaybeFormat format) {
  return allocate(input.shape(), strides_like(input, format.value_or(MemoryFormat::preserve)),
                  options.dtype.value_or(input.dtype()));
}

Tensor beside(const Tensor& self, const Dims& size, const TensorOptions& options) {
  return allocate(size, options.dtype.value_or(self.dtype()));
}

DType dtype_for(const Scalar& value) {
  if (value.is_integral()) {
    return value.dtype();
  }
  return is_complex(value.dtype()) ? complex_dtype(get_default_dtype()) : get_default_dtype();
}

void define_plain() {
  define(
      "empty(int[] size, *, Options options, MemoryFormat? memory_format=None, str[]? names=None)",
      "A tensor whose elements are not set.")
      .writer([](const Tensor& out, const Dims& size, const TensorOptions& options,
                 MaybeFormat format, const MaybeNames& given) {
        require(format != MemoryFormat::preserve, "empty: there is no memory format to preserve");
        const DType dtype = dtype_of(options, out);
        return named("empty",
                     device::unwritten(format ? allocate(size, strides_in(size, *format), dtype)
                                              : allocate(size, dtype)),
                     given);
      })
      .anywhere();
  define("empty_strided(int[] size, int[] stride, *, Options options)",
         "A tensor with these strides, whose elements are not set.")
      .kernel([](const Dims& size, const Dims& stride, const TensorOptions& options) {
        return device::unwritten(allocate(size, stride, dtype_of(options, {})));
      })
      .anywhere();
  define("zeros(int[] size, *, Options options, str[]? names=None)", "A tensor of zeros.")
      .writer([](const Tensor& out, const Dims& size, const TensorOptions& options,
                 const MaybeNames& given) {
        return named("zeros", zeroed(allocate(size, dtype_of(options, out))), given);
      })
      .anywhere();
  define("ones(int[] size, *, Options options, str[]? names=None)", "A tensor of ones.")
      .writer([](const Tensor& out, const Dims& size, const TensorOptions& options,
                 const MaybeNames& given) {
        return named("ones", filled("ones", allocate(size, dtype_of(options, out)), 1), given);
      })
      .anywhere();
  define("full(int[] size, Scalar fill_value, *, Options options, str[]? names=None)",
         "A tensor of one value.")
      .writer([](const Tensor& out, const Dims& size, const Scalar& value,
                 const TensorOptions& options, const MaybeNames& given) {
        const DType dtype = dtype_of(options, out, dtype_for(value));
        return named("full", filled("full", allocate(size, dtype), value), given);
      })
      .anywhere();
  define("scalar_tensor(Scalar s, *, Options options)", "A number as a tensor of no dimensions.")
      .kernel([](const Scalar& value, const TensorOptions& options) {
        return filled("scalar_tensor", allocate({}, dtype_of(options, {})), value);
      })
      .anywhere();
}

void define_from_tensors() {
  define("empty_like(Tensor input, *, Options options, MemoryFormat? memory_format=None)",
         "A tensor like `input`, whose elements are not set.")
      .kernel([](const Tensor& input, const TensorOptions& options, MaybeFormat format) {
        return device::unwritten(like(input, options, format));
      })
      .anywhere()
      .constant()
      .names(names::same);
  define("zeros_like(Tensor input, *, Options options, MemoryFormat? memory_format=None)",
         "Zeros in a tensor like `input`.")
      .kernel([](const Tensor& input, const TensorOptions& options, MaybeFormat format) {
        return zeroed(like(input, options, format));
      })
      .anywhere()
      .constant()
      .names(names::same);
  define("ones_like(Tensor input, *, Options options, MemoryFormat? memory_format=None)",
         "Ones in a tensor like `input`.")
      .kernel([](const Tensor& input, const TensorOptions& options, MaybeFormat format) {
        return filled("ones_like", like(input, options, format), 1);
      })
      .anywhere()
      .constant()
      .names(names::same);
  define(
      "full_like(Tensor input, Scalar fill_value, *, Options options, MemoryFormat? "
      "memory_format=None)",
      "One value in a tensor like `input`.")
      .kernel([](const Tensor& input, const Scalar& value, const TensorOptions& options,
                 MaybeFormat format) {
        return filled("full_like", like(input, options, format), value);
      })
      .anywhere()
      .constant()
      .names(names::same);
  define("Tensor.new_empty(Tensor self, int[] size, *, Options options)",
         "A tensor of this dtype, whose elements are not set.")
      .kernel([](const Tensor& self, const Dims& size, const TensorOptions& options) {
        return device::unwritten(beside(self, size, options));
      })
      .anywhere()
      .constant()
      .names(names::dropped);
  define("Tensor.new_empty_strided(Tensor self, int[] size, int[] stride, *, Options options)",
         "A tensor of this dtype with the given strides, whose elements are not set.")
      .kernel([](const Tensor& self, const Dims& size, const Dims& stride,
                 const TensorOptions& options) {
        return device::unwritten(allocate(size, stride, options.dtype.value_or(self.dtype())));
      })
      .anywhere()
      .constant()
      .names(names::dropped);
  define("Tensor.new_zeros(Tensor self, int[] size, *, Options options)", "Zeros of this dtype.")
      .kernel([](const Tensor& self, const Dims& size, const TensorOptions& options) {
        return zeroed(beside(self, size, options));
      })
      .anywhere()
      .constant()
      .names(names::dropped);
  define("Tensor.new_ones(Tensor self, int[] size, *, Options options)", "Ones of this dtype.")
      .kernel([](const Tensor& self, const Dims& size, const TensorOptions& options) {
        return filled("new_ones", beside(self, size, options), 1);
      })
      .anywhere()
      .constant()
      .names(names::dropped);
  define("Tensor.new_full(Tensor self, int[] size, Scalar fill_value, *, Options options)",
         "A tensor of this dtype and of one value.")
      .kernel([](const Tensor& self, const Dims& size, const Scalar& value,
                 const TensorOptions& options) {
        return filled("new_full", beside(self, size, options), value);
      })
      .anywhere()
      .constant()
      .names(names::dropped);
}

const Definitions kDefinitions([] {
  define_plain();
  define_from_tensors();
});

}  // namespace
}  // namespace hr::ops
