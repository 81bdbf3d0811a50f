/// What the operators that write through an index share.
#pragma once

#include <algorithm>

#include "tensor_engine/cpu/dtypes.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/indexing/picks.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {

inline bool is_index_dtype(DType dtype) {
  return dtype == DType::int64 || dtype == DType::int32;
}

inline void check_same_dtype(std::string_view who, const Tensor& self, const Tensor& source) {
  if (self.dtype() != source.dtype()) {
    throw Error(fmt::format("{}: the tensor is {}, but the values are {}", who,
                            name_of(self.dtype()), name_of(source.dtype())));
  }
}

/// `input` as `dtype`, and copied if writing to `target` could change it.
inline Tensor apart_from(const Tensor& target, const Tensor& input, DType dtype) {
  Tensor same = device::converted(input, dtype);
  return overlap(target, same) == Overlap::none ? same : clone(same);
}

/// Calls `change` with `self`, or with a float32 copy that is then written back, if `merge` does
/// arithmetic on a 16-bit float.
template <class Change>
void change_widened(const Tensor& self, cpu::Merge merge, const Change& change) {
  const DType dtype = merge == cpu::Merge::assign ? self.dtype() : cpu::compute_dtype(self.dtype());
  if (dtype == self.dtype()) {
    change(self);
    return;
  }
  const Tensor wide = device::converted(self, dtype);
  change(wide);
  device::copy(self, wide);
}

inline Dims zeros_for(const Dims& shape) {
  Dims strides = shape;
  std::ranges::fill(strides, 0);
  return strides;
}

/// A tensor of no dimensions counts as a vector of one element.
inline Dims or_one(const Dims& dims) {
  return dims.empty() ? Dims{1} : dims;
}

}  // namespace hr::ops
