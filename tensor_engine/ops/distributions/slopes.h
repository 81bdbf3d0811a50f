/// How a draw moves with its distribution's parameter while its quantile stays the same.
///
/// Note [Implicit gradients]
/// If y has the distribution function F and the density f, then dy/da is -(dF/da) / f. Here y is
/// the logarithm of a gamma number or the logit of a beta number: neither underflows, and both
/// have a concave log density. F is f times a series, which is differentiated term by term.
/// Where that is long or would cancel, dF/da is the integral of df/da over the nearer tail.
#pragma once

#include <span>

namespace hr::ops::element {

double log_gamma_slope(double concentration, double y);

/// For each share of a Dirichlet draw, which is the softmax of `logits`, the slope of its logit as
/// a beta number against all the others. As the slopes of `logits`, they give the gradient of
/// Jankowiak and Obermeyer (2018).
void dirichlet_slopes(std::span<double> slopes, std::span<const double> concentrations,
                      std::span<const double> logits);

}  // namespace hr::ops::element
