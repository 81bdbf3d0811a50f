/// The formulas of the schedulers, which their classes in C++ and in Python share.
///
/// Most give the next rate from the present one, so that schedulers can be chained and a rate that
/// was set by hand is kept. They throw std::invalid_argument for a setting that is out of range.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace hr::optim {

/// Where one group of parameters stands.
struct Moment {
  enum class Move : std::uint8_t {
    /// The scheduler has just been made.
    start,
    /// From the epoch before.
    step,
    /// From anywhere, so that only `base` counts.
    jump,
  };

  Move move{};
  double epoch = 0;
  double rate = 0;
  double base = 0;
};

namespace rates {

double step(const Moment& at, std::int64_t step_size, double gamma);
double multi_step(const Moment& at, const std::vector<double>& milestones, double gamma);
double constant(const Moment& at, double factor, double total_iters);
double linear(const Moment& at, double start_factor, double end_factor, double total_iters);
double exponential(const Moment& at, double gamma);
double polynomial(const Moment& at, double total_iters, double power);
double cosine(const Moment& at, double t_max, double eta_min);

/// From `from` at a `share` of 0 to `to` at 1, along half a cosine or a line.
double anneal(double from, double to, double share, bool curved);

/// How far `epoch` is into its period of warm restarts, and how long that is.
std::pair<double, double> restart_period(double epoch, std::int64_t t_0, std::int64_t t_mult);

/// The number of the triangle that `epoch` is in, from 1, and its height there, from 0 to 1.
std::pair<double, double> triangle(double epoch, double length, double rising_share);

struct OneCycle {
  std::int64_t total_steps = 0;
  double pct_start = 0;
  bool three_phase = false;
  bool curved = true;
};

/// A value that goes from `first` to `peak` and then to `last`: with three phases, by way of
/// `first` again.
double one_cycle(double epoch, const OneCycle& cycle, double first, double peak, double last);

struct Plateau {
  bool maximize = false;
  bool relative = true;
  double threshold = 0;
  std::int64_t patience = 0;
  std::int64_t cooldown = 0;

  double best = 0;
  std::int64_t bad_epochs = 0;
  std::int64_t cooling = 0;
};

/// Takes note of an epoch's metric, and says whether the rates are to fall.
bool observe(Plateau& plateau, double metric);
double reduced(double rate, double factor, double min_lr, double eps);

}  // namespace rates
}  // namespace hr::optim
