#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("sigmoid[_](Tensor self)", "`1 / (1 + exp(-self))`.");
  define("_sigmoid_backward(Tensor grad, Tensor output)", "`grad * conj(output * (1 - output))`.");
  define("logit[_](Tensor self, float? eps=None)",
         "`log(p / (1 - p))`, where p is `self` kept `eps` away from 0 and 1.");
  define("sinc[_](Tensor self)", "`sin(pi * self) / (pi * self)`, and 1 at zero.");
  define("entr(Tensor input)", "`-input * log(input)`, 0 at zero and minus infinity below.");
  define("erf[_](Tensor self)", "The error function.");
  define("erfc[_](Tensor self)", "`1 - erf(self)`, accurate for large values.");
  define("erfcx(Tensor input)", "`exp(input ** 2) * erfc(input)`, without overflow.");
  define("erfinv[_](Tensor self)", "The inverse of the error function.");
  define("ndtr(Tensor input)", "The standard normal distribution function.");
  define("log_ndtr(Tensor input)", "The logarithm of the standard normal distribution function.");
  define("ndtri(Tensor input)", "The quantiles of the standard normal distribution.");
  define("lgamma[_](Tensor self)", "The logarithm of the gamma function's magnitude.");
  define("mvlgamma[_](Tensor self, int p)",
         "The logarithm of the multivariate gamma function of dimension `p`.");
  define("digamma[_](Tensor self)", "The derivative of `lgamma`.");
  define("Tensor.polygamma[_](Tensor self, int n)", "The derivative of order `n` of `digamma`.");
  define("polygamma(int n, Tensor input)", "The derivative of order `n` of `digamma`.");
  define("zeta(Operand input, Operand other)", "The Hurwitz zeta function.");
  define("i0[_](Tensor self)", "The modified Bessel function of the first kind and order 0.");
  define("i0e(Tensor input)", "`exp(-abs(input)) * i0(input)`.");
  define("i1(Tensor input)", "The modified Bessel function of the first kind and order 1.");
  define("i1e(Tensor input)", "`exp(-abs(input)) * i1(input)`.");
});

}  // namespace
}  // namespace hr::ops
