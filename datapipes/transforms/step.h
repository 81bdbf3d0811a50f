/// What all the image transforms share: their handle, and the types of their arguments.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <utility>
#include <vector>

#include "datapipes/model/transform.h"

namespace hr::transforms {

/// One number, or {height, width}.
struct Size {
  Size(std::int64_t edge) : height(edge), width(edge), single(true) {}
  Size(std::int64_t rows, std::int64_t columns) : height(rows), width(columns), single(false) {}

  std::int64_t height;
  std::int64_t width;
  bool single;
};

/// The least and the most.
using Range = std::pair<double, double>;

/// What a part of a sample is to a transform. The numbers are part of the wire form.
enum class Kind : std::uint8_t {
  picture,  ///< stands for a PIL image, and follows Pillow's arithmetic
  decoded,  ///< an image as `decode()` gives it; options for `image` apply to it
  tensor,
  image,  ///< what ToImage makes
  mask,
  boxes,
};

/// The value of new pixels: one number, or one for each channel.
struct Fill {
  Fill() = default;
  Fill(double level) : levels{level} {}
  Fill(std::initializer_list<double> channels) : levels(channels) {}

  const std::vector<double>& of(Kind kind) const;

  std::vector<double> levels;

  /// Exceptions, such as 255 for masks.
  std::map<Kind, std::vector<double>> by_kind;
};

/// Points to the tensors in `sample` that hold its labels.
using LabelsGetter = std::function<std::vector<Value*>(Value& sample)>;

/// The second item of a tuple. In a dict, or where that item is one, the field "labels", or else
/// the first with "label" in its name, or else "cls". Throws std::invalid_argument without one.
std::vector<Value*> default_labels(Value& sample);

/// What the transforms are: a handle that converts to the TransformPtr of `map`.
class Step {
 public:
  operator TransformPtr() const { return transform_; }

  /// Transforms one sample outside a pipe. Images in the result are plain tensors.
  Value operator()(Value sample, std::uint64_t seed = 0) const;

 protected:
  explicit Step(TransformPtr transform) : transform_(std::move(transform)) {}

 private:
  TransformPtr transform_;
};

/// `step` as torchvision.transforms.v2 has it: on a whole sample of nested tuples and dicts.
TransformPtr as_v2(TransformPtr step);

}  // namespace hr::transforms
