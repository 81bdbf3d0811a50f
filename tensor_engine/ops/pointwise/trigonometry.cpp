/// Circular and hyperbolic functions.
#include "tensor_engine/elements/trigonometry.h"
#include "tensor_engine/dispatch/autocast.h"
#include "tensor_engine/ops/pointwise/kernel.h"

namespace hr::ops {
namespace {

constexpr Traits kFunction = kFloating | kLibrary;

/// `grad * side / (x² + y²)`, and 0 at the origin.
Tensor angle_gradient(const Tensor& grad, const Tensor& side, const Tensor& y, const Tensor& x) {
  const Tensor squares = y * y + x * x;
  return grad * side * where(squares == 0, 0, reciprocal(squares));
}

void define_circular() {
  define_map<kInexact, kFunction>("sin[_](Tensor self)", "The sine.", element::Sin())
      .derivative("self: self",
                  [](const Tensor& grad, const Tensor& self) { return chain(grad, cos(self)); });

  define_map<kInexact, kFunction>("cos[_](Tensor self)", "The cosine.", element::Cos())
      .derivative("self: self",
                  [](const Tensor& grad, const Tensor& self) { return chain(grad, -sin(self)); });

  define_map<kInexact, kFunction>("tan[_](Tensor self)", "The tangent.", element::Tan())
      .derivative(
          "self: result",
          [](const Tensor& grad, const Tensor& result) { return chain(grad, 1 + result * result); })
      .autocast(dispatch::kSingleOnGpu);

  define_map<kInexact, kFunction>("asin[_](Tensor self)", "The inverse sine.", element::Asin())
      .also("arcsin")
      .derivative("self: self",
                  [](const Tensor& grad, const Tensor& self) {
                    return chain(grad, rsqrt(1 - self * self));
                  })
      .autocast(dispatch::kSingleOnGpu);

  define_map<kInexact, kFunction>("acos[_](Tensor self)", "The inverse cosine.", element::Acos())
      .also("arccos")
      .derivative("self: self",
                  [](const Tensor& grad, const Tensor& self) {
                    return chain(grad, -rsqrt(1 - self * self));
                  })
      .autocast(dispatch::kSingleOnGpu);

  define_map<kInexact, kFunction>("atan[_](Tensor self)", "The inverse tangent.", element::Atan())
      .also("arctan")
      .derivative("self: self", [](const Tensor& grad, const Tensor& self) {
        return chain_over(grad, 1 + self * self);
      });

  define_map<kFloats, kFunction>("atan2[_](Tensor self, Tensor other)",
                                 "The angle of the point whose y is `self` and whose x is `other`.",
                                 element::Atan2())
      .also("arctan2")
      .derivative("self: self, other",
                  [](const Tensor& grad, const Tensor& y, const Tensor& x) {
                    return angle_gradient(grad, x, y, x);
                  })
      .derivative("other: self, other", [](const Tensor& grad, const Tensor& y, const Tensor& x) {
        return angle_gradient(grad, -y, y, x);
      });

  const auto along = [](const Tensor& grad, const Tensor& side, const Tensor& result) {
    return grad * (side / result);
  };
  define_map<kFloats, kLibrary>("hypot[_](Tensor self, Tensor other)",
                                "`sqrt(self ** 2 + other ** 2)`, without overflow.",
                                element::Hypot())
      .derivative("self: self, result", along)
      .derivative("other: other, result", along);
}

void define_hyperbolic() {
  define_map<kInexact, kFunction>("sinh[_](Tensor self)", "The hyperbolic sine.", element::Sinh())
      .derivative("self: self",
                  [](const Tensor& grad, const Tensor& self) { return chain(grad, cosh(self)); })
      .autocast(dispatch::kSingleOnGpu);

  define_map<kInexact, kFunction>("cosh[_](Tensor self)", "The hyperbolic cosine.", element::Cosh())
      .derivative("self: self",
                  [](const Tensor& grad, const Tensor& self) { return chain(grad, sinh(self)); })
      .autocast(dispatch::kSingleOnGpu);

  define_map<kInexact, kFunction>("tanh[_](Tensor self)", "The hyperbolic tangent.",
                                  element::Tanh())
      .derivative("self: result", _tanh_backward);

  define_map<kInexact>("_tanh_backward(Tensor grad, Tensor output)",
                       "`grad * conj(1 - output ** 2)`.", element::TanhBackward())
      .derivative(
          "grad: output",
          [](const Tensor& outer, const Tensor& y) { return _tanh_backward(outer, conjugate(y)); })
      .derivative("output: grad, output",
                  [](const Tensor& outer, const Tensor& grad, const Tensor& y) {
                    return chain(grad * -2, outer * y);
                  });

  define_map<kInexact, kFunction>("asinh[_](Tensor self)", "The inverse hyperbolic sine.",
                                  element::Asinh())
      .also("arcsinh")
      .derivative("self: self", [](const Tensor& grad, const Tensor& self) {
        return chain(grad, rsqrt(self * self + 1));
      });

  define_map<kInexact, kFunction>("acosh[_](Tensor self)", "The inverse hyperbolic cosine.",
                                  element::Acosh())
      .also("arccosh")
      .derivative("self: self", [](const Tensor& grad, const Tensor& self) {
        // One root of the product would take the wrong branch in the left half of the plane.
        return chain(grad, is_complex(self.dtype()) ? rsqrt(self + 1) * rsqrt(self - 1)
                                                    : rsqrt(self * self - 1));
      });

  define_map<kInexact, kFunction>("atanh[_](Tensor self)", "The inverse hyperbolic tangent.",
                                  element::Atanh())
      .also("arctanh")
      .derivative("self: self", [](const Tensor& grad, const Tensor& self) {
        return chain_over(grad, 1 - self * self);
      });

  define_map<kFloats, kFloating>("deg2rad[_](Tensor self)", "Degrees as radians.",
                                 element::ToRadians())
      .derivative("self", [](const Tensor& grad) { return deg2rad(grad); });

  define_map<kFloats, kFloating>("rad2deg[_](Tensor self)", "Radians as degrees.",
                                 element::ToDegrees())
      .derivative("self", [](const Tensor& grad) { return rad2deg(grad); });
}

const Definitions kDefinitions([] {
  define_circular();
  define_hyperbolic();
});

}  // namespace
}  // namespace hr::ops
