#include "tensor_engine/optim/rates.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

namespace hr::optim::rates {
namespace {

using Move = Moment::Move;

void expect(bool condition, std::string_view rule, double value) {
  if (!condition) {
    throw std::invalid_argument(fmt::format("{}, not {}", rule, value));
  }
}

/// For a schedule that is `base * factor(epoch)`.
template <class Factor>
double follow(const Moment& at, const Factor& factor) {
  if (at.move == Move::jump) {
    return at.base * factor(at.epoch);
  }
  if (at.epoch == 0) {
    return at.rate * factor(0);
  }
  const double now = factor(at.epoch);
  const double before = factor(at.epoch - 1);
  if (at.move == Move::start || now == before) {
    return at.rate;
  }
  return before == 0 ? at.base * now : at.rate * (now / before);
}

/// The same for `base * gamma ** count(epoch)`, whose factors may underflow.
template <class Count>
double decay(const Moment& at, double gamma, const Count& count) {
  if (at.move == Move::jump) {
    return at.base * std::pow(gamma, count(at.epoch));
  }
  if (at.epoch == 0) {
    return at.rate * std::pow(gamma, count(0));
  }
  return at.move == Move::start ? at.rate
                                : at.rate * std::pow(gamma, count(at.epoch) - count(at.epoch - 1));
}

/// A scheduler that is made at a later epoch would otherwise miss a change that falls on it.
Moment as_step(Moment at) {
  at.move = at.move == Move::start ? Move::step : at.move;
  return at;
}

}  // namespace

double step(const Moment& at, std::int64_t step_size, double gamma) {
  const auto size = static_cast<double>(step_size);
  expect(step_size > 0, "StepLR: step_size must be at least 1", size);
  return decay(as_step(at), gamma, [&](double epoch) { return std::floor(epoch / size); });
}

double multi_step(const Moment& at, const std::vector<double>& milestones, double gamma) {
  return decay(as_step(at), gamma, [&](double epoch) {
    return static_cast<double>(
        std::ranges::count_if(milestones, [&](double each) { return each <= epoch; }));
  });
}

double constant(const Moment& at, double factor, double total_iters) {
  expect(factor >= 0 && factor <= 1, "ConstantLR: factor must be from 0 to 1", factor);
  return follow(as_step(at), [&](double epoch) { return epoch < total_iters ? factor : 1; });
}

double linear(const Moment& at, double start_factor, double end_factor, double total_iters) {
  expect(start_factor > 0 && start_factor <= 1,
         "LinearLR: start_factor must be above 0 and at most 1", start_factor);
  expect(end_factor >= 0 && end_factor <= 1, "LinearLR: end_factor must be from 0 to 1",
         end_factor);
  return follow(at, [&](double epoch) {
    return epoch >= total_iters ? end_factor
                                : anneal(start_factor, end_factor, epoch / total_iters, false);
  });
}

double exponential(const Moment& at, double gamma) {
  return decay(at, gamma, [](double epoch) { return epoch; });
}

double polynomial(const Moment& at, double total_iters, double power) {
  expect(total_iters > 0, "PolynomialLR: total_iters must be at least 1", total_iters);
  return follow(
      at, [&](double epoch) { return std::pow(1 - std::min(epoch / total_iters, 1.0), power); });
}

double cosine(const Moment& at, double t_max, double eta_min) {
  expect(t_max > 0, "CosineAnnealingLR: T_max must be above 0", t_max);
  if (at.move == Move::start) {
    return at.rate;
  }
  const auto height = [&](double epoch) { return anneal(1, 0, epoch / t_max, true); };
  if (at.move == Move::jump) {
    return eta_min + (at.base - eta_min) * height(at.epoch);
  }
  const double before = height(at.epoch - 1);
  // At the bottom, the rate no longer tells how high the curve is.
  return before == 0 ? at.rate + (at.base - eta_min) * height(at.epoch)
                     : eta_min + (at.rate - eta_min) * (height(at.epoch) / before);
}

double anneal(double from, double to, double share, bool curved) {
  return curved ? to + (from - to) * (1 + std::cos(std::numbers::pi * share)) / 2
                : from + (to - from) * share;
}

std::pair<double, double> restart_period(double epoch, std::int64_t t_0, std::int64_t t_mult) {
  auto length = static_cast<double>(t_0);
  const auto growth = static_cast<double>(t_mult);
  expect(t_0 > 0, "CosineAnnealingWarmRestarts: T_0 must be at least 1", length);
  expect(t_mult > 0, "CosineAnnealingWarmRestarts: T_mult must be at least 1", growth);
  expect(epoch >= 0 && std::isfinite(epoch),
         "CosineAnnealingWarmRestarts: the epoch must be finite and at least 0", epoch);
  if (t_mult == 1) {
    return {std::fmod(epoch, length), length};
  }
  while (epoch >= length) {
    epoch -= length;
    length *= growth;
  }
  return {epoch, length};
}

std::pair<double, double> triangle(double epoch, double length, double rising_share) {
  expect(rising_share > 0 && rising_share <= 1,
         "CyclicLR: the share of a cycle that rises must be above 0 and at most 1", rising_share);
  const double done = std::floor(epoch / length);
  const double share = epoch / length - done;
  return {done + 1,
          share <= rising_share ? share / rising_share : (1 - share) / (1 - rising_share)};
}

double one_cycle(double epoch, const OneCycle& cycle, double first, double peak, double last) {
  const auto total = static_cast<double>(cycle.total_steps);
  expect(total > 0, "OneCycleLR: total_steps must be at least 1", total);
  expect(cycle.pct_start >= 0 && cycle.pct_start <= 1, "OneCycleLR: pct_start must be from 0 to 1",
         cycle.pct_start);
  if (epoch > total) {
    throw std::invalid_argument(
        fmt::format("OneCycleLR was made for {} steps, and this is step {}", total, epoch));
  }
  const auto between = [&](double begin, double end, double from, double to) {
    return end == begin ? to : anneal(from, to, (epoch - begin) / (end - begin), cycle.curved);
  };
  const double top = cycle.pct_start * total - 1;
  if (epoch <= top) {
    return between(0, top, first, peak);
  }
  if (!cycle.three_phase) {
    return between(top, total - 1, peak, last);
  }
  return epoch <= 2 * top ? between(top, 2 * top, peak, first)
                          : between(2 * top, total - 1, first, last);
}

bool observe(Plateau& plateau, double metric) {
  const double sign = plateau.maximize ? 1 : -1;
  const double bar = plateau.relative ? plateau.best * (1 + sign * plateau.threshold)
                                      : plateau.best + sign * plateau.threshold;
  const bool better = sign * metric > sign * bar;
  plateau.best = better ? metric : plateau.best;
  plateau.bad_epochs = better || plateau.cooling > 0 ? 0 : plateau.bad_epochs + 1;
  plateau.cooling -= plateau.cooling > 0 ? 1 : 0;
  if (plateau.bad_epochs <= plateau.patience) {
    return false;
  }
  plateau.bad_epochs = 0;
  plateau.cooling = plateau.cooldown;
  return true;
}

double reduced(double rate, double factor, double min_lr, double eps) {
  expect(factor < 1, "ReduceLROnPlateau: factor must be below 1", factor);
  const double lower = std::max(rate * factor, min_lr);
  return rate - lower > eps ? lower : rate;
}

}  // namespace hr::optim::rates
