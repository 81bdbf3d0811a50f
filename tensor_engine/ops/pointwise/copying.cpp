/// Copies, fills and changes of dtype.
#include <optional>

#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/devices/across.h"
#include "tensor_engine/ops/pointwise/kernel.h"

namespace hr::ops {
namespace {

using Format = std::optional<MemoryFormat>;

Tensor copy_as(const Tensor& self, DType dtype, Format format) {
  const MemoryFormat wanted = format.value_or(MemoryFormat::preserve);
  Tensor result = allocate(self.shape(), strides_like(self, wanted), dtype);
  device::copy(result, self);
  return result;
}

bool broadcasts_to(const Dims& from, const Dims& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](std::int64_t a, std::int64_t b) { return a == 1 || a == b; });
}

/// As in PyTorch, `to` asks only that the strides be in the format's order, gaps or not.
bool has_order_of(const Tensor& self, MemoryFormat format) {
  if (format == MemoryFormat::preserve) {
    return true;
  }
  const Dims order = strides_like(self);
  const auto in_order = [&](MemoryFormat other) {
    return self.dim() == (other == MemoryFormat::channels_last ? 4 : 5) &&
           order == strides_in(self.shape(), other);
  };
  return format == MemoryFormat::contiguous ? self.is_contiguous() : in_order(format);
}

Tensor changed(const Tensor& self, Device device, DType dtype, bool copy, Format format,
               bool non_blocking = false) {
  if (device != self.device() && resolved(device) != self.device()) {
    return moved(self, resolved(device), dtype, format, non_blocking);
  }
  // A number becomes a tensor, or what is computed from it would have the default dtype.
  const bool stays = !copy && !is_number(self) && dtype == self.dtype() &&
                     has_order_of(self, format.value_or(MemoryFormat::preserve));
  return stays ? self : _convert(self, dtype, format);
}

template <DType kDType>
Tensor as(const Tensor& self, Format format) {
  return changed(self, self.device(), kDType, false, format);
}

Definition define_cast(std::string_view schema, std::string_view summary) {
  return define(schema, summary).names(names::same);
}

void define_copies() {
  define_pointwise("clone(Tensor self, *, MemoryFormat? memory_format=None)",
                   "A copy in new memory.")
      .kernel([](const Tensor& self, Format format) { return copy_as(self, self.dtype(), format); })
      .anywhere()
      .derivative("self", same_gradient);

  define_pointwise("Tensor.copy_(Tensor self, Operand src, bool non_blocking=False)",
                   "Overwrites the elements with those of `src`, broadcast and converted.")
      .mutation([](const Tensor& self, const Tensor& src, bool non_blocking) {
        if (!broadcasts_to(src.shape(), self.shape())) {
          throw Error(fmt::format("copy_: the shape {} does not broadcast to {}",
                                  to_string(src.shape()), to_string(self.shape())));
        }
        if (self.device() == src.device() || (src.device().is_cpu() && src.dim() == 0)) {
          device::copy(self, src);
        } else {
          copy_across(self, src, non_blocking);
        }
      })
      .anywhere()
      .mixes_devices()
      .derivative("self", zero_gradient)
      .derivative("src", same_gradient);

  define_pointwise("fill[_](Tensor self, Operand value)", "Sets every element to one value.")
      .mutation([](const Tensor& self, const Tensor& value) {
        require(value.dim() == 0, "fill_: the value must have no dimensions, but has {}",
                value.dim());
        if (value.device().is_cuda()) {
          device::copy(self, to(value, self.device()));
          return;
        }
        const Scalar number = cpu::load_scalar(value.raw_data(), value.dtype());
        if (is_number(value)) {
          cpu::check_fits("fill_", number, self.dtype());
        }
        device::fill(self, number);
      })
      .anywhere()
      .mixes_devices()
      .derivative("self", zero_gradient)
      .derivative("value", same_gradient);

  define_pointwise("zero_(Tensor self)", "Sets every element to zero.")
      .mutation([](const Tensor& self) { device::fill(self, 0); })
      .anywhere()
      .derivative("self", zero_gradient);
}

void define_casts() {
  define_cast("_convert(Tensor self, DType dtype, MemoryFormat? memory_format=None)",
              "A copy of another dtype.")
      .kernel(copy_as)
      .anywhere()
      .derivative("self", same_gradient);

  define_cast(
      "Tensor.to(Tensor self, DType dtype, bool non_blocking=False, bool copy=False, *, "
      "MemoryFormat? memory_format=None) -> View",
      "The tensor with this dtype: itself, if nothing has to change.")
      .composite([](const Tensor& self, DType dtype, bool /*non_blocking*/, bool copy,
                    Format format) { return changed(self, self.device(), dtype, copy, format); });

  define_cast(
      "Tensor.to(Tensor self, Tensor other, bool non_blocking=False, bool copy=False, *, "
      "MemoryFormat? memory_format=None) -> View",
      "The tensor with the dtype and device of `other`.")
      .composite(
          [](const Tensor& self, const Tensor& other, bool non_blocking, bool copy, Format format) {
            return changed(self, other.device(), other.dtype(), copy, format, non_blocking);
          });

  define_cast(
      "Tensor.to(Tensor self, Device? device=None, DType? dtype=None, bool non_blocking=False, "
      "bool copy=False, *, MemoryFormat? memory_format=None) -> View",
      "The tensor on this device and with this dtype.")
      .composite([](const Tensor& self, std::optional<Device> device, std::optional<DType> dtype,
                    bool non_blocking, bool copy, Format format) {
        return changed(self, device.value_or(self.device()), dtype.value_or(self.dtype()), copy,
                       format, non_blocking);
      });

  define_cast("Tensor.type_as(Tensor self, Tensor other) -> View",
              "The tensor with the dtype of `other`.")
      .composite([](const Tensor& self, const Tensor& other) { return to(self, other); });
  define_cast("Tensor.byte(Tensor self, *, MemoryFormat? memory_format=None) -> View",
              "The tensor as uint8.")
      .composite(as<DType::uint8>);
  define_cast("Tensor.half(Tensor self, *, MemoryFormat? memory_format=None) -> View",
              "The tensor as float16.")
      .composite(as<DType::float16>);
  define_cast("Tensor.bfloat16(Tensor self, *, MemoryFormat? memory_format=None) -> View",
              "The tensor as bfloat16.")
      .composite(as<DType::bfloat16>);
  define_cast("Tensor.cfloat(Tensor self, *, MemoryFormat? memory_format=None) -> View",
              "The tensor as complex64.")
      .composite(as<DType::complex64>);
  define_cast("Tensor.cdouble(Tensor self, *, MemoryFormat? memory_format=None) -> View",
              "The tensor as complex128.")
      .composite(as<DType::complex128>);
}

const Definitions kDefinitions([] {
  define_copies();
  define_casts();
});

}  // namespace
}  // namespace hr::ops
