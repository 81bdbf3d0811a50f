/// Comparisons, and tests of what a number is.
#include "tensor_engine/elements/comparisons.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/pointwise/kernel.h"

namespace hr::ops {
namespace {

constexpr DTypes kOrdered = kBool | kReals;
constexpr DTypes kComparable = kBool | kNumbers | cpu::kWideUnsigned;

Tensor answered(const Kernel& kernel, bool of_integers, const Tensor& offer, const Tensor& self) {
  if (!is_integral(self.dtype())) {
    return kernel(offer, {&self});
  }
  Tensor result = allocate(self.shape(), strides_like(self), DType::boolean);
  device::fill(result, of_integers);
  return result;
}

/// A question that has one answer for all integers.
template <DTypes kSet, bool kOfIntegers, class F>
void define_test(std::string_view schema, std::string_view summary, F functor) {
  Definition definition = define_pointwise(schema, summary);
  const Kernel kernel = kernel_of<kSet>(definition.op().name, functor);
  definition
      .writer([kernel](const Tensor& offer, const Tensor& self) {
        return answered(kernel, kOfIntegers, offer, self);
      })
      .anywhere()
      .constant();
}

Tensor closeness(const Tensor& self, const Tensor& other, double rtol, double atol,
                 bool equal_nan) {
  require(self.dtype() == other.dtype(), "isclose: the dtypes {} and {} must be the same",
          name_of(self.dtype()), name_of(other.dtype()));
  require(rtol >= 0 && atol >= 0, "isclose: rtol and atol must not be negative, but are {} and {}",
          rtol, atol);
  Tensor close = self == other;
  if (equal_nan) {
    close |= isnan(self) & isnan(other);
  }
  if (rtol == 0 && atol == 0) {
    return close;
  }
  const DType dtype = is_integral(self.dtype()) ? get_default_dtype() : self.dtype();
  const Tensor expected = to(other, dtype);
  const Tensor error = abs(to(self, dtype) - expected);
  return close |= isfinite(error) & (error <= abs(expected * rtol) + atol);
}

void define_relations() {
  define_map<kComparable>("eq[_](Operand self, Operand other)", "`self == other`.",
                          element::Equal())
      .constant();
  define_map<kComparable>("ne[_](Operand self, Operand other)", "`self != other`.",
                          element::Unequal())
      .also("not_equal")
      .constant();
  define_map<kOrdered>("lt[_](Operand self, Operand other)", "`self < other`.", element::Less())
      .also("less")
      .constant();
  define_map<kOrdered>("le[_](Operand self, Operand other)", "`self <= other`.", element::AtMost())
      .also("less_equal")
      .constant();
  define_map<kOrdered>("gt[_](Operand self, Operand other)", "`self > other`.", element::Greater())
      .also("greater")
      .constant();
  define_map<kOrdered>("ge[_](Operand self, Operand other)", "`self >= other`.", element::AtLeast())
      .also("greater_equal")
      .constant();
}

void define_tests() {
  define_test<kInexact, false>("isnan(Tensor self)", "Whether an element is NaN.",
                               element::IsNan());
  define_test<kInexact, false>("isinf(Tensor self)", "Whether an element is infinite.",
                               element::IsInfinite());
  define_test<kInexact, true>("isfinite(Tensor self)",
                              "Whether an element is neither NaN nor infinite.",
                              element::IsFinite());
  define_test<kFloats, false>("isposinf(Tensor self)", "Whether an element is plus infinity.",
                              element::IsPlusInfinity());
  define_test<kFloats, false>("isneginf(Tensor self)", "Whether an element is minus infinity.",
                              element::IsMinusInfinity());
  define_test<kInexact, true>("isreal(Tensor self)", "Whether an element's imaginary part is zero.",
                              element::IsReal());

  define_pointwise(
      "isclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool "
      "equal_nan=False)",
      "`abs(self - other) <= atol + rtol * abs(other)`.")
      .composite(closeness)
      .constant();

  define_pointwise(
      "allclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool "
      "equal_nan=False) -> bool",
      "Whether `isclose` holds everywhere.")
      .kernel(
          [](const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan) {
            return !has_zero(closeness(self, other, rtol, atol, equal_nan), DType::boolean);
          })
      .anywhere()
      .constant();

  define_pointwise("equal(Tensor self, Tensor other) -> bool",
                   "Whether the shapes and all the elements are equal.")
      .kernel([](const Tensor& self, const Tensor& other) {
        return self.shape() == other.shape() && !has_zero(self == other, DType::boolean);
      })
      .anywhere()
      .constant();
}

const Definitions kDefinitions([] {
  define_relations();
  define_tests();
});

}  // namespace
}  // namespace hr::ops
