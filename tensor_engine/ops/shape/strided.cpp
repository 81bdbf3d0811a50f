/// Operators that see the storage under a tensor.
#include <algorithm>
#include <stdexcept>

#include "tensor_engine/core/geometry.h"
#include "tensor_engine/cpu/dtypes.h"
#include "tensor_engine/dispatch/dim_names.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/ops/creation/unwritten.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/indexing/picks.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

Tensor checked_view(std::string_view who, const Tensor& self, const Dims& size, const Dims& stride,
                    std::int64_t offset) {
  require(offset >= 0, "{}: the offset {} is negative", who, offset);
  try {
    const Tensor inside(self.storage(), self.dtype(), size, stride, offset);
    return view_of(self, size, stride, inside.storage_offset());
  } catch (const std::invalid_argument& error) {
    throw Error(fmt::format("{}: {}", who, error.what()));
  }
}

Tensor spread(const Tensor& values, const Dims& size, const Dims& stride, std::int64_t offset) {
  Tensor result = zeros(size, {.dtype = values.dtype()});
  const Tensor place = checked_view("_spread", result, values.shape(), stride, offset);
  if (!may_overlap_itself(values.shape(), stride)) {
    device::copy(place, values);
    return result;
  }
  const Tensor sums = device::converted(result, cpu::compute_dtype(values.dtype()));
  const Tensor places = view_of(sums, values.shape(), stride, offset);
  const Tensor terms = device::converted(values, sums.dtype());
  device::write(places, cpu::picks_of_all(places), terms, terms.strides(), cpu::Merge::add);
  return device::converted(sums, values.dtype());
}

/// The elements of a storage that some views reach: [low, high).
struct Extent {
  void include(const Dims& size, const Dims& stride, std::int64_t offset) {
    std::int64_t first = offset;
    std::int64_t last = offset;
    for (std::size_t i = 0; i < size.size(); ++i) {
      (stride[i] < 0 ? first : last) += (size[i] - 1) * stride[i];
    }
    low = std::min(low, first);
    high = std::max(high, last + 1);
  }

  std::int64_t low;
  std::int64_t high;
};

/// The gradient of each address is the sum over the view's elements there. The input's elements
/// there share it evenly.
Tensor strided_gradient(const Tensor& grad, const Dims& input_size, const Dims& input_stride,
                        std::int64_t input_offset, const Dims& size, const Dims& stride,
                        std::int64_t offset) {
  require(grad.shape() == size && size.size() == stride.size() &&
              input_size.size() == input_stride.size(),
          "_as_strided_backward: the shapes and the strides do not match");
  if (grad.numel() == 0 || element_count(input_size) == 0) {
    return new_zeros(grad, input_size);
  }
  const bool shared = may_overlap_itself(input_size, input_stride);
  if (!shared && size == input_size && stride == input_stride && offset == input_offset) {
    return grad;
  }
  Dims repeated;
  for (std::int64_t i = 0; i < grad.dim(); ++i) {
    if (stride[i] == 0 && size[i] > 1) {
      repeated.push_back(i);
    }
  }
  Extent extent{offset, offset};
  extent.include(size, stride, offset);
  extent.include(input_size, input_stride, input_offset);
  const auto seen_by_input = [&](const Tensor& values, const Dims& strides, std::int64_t start) {
    const Tensor storage = _spread(values, {extent.high - extent.low}, strides, start - extent.low);
    return as_strided(storage, input_size, input_stride, input_offset - extent.low);
  };
  Tensor total = seen_by_input(repeated.empty() ? grad : sum(grad, repeated, true), stride, offset);
  if (!shared) {
    return total;
  }
  return total /
         seen_by_input(expand(new_ones(grad, Dims()), input_size), input_stride, input_offset);
}

/// Puts `self` on the elements of `source`, so that whoever saved it can tell.
void move_to(const Tensor& self, const Tensor& source) {
  const std::uint64_t version = self.storage()->version();
  const bool same_storage = self.storage() == source.storage();
  rebind(self, source);
  if (same_storage || self.storage()->version() == version) {
    self.storage()->bump_version();
  }
}

void resize(const Tensor& self, const Dims& size, std::optional<MemoryFormat> format) {
  if (size == self.shape() && !format) {
    return;
  }
  require(!self.requires_grad(), "resize_: cannot resize a tensor that requires grad");
  require(format != MemoryFormat::preserve, "resize_: preserve_format names no layout");
  const Dims strides = strides_in(size, format.value_or(MemoryFormat::contiguous));
  const std::size_t item = item_size(self.dtype());
  const std::size_t whole = self.storage()->size();
  const std::size_t room =
      whole - std::min(whole, static_cast<std::size_t>(self.storage_offset()) * item);
  if (static_cast<std::size_t>(element_count(size)) * item <= room) {
    move_to(self, view_of(self, size, strides, self.storage_offset()));
    return;
  }
  require(self.owns_memory(),
          "resize_: the shape {} needs more memory, but the tensor's belongs to someone else",
          to_string(size));
  const Tensor larger = device::unwritten(allocate(size, strides, self.dtype()));
  if (room > 0) {
    const Dims bytes{static_cast<std::int64_t>(room)};
    device::copy(
        Tensor(larger.storage(), DType::uint8, bytes, {1}),
        Tensor(self.storage(), DType::uint8, bytes, {1}, static_cast<std::int64_t>(whole - room)));
  }
  move_to(self, larger);
}

names::Names resized_names(const dispatch::Op& op, dispatch::Arguments arguments) {
  const auto& self = names::argument<Tensor>(arguments, 0);
  const Dims& size = op.parameters[1].is_tensor() ? names::argument<Tensor>(arguments, 1).shape()
                                                  : names::argument<Dims>(arguments, 1);
  require(!self.impl()->names || size == self.shape(),
          "{}_: a named tensor cannot change its shape", op.name);
  return op.parameters[1].is_tensor() && size == self.shape() ? names::broadcast(op, arguments)
                                                              : names::of(self);
}

void check_settable(const Tensor& self, const Tensor& source) {
  require(source.dtype() == self.dtype() && source.device() == self.device(),
          "set_: the source is {} on {}, but the tensor is {} on {}", name_of(source.dtype()),
          to_string(source.device()), name_of(self.dtype()), to_string(self.device()));
  require(!is_grad_enabled() || !(self.requires_grad() || source.requires_grad()),
          "set_ cannot be differentiated, but a tensor requires grad. Call it under no_grad.");
}

const Definitions kDefinitions([] {
  define("as_strided[_](Tensor self, int[] size, int[] stride, int? storage_offset=None) -> View",
         "Any view that lies inside the same storage.")
      .view([](const Tensor& self, const Dims& size, const Dims& stride,
               std::optional<std::int64_t> offset) {
        return checked_view("as_strided", self, size, stride,
                            offset.value_or(self.storage_offset()));
      })
      .derivative("self: self.shape, self.strides, self.offset, size, stride, result.offset",
                  strided_gradient);
  define("_spread(Tensor values, int[] size, int[] stride, int offset)",
         "Contiguous zeros of shape `size`, with `values` added at these strides.")
      .kernel(spread)
      .anywhere()
      .derivative(
          "values: values.shape, stride, offset",
          [](const Tensor& grad, const Dims& shape, const Dims& stride, std::int64_t offset) {
            const Tensor packed = contiguous(grad);
            return as_strided(packed, shape, stride, packed.storage_offset() + offset);
          });
  define(
      "_as_strided_backward(Tensor grad, int[] input_size, int[] input_stride, int input_offset, "
      "int[] size, int[] stride, int offset)",
      "The gradient of one view of a storage, from that of another.")
      .composite(strided_gradient);
  define("Tensor.resize_(Tensor self, int[] size, *, MemoryFormat? memory_format=None)",
         "Gives the tensor another shape, and more memory if it needs it.")
      .composite(resize)
      .names(resized_names);
  define("Tensor.resize_as_(Tensor self, Tensor the_template, *, MemoryFormat? memory_format=None)",
         "Resizes the tensor to the shape of another.")
      .composite([](const Tensor& self, const Tensor& other, std::optional<MemoryFormat> format) {
        require(self.dtype() == other.dtype(), "resize_as_: the dtypes {} and {} differ",
                name_of(self.dtype()), name_of(other.dtype()));
        const bool preserve = format == MemoryFormat::preserve;
        resize(self, other.shape(), preserve ? MemoryFormat::contiguous : format);
        if (preserve) {
          rebind(self, view_of(self, other.shape(), strides_like(other), self.storage_offset()));
        }
      })
      .names(resized_names);
  define("Tensor.set_(Tensor self, Tensor? source=None)",
         "Makes the tensor look at the elements of `source`, or at none.")
      .composite([](const Tensor& self, const Tensor& given) {
        const Tensor source = given.defined() ? given : new_empty(self, {0});
        check_settable(self, source);
        move_to(self, source);
      });
  define(
      "Tensor.set_(Tensor self, Tensor source, int storage_offset, int[] size, int[]? stride=None)",
      "Makes the tensor look at the memory of `source` in this layout.")
      .composite([](const Tensor& self, const Tensor& source, std::int64_t offset, const Dims& size,
                    const std::optional<Dims>& stride) {
        check_settable(self, source);
        require(source.is_contiguous(), "set_: the source must be contiguous");
        require(offset >= 0 && !__builtin_add_overflow(offset, source.storage_offset(), &offset),
                "set_: the offset is negative or too large");
        move_to(self, checked_view("set_", source, size,
                                   stride ? *stride : strides_in(size, MemoryFormat::contiguous),
                                   offset));
      });
});

}  // namespace
}  // namespace hr::ops
