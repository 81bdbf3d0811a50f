/// Rounding, signs, and other functions with steps.
#include <optional>

#include "tensor_engine/elements/rounding.h"
#include "tensor_engine/ops/pointwise/kernel.h"

namespace hr::ops {
namespace {

/// Integers stay as they are.
Tensor rounded(const Kernel& kernel, const Tensor& offer, const Tensor& self) {
  return (cpu::set_of(self.dtype()) & kIntegers) != 0 ? clone(self) : kernel(offer, {&self});
}

template <class F>
Definition define_rounding(std::string_view schema, std::string_view summary, F functor) {
  Definition definition = define_pointwise(schema, summary);
  const Kernel kernel = kernel_of<kFloats>(definition.op().name, functor);
  return definition
      .writer([kernel](const Tensor& offer, const Tensor& self) {
        return rounded(kernel, offer, self);
      })
      .anywhere()
      .derivative("self", zero_gradient);
}

Tensor nearest(const Tensor& offer, const Tensor& self, std::int64_t decimals) {
  static const Kernel whole = kernel_of<kFloats>("round", element::Round());
  static const Kernel finer = kernel_of<kFloats>("round", element::RoundFiner());
  static const Kernel coarser = kernel_of<kFloats>("round", element::RoundCoarser());
  if (decimals == 0) {
    return rounded(whole, offer, self);
  }
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  return (decimals > 0 ? finer : coarser)(offer, {&self}, {scale});
}

double largest_of(DType dtype) {
  switch (real_dtype(dtype)) {
    case DType::float16:
      return 65504;
    case DType::bfloat16:
      return 0x1.fep127;
    case DType::float32:
      return std::numeric_limits<float>::max();
    default:
      return std::numeric_limits<double>::max();
  }
}

void define_roundings() {
  define_rounding("floor[_](Tensor self)", "Rounds down.", element::Floor());
  define_rounding("ceil[_](Tensor self)", "Rounds up.", element::Ceil());
  define_rounding("trunc[_](Tensor self)", "Rounds towards zero.", element::Trunc()).also("fix");
  define_pointwise("round[_](Tensor self, *, int decimals=0)",
                   "Rounds to the nearest, and a tie to the even neighbour.")
      .writer(nearest)
      .anywhere()
      .derivative("self", zero_gradient);

  define_map<kFloats>("frac[_](Tensor self)", "`self - trunc(self)`.", element::Fraction())
      .derivative("self", same_gradient);
}

void define_steps() {
  define_map<kBool | kReals>("sign[_](Tensor self)", "-1, 0 or 1, and 0 for NaN.", element::Sign())
      .derivative("self", zero_gradient);

  define_map<kBool | kReals>("signbit(Tensor self)", "Whether the sign bit is set.",
                             element::SignBit())
      .constant();

  define_map<kFloats, kFloating>("copysign[_](Tensor self, Operand other)",
                                 "The magnitude of `self` with the sign of `other`.",
                                 element::CopySign())
      .derivative("self: self, result",
                  [](const Tensor& grad, const Tensor& self, const Tensor& result) {
                    return grad * where(self == 0, 0, result / self);
                  })
      .derivative("other", zero_gradient);

  define_map<kFloats | cpu::kHalves, kSlow>(
      "nextafter[_](Tensor self, Tensor other)",
      "The next floating number after `self` towards `other`.", element::NextAfter())
      .derivative("self: self, other",
                  [](const Tensor& grad, const Tensor& self, const Tensor& other) {
                    return where(self != other, grad, 0);
                  })
      .derivative("other", zero_gradient);

  define_pointwise("heaviside[_](Tensor self, Tensor values)",
                   "0 below zero, `values` at zero and 1 above.")
      .writer([](const Tensor& offer, const Tensor& self, const Tensor& values) {
        static const Kernel kernel =
            kernel_of<(kBool | kReals), kSlow>("heaviside", element::Heaviside());
        require(self.dtype() == values.dtype(), "heaviside: the dtypes {} and {} must be the same",
                name_of(self.dtype()), name_of(values.dtype()));
        return kernel(offer, {&self, &values});
      })
      .anywhere()
      .derivative("self", zero_gradient)
      .derivative("values: self",
                  [](const Tensor& grad, const Tensor& self) { return where(self == 0, grad, 0); });

  define_pointwise(
      "nan_to_num[_](Tensor self, float? nan=None, float? posinf=None, float? neginf=None)",
      "Replaces NaN and the infinities, by default with 0 and the dtype's extremes.")
      .writer([](const Tensor& offer, const Tensor& self, std::optional<double> nan,
                 std::optional<double> posinf, std::optional<double> neginf) {
        static const Kernel kernel = kernel_of<kInexact>("nan_to_num", element::MakeFinite());
        if (is_integral(self.dtype())) {
          return clone(self);
        }
        const double largest = largest_of(self.dtype());
        return kernel(offer, {&self},
                      {nan.value_or(0), posinf.value_or(largest), neginf.value_or(-largest)});
      })
      .anywhere()
      .derivative("self: self",
                  [](const Tensor& grad, const Tensor& self) { return grad * isfinite(self); });
}

const Definitions kDefinitions([] {
  define_roundings();
  define_steps();
});

}  // namespace
}  // namespace hr::ops
