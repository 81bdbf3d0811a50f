#include "tensor_engine/cuda/picks/masks.h"

#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/scalar.h"
#include "tensor_engine/cuda/folds/fold.h"
#include "tensor_engine/cuda/folds/scan.h"
#include "tensor_engine/cuda/kernels/picks.h"
#include "tensor_engine/cuda/maps/copy.h"
#include "tensor_engine/cuda/maps/each.h"
#include "tensor_engine/cuda/picks/picks.h"

namespace hr::cuda {
namespace {

using Int = std::int64_t;

cpu::Picks flat_picks(const Tensor& table, const Tensor& places) {
  return {.bounds = {.who = "a mask", .size = table.numel()},
          .index = places,
          .step = 1,
          .shape = places.shape(),
          .table_strides = {0},
          .index_strides = {1}};
}

/// A mask that was expanded from a number on the CPU comes to the GPU too.
Tensor packed_here(const Tensor& tensor, DType dtype) {
  if (!tensor.device().is_cpu()) {
    return packed(tensor, dtype);
  }
  Tensor result = allocate(tensor.shape(), dtype);
  if (result.numel() > 0) {
    copy(result, view_of(tensor, {}, {}, tensor.storage_offset()));
  }
  return result;
}

}  // namespace

CountedMask::CountedMask(const Tensor& mask) : shape_(mask.shape()) {
  const Tensor flags = packed_here(mask, DType::boolean);
  const Tensor flat = view_of(flags, {flags.numel()}, {1}, flags.storage_offset());
  places_ =
      true_places(flat, cuda::fold(cpu::Fold::sum, flat, 1, false, DType::int64).item().to_int());
}

Tensor CountedMask::select(const Tensor& source) const {
  Tensor result = allocate({count()}, source.dtype());
  const Tensor table = packed_here(source, source.dtype());
  cuda::read(result, table, flat_picks(table, places_));
  return result;
}

void CountedMask::scatter(const Tensor& target, const Tensor& values) const {
  cuda::write(target, flat_picks(target, places_), values, {1}, cpu::Merge::assign);
}

Tensor CountedMask::coordinates() const {
  const Int rank = std::ssize(shape_);
  if (rank == 1) {
    return view_of(places_, {count(), 1}, {1, 1}, 0);
  }
  Tensor result = allocate({count(), rank}, DType::int64);
  const Dims strides = contiguous_strides(shape_);
  for (Int dim = 0; dim < rank && count() > 0; ++dim) {
    for_each("tensor_engine/cuda/kernels/picks.h", count(),
             gpu::Unravel{result.data<Int>() + dim, places_.data<Int>(), rank,
                          gpu::Divisor<Int>(strides[dim]), gpu::Divisor<Int>(shape_[dim])});
  }
  return result;
}

}  // namespace hr::cuda
