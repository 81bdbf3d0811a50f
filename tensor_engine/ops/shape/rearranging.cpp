/// Copies that repeat, turn or pad a tensor.
#include <algorithm>
#include <functional>

#include "base/text.h"
#include "tensor_engine/core/geometry.h"
#include "tensor_engine/ops/creation/generated.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/kit.h"
#include "tensor_engine/ops/shape/formats.h"

namespace hr::ops {
namespace {

using MaybeInt = std::optional<std::int64_t>;

/// (repeats[0], shape[0], repeats[1], shape[1], …), where `shape` is filled up with ones in front.
Dims woven(const Dims& repeats, const Dims& shape) {
  const std::size_t added = repeats.size() - shape.size();
  Dims both;
  for (std::size_t i = 0; i < repeats.size(); ++i) {
    both.push_back(repeats[i]);
    both.push_back(i < added ? 1 : shape[i - added]);
  }
  return both;
}

Tensor repeated(const Tensor& self, const Dims& repeats) {
  require(repeats.size() >= self.shape().size(), "repeat: {} numbers are too few for {} dimensions",
          repeats.size(), self.dim());
  Geometry target(woven(repeats, self.shape()));
  Dims shape;
  Dims none;
  for (std::size_t i = 0; i < repeats.size(); ++i) {
    shape.push_back(target.shape[2 * i] * target.shape[2 * i + 1]);
    none.push_back(0);
  }
  Tensor result = allocate(shape, self.dtype());
  const Tensor source =
      view_of(self, target.shape, woven(none, self.strides()), self.storage_offset());
  device::copy(target.of(result), source);
  return result;
}

Tensor repeat_gradient(const Tensor& grad, const Dims& shape, const Dims& repeats) {
  Dims once = repeats;
  std::ranges::fill(once, 1);
  return reshape(sum_to_size(reshape(grad, woven(repeats, shape)), woven(once, shape)), shape);
}

void check_output_size(MaybeInt expected, std::int64_t size) {
  require(expected.value_or(size) == size,
          "repeat_interleave: output_size is {}, but the repeats add up to {}",
          expected.value_or(0), size);
}

/// Number i ends where the running sum of the repeats does. Only the total is read back.
Tensor repeated_numbers_on_gpu(const Tensor& repeats, MaybeInt output_size) {
  const Tensor ends = cumsum(repeats, 0, DType::int64);
  std::int64_t total = 0;
  if (repeats.numel() > 0) {
    const Tensor facts = to(stack({amin(repeats), amin(ends), select(ends, 0, -1)}), Device::cpu());
    const auto* numbers = facts.data<std::int64_t>();
    require(numbers[0] >= 0, "repeat_interleave: cannot repeat {} times", numbers[0]);
    require(numbers[1] >= 0, "repeat_interleave: cannot repeat so many times");
    total = numbers[2];
  }
  check_output_size(output_size, total);
  return searchsorted(ends, arange(total), repeats.dtype() == DType::int32, true);
}

Tensor repeated_numbers(const Tensor& repeats, MaybeInt output_size) {
  require(
      repeats.dim() == 1 && (repeats.dtype() == DType::int64 || repeats.dtype() == DType::int32),
      "repeat_interleave: the repeats must be a vector of int32 or int64");
  if (!repeats.device().is_cpu()) {
    return repeated_numbers_on_gpu(repeats, output_size);
  }
  const Tensor own = to(repeats, DType::int64, false, true, MemoryFormat::contiguous);
  const std::span counts(own.data<std::int64_t>(), static_cast<std::size_t>(own.numel()));
  std::int64_t total = 0;
  for (const std::int64_t count : counts) {
    require(count >= 0 && !__builtin_add_overflow(total, count, &total),
            "repeat_interleave: cannot repeat {} times", count);
  }
  check_output_size(output_size, total);
  const Tensor result = allocate({total}, DType::int64);
  auto* next = result.data<std::int64_t>();
  for (std::int64_t i = 0; i < own.numel(); ++i) {
    next = std::fill_n(next, counts[i], i);
  }
  return device::converted(result, repeats.dtype());
}

Tensor interleaved_evenly(const Tensor& self, std::int64_t repeats, MaybeInt dim,
                          MaybeInt output_size) {
  require(repeats >= 0, "repeat_interleave: cannot repeat {} times", repeats);
  const Tensor input = dim ? self : flatten(self);
  const std::int64_t length = input.size(dim.value_or(0));
  const std::int64_t at = wrap_dim(dim.value_or(0), input.dim());
  const Tensor copies = expand(unsqueeze(input, at + 1), inserted(input.shape(), at + 1, repeats));
  check_output_size(output_size, length * repeats);
  return flatten(clone(copies, MemoryFormat::contiguous), at, at + 1);
}

Tensor interleaved(const Tensor& self, const Tensor& repeats, MaybeInt dim, MaybeInt output_size) {
  const Tensor input = dim ? self : flatten(self);
  const std::int64_t length = input.size(dim.value_or(0));
  require(repeats.dim() <= 1 && (repeats.numel() == 1 || repeats.numel() == length),
          "repeat_interleave: repeats of shape {} do not fit a dimension of size {}",
          to_string(repeats.shape()), length);
  return index_select(input, dim.value_or(0),
                      repeat_interleave(expand(repeats, {length}), output_size));
}

Tensor flipped(const Tensor& self, const Dims& dims) {
  Geometry source(self);
  Dims seen;
  for (const std::int64_t dim : dims) {
    const std::int64_t at = wrap_dim(dim, self.dim());
    require(std::ranges::find(seen, at) == seen.end(), "flip: dimension {} is given twice", at);
    seen.push_back(at);
    if (self.numel() > 1) {
      source.offset += (source.shape[at] - 1) * source.strides[at];
      source.strides[at] = -source.strides[at];
    }
  }
  Tensor result = allocate(self.shape(), strides_like(self), self.dtype());
  device::copy(result, source.of(self));
  return result;
}

Tensor rolled(const Tensor& self, const Dims& shifts, const Dims& dims) {
  if (dims.empty() && shifts.size() == 1) {
    return view(rolled(flatten(self), shifts, {0}), self.shape());
  }
  require(!shifts.empty() && shifts.size() == dims.size(),
          "roll: there are {} shifts for {} dimensions", shifts.size(), dims.size());
  if (self.numel() == 0) {
    return clone(self);
  }
  Tensor result = self;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    const std::int64_t length = self.size(dims[i]);
    const std::int64_t moved = (shifts[i] % length + length) % length;
    const Tensors parts = split_with_sizes(result, {length - moved, moved}, dims[i]);
    result = cat({parts[1], parts[0]}, dims[i]);
  }
  return result;
}

Tensor turned(const Tensor& self, std::int64_t k, const Dims& dims) {
  const auto inside = [&](std::int64_t dim) { return dim >= -self.dim() && dim < self.dim(); };
  require(dims.size() == 2 && inside(dims[0]) && inside(dims[1]) &&
              (dims[0] - dims[1]) % self.dim() != 0,
          "rot90: {} are not two dimensions of a tensor that has {}", to_string(dims), self.dim());
  const std::int64_t quarters = k & 3;
  if (quarters % 2 == 1) {
    return transpose(flip(self, dims[quarters == 1 ? 1 : 0]), dims[0], dims[1]);
  }
  return quarters == 2 ? flip(self, dims) : clone(self, MemoryFormat::contiguous);
}

/// The widths at the two ends of one dimension.
struct Margins {
  std::int64_t dim;
  std::int64_t before;
  std::int64_t after;

  std::int64_t cut_before() const { return std::max<std::int64_t>(-before, 0); }
  std::int64_t kept_of(std::int64_t size) const {
    return size - cut_before() + std::min<std::int64_t>(after, 0);
  }
};

std::vector<Margins> margins_of(const Tensor& input, const Dims& widths) {
  require(widths.size() % 2 == 0 && std::ssize(widths) <= 2 * input.dim(),
          "pad: expected two widths for each of at most {} dimensions, found {}", input.dim(),
          widths.size());
  constexpr std::int64_t kWidest = std::int64_t{1} << 58;
  require(std::ranges::all_of(
              widths, [](std::int64_t width) { return width >= -kWidest && width <= kWidest; }),
          "pad: the size overflows");
  std::vector<Margins> all;
  for (std::int64_t i = 0; 2 * i < std::ssize(widths); ++i) {
    all.push_back({input.dim() - 1 - i, widths[2 * i], widths[2 * i + 1]});
  }
  return all;
}

Tensor padded_with(const Tensor& input, const Dims& widths, const Scalar& value) {
  const std::vector<Margins> margins = margins_of(input, widths);
  cpu::check_fits("pad", value, input.dtype());
  Geometry source(input);
  Dims shape = input.shape();
  for (const Margins& margin : margins) {
    const std::int64_t kept = margin.kept_of(shape[margin.dim]);
    require(kept >= 0, "pad: widths of {} and {} cut more than a dimension of size {} has",
            margin.before, margin.after, shape[margin.dim]);
    source.narrow(margin.dim, margin.cut_before(), kept);
    shape[margin.dim] += margin.before + margin.after;
  }
  Tensor result = allocate(shape, strides_in(shape, format_of(input)), input.dtype());
  Geometry inner(result);
  for (std::size_t i = margins.size(); i-- > 0;) {
    const auto& margin = margins[i];
    if (margin.before > 0) {
      device::fill(Geometry(inner).narrow(margin.dim, 0, margin.before).of(result), value);
    }
    if (margin.after > 0) {
      device::fill(Geometry(inner).narrow(margin.dim, -margin.after, margin.after).of(result),
                   value);
    }
    inner.narrow(margin.dim, std::max<std::int64_t>(margin.before, 0), source.shape[margin.dim]);
  }
  device::copy(inner.of(result), source.of(input));
  return result;
}

/// For each index of a padded dimension, the one that it is a copy of.
Tensor sources_of(const std::string& mode, std::int64_t size, const Margins& margin) {
  const std::int64_t length = size + margin.before + margin.after;
  const std::int64_t widest = std::max(margin.before, margin.after);
  const std::int64_t kept = margin.kept_of(size);
  const bool reflect = mode == "reflect";
  const bool circular = mode == "circular";
  require(circular ? kept >= 0 && widest <= kept
                   : size > 0 && length > 0 && (!reflect || widest < size),
          "pad: a dimension of size {} cannot get {} padding of {} and {}", size, mode,
          margin.before, margin.after);
  return generated(length, DType::int64,
                   element::PaddingSources{size, margin.before, kept, circular, reflect});
}

Tensor padded(const Tensor& input, const Dims& widths, const std::string& mode,
              std::optional<double> value) {
  if (mode == "constant") {
    return constant_pad_nd(input, widths, value.value_or(0));
  }
  require(mode == "reflect" || mode == "replicate" || mode == "circular",
          "pad: there is no mode {}", quote(mode));
  require(value.value_or(0) == 0, "pad: {} padding takes no value", mode);
  const std::vector<Margins> margins = margins_of(input, widths);
  const std::int64_t others = input.dim() - std::ssize(margins);
  require(
      !margins.empty() && (others == 1 || others == 2),
      "pad: {} padding needs widths for all but the first one or two of {} dimensions, not for {}",
      mode, input.dim(), margins.size());
  Tensor result = input;
  for (const Margins& margin : margins) {
    result = index_select(result, margin.dim, sources_of(mode, input.size(margin.dim), margin));
  }
  return contiguous(result, format_of(input));
}

const Definitions kDefinitions([] {
  define("Tensor.repeat(Tensor self, int[] repeats)",
         "Copies of the whole tensor along each dimension.")
      .kernel(repeated)
      .anywhere()
      .derivative("self: self.shape, repeats", repeat_gradient);
  define("tile(Tensor self, int[] dims)", "Copies of the whole tensor along the last dimensions.")
      .composite([](const Tensor& self, const Dims& dims) {
        Dims repeats = dims;
        while (std::ssize(repeats) < self.dim()) {
          repeats = repeats.prepended(1);
        }
        return repeat(self, repeats);
      });
  define("repeat_interleave(Tensor self, Tensor repeats, int? dim=None, *, int? output_size=None)",
         "Each part along a dimension, as many times as `repeats` says for it.")
      .composite(interleaved);
  define("repeat_interleave(Tensor self, int repeats, int? dim=None, *, int? output_size=None)",
         "Each part along a dimension, `repeats` times.")
      .composite(interleaved_evenly);
  define("repeat_interleave(Tensor repeats, *, int? output_size=None)",
         "Each number from 0 on, as many times as `repeats` says for it.")
      .kernel(repeated_numbers)
      .anywhere()
      .constant();
  define("flip(Tensor self, int[] dims)", "Reversed along the given dimensions.")
      .kernel(flipped)
      .anywhere()
      .derivative("self: dims",
                  [](const Tensor& grad, const Dims& dims) { return flip(grad, dims); });
  define("fliplr(Tensor self)", "With the columns reversed.").composite([](const Tensor& self) {
    require(self.dim() >= 2, "fliplr: the tensor has no columns");
    return flip(self, 1);
  });
  define("flipud(Tensor self)", "With the rows reversed.").composite([](const Tensor& self) {
    require(self.dim() >= 1, "flipud: the tensor has no rows");
    return flip(self, 0);
  });
  define("roll(Tensor self, int[] shifts, int[] dims=[])",
         "Shifted along dimensions, so that what leaves one end enters the other.")
      .composite(rolled);
  define("rot90(Tensor self, int k=1, int[] dims=[0, 1])",
         "Turned by `k` quarters in the plane of two dimensions.")
      .composite(turned);
  define("constant_pad_nd(Tensor input, int[] pad, Scalar value=0)",
         "Padded with one value, from the last dimension back; a negative width cuts.")
      .kernel(padded_with)
      .anywhere()
      .derivative("input: pad", [](const Tensor& grad, const Dims& widths) {
        Dims opposite = widths;
        std::ranges::transform(widths, opposite.begin(), std::negate<>());
        return constant_pad_nd(grad, opposite);
      });
  define("pad(Tensor input, int[] pad, str mode='constant', float? value=None)",
         "Padded from the last dimension back: constant, reflect, replicate or circular.")
      .composite(padded);
});

}  // namespace
}  // namespace hr::ops
