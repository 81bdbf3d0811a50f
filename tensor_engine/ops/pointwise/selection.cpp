/// Operators whose every result is one of their inputs.
#include <algorithm>
#include <array>

#include "tensor_engine/elements/comparisons.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/pointwise/kernel.h"

namespace hr::ops {
namespace {

constexpr DTypes kOrdered = kBool | kReals;

template <class T>
void choose(void* out, const void* const* in, std::int64_t count, void* /*context*/) {
  auto* target = static_cast<T*>(out);
  const auto* mask = static_cast<const std::uint8_t*>(in[0]);
  const auto* chosen = static_cast<const T*>(in[1]);
  const auto* others = static_cast<const T*>(in[2]);
  HR_INDEPENDENT
  for (std::int64_t i = 0; i < count; ++i) {
    const T yes = chosen[i];
    const T no = others[i];
    target[i] = mask[i] != 0 ? yes : no;
  }
}

/// It only moves bits, so there is one loop for each size of element.
Kernel chooser(std::string_view name) {
  const std::array loops{
      cpu::at_best_level<choose<std::uint8_t>>(), cpu::at_best_level<choose<std::uint16_t>>(),
      cpu::at_best_level<choose<std::uint32_t>>(), cpu::at_best_level<choose<std::uint64_t>>(),
      &choose<std::complex<double>>};
  Kernel kernel(name, kMasked, 3, functor_of<element::Choose>());
  for (int i = 0; i < kDTypeCount; ++i) {
    const auto dtype = static_cast<DType>(i);
    kernel.add(dtype, dtype, {loops[std::countr_zero(item_size(dtype))]});
  }
  return kernel;
}

/// An integer bound that lies outside the dtype either binds nothing, or cannot be met.
Tensor bound_within(const Tensor& bound, DType dtype, bool lower) {
  if (!bound.defined() || !is_number(bound) || (cpu::set_of(dtype) & kIntegers) == 0) {
    return bound;
  }
  const auto [least, most] = cpu::switch_dtype<kIntegers>("clamp", dtype, []<class T>(T) {
    return std::pair<std::int64_t, std::int64_t>(std::numeric_limits<T>::min(),
                                                 std::numeric_limits<T>::max());
  });
  const std::int64_t value = bound.item().to_int();
  require(lower ? value <= most : value >= least,
          "clamp: {} cannot be converted to {} without overflow", value, name_of(dtype));
  return value < least || value > most ? number_tensor(std::clamp(value, least, most)) : bound;
}

Tensor clamped(const Tensor& offer, const Tensor& self, const Tensor& min, const Tensor& max) {
  static const Kernel from_below = kernel_of<kOrdered>("clamp", element::Larger());
  static const Kernel from_above = kernel_of<kOrdered>("clamp", element::Smaller());
  static const Kernel from_both = kernel_of<kReals>("clamp", element::Clamp());
  require(min.defined() || max.defined(), "clamp: at least one of min and max must be given");
  const DType dtype = result_type({&self, &min, &max});
  const Tensor low = bound_within(min, dtype, true);
  const Tensor high = bound_within(max, dtype, false);
  if (low.defined() && high.defined()) {
    return from_both(offer, {&self, &low, &high});
  }
  return low.defined() ? from_below(offer, {&self, &low}) : from_above(offer, {&self, &high});
}

/// A tie shares the gradient.
Tensor winner_gradient(const Tensor& grad, const Tensor& tied, const Tensor& beaten) {
  return where(beaten, 0, where(tied, grad / 2, grad));
}

Tensor of_larger(const Tensor& grad, const Tensor& own, const Tensor& other) {
  return winner_gradient(grad, own == other, own < other);
}

Tensor of_smaller(const Tensor& grad, const Tensor& own, const Tensor& other) {
  return winner_gradient(grad, own == other, own > other);
}

/// A bound that is a number takes the whole gradient of a tie, as zero does in `relu`.
Tensor clamped_gradient(const Tensor& grad, const Tensor& self, const Tensor& min,
                        const Tensor& max) {
  if (!max.defined()) {
    return is_number(min) ? where(self > min, grad, 0) : of_larger(grad, self, min);
  }
  if (!min.defined()) {
    return is_number(max) ? where(self < max, grad, 0) : of_smaller(grad, self, max);
  }
  if (is_number(min) && is_number(max)) {
    return where((self > min) & (self < max), grad, 0);
  }
  return winner_gradient(grad, ((self == min) | (self == max)) & (min < max),
                         (self < min) | (self > max));
}

Tensor lower_bound_gradient(const Tensor& grad, const Tensor& self, const Tensor& min,
                            const Tensor& max) {
  if (!max.defined()) {
    return of_larger(grad, min, self);
  }
  const Tensor tied = (self == min) & (min < max);
  return winner_gradient(grad, tied, ~(tied | ((self < min) & (min <= max))));
}

Tensor upper_bound_gradient(const Tensor& grad, const Tensor& self, const Tensor& min,
                            const Tensor& max) {
  if (!min.defined()) {
    return of_smaller(grad, max, self);
  }
  const Tensor tied = (self == max) & (min < max);
  return winner_gradient(grad, tied, ~(tied | (self > max) | (max < min)));
}

void define_extremes() {
  define_map<kOrdered>("maximum(Operand self, Operand other)",
                       "The larger of each pair, or NaN if either is.", element::Larger())
      .derivative("self: self, other", of_larger)
      .derivative("other: other, self", of_larger);

  define_map<kOrdered>("minimum(Operand self, Operand other)",
                       "The smaller of each pair, or NaN if either is.", element::Smaller())
      .derivative("self: self, other", of_smaller)
      .derivative("other: other, self", of_smaller);

  Kernel larger_number = kernel_of<kFloats>("fmax", element::LargerNumber());
  add_loops<kBool | kIntegers, 0, element::Larger>(larger_number);
  with_kernel(define_pointwise("fmax(Tensor self, Tensor other)",
                               "The larger of each pair, passing over NaN."),
              larger_number)
      .derivative("self: self, other",
                  [](const Tensor& grad, const Tensor& a, const Tensor& b) {
                    return winner_gradient(grad, a == b, ~((a >= b) | isnan(b)));
                  })
      .derivative("other: self, other", [](const Tensor& grad, const Tensor& a, const Tensor& b) {
        return winner_gradient(grad, a == b, (a > b) | isnan(b));
      });

  Kernel smaller_number = kernel_of<kFloats>("fmin", element::SmallerNumber());
  add_loops<kBool | kIntegers, 0, element::Smaller>(smaller_number);
  with_kernel(define_pointwise("fmin(Tensor self, Tensor other)",
                               "The smaller of each pair, passing over NaN."),
              smaller_number)
      .derivative("self: self, other",
                  [](const Tensor& grad, const Tensor& a, const Tensor& b) {
                    return winner_gradient(grad, a == b, ~((a <= b) | isnan(b)));
                  })
      .derivative("other: self, other", [](const Tensor& grad, const Tensor& a, const Tensor& b) {
        return winner_gradient(grad, a == b, (a < b) | isnan(b));
      });
}

void define_bounds() {
  define_pointwise("clamp[_](Tensor self, Operand? min=None, Operand? max=None)",
                   "`minimum(maximum(self, min), max)`.")
      .writer(clamped)
      .anywhere()
      .also("clip")
      .derivative("self: self, min, max", clamped_gradient)
      .derivative("min: self, min, max", lower_bound_gradient)
      .derivative("max: self, min, max", upper_bound_gradient);

  define_pointwise("clamp_min[_](Tensor self, Operand min)", "Raises what is below `min` to it.")
      .writer([](const Tensor& offer, const Tensor& self, const Tensor& min) {
        return clamped(offer, self, min, {});
      })
      .anywhere()
      .derivative("self: self, min",
                  [](const Tensor& grad, const Tensor& self, const Tensor& min) {
                    return clamped_gradient(grad, self, min, {});
                  })
      .derivative("min: min, self", of_larger);

  define_pointwise("clamp_max[_](Tensor self, Operand max)", "Lowers what is above `max` to it.")
      .writer([](const Tensor& offer, const Tensor& self, const Tensor& max) {
        return clamped(offer, self, {}, max);
      })
      .anywhere()
      .derivative("self: self, max",
                  [](const Tensor& grad, const Tensor& self, const Tensor& max) {
                    return clamped_gradient(grad, self, {}, max);
                  })
      .derivative("max: max, self", of_smaller);

  define_map<kReals>("relu[_](Tensor self)", "`maximum(self, 0)`.", element::Relu())
      .derivative("self: result", _relu_backward);

  define_map<kFloats>("_relu_backward(Tensor grad, Tensor output)",
                      "`grad`, but 0 where `output` is 0 or less.", element::ReluBackward())
      .derivative("grad: output", _relu_backward)
      .derivative("output", zero_gradient);
}

void define_masks() {
  const auto if_true = [](const Tensor& grad, const Tensor& mask) { return where(mask, grad, 0); };
  const auto if_false = [](const Tensor& grad, const Tensor& mask) { return where(mask, 0, grad); };

  define_pointwise("where(Tensor condition, Operand input, Operand other)",
                   "`input` where `condition` holds, and `other` elsewhere.")
      .writer([](const Tensor& offer, const Tensor& condition, const Tensor& input,
                 const Tensor& other) {
        static const Kernel kernel = chooser("where");
        require(condition.dtype() == DType::boolean || condition.dtype() == DType::uint8,
                "where: the condition must be bool, not {}", name_of(condition.dtype()));
        for (const Tensor* side : {&input, &other}) {
          if (is_number(*side) && side->dtype() == DType::int64 && !is_floating(input.dtype()) &&
              !is_floating(other.dtype())) {
            cpu::check_fits("where", side->item(), result_type({&input, &other}));
          }
        }
        return kernel(offer, {&condition, &input, &other});
      })
      .anywhere()
      .derivative("input: condition", if_true)
      .derivative("other: condition", if_false);

  define("where(Tensor condition) -> Tensor[]",
         "The indices of the true elements, a tensor for each dimension.")
      .composite([](const Tensor& condition) {
        return unbind(nonzero(condition.dim() == 0 ? unsqueeze(condition, 0) : condition), 1);
      });

  // Its operands keep C++ from preferring this order of the parameters to the function's.
  define_pointwise("Tensor.where(Operand self, Operand condition, Operand other)",
                   "`self` where `condition` holds, and `other` elsewhere.")
      .composite([](const Tensor& self, const Tensor& condition, const Tensor& other) {
        return where(condition, self, other);
      });

  define_pointwise("masked_fill[_](Tensor self, Tensor mask, Operand value)",
                   "Puts `value` where `mask` is true.")
      .writer([](const Tensor& offer, const Tensor& self, const Tensor& mask, const Tensor& value) {
        static const Kernel kernel = chooser("masked_fill");
        require(mask.dtype() == DType::boolean, "masked_fill: the mask must be bool, not {}",
                name_of(mask.dtype()));
        require(value.dim() == 0, "masked_fill: the value must have no dimensions, but has {}",
                value.dim());
        cpu::check_fits("masked_fill", value.item(), self.dtype());
        const Tensor element = detached(device::converted(value, self.dtype()));
        const Tensor target =
            offer.defined() ? offer
                            : allocate(broadcast_shapes(self.shape(), mask.shape()), self.dtype());
        return kernel(target, {&mask, &element, &self});
      })
      .anywhere()
      .derivative("self: mask", if_false)
      .derivative("value: mask", if_true);
}

const Definitions kDefinitions([] {
  define_extremes();
  define_bounds();
  define_masks();
});

}  // namespace
}  // namespace hr::ops
