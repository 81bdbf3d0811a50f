/// Comparisons, and tests of what a number is.
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/ops/pointwise/elements.h"
#include "tensor_engine/ops/pointwise/kernel.h"

namespace hr::ops {
namespace {

using namespace element;

constexpr DTypes kOrdered = kBool | kReals;
constexpr DTypes kComparable = kBool | kNumbers | cpu::kWideUnsigned;

template <class T>
bool is_infinite(T x) {
  if constexpr (kIsComplex<T>) {
    return is_infinite(x.real()) || is_infinite(x.imag());
  } else {
    return std::abs(x) == kInfinity<T>;
  }
}

Tensor answered(const Kernel& kernel, bool of_integers, const Tensor& offer, const Tensor& self) {
  if (!is_integral(self.dtype())) {
    return kernel(offer, {&self});
  }
  Tensor result = allocate(self.shape(), strides_like(self), DType::boolean);
  cpu::fill(result, of_integers);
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
                          []<class T>(T a, T b) -> bool { return a == b; })
      .constant();
  define_map<kComparable>("ne[_](Operand self, Operand other)", "`self != other`.",
                          []<class T>(T a, T b) -> bool { return a != b; })
      .also("not_equal")
      .constant();
  define_map<kOrdered>("lt[_](Operand self, Operand other)", "`self < other`.",
                       []<class T>(T a, T b) -> bool { return a < b; })
      .also("less")
      .constant();
  define_map<kOrdered>("le[_](Operand self, Operand other)", "`self <= other`.",
                       []<class T>(T a, T b) -> bool { return a <= b; })
      .also("less_equal")
      .constant();
  define_map<kOrdered>("gt[_](Operand self, Operand other)", "`self > other`.",
                       []<class T>(T a, T b) -> bool { return a > b; })
      .also("greater")
      .constant();
  define_map<kOrdered>("ge[_](Operand self, Operand other)", "`self >= other`.",
                       []<class T>(T a, T b) -> bool { return a >= b; })
      .also("greater_equal")
      .constant();
}

void define_tests() {
  define_test<kInexact, false>("isnan(Tensor self)", "Whether an element is NaN.",
                               []<class T>(T x) -> bool { return is_nan(x); });
  define_test<kInexact, false>("isinf(Tensor self)", "Whether an element is infinite.",
                               []<class T>(T x) -> bool { return is_infinite(x); });
  define_test<kInexact, true>("isfinite(Tensor self)",
                              "Whether an element is neither NaN nor infinite.",
                              []<class T>(T x) -> bool { return !is_nan(x) && !is_infinite(x); });
  define_test<kFloats, false>("isposinf(Tensor self)", "Whether an element is plus infinity.",
                              []<class T>(T x) -> bool { return x == kInfinity<T>; });
  define_test<kFloats, false>("isneginf(Tensor self)", "Whether an element is minus infinity.",
                              []<class T>(T x) -> bool { return x == -kInfinity<T>; });
  define_test<kInexact, true>("isreal(Tensor self)", "Whether an element's imaginary part is zero.",
                              []<class T>(T x) -> bool { return std::imag(x) == 0; });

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
      .constant();

  define_pointwise("equal(Tensor self, Tensor other) -> bool",
                   "Whether the shapes and all the elements are equal.")
      .kernel([](const Tensor& self, const Tensor& other) {
        return self.shape() == other.shape() && !has_zero(self == other, DType::boolean);
      })
      .constant();
}

const Definitions kDefinitions([] {
  define_relations();
  define_tests();
});

}  // namespace
}  // namespace hr::ops
