/// Magnitudes, angles and conjugates.
#include "tensor_engine/elements/arithmetic.h"
#include "tensor_engine/ops/pointwise/kernel.h"

namespace hr::ops {
namespace {

void check_parts(std::string_view name, const Tensor& a, const Tensor& b) {
  require(a.dtype() == b.dtype() && (cpu::set_of(a.dtype()) & kFloats) != 0,
          "{}: both tensors must be float32 or both float64, not {} and {}", name,
          name_of(a.dtype()), name_of(b.dtype()));
}

Tensor direction_gradient(const Tensor& grad, const Tensor& self, const Tensor& result) {
  if (!is_complex(self.dtype())) {
    return zero_gradient(grad);
  }
  const Tensor length = abs(self);
  return where(length == 0, 0, (grad - chain(result * result, grad)) / (length * 2));
}

void define_polar_parts() {
  define_pointwise("abs[_](Tensor self)", "The magnitude.")
      .writer([](const Tensor& offer, const Tensor& self) {
        static const Kernel kernel = kernel_of<kNumbers>("abs", element::Magnitude());
        require(!is_complex(self.dtype()) || !offer.is_same(self),
                "abs_ does not support complex tensors");
        return kernel(offer, {&self});
      })
      .anywhere()
      .also("absolute")
      .derivative("self: self",
                  [](const Tensor& grad, const Tensor& self) { return grad * sgn(self); });

  define_map<kInexact, kFloating>(
      "angle(Tensor self)",
      "The angle in the complex plane, which is pi for a negative real number.", element::Angle())
      .derivative("self: self", [](const Tensor& grad, const Tensor& self) {
        if (!is_complex(self.dtype())) {
          return zero_gradient(grad);
        }
        return where(self == 0, 0, grad * self / square(abs(self)) * std::complex<double>(0, 1));
      });

  define_pointwise("sgn[_](Tensor self)", "`self / abs(self)`, and 0 at zero.")
      .writer([](const Tensor& offer, const Tensor& self) {
        static const Kernel kernel = kernel_of<kComplexes>("sgn", element::Direction());
        return is_complex(self.dtype()) ? kernel(offer, {&self}) : hr::sign(self);
      })
      .anywhere()
      .derivative("self: self, result", direction_gradient);
}

void define_constructors() {
  define_pointwise("conj_physical[_](Tensor self)", "The complex conjugate.")
      .writer([](const Tensor& offer, const Tensor& self) {
        static const Kernel kernel = kernel_of<kComplexes>("conj", element::Conjugate());
        return is_complex(self.dtype()) ? kernel(offer, {&self}) : clone(self);
      })
      .anywhere()
      .derivative("self", conjugate);

  define_pointwise("conj(Tensor self) -> View",
                   "The complex conjugate, in new memory. A real tensor is returned itself.")
      .composite(conjugate);

  define_pointwise("complex(Tensor real, Tensor imag)", "Complex numbers from their parts.")
      .writer([](const Tensor& offer, const Tensor& re, const Tensor& im) {
        static const Kernel kernel = kernel_of<kFloats>("complex", element::FromParts());
        check_parts("complex", re, im);
        return kernel(offer, {&re, &im});
      })
      .anywhere()
      .derivative("real", [](const Tensor& grad) { return real(grad); })
      .derivative("imag", [](const Tensor& grad) { return imag(grad); });

  define_pointwise("polar(Tensor abs, Tensor angle)",
                   "Complex numbers from their magnitudes and angles.")
      .composite([](const Tensor& length, const Tensor& turn) {
        check_parts("polar", length, turn);
        return complex(length * cos(turn), length * sin(turn));
      });
}

const Definitions kDefinitions([] {
  define_polar_parts();
  define_constructors();
});

}  // namespace
}  // namespace hr::ops
