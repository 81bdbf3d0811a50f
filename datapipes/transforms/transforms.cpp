/// The transforms that hold others, and those that change an image's type.
#include "datapipes/transforms/transforms.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "datapipes/transforms/arguments.h"
#include "datapipes/transforms/lazy_image.h"
#include "datapipes/transforms/scene.h"
#include "datapipes/transforms/v2.h"

namespace hr::transforms {
namespace {

namespace edit = image::edit;
using image::Chance;
using image::Dialect;
using image::Item;
using image::Scene;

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

/// In the second dialect it changes only the `kinds` given.
TransformPtr becoming(const char* name, edit::Become::Form form, std::vector<Kind> kinds) {
  return image::fixed_step(Call(name), [form, kinds = std::move(kinds)](Scene& scene) {
    for (Item& item : scene.items()) {
      if (scene.dialect() == Dialect::v1 || std::ranges::count(kinds, item.kind) > 0) {
        item.apply(edit::Become{form});
      }
    }
  });
}

TransformPtr convert_image_dtype(DType dtype) {
  return image::fixed_step(Call("ConvertImageDtype").with(dtype), [dtype](Scene& scene) {
    const bool first = scene.dialect() == Dialect::v1;
    for (Item& item : scene.items()) {
      if (item.kind != Kind::picture) {
        item.apply(edit::Cast{dtype, first ? image::Scaling::divide : image::Scaling::multiply});
      } else if (first) {
        throw TypeError("ConvertImageDtype needs a tensor; put PILToTensor before it");
      }
    }
  });
}

TransformPtr to_dtype(const std::string& text, std::map<Kind, std::optional<DType>> dtypes,
                      bool scale) {
  return as_v2(image::fixed_step(
      Call("ToDtype").with(text).with("scale", scale, false),
      [dtypes = std::move(dtypes), scale](Scene& scene) {
        for (Item& item : scene.items()) {
          if (item.kind == Kind::picture) {
            continue;
          }
          const auto found = dtypes.find(item.kind == Kind::decoded ? Kind::image : item.kind);
          if (found == dtypes.end()) {
            throw std::invalid_argument("ToDtype has no dtype for " + text_of(item.kind) +
                                        "; \"others\" may name one, or None");
          }
          if (found->second) {
            item.apply(edit::Cast{*found->second,
                                  scale ? image::Scaling::multiply : image::Scaling::none});
          }
        }
      }));
}

TransformPtr to_dtype(std::map<Kind, std::optional<DType>> dtypes, bool scale) {
  std::string text;
  for (const auto& [kind, dtype] : dtypes) {
    text += (text.empty() ? "" : ", ") + text_of(kind) + ": " + text_of(dtype);
  }
  return to_dtype("{" + text + "}", std::move(dtypes), scale);
}

TransformPtr normalize(std::vector<float> mean, std::vector<float> deviation) {
  const auto [fewer, more] = std::minmax({mean.size(), deviation.size()});
  require(fewer == 1 || (fewer == more && fewer > 0),
          fmt::format("mean and std need a number for each channel, but have {} and {}",
                      mean.size(), deviation.size()));
  require(std::ranges::count(deviation, 0.0F) == 0, "std must not hold a zero");
  std::string description =
      fmt::format("Normalize([{}], [{}])", fmt::join(mean, ", "), fmt::join(deviation, ", "));
  return image::fixed_step(std::move(description),
                           [mean = std::move(mean), deviation = std::move(deviation)](
                               Scene& scene) { scene.apply(edit::Normalize{mean, deviation}); });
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

ToTensor::ToTensor()
    : Step(becoming("ToTensor", edit::Become::floats, {Kind::picture, Kind::decoded})) {}

PILToTensor::PILToTensor()
    : Step(becoming("PILToTensor", edit::Become::tensor, {Kind::picture, Kind::decoded})) {}

ToPILImage::ToPILImage()
    : Step(becoming("ToPILImage", edit::Become::picture,
                    {Kind::decoded, Kind::tensor, Kind::image})) {}

ToChannelsLast::ToChannelsLast()
    : Step(becoming("ToChannelsLast", edit::Become::channels_last,
                    {Kind::picture, Kind::decoded, Kind::tensor, Kind::image})) {}

ToImage::ToImage()
    : Step(as_v2(becoming("ToImage", edit::Become::image,
                          {Kind::picture, Kind::decoded, Kind::tensor}))) {}

ToPureTensor::ToPureTensor()
    : Step(as_v2(
          becoming("ToPureTensor", edit::Become::plain, {Kind::image, Kind::mask, Kind::boxes}))) {}

ConvertImageDtype::ConvertImageDtype(DType dtype) : Step(convert_image_dtype(dtype)) {}

ToDtype::ToDtype(DType dtype, bool scale)
    : Step(to_dtype(
          text_of(dtype),
          {{Kind::tensor, dtype}, {Kind::image, dtype}, {Kind::mask, {}}, {Kind::boxes, {}}},
          scale)) {}

ToDtype::ToDtype(std::map<Kind, std::optional<DType>> dtypes, bool scale)
    : Step(to_dtype(std::move(dtypes), scale)) {}

Normalize::Normalize(std::vector<float> mean, std::vector<float> std)
    : Step(normalize(std::move(mean), std::move(std))) {}

}  // namespace hr::transforms
