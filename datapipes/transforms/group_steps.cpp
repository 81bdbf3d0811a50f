/// The transforms that hold or run others. See transforms.h and step.h.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "datapipes/transforms/arguments.h"
#include "datapipes/transforms/chance.h"
#include "datapipes/transforms/item.h"
#include "datapipes/transforms/lazy_image.h"
#include "datapipes/transforms/transforms.h"

namespace hr::transforms {
namespace {

using image::Chance;
using image::Dialect;
using image::Item;

/// Each step has its own streams, whether or not it runs, after one for the group if that draws.
class Group final : public image::Augmentation {
 public:
  using Body = std::function<Value(const Group&, Value, Chance&, Dialect)>;

  Group(std::string name, std::vector<TransformPtr> steps, std::string options, bool draws,
        Body body)
      : name_(std::move(name)),
        steps_(std::move(steps)),
        options_(std::move(options)),
        body_(std::move(body)),
        firsts_{draws ? 1 : 0} {
    for (const TransformPtr& step : steps_) {
      require(step != nullptr, name_ + " was given a null transform");
      firsts_.push_back(firsts_.back() + step->random_steps());
    }
  }

  std::size_t size() const { return steps_.size(); }

  Value run_one(std::size_t index, Value sample, const Chance& chance) const {
    return run_step(*steps_.at(index), std::move(sample), chance.after(firsts_[index]));
  }

  Value run_all(Value sample, const Chance& chance) const {
    for (std::size_t index = 0; index < size(); ++index) {
      sample = run_one(index, std::move(sample), chance);
    }
    return sample;
  }

  Value run(Value sample, Chance chance, Dialect dialect) const override {
    return body_(*this, std::move(sample), chance, dialect);
  }

  std::string describe() const override {
    Call call(name_);
    for (const TransformPtr& step : steps_) {
      call.with(step->describe());
    }
    return call.with("p", options_, std::string());
  }

  int random_steps() const override { return firsts_.back(); }
  bool foreign() const override { return std::ranges::any_of(steps_, &Transform::foreign); }
  bool joint() const override {
    return !steps_.empty() &&
           std::ranges::all_of(steps_, [](const auto& step) { return image::is_joint(*step); });
  }

 private:
  std::string name_;
  std::vector<TransformPtr> steps_;
  std::string options_;
  Body body_;
  std::vector<int> firsts_;
};

class SecondVersion final : public image::Augmentation {
 public:
  explicit SecondVersion(TransformPtr step) : step_(std::move(step)) {}

  Value run(Value sample, Chance chance, Dialect /*dialect*/) const override {
    return run_step(*step_, std::move(sample), chance, Dialect::v2);
  }

  std::string describe() const override { return "v2." + step_->describe(); }
  int random_steps() const override { return step_->random_steps(); }
  bool foreign() const override { return step_->foreign(); }
  bool joint() const override { return true; }

 private:
  TransformPtr step_;
};

TransformPtr random_apply(std::vector<TransformPtr> steps, double p) {
  check_probability(p);
  return std::make_shared<Group>(
      "RandomApply", std::move(steps), text_of(p), true,
      [p](const Group& group, Value sample, Chance& chance, Dialect /*dialect*/) {
        return chance.uniform() < p ? group.run_all(std::move(sample), chance) : std::move(sample);
      });
}

TransformPtr random_choice(std::vector<TransformPtr> steps, std::vector<double> p) {
  require(!steps.empty(), "RandomChoice needs at least one transform");
  const std::string options = p.empty() ? "" : text_of(p);
  p.resize(p.empty() ? steps.size() : p.size(), 1);
  require(p.size() == steps.size(),
          fmt::format("p has {} weights for {} transforms", p.size(), steps.size()));
  const double total = std::accumulate(p.begin(), p.end(), 0.0);
  require(std::ranges::min(p) >= 0 && total > 0 && std::isfinite(total),
          "p must be weights that are not negative and not all zero, not " + options);
  return std::make_shared<Group>(
      "RandomChoice", std::move(steps), options, true,
      [p = std::move(p)](const Group& group, Value sample, Chance& chance, Dialect dialect) {
        return group.run_one(chance.choice(p, dialect), std::move(sample), chance);
      });
}

Value in_order(const Group& group, Value sample, Chance& chance, Dialect /*dialect*/) {
  return group.run_all(std::move(sample), chance);
}

Value in_any_order(const Group& group, Value sample, Chance& chance, Dialect dialect) {
  for (const std::size_t index : chance.order(group.size(), dialect)) {
    sample = group.run_one(index, std::move(sample), chance);
  }
  return sample;
}

Value side_by_side(const Group& group, Value sample, Chance& chance, Dialect /*dialect*/) {
  for (Value* leaf : group.size() > 1 ? image::leaves_of(sample) : image::Slots()) {
    if (leaf->object_if<LazyTensor>() != nullptr) {
      Item item(std::move(*leaf));
      if (const auto* lazy = item.data.object_if<image::LazyImage>()) {
        item.data = lazy->for_views(group.size()).value();
      }
      *leaf = std::move(item).close();
    }
  }
  List views;
  for (std::size_t index = 0; index < group.size(); ++index) {
    views.push_back(group.run_one(index, sample, chance));
  }
  return views;
}

}  // namespace

Value Step::operator()(Value sample, std::uint64_t seed) const {
  sample = transform_->apply(std::move(sample), Draws(epoch_key(seed, 0), 0, 0));
  for (Value* leaf : image::leaves_of(sample)) {
    if (leaf->object_if<image::MarkedImage>() != nullptr) {
      *leaf = Item(*leaf).rendered();
    }
  }
  return materialized(std::move(sample));
}

TransformPtr as_v2(TransformPtr step) {
  require(step != nullptr, "as_v2 was given a null transform");
  if (dynamic_cast<const SecondVersion*>(step.get()) != nullptr) {
    return step;
  }
  return std::make_shared<SecondVersion>(std::move(step));
}

Compose::Compose(std::vector<TransformPtr> steps)
    : Step(std::make_shared<Group>("Compose", std::move(steps), "", false, in_order)) {}

RandomApply::RandomApply(std::vector<TransformPtr> steps, double p)
    : Step(random_apply(std::move(steps), p)) {}

RandomChoice::RandomChoice(std::vector<TransformPtr> steps, std::vector<double> p)
    : Step(random_choice(std::move(steps), std::move(p))) {}

RandomOrder::RandomOrder(std::vector<TransformPtr> steps)
    : Step(std::make_shared<Group>("RandomOrder", std::move(steps), "", true, in_any_order)) {}

MultiCrop::MultiCrop(std::vector<TransformPtr> views)
    : Step(std::make_shared<Group>("MultiCrop", std::move(views), "", false, side_by_side)) {}

Lambda::Lambda(std::function<Value(Value)> function) : Step(transform_of(std::move(function))) {}

Identity::Identity()
    : Step(std::make_shared<Group>("Identity", std::vector<TransformPtr>(), "", false, in_order)) {}

}  // namespace hr::transforms
