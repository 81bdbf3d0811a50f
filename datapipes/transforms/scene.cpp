#include "datapipes/transforms/scene.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/error.h"
#include "datapipes/transforms/image_ops.h"

namespace hr::image {
namespace {

bool is_bare(const Value& value) {
  return kind_of(value) == Kind::tensor && value.object_if<MarkedImage>() == nullptr;
}

bool is_unread(const Value& value) {
  return value.kind() == Value::Kind::bytes ||
         (value.kind() == Value::Kind::object && value.as_object()->is_lazy());
}

Slots slots_in(Value& sample, const std::vector<Value*>& labels) {
  const Slots leaves = leaves_of(sample);
  bool has_image = std::ranges::any_of(leaves, [](const Value* leaf) {
    return kind_of(*leaf).value_or(Kind::mask) < Kind::mask && !is_bare(*leaf);
  });
  Slots slots;
  for (Value* leaf : leaves) {
    if (kind_of(*leaf) && std::ranges::find(labels, leaf) == labels.end() &&
        !(is_bare(*leaf) && std::exchange(has_image, true))) {
      slots.push_back(leaf);
    }
  }
  if (slots.empty() && std::ranges::any_of(leaves, [](Value* leaf) { return is_unread(*leaf); })) {
    throw TypeError("an image transform found no image in " + sample.describe() +
                    "; decode() it first");
  }
  return slots;
}

class SceneStep final : public Augmentation {
 public:
  SceneStep(std::string description, std::function<void(Scene&, Chance&)> body, bool random,
            transforms::LabelsGetter labels_getter)
      : description_(std::move(description)),
        body_(std::move(body)),
        random_(random),
        labels_getter_(std::move(labels_getter)) {}

  Value run(Value sample, Chance chance, Dialect dialect) const override {
    Scene scene(sample, dialect, labels_getter_);
    body_(scene, chance);
    scene.close();
    return sample;
  }

  std::string describe() const override { return description_; }
  int random_steps() const override { return random_ ? 1 : 0; }

 private:
  std::string description_;
  std::function<void(Scene&, Chance&)> body_;
  bool random_;
  transforms::LabelsGetter labels_getter_;
};

}  // namespace

Scene::Scene(Value& sample, Dialect dialect, const transforms::LabelsGetter& labels_getter)
    : dialect_(dialect) {
  for (Value* slot : labels_getter ? labels_getter(sample) : std::vector<Value*>()) {
    if (std::ranges::find(label_slots_, slot) == label_slots_.end()) {
      label_slots_.push_back(slot);
    }
  }
  item_slots_ = dialect == Dialect::v1 ? Slots{&sample} : slots_in(sample, label_slots_);
  for (Value* slot : label_slots_) {
    Value labels = slot->object_if<Foreign>() != nullptr ? *slot : lowered(*slot);
    if (!is_bare(labels)) {
      throw std::invalid_argument("the labels must be a tensor, not " + slot->describe());
    }
    labels_.emplace_back(std::move(labels));
  }
  for (Value* slot : item_slots_) {
    items_.emplace_back(std::exchange(*slot, {}));
  }
  if (dialect == Dialect::v1) {
    if (!items_[0].is_image()) {
      throw TypeError("masks and bounding boxes need the v2 transforms");
    }
    // What is no image is refused whatever the step draws.
    size();
  }
  const auto sized =
      std::ranges::find_if(items_, [](const Item& item) { return item.kind != Kind::boxes; });
  for (Item& item : items_) {
    if (item.kind == Kind::boxes && item.layout.height == 0 && sized != items_.end()) {
      const Size canvas = sized->size();
      item.layout.height = canvas.height;
      item.layout.width = canvas.width;
    }
  }
}

void Scene::close() {
  for (std::size_t i = 0; i < items_.size(); ++i) {
    *item_slots_[i] = std::move(items_[i]).close();
  }
  for (std::size_t i = 0; i < labels_.size(); ++i) {
    *label_slots_[i] = std::move(labels_[i]).close();
  }
}

Size Scene::size() const {
  if (items_.empty()) {
    throw TypeError("an image transform found no image, mask or bounding boxes in the sample");
  }
  const Size first = items_[0].size();
  for (std::size_t i = 1; i < items_.size(); ++i) {
    if (const Size other = items_[i].size(); other != first) {
      throw std::invalid_argument(fmt::format(
          "the images, masks and boxes of a sample must have one size, not ({}, {}) and ({}, {})",
          first.height, first.width, other.height, other.width));
    }
  }
  if (first.height == 0) {
    throw std::invalid_argument("bounding boxes with no image beside them need a canvas_size");
  }
  return first;
}

std::int64_t Scene::channels() const {
  std::optional<std::int64_t> agreed;
  for (const Item& item : items_) {
    if (!item.is_image()) {
      continue;
    }
    const Dims shape = item.shape();
    const std::int64_t count = shape.size() < 3 ? 1 : shape[shape.size() - 3];
    if (agreed.value_or(count) != count) {
      throw std::invalid_argument(
          fmt::format("the images of a sample have both {} and {} channels", *agreed, count));
    }
    agreed = count;
  }
  if (!agreed) {
    throw TypeError("an image transform found no image in the sample");
  }
  return *agreed;
}

Item* Scene::find(Kind kind) {
  const auto found = std::ranges::find(items_, kind, &Item::kind);
  return found == items_.end() ? nullptr : &*found;
}

void Scene::apply(const Edit& change) {
  for (Item& item : items_) {
    item.apply(change);
  }
}

TransformPtr random_step(std::string description, std::function<void(Scene&, Chance&)> body,
                         transforms::LabelsGetter labels_getter) {
  return std::make_shared<SceneStep>(std::move(description), std::move(body), true,
                                     std::move(labels_getter));
}

TransformPtr fixed_step(std::string description, std::function<void(Scene&)> body,
                        transforms::LabelsGetter labels_getter) {
  return std::make_shared<SceneStep>(
      std::move(description),
      [body = std::move(body)](Scene& scene, Chance& /*chance*/) { body(scene); }, false,
      std::move(labels_getter));
}

}  // namespace hr::image

namespace hr::transforms {

const std::vector<double>& Fill::of(Kind kind) const {
  const auto found = by_kind.find(kind == Kind::decoded ? Kind::image : kind);
  return found == by_kind.end() ? levels : found->second;
}

std::vector<Value*> default_labels(Value& sample) {
  Value& holder = sample.is_sequence() && sample.items().size() > 1 ? sample[1] : sample;
  if (&holder != &sample && holder.kind() != Value::Kind::dict) {
    return {&holder};
  }
  Value* best = nullptr;
  int best_rank = 0;
  for (std::size_t i = 0; holder.kind() == Value::Kind::dict && i < holder.fields().size(); ++i) {
    std::string name = holder.fields()[i].first;
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    const bool mentions = name.find("label") != std::string::npos;
    const int rank = name == "labels" ? 3 : mentions ? 2 : name == "cls" ? 1 : 0;
    if (rank > best_rank) {
      best = &holder.fields()[i].second;
      best_rank = rank;
    }
  }
  if (best == nullptr) {
    throw std::invalid_argument("found no labels in " + sample.describe() +
                                "; pass a labels_getter, or None if there are none");
  }
  return {best};
}

}  // namespace hr::transforms
