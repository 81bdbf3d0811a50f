/// One image, mask or set of boxes while a step works on it, and its forms between steps.
#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>
#include <vector>

#include "collate/layout.h"
#include "datapipes/transforms/edit.h"
#include "datapipes/transforms/targets.h"

namespace hr::image {

using transforms::Kind;

/// An image together with what neither a LazyImage nor a Tensor can say of itself.
class MarkedImage final : public LazyTensor, public HasLayout {
 public:
  /// `pixels` is a LazyImage or a Tensor.
  MarkedImage(Value pixels, Kind kind, bool channels_last = false)
      : pixels_(std::move(pixels)), kind_(kind), channels_last_(channels_last) {}

  const Value& pixels() const { return pixels_; }
  Kind kind() const { return kind_; }
  bool channels_last() const override { return channels_last_; }

  Dims shape() const override;
  DType dtype() const override;
  void render(const Tensor& target) const override;
  std::string describe() const override { return pixels_.describe(); }
  std::size_t footprint() const override { return hr::footprint(pixels_); }
  std::string_view wire_name() const override { return "marked image"; }
  Value to_wire() const override;

 private:
  Value pixels_;
  Kind kind_;
  bool channels_last_;
};

/// Something with no native form, which its own library changes as native code decides.
class Foreign : public Object {
 public:
  virtual Kind kind() const = 0;

  /// [..., H, W] of an image or a mask, and the canvas of boxes.
  virtual Dims shape() const = 0;
  virtual bool floating() const = 0;

  /// Gives another Foreign.
  virtual Value edited(const Edit& change) const = 0;
};

struct Item {
  /// What is no image is taken for a tensor, and refused by the first operation on it.
  explicit Item(Value value);

  /// The reverse of the constructor.
  Value close() &&;

  bool is_image() const { return kind != Kind::mask && kind != Kind::boxes; }
  bool floating() const;
  Dims shape() const;
  Size size() const;

  /// The pixels as a plain tensor, in the layout that was asked for.
  Tensor rendered() const;

  void apply(const Edit& change);

  /// A LazyImage, a Tensor or a Foreign.
  Value data;
  Kind kind = Kind::tensor;

  /// Whether it came as a tensor with nothing to say that it is an image.
  bool bare = false;
  bool channels_last = false;
  transforms::BoxLayout layout;
};

/// Empty if `value` is nothing that a transform works on.
std::optional<Kind> kind_of(const Value& value);

/// Places in a sample. Every step asks for them, and most samples have too few to allocate for.
using Slots = boost::container::small_vector<Value*, 8>;

/// All that is not a list, a tuple or a dict, in order.
Slots leaves_of(Value& sample);

}  // namespace hr::image
