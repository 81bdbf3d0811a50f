/// Sums and products.
#include "tensor_engine/elements/arithmetic.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/lanes.h"
#include "tensor_engine/ops/pointwise/kernel.h"

namespace hr::ops {
namespace {

using cpu::lanes::Arithmetic;

template <Arithmetic kKind, class T>
void combine(void* out, const void* const* in, std::int64_t count, void* /*context*/) {
  cpu::lanes::combine(kKind, static_cast<T*>(out), static_cast<const T*>(in[0]),
                      static_cast<const T*>(in[1]), count);
}

/// `kernel`, with loops that spare 16-bit floats the way through float32 buffers.
template <Arithmetic kKind>
Kernel with_halves(Kernel kernel) {
  kernel.replace(DType::float16, {combine<kKind, Float16>});
  kernel.replace(DType::bfloat16, {combine<kKind, BFloat16>});
  return kernel;
}

void check_factor(std::string_view name, const Scalar& factor, DType dtype) {
  require(factor.dtype() == DType::int64 || can_cast(factor.dtype(), dtype),
          "{}: tensors of {} cannot be scaled by a {} number", name, name_of(dtype),
          factor.dtype() == DType::float64 ? "floating" : "complex");
  cpu::check_fits(name, factor, cpu::compute_dtype(dtype));
}

bool is_one(const Scalar& factor) {
  return factor.is_integral() && factor.to_int() == 1;
}

Tensor sum_of(const Tensor& offer, const Tensor& self, const Tensor& other, const Scalar& alpha) {
  static const Kernel plain =
      with_halves<Arithmetic::add>(kernel_of<(kBool | kNumbers)>("add", element::Sum()));
  static const Kernel scaled = kernel_of<(kBool | kNumbers)>("add", element::ScaledSum());
  if (is_one(alpha)) {
    return plain(offer, {&self, &other});
  }
  check_factor("add", alpha, result_type({&self, &other}));
  return scaled(offer, {&self, &other}, {alpha});
}

/// For tensors of `dtype`. Only among integers may the lowest one wrap.
Scalar negated(const Scalar& value, DType dtype) {
  if (value.is_integral() && is_integral(dtype)) {
    return element::negative(value.to_int());
  }
  return is_complex(value.dtype()) ? Scalar(-value.to_complex()) : Scalar(-value.to_double());
}

Tensor difference_of(const Tensor& offer, const Tensor& self, const Tensor& other,
                     const Scalar& alpha) {
  static const Kernel plain =
      with_halves<Arithmetic::subtract>(kernel_of<kNumbers>("sub", element::Difference()));
  static const Kernel scaled = kernel_of<kNumbers>("sub", element::ScaledSum());
  require(self.dtype() != DType::boolean && other.dtype() != DType::boolean,
          "sub does not support bool. Use ^ or ~ instead.");
  if (is_one(alpha)) {
    return plain(offer, {&self, &other});
  }
  const DType dtype = result_type({&self, &other});
  check_factor("sub", alpha, dtype);
  return scaled(offer, {&self, &other}, {negated(alpha, dtype)});
}

Tensor product_of(const Tensor& offer, const Tensor& self, const Tensor& other) {
  static const Kernel mixed =
      kernel_of<(kBool | kNumbers), kFineScalars>("mul", element::Product());
  // Its loops would round a number to 16 bits first.
  static const Kernel alike = with_halves<Arithmetic::multiply>(mixed);
  return (self.dtype() == other.dtype() ? alike : mixed)(offer, {&self, &other});
}

void define_sums() {
  define_pointwise("add[_](Operand self, Operand other, *, Scalar alpha=1)",
                   "`self + alpha * other`.")
      .writer(sum_of)
      .anywhere()
      .formerly("add(Tensor self, Scalar alpha, Tensor other)")
      .derivative("self", same_gradient)
      .derivative("other: alpha",
                  [](const Tensor& grad, const Scalar& alpha) { return chain(grad, alpha); });

  define_pointwise("sub[_](Operand self, Operand other, *, Scalar alpha=1)",
                   "`self - alpha * other`.")
      .writer(difference_of)
      .anywhere()
      .also("subtract")
      .formerly("sub(Tensor self, Scalar alpha, Tensor other)")
      .derivative("self", same_gradient)
      .derivative("other: alpha",
                  [](const Tensor& grad, const Scalar& alpha) { return -chain(grad, alpha); });

  define_pointwise("rsub(Operand self, Operand other, *, Scalar alpha=1)",
                   "`other - alpha * self`.")
      .composite([](const Tensor& self, const Tensor& other, const Scalar& alpha) {
        return sub(other, self, alpha);
      });
}

void define_products() {
  define_pointwise("mul[_](Operand self, Operand other)", "`self * other`.")
      .writer(product_of)
      .anywhere()
      .also("multiply")
      .derivative("self: other",
                  [](const Tensor& grad, const Tensor& other) { return chain(grad, other); })
      .derivative("other: self",
                  [](const Tensor& grad, const Tensor& self) { return chain(grad, self); });

  define_map<kNumbers>("neg[_](Tensor self)", "`-self`.", element::Negative())
      .also("negative")
      .derivative("self", [](const Tensor& grad) { return -grad; });

  define_pointwise("positive(Tensor self) -> View", "The tensor itself.")
      .composite([](const Tensor& self) {
        require(self.dtype() != DType::boolean, "positive does not support bool");
        return self;
      });

  define_pointwise("square[_](Tensor self)", "`self * self`.")
      .writer([](const Tensor& offer, const Tensor& self) {
        static const Kernel kernel = kernel_of<kNumbers>("square", element::Square());
        return self.dtype() == DType::boolean ? to(self, DType::int64) : kernel(offer, {&self});
      })
      .anywhere()
      .derivative("self: self",
                  [](const Tensor& grad, const Tensor& self) { return chain(grad, self * 2); });
}

void define_fused() {
  define_pointwise("addcmul[_](Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1)",
                   "`self + value * tensor1 * tensor2`.")
      .writer([](const Tensor& offer, const Tensor& self, const Tensor& a, const Tensor& b,
                 const Scalar& value) {
        static const Kernel kernel = kernel_of<kNumbers>("addcmul", element::AddProduct());
        cpu::check_fits("addcmul", value, cpu::compute_dtype(result_type({&self, &a, &b})));
        return kernel(offer, {&self, &a, &b}, {value});
      })
      .anywhere()
      .formerly("addcmul(Tensor self, Scalar value, Tensor tensor1, Tensor tensor2)")
      .derivative("self", same_gradient)
      .derivative("tensor1: tensor2, value",
                  [](const Tensor& grad, const Tensor& b, const Scalar& value) {
                    return chain(chain(grad, b), value);
                  })
      .derivative("tensor2: tensor1, value",
                  [](const Tensor& grad, const Tensor& a, const Scalar& value) {
                    return chain(chain(grad, a), value);
                  });

  define_pointwise("addcdiv[_](Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1)",
                   "`self + value * tensor1 / tensor2`.")
      .writer([](const Tensor& offer, const Tensor& self, const Tensor& a, const Tensor& b,
                 const Scalar& value) {
        static const Kernel kernel = kernel_of<kInexact>("addcdiv", element::AddQuotient());
        require(!is_integral(a.dtype()) || !is_integral(b.dtype()),
                "addcdiv does not divide integers. Convert one of them to a floating dtype.");
        cpu::check_fits("addcdiv", value, cpu::compute_dtype(result_type({&self, &a, &b})));
        return kernel(offer, {&self, &a, &b}, {value});
      })
      .anywhere()
      .formerly("addcdiv(Tensor self, Scalar value, Tensor tensor1, Tensor tensor2)")
      .derivative("self", same_gradient)
      .derivative("tensor1: tensor2, value",
                  [](const Tensor& grad, const Tensor& b, const Scalar& value) {
                    return chain(chain_over(grad, b), value);
                  })
      .derivative("tensor2: tensor1, tensor2, value",
                  [](const Tensor& grad, const Tensor& a, const Tensor& b, const Scalar& value) {
                    return -chain(chain(grad, a / b / b), value);
                  });

  define_map<kInexact, kFineScalars>("lerp[_](Tensor self, Tensor end, Operand weight)",
                                     "`self + weight * (end - self)`.", element::Lerp())
      .derivative("self: weight", [](const Tensor& grad,
                                     const Tensor& weight) { return grad - chain(grad, weight); })
      .derivative("end: weight",
                  [](const Tensor& grad, const Tensor& weight) { return chain(grad, weight); })
      .derivative("weight: self, end", [](const Tensor& grad, const Tensor& self,
                                          const Tensor& end) { return chain(grad, end - self); });
}

const Definitions kDefinitions([] {
  define_sums();
  define_products();
  define_fused();
});

}  // namespace
}  // namespace hr::ops
