#include "tensor_engine/optim/lr_scheduler.h"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "base/text.h"
#include "tensor_engine/api/operators.h"

namespace hr::optim {
namespace {

using Move = Moment::Move;

/// A formula of rates.h with its settings.
template <class Formula, class... Settings>
LRScheduler::Schedule with(Formula formula, const Settings&... settings) {
  return [=](const Moment& at, ParamGroup& /*group*/) { return formula(at, settings...); };
}

double real(std::int64_t count) {
  return static_cast<double>(count);
}

Tensor count_tensor(std::int64_t count) {
  return scalar_tensor(count, {.dtype = DType::int64});
}

Scalar saved_number(const NamedTensors& saved, const std::string& name) {
  const auto found = std::ranges::find(saved, name, &NamedTensors::value_type::first);
  if (found == saved.end() || !found->second.defined() || found->second.numel() != 1) {
    throw std::invalid_argument("the scheduler's saved state has no number " + quote(name));
  }
  return found->second.item();
}

std::int64_t saved_count(const NamedTensors& saved, const std::string& name) {
  const std::int64_t count = saved_number(saved, name).to_int();
  if (count < 0 || count > std::int64_t{1} << 53) {
    throw std::invalid_argument("the scheduler's saved " + quote(name) + " is out of range");
  }
  return count;
}

LRScheduler::Schedule one_cycle(const OneCycleOptions& options) {
  if (!(options.max_lr > 0 && options.div_factor > 0 && options.final_div_factor > 0)) {
    throw std::invalid_argument("OneCycleLR: max_lr and the div factors must be above 0");
  }
  return [options](const Moment& at, ParamGroup& group) {
    const rates::OneCycle cycle{options.total_steps, options.pct_start, options.three_phase,
                                options.cosine};
    if (options.cycle_momentum) {
      const char* name = group.options.contains("beta1") ? "beta1" : "momentum";
      if (!group.options.contains(name)) {
        throw std::invalid_argument("OneCycleLR: cycle_momentum needs a momentum or betas");
      }
      group[name] = rates::one_cycle(at.epoch, cycle, options.max_momentum, options.base_momentum,
                                     options.max_momentum);
    }
    const double first = options.max_lr / options.div_factor;
    return rates::one_cycle(at.epoch, cycle, first, options.max_lr,
                            first / options.final_div_factor);
  };
}

}  // namespace

LRScheduler::LRScheduler(Optimizer& optimizer, Schedule schedule)
    : optimizer_(&optimizer), schedule_(std::move(schedule)) {
  move_to(0, Move::start);
}

void LRScheduler::move_to(std::int64_t epoch, Move move) {
  for (ParamGroup& group : optimizer_->param_groups()) {
    const double rate = group["lr"];
    const double base = group.options.try_emplace("initial_lr", rate).first->second;
    group["lr"] = schedule_({move, real(epoch), rate, base}, group);
  }
  epoch_ = epoch;
}

void LRScheduler::step() {
  move_to(epoch_ + 1, Move::step);
}

std::vector<double> LRScheduler::get_last_lr() const {
  std::vector<double> all;
  for (const ParamGroup& group : optimizer_->param_groups()) {
    all.push_back(group["lr"]);
  }
  return all;
}

NamedTensors LRScheduler::state_dict() const {
  return {{"last_epoch", count_tensor(epoch_)}};
}

void LRScheduler::load_state_dict(const NamedTensors& saved) {
  epoch_ = saved_count(saved, "last_epoch");
}

LambdaLR::LambdaLR(Optimizer& optimizer, std::function<double(std::int64_t)> factor)
    : LRScheduler(optimizer, [factor = std::move(factor)](const Moment& at, ParamGroup& /*group*/) {
        return at.base * factor(static_cast<std::int64_t>(at.epoch));
      }) {}

StepLR::StepLR(Optimizer& optimizer, std::int64_t step_size, double gamma)
    : LRScheduler(optimizer, with(rates::step, step_size, gamma)) {}

MultiStepLR::MultiStepLR(Optimizer& optimizer, const std::vector<std::int64_t>& milestones,
                         double gamma)
    : LRScheduler(optimizer,
                  with(rates::multi_step, std::vector<double>(milestones.begin(), milestones.end()),
                       gamma)) {}

ConstantLR::ConstantLR(Optimizer& optimizer, double factor, std::int64_t total_iters)
    : LRScheduler(optimizer, with(rates::constant, factor, real(total_iters))) {}

LinearLR::LinearLR(Optimizer& optimizer, double start_factor, double end_factor,
                   std::int64_t total_iters)
    : LRScheduler(optimizer, with(rates::linear, start_factor, end_factor, real(total_iters))) {}

ExponentialLR::ExponentialLR(Optimizer& optimizer, double gamma)
    : LRScheduler(optimizer, with(rates::exponential, gamma)) {}

PolynomialLR::PolynomialLR(Optimizer& optimizer, std::int64_t total_iters, double power)
    : LRScheduler(optimizer, with(rates::polynomial, real(total_iters), power)) {}

CosineAnnealingLR::CosineAnnealingLR(Optimizer& optimizer, std::int64_t t_max, double eta_min)
    : LRScheduler(optimizer, with(rates::cosine, real(t_max), eta_min)) {}

CosineAnnealingWarmRestarts::CosineAnnealingWarmRestarts(Optimizer& optimizer, std::int64_t t_0,
                                                         std::int64_t t_mult, double eta_min)
    : LRScheduler(optimizer, [=](const Moment& at, ParamGroup& /*group*/) {
        const auto [done, length] = rates::restart_period(at.epoch, t_0, t_mult);
        return rates::anneal(at.base, eta_min, done / length, true);
      }) {}

OneCycleLR::OneCycleLR(Optimizer& optimizer, const OneCycleOptions& options)
    : LRScheduler(optimizer, one_cycle(options)) {}

SequentialLR::SequentialLR(Optimizer& optimizer, const std::vector<LRScheduler>& schedulers,
                           const std::vector<std::int64_t>& milestones)
    : LRScheduler(optimizer, joined(optimizer, schedulers, milestones)) {}

LRScheduler::Schedule SequentialLR::joined(const Optimizer& optimizer,
                                           const std::vector<LRScheduler>& schedulers,
                                           const std::vector<std::int64_t>& milestones) {
  if (schedulers.size() != milestones.size() + 1 || !std::ranges::is_sorted(milestones)) {
    throw std::invalid_argument(
        "SequentialLR needs a rising milestone between each two schedulers");
  }
  for (const LRScheduler& scheduler : schedulers) {
    if (scheduler.optimizer_ != &optimizer) {
      throw std::invalid_argument("SequentialLR: a scheduler belongs to another optimiser");
    }
  }
  return [schedulers, milestones](const Moment& at, ParamGroup& group) {
    const auto next = std::ranges::upper_bound(milestones, static_cast<std::int64_t>(at.epoch));
    Moment own = at;
    own.epoch -= next == milestones.begin() ? 0 : real(next[-1]);
    own.move = own.epoch == 0 ? Move::jump : at.move;
    return schedulers[static_cast<std::size_t>(next - milestones.begin())].schedule_(own, group);
  };
}

ReduceLROnPlateau::ReduceLROnPlateau(Optimizer& optimizer, const PlateauOptions& options)
    : optimizer_(&optimizer),
      options_(options),
      plateau_{options.maximize,
               options.relative,
               options.threshold,
               options.patience,
               options.cooldown,
               (options.maximize ? -1 : 1) * std::numeric_limits<double>::infinity()} {
  // A bad factor is refused now, and not at the first plateau.
  rates::reduced(0, options.factor, options.min_lr, options.eps);
}

void ReduceLROnPlateau::step(double metric) {
  if (rates::observe(plateau_, metric)) {
    for (ParamGroup& group : optimizer_->param_groups()) {
      group["lr"] = rates::reduced(group["lr"], options_.factor, options_.min_lr, options_.eps);
    }
  }
}

NamedTensors ReduceLROnPlateau::state_dict() const {
  return {{"best", scalar_tensor(plateau_.best, {.dtype = DType::float64})},
          {"num_bad_epochs", count_tensor(plateau_.bad_epochs)},
          {"cooldown_counter", count_tensor(plateau_.cooling)}};
}

void ReduceLROnPlateau::load_state_dict(const NamedTensors& saved) {
  rates::Plateau loaded = plateau_;
  loaded.best = saved_number(saved, "best").to_double();
  loaded.bad_epochs = saved_count(saved, "num_bad_epochs");
  loaded.cooling = saved_count(saved, "cooldown_counter");
  plateau_ = loaded;
}

}  // namespace hr::optim
