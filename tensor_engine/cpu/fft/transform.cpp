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

/// Counted in real numbers.
Int step_of(const Tensor& tensor, Int dim) {
  return tensor.size(dim) == 1 ? 0 : tensor.stride(dim) * (is_complex(tensor.dtype()) ? 2 : 1);
}

template <class T>
void transform(const Plan& starts, const FourierOptions& options) {
  constexpr std::size_t kLinesAtOnce = 256;
  const Int group = fourier_group(options.length);
  const auto depth = static_cast<Int>(std::bit_width(static_cast<std::uint64_t>(options.length)));
  const Int groups = (starts.count() + group - 1) / group;
  parallel_for(groups, grain_for(options.length * depth), [&](Int begin, Int end) {
    std::vector<FourierLine<T>> lines;
    const auto row = [&](const Plan::Pointers& first, const Plan::Steps& steps, Int count) {
      for (Int i = 0; i < count; ++i) {
        if (lines.size() == kLinesAtOnce) {
          fourier_transform(options, lines);
          lines.clear();
        }
        lines.push_back({reinterpret_cast<const T*>(first[1] + i * steps[1]),
                         reinterpret_cast<T*>(first[0] + i * steps[0])});
      }
    };
    starts.for_each_row(begin * group, std::min(end * group, starts.count()), row);
    fourier_transform(options, lines);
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
  const FourierKind kind = !is_complex(source.dtype())  ? FourierKind::from_real
                           : is_complex(target.dtype()) ? FourierKind::complex
                                                        : FourierKind::to_real;
  const FourierOptions options{.length = std::max(source.size(dim), target.size(dim)),
                               .kind = kind,
                               .inverse = inverse,
                               .scale = scale,
                               .source_step = step_of(source, dim),
                               .target_step = step_of(target, dim)};
  switch_dtype<kFloats>("fft", real_dtype(target.dtype()),
                        [&]<class T>(T) { transform<T>(starts, options); });
}

}  // namespace hr::cpu
