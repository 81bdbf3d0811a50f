/// Special functions of one element that <cmath> lacks. None throws, sets a global or runs long.
#pragma once

namespace hr::ops::element {

/// `exp(x²) erfc(x)`.
double scaled_erfc(double x);
double inverse_erf(double y);
double log_normal_distribution(double x);
double normal_quantile(double p);

double log_gamma(double x);

/// The digamma function, and its derivative of a whole `order`.
double psi(double x);
double psi_derivative(double order, double x);
double hurwitz_zeta(double s, double q);

/// `exp(-|x|) I(x)`, for the modified Bessel function I of `order` 0 or 1.
double scaled_bessel(int order, double x);

}  // namespace hr::ops::element
