/// The parts of a sample that a step works on, and how such a step is made.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "datapipes/transforms/chance.h"
#include "datapipes/transforms/item.h"

namespace hr::image {

/// In the first dialect, the sample itself. In the second, the images, masks and boxes in it.
class Scene {
 public:
  /// Takes them out of `sample` until `close`.
  Scene(Value& sample, Dialect dialect, const transforms::LabelsGetter& labels_getter);
  void close();

  Dialect dialect() const { return dialect_; }
  std::span<Item> items() { return {items_.data(), items_.size()}; }
  std::vector<Item>& labels() { return labels_; }

  /// What all agree on. These throw if there is nothing to ask, or no agreement.
  Size size() const;
  std::int64_t channels() const;

  /// The first of its kind, or null.
  Item* find(Kind kind);

  void apply(const Edit& change);

 private:
  Dialect dialect_;
  boost::container::small_vector<Item, 3> items_;
  std::vector<Item> labels_;
  Slots item_slots_;
  std::vector<Value*> label_slots_;
};

/// A step that draws as torchvision's does, in its order, and applies edits to the scene.
TransformPtr random_step(std::string description, std::function<void(Scene&, Chance&)> body,
                         transforms::LabelsGetter labels_getter = {});
TransformPtr fixed_step(std::string description, std::function<void(Scene&)> body,
                        transforms::LabelsGetter labels_getter = {});

}  // namespace hr::image
