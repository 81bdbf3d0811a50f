/// A nested value as named tensors and metadata, and back. See docs/reference/checkpoints.md.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "tensor_engine/saving/safetensors.h"
#include "value/object.h"

namespace hr::saving {

inline constexpr int kFormatVersion = 1;

/// What a checkpoint can hold and a Value has no kind for, such as a set or a very long integer.
/// Under the tag "dict" stand the keys and values, in turn, of a dict with keys that are not text.
class Tagged final : public Object {
 public:
  static constexpr std::string_view kWireName = "saving.tagged";

  Tagged(std::string tag, List parts) : tag_(std::move(tag)), parts_(std::move(parts)) {}

  const std::string& tag() const { return tag_; }
  const List& parts() const { return parts_; }

  std::string describe() const override;
  std::string_view wire_name() const override { return kWireName; }
  Value to_wire() const override { return list_of(tag_, parts_); }

 private:
  std::string tag_;
  List parts_;
};

/// It shares the tensors of `value`. Throws as `save` does.
safetensors::Contents flatten(const Value& value);

/// See `MapLocation`.
using Placer = std::function<Tensor(const Tensor&, Device)>;

/// Throws what `place` does, or a DataError whose message lacks its subject.
Value unflatten(const safetensors::Contents& contents, const Placer& place);

}  // namespace hr::saving
