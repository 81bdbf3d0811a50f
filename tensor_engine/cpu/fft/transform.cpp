#include "tensor_engine/cpu/fft/transform.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "base/fourier.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/cpu/plan.h"
#include "tensor_engine/cpu/reduce/lines.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

/// The lines of one tensor, counted in real numbers.
struct Side {
  Side(const Tensor& tensor, Int dim)
      : parts(is_complex(tensor.dtype()) ? 2 : 1),
        length(tensor.size(dim)),
        step(tensor.stride(dim) * parts) {}

  Int parts;
  Int length;
  Int step;
};

/// The imaginary parts have a factor of their own, which can conjugate them.
template <class To, class From>
void move_line(To* to, Int to_step, const From* from, Int from_step, const Side& side, double scale,
               double imaginary_scale) {
  if (side.parts == 1) {
    for (Int i = 0; i < side.length; ++i) {
      to[i * to_step] = static_cast<To>(from[i * from_step] * scale);
    }
    return;
  }
  for (Int i = 0; i < side.length; ++i) {
    to[i * to_step] = static_cast<To>(from[i * from_step] * scale);
    to[i * to_step + 1] = static_cast<To>(from[i * from_step + 1] * imaginary_scale);
  }
}

template <class T>
void transform(const Plan& starts, const Side& out, const Side& in, bool inverse, double scale) {
  const Int length = std::max(out.length, in.length);
  // A transform in the other direction is that of the conjugates, conjugated.
  const double sign = inverse == (out.parts == 1) ? 1 : -1;
  const Int cost = length * static_cast<Int>(std::bit_width(static_cast<std::uint64_t>(length)));
  parallel_for(starts.count(), grain_for(cost), [&](Int begin, Int end) {
    Fourier fourier(in.parts == 1 ? in.length : out.length, in.parts != out.parts);
    std::vector<Fourier::Complex> before(static_cast<std::size_t>(in.length));
    std::vector<Fourier::Complex> after(static_cast<std::size_t>(out.length));
    auto* read = reinterpret_cast<double*>(before.data());
    auto* written = reinterpret_cast<double*>(after.data());
    const auto row = [&](const Plan::Pointers& first, const Plan::Steps& steps, Int count) {
      for (Int i = 0; i < count; ++i) {
        const auto* source = reinterpret_cast<const T*>(first[1] + i * steps[1]);
        move_line(read, in.parts, source, in.step, in, 1, sign);
        if (in.parts == 1) {
          fourier.forward_real(read, after.data());
        } else if (out.parts == 1) {
          fourier.inverse_real(before.data(), written);
        } else {
          fourier.forward(before.data(), after.data());
        }
        auto* target = reinterpret_cast<T*>(first[0] + i * steps[0]);
        move_line(target, out.step, written, out.parts, out, scale, sign * scale);
      }
    };
    starts.for_each_row(begin, end, row);
  });
}

}  // namespace

void transform_lines(const Tensor& target, const Tensor& source, std::int64_t dim, bool inverse,
                     double scale) {
  if (target.numel() == 0) {
    return;
  }
  const Tensor targets = target.select(dim, 0);
  const Tensor sources = source.select(dim, 0);
  const Plan starts(targets.shape(), {&targets, &sources});
  switch_dtype<kFloats>("fft", real_dtype(target.dtype()), [&]<class T>(T) {
    transform<T>(starts, Side(target, dim), Side(source, dim), inverse, scale);
  });
}

}  // namespace hr::cpu
