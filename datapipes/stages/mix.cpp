#include "datapipes/stages/mix.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/cancellation.h"
#include "datapipes/stages/branch.h"
#include "datapipes/stages/state.h"

namespace hr {
namespace {

class MixCursor final : public Cursor {
 public:
  MixCursor(const Stage& stage, const Run& run, const MixOptions& options)
      : stage_(stage),
        run_(run),
        options_(options),
        key_(stage.order_key(run.epoch).fold(options.seed)),
        sources_(stage.inputs().size()) {
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      if (options.weights[i] > 0) {
        open(i, 0);
      }
    }
  }

  std::optional<Ticket> next() override {
    while (const std::optional<std::size_t> drawn = draw()) {
      std::optional<Ticket> ticket = sources_[*drawn].cursor->next();
      if (!ticket) {
        ticket = on_end(*drawn);
      }
      ++draws_;
      if (ticket) {
        return ticket;
      }
      check_cancelled();
    }
    return std::nullopt;
  }

  Value save() const override {
    List state = {draws_};
    for (const auto& [cursor, pass] : sources_) {
      state.push_back(cursor == nullptr ? Value() : list_of(pass, cursor->save()));
    }
    return state;
  }

  void restore(const Value& state) override {
    const List& items = state_items(state, 1 + sources_.size(), stage_);
    draws_ = state_count(items[0], stage_);
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      sources_[i] = {};
      if (!items[1 + i].is_none()) {
        const List& source = state_items(items[1 + i], 2, stage_);
        check_state(options_.weights[i] > 0, stage_);
        open(i, state_count(source[0], stage_, options_.on_end == OnEnd::restart ? draws_ + 1 : 0));
        sources_[i].cursor->restore(source[1]);
      }
    }
  }

 private:
  struct Source {
    std::unique_ptr<Cursor> cursor;  // null once it is out of the draw
    std::uint64_t pass = 0;
  };

  void open(std::size_t i, std::uint64_t pass) {
    sources_[i] = {open_branch(*stage_.inputs()[i], branch_run(run_, i), pass), pass};
  }

  std::optional<std::size_t> draw() const {
    double total = 0;
    bool any_unfinished = false;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      if (sources_[i].cursor != nullptr) {
        total += options_.weights[i];
        any_unfinished = any_unfinished || sources_[i].pass == 0;
      }
    }
    const double point = Rng(key_.fold(draws_)).uniform() * total;
    std::optional<std::size_t> drawn;
    double reached = 0;
    for (std::size_t i = 0; any_unfinished && i < sources_.size() && reached <= point; ++i) {
      if (sources_[i].cursor != nullptr) {
        reached += options_.weights[i];
        drawn = i;
      }
    }
    return drawn;
  }

  std::optional<Ticket> on_end(std::size_t i) {
    if (options_.on_end == OnEnd::stop) {
      sources_ = std::vector<Source>(sources_.size());
      return std::nullopt;
    }
    const std::uint64_t pass = std::exchange(sources_[i], {}).pass;
    const auto is_unfinished = [](const Source& s) { return s.cursor != nullptr && s.pass == 0; };
    if (options_.on_end == OnEnd::drain || std::ranges::none_of(sources_, is_unfinished)) {
      return std::nullopt;
    }
    open(i, pass + 1);
    std::optional<Ticket> ticket = sources_[i].cursor->next();
    if (!ticket) {
      sources_[i] = {};
    }
    return ticket;
  }

  const Stage& stage_;
  Run run_;
  const MixOptions& options_;
  Key key_;
  std::vector<Source> sources_;
  std::uint64_t draws_ = 0;
};

class Mix final : public IterPipe {
 public:
  Mix(std::vector<StagePtr> sources, MixOptions options)
      : IterPipe(std::move(sources)), options_(std::move(options)) {
    for (std::size_t i = 0; i < inputs().size(); ++i) {
      if (options_.weights[i] > 0) {
        drawn_.push_back(inputs()[i]);
      }
    }
  }

  std::string describe() const override {
    constexpr std::array kRules = {"", ", on_end='stop'", ", on_end='restart'"};
    std::string weights;
    for (const double weight : options_.weights) {
      weights += fmt::format("{}{}", weights.empty() ? "" : ", ", weight);
    }
    return fmt::format("mix(weights=[{}]{}{})", weights,
                       kRules.at(static_cast<std::size_t>(options_.on_end)),
                       options_.seed == 0 ? "" : fmt::format(", seed={}", options_.seed));
  }
  int random_steps() const override { return 1; }
  bool defers() const override { return any_defers(drawn_); }

  std::optional<std::uint64_t> length() const override {
    return options_.on_end == OnEnd::drain ? total_length(drawn_) : std::nullopt;
  }
  bool endless() const override {
    return options_.on_end == OnEnd::stop ? std::ranges::all_of(drawn_, &Stage::endless)
                                          : std::ranges::any_of(drawn_, &Stage::endless);
  }

  std::unique_ptr<Cursor> open(const Run& run) const override {
    return std::make_unique<MixCursor>(*this, run, options_);
  }

 private:
  MixOptions options_;
  std::vector<StagePtr> drawn_;
};

}  // namespace

StagePtr mix_stage(std::vector<StagePtr> inputs, MixOptions options) {
  std::vector<double>& weights = options.weights;
  if (weights.empty()) {
    weights.assign(inputs.size(), 1);
  }
  if (weights.size() != inputs.size()) {
    throw std::invalid_argument(
        fmt::format("mix() has {} pipes, its own input included, but {} weights", inputs.size(),
                    weights.size()));
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!std::isfinite(total) || total <= 0 || std::ranges::min(weights) < 0) {
    throw std::invalid_argument("the weights of mix() must be finite, 0 or more, and not all 0");
  }
  return std::make_shared<Mix>(std::move(inputs), std::move(options));
}

}  // namespace hr
