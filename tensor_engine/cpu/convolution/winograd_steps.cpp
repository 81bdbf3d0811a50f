#include "tensor_engine/cpu/convolution/winograd_steps.h"

#include "tensor_engine/cpu/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor_engine/cpu/convolution/winograd_steps.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hr::cpu::winograd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Int = std::int64_t;
using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;

constexpr Int kLanes = hn::MaxLanes(Tag());

/// Along one axis.
template <Transform kKind>
HWY_INLINE void transform_line(Vector* y, const Vector* x) {
  const Vector half = hn::Set(Tag(), 0.5F);
  if constexpr (kKind == Transform::input) {
    y[0] = x[0] - x[2];
    y[1] = x[1] + x[2];
    y[2] = x[2] - x[1];
    y[3] = x[3] - x[1];
  } else if constexpr (kKind == Transform::weight) {
    y[0] = x[0];
    y[1] = (x[0] + x[2] + x[1]) * half;
    y[2] = (x[0] + x[2] - x[1]) * half;
    y[3] = x[2];
  } else if constexpr (kKind == Transform::weight_back) {
    y[0] = (x[1] + x[2]) * half + x[0];
    y[1] = (x[1] - x[2]) * half;
    y[2] = (x[1] + x[2]) * half + x[3];
  } else if constexpr (kKind == Transform::output) {
    y[0] = x[1] + x[2] + x[0];
    y[1] = x[1] - x[2] + x[3];
  } else {
    y[0] = x[0];
    y[1] = x[0] + x[1];
    y[2] = x[0] - x[1];
    y[3] = x[1];
  }
}

template <Transform kKind, int kFrom, int kTo>
void transform_square(const Square& to, const Square& from, Int channels) {
  for (Int c = 0; c < channels; c += kLanes) {
    Vector rows[kFrom][kTo];
    Vector line[kFrom];
    HWY_UNROLL(4)
    for (int i = 0; i < kFrom; ++i) {
      for (int j = 0; j < kFrom; ++j) {
        line[j] = hn::LoadU(Tag(), from[i * kFrom + j] + c);
      }
      transform_line<kKind>(rows[i], line);
    }
    HWY_UNROLL(4)
    for (int j = 0; j < kTo; ++j) {
      for (int i = 0; i < kFrom; ++i) {
        line[i] = rows[i][j];
      }
      Vector column[kTo];
      transform_line<kKind>(column, line);
      for (int i = 0; i < kTo; ++i) {
        hn::StoreU(column[i], Tag(), to[i * kTo + j] + c);
      }
    }
  }
}

void transform(Transform kind, const Square& to, const Square& from, Int channels) {
  static constexpr std::array kAll{
      transform_square<Transform::input, 4, 4>, transform_square<Transform::weight, 3, 4>,
      transform_square<Transform::weight_back, 4, 3>, transform_square<Transform::output, 4, 2>,
      transform_square<Transform::output_back, 2, 4>};
  kAll[static_cast<std::size_t>(kind)](to, from, channels);
}

/// A block of the result that stays in registers.
template <int kRows, int kVectors>
HWY_INLINE void multiply_block(const Product& p, Int row, Int column) {
  Vector sums[kRows * kVectors];
  HWY_UNROLL(24)
  for (int i = 0; i < kRows * kVectors; ++i) {
    const float* const start = p.start + (row + i / kVectors) * p.start_pitch + column;
    sums[i] = hn::LoadU(Tag(), start + i % kVectors * kLanes);
  }
  const float* a = p.a + row * p.a_pitch;
  const float* b = p.b + column;
  for (Int k = 0; k < p.depth; ++k) {
    HWY_UNROLL(24)
    for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i] = hn::MulAdd(hn::Set(Tag(), a[i / kVectors * p.a_pitch]),
                           hn::LoadU(Tag(), b + i % kVectors * kLanes), sums[i]);
    }
    a += p.a_step;
    b += p.columns;
  }
  HWY_UNROLL(24)
  for (int i = 0; i < kRows * kVectors; ++i) {
    float* const c = p.c + (row + i / kVectors) * p.columns + column;
    hn::StoreU(sums[i], Tag(), c + i % kVectors * kLanes);
  }
}

/// The columns from `column` on.
template <int kVectors>
void multiply_columns(const Product& given, Int column) {
  // The compiler cannot know that stores leave the original alone.
  const Product product = given;
  for (; column + kVectors * kLanes <= product.columns; column += kVectors * kLanes) {
    Int row = 0;
    for (; row + 6 <= product.rows; row += 6) {
      multiply_block<6, kVectors>(product, row, column);
    }
    for (; row < product.rows; row += 2) {
      multiply_block<2, kVectors>(product, row, column);
    }
  }
  if constexpr (kVectors * kLanes > 16) {
    multiply_columns<kVectors / 2>(given, column);
  }
}

void multiply(const Product& product) {
  // The widest vectors come with twice the registers.
  multiply_columns<kLanes == 16 ? 4 : 2>(product, 0);
}

}  // namespace
}  // namespace hr::cpu::winograd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hr::cpu::winograd {

HWY_EXPORT(transform);
HWY_EXPORT(multiply);

void transform(Transform kind, const Square& to, const Square& from, std::int64_t channels) {
  HWY_DYNAMIC_DISPATCH(transform)(kind, to, from, channels);
}

void multiply(const Product& product) {
  HWY_DYNAMIC_DISPATCH(multiply)(product);
}

}  // namespace hr::cpu::winograd
#endif
