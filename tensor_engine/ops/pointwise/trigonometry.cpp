/// Circular and hyperbolic functions.
#include <numbers>

#include "tensor_engine/ops/pointwise/elements.h"
#include "tensor_engine/ops/pointwise/kernel.h"

namespace hr::ops {
namespace {

using namespace element;

constexpr Traits kFunction = kFloating | kLibrary;
constexpr double kDegree = std::numbers::pi / 180;

/// `grad * side / (x² + y²)`, and 0 at the origin.
Tensor angle_gradient(const Tensor& grad, const Tensor& side, const Tensor& y, const Tensor& x) {
  const Tensor squares = y * y + x * x;
  return grad * side * where(squares == 0, 0, reciprocal(squares));
}

void define_circular() {
  define_map<kInexact, kFunction>("sin[_](Tensor self)", "The sine.", []<class T>(T x) -> T {
    return std::sin(x);
  }).derivative("self: self", [](const Tensor& grad, const Tensor& self) {
    return chain(grad, cos(self));
  });

  define_map<kInexact, kFunction>("cos[_](Tensor self)", "The cosine.", []<class T>(T x) -> T {
    return std::cos(x);
  }).derivative("self: self", [](const Tensor& grad, const Tensor& self) {
    return chain(grad, -sin(self));
  });

  define_map<kInexact, kFunction>("tan[_](Tensor self)", "The tangent.", []<class T>(T x) -> T {
    return std::tan(x);
  }).derivative("self: result", [](const Tensor& grad, const Tensor& result) {
    return chain(grad, 1 + result * result);
  });

  define_map<kInexact, kFunction>("asin[_](Tensor self)", "The inverse sine.",
                                  []<class T>(T x) -> T { return std::asin(x); })
      .also("arcsin")
      .derivative("self: self", [](const Tensor& grad, const Tensor& self) {
        return chain(grad, rsqrt(1 - self * self));
      });

  define_map<kInexact, kFunction>("acos[_](Tensor self)", "The inverse cosine.",
                                  []<class T>(T x) -> T { return std::acos(x); })
      .also("arccos")
      .derivative("self: self", [](const Tensor& grad, const Tensor& self) {
        return chain(grad, -rsqrt(1 - self * self));
      });

  define_map<kInexact, kFunction>("atan[_](Tensor self)", "The inverse tangent.",
                                  []<class T>(T x) -> T { return std::atan(x); })
      .also("arctan")
      .derivative("self: self", [](const Tensor& grad, const Tensor& self) {
        return chain_over(grad, 1 + self * self);
      });

  define_map<kFloats, kFunction>("atan2[_](Tensor self, Tensor other)",
                                 "The angle of the point whose y is `self` and whose x is `other`.",
                                 []<class T>(T y, T x) -> T { return std::atan2(y, x); })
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
                                []<class T>(T a, T b) -> T { return std::hypot(a, b); })
      .derivative("self: self, result", along)
      .derivative("other: other, result", along);
}

void define_hyperbolic() {
  define_map<kInexact, kFunction>("sinh[_](Tensor self)", "The hyperbolic sine.",
                                  []<class T>(T x) -> T { return std::sinh(x); })
      .derivative("self: self",
                  [](const Tensor& grad, const Tensor& self) { return chain(grad, cosh(self)); });

  define_map<kInexact, kFunction>("cosh[_](Tensor self)", "The hyperbolic cosine.",
                                  []<class T>(T x) -> T { return std::cosh(x); })
      .derivative("self: self",
                  [](const Tensor& grad, const Tensor& self) { return chain(grad, sinh(self)); });

  define_map<kInexact, kFunction>("tanh[_](Tensor self)", "The hyperbolic tangent.",
                                  []<class T>(T x) -> T { return std::tanh(x); })
      .derivative("self: result", _tanh_backward);

  define_map<kInexact>(
      "_tanh_backward(Tensor grad, Tensor output)", "`grad * conj(1 - output ** 2)`.",
      []<class T>(T grad, T y) -> T { return times(grad, conjugated(T(1) - times(y, y))); })
      .derivative(
          "grad: output",
          [](const Tensor& outer, const Tensor& y) { return _tanh_backward(outer, conjugate(y)); })
      .derivative("output: grad, output",
                  [](const Tensor& outer, const Tensor& grad, const Tensor& y) {
                    return chain(grad * -2, outer * y);
                  });

  define_map<kInexact, kFunction>("asinh[_](Tensor self)", "The inverse hyperbolic sine.",
                                  []<class T>(T x) -> T { return std::asinh(x); })
      .also("arcsinh")
      .derivative("self: self", [](const Tensor& grad, const Tensor& self) {
        return chain(grad, rsqrt(self * self + 1));
      });

  define_map<kInexact, kFunction>("acosh[_](Tensor self)", "The inverse hyperbolic cosine.",
                                  []<class T>(T x) -> T { return std::acosh(x); })
      .also("arccosh")
      .derivative("self: self", [](const Tensor& grad, const Tensor& self) {
        // One root of the product would take the wrong branch in the left half of the plane.
        return chain(grad, is_complex(self.dtype()) ? rsqrt(self + 1) * rsqrt(self - 1)
                                                    : rsqrt(self * self - 1));
      });

  define_map<kInexact, kFunction>("atanh[_](Tensor self)", "The inverse hyperbolic tangent.",
                                  []<class T>(T x) -> T { return std::atanh(x); })
      .also("arctanh")
      .derivative("self: self", [](const Tensor& grad, const Tensor& self) {
        return chain_over(grad, 1 - self * self);
      });

  define_map<kFloats, kFloating>("deg2rad[_](Tensor self)", "Degrees as radians.",
                                 []<class T>(T x) -> T { return x * T(kDegree); })
      .derivative("self", [](const Tensor& grad) { return deg2rad(grad); });

  define_map<kFloats, kFloating>("rad2deg[_](Tensor self)", "Radians as degrees.",
                                 []<class T>(T x) -> T { return x * T(1 / kDegree); })
      .derivative("self", [](const Tensor& grad) { return rad2deg(grad); });
}

const Definitions kDefinitions([] {
  define_circular();
  define_hyperbolic();
});

}  // namespace
}  // namespace hr::ops
