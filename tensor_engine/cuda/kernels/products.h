/// What cuBLAS and cuDNN do not multiply: matrices of integers, and convolutions of any type. A
/// thread sums one element of the result.
#pragma once

#include "tensor_engine/cuda/kernels/offsets.h"
#include "tensor_engine/cuda/kernels/prelude.h"

namespace hr::gpu {

/// Unsigned, since they wrap around.
struct IntegerMatrices {
  uint64_t* data;
  int64_t batch_stride;
  int64_t row_stride;
  int64_t column_stride;
};

struct IntegerProduct {
  IntegerMatrices a;
  IntegerMatrices b;
  IntegerMatrices c;
  int64_t count;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  uint64_t alpha;
  uint64_t beta;
};

/// The numbers of cpu::Role.
inline constexpr int kInputRole = 0;
inline constexpr int kWeightRole = 1;
inline constexpr int kOutputRole = 2;

struct ConvolutionAxis {
  /// By role.
  int64_t sizes[3];
  int64_t stride;
  int64_t dilation;
  int64_t padding;
};

/// See Note [Three convolutions]. The tensors are contiguous, and the channels those of a group.
struct PlainConvolution {
  void* data[3];
  int made;
  int64_t count;
  int64_t batch;
  int64_t groups;
  int64_t in_channels;
  int64_t out_channels;
  ConvolutionAxis axes[3];
};

#ifdef HR_GPU_CODE

__global__ void multiply_integers(const IntegerProduct p) {
  for (int64_t at = grid_index(); at < p.count; at += grid_size()) {
    const int64_t column = at % p.columns;
    const int64_t row = at / p.columns % p.rows;
    const int64_t matrix = at / p.columns / p.rows;
    const auto element = [&](const IntegerMatrices& of, int64_t i, int64_t j) -> uint64_t& {
      return of.data[matrix * of.batch_stride + i * of.row_stride + j * of.column_stride];
    };
    uint64_t sum = 0;
    for (int64_t k = 0; k < p.depth; ++k) {
      sum += element(p.a, row, k) * element(p.b, k, column);
    }
    uint64_t& result = element(p.c, row, column);
    result = p.alpha * sum + (p.beta == 0 ? 0 : p.beta * result);
  }
}

/// The planes of one tensor that a sum runs over.
struct Planes {
  int role;
  int64_t first;
  int64_t step;
};

/// The pairs of planes whose products go into one plane of the tensor that is made.
struct PlanePairs {
  Planes left;
  Planes right;
  int64_t count;
};

inline PlanePairs pairs_for(const PlainConvolution& p, int64_t plane) {
  const int64_t in = p.in_channels;
  const int64_t out = p.out_channels;
  if (p.made == kOutputRole) {
    return {{kInputRole, plane / out * in, 1}, {kWeightRole, plane % (p.groups * out) * in, 1}, in};
  }
  if (p.made == kInputRole) {
    const int64_t group = plane / in % p.groups;
    return {
        {kOutputRole, plane / in * out, 1}, {kWeightRole, group * out * in + plane % in, in}, out};
  }
  return {{kInputRole, plane / in / out * in + plane % in, p.groups * in},
          {kOutputRole, plane / in, p.groups * out},
          p.batch};
}

/// Finds each role's place in its plane, for place `own` of the tensor that is made and place
/// `other` of the one that is `summed`. False if those do not belong together.
inline bool relate(const PlainConvolution& p, int64_t own, int summed, int64_t other,
                   int64_t (&places)[3], int64_t (&volumes)[3]) {
  for (int i = 2; i >= 0; --i) {
    const ConvolutionAxis& axis = p.axes[i];
    int64_t at[3] = {};
    at[p.made] = own % axis.sizes[p.made];
    at[summed] = other % axis.sizes[summed];
    own /= axis.sizes[p.made];
    other /= axis.sizes[summed];
    const int64_t shift = at[kWeightRole] * axis.dilation - axis.padding;
    if (p.made != kInputRole) {
      at[kInputRole] = at[kOutputRole] * axis.stride + shift;
    } else if ((at[kInputRole] - shift) % axis.stride == 0) {
      at[kOutputRole] = (at[kInputRole] - shift) / axis.stride;
    } else {
      return false;
    }
    for (int role = 0; role < 3; ++role) {
      if (at[role] < 0 || at[role] >= axis.sizes[role]) {
        return false;
      }
      places[role] += at[role] * volumes[role];
      volumes[role] *= axis.sizes[role];
    }
  }
  return true;
}

template <class T>
__global__ void convolve(const PlainConvolution p) {
  const auto volume = [&](int role) {
    return p.axes[0].sizes[role] * p.axes[1].sizes[role] * p.axes[2].sizes[role];
  };
  const int summed = p.made == kWeightRole ? kOutputRole : kWeightRole;
  for (int64_t at = grid_index(); at < p.count; at += grid_size()) {
    const PlanePairs pairs = pairs_for(p, at / volume(p.made));
    T sum = T();
    for (int64_t other = 0; other < volume(summed); ++other) {
      int64_t places[3] = {0, 0, 0};
      int64_t volumes[3] = {1, 1, 1};
      if (!relate(p, at, summed, other, places, volumes)) {
        continue;
      }
      const auto element = [&](const Planes& of, int64_t k) {
        const int64_t plane = of.first + k * of.step;
        return static_cast<const T*>(p.data[of.role])[plane * volumes[of.role] + places[of.role]];
      };
      for (int64_t k = 0; k < pairs.count; ++k) {
        sum += element(pairs.left, k) * element(pairs.right, k);
      }
    }
    static_cast<T*>(p.data[p.made])[at] = sum;
  }
}

#endif

}  // namespace hr::gpu
