/// An RGB or grey image together with the operations that wait for it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "datapipes/codecs/options.h"
#include "datapipes/transforms/recipe.h"
#include "value/object.h"

namespace hr::image {

/// Copies share the source, and so its one read.
class LazyImage final : public LazyTensor {
 public:
  /// `source` is encoded bytes, an object that lowers to them, or a uint8 tensor of 1 or 3
  /// channels. The mode is RGB or grey, and a tensor has no use for `options`.
  LazyImage(Value source, std::string name, const ImageOptions& options = {});

  Value value() const;
  const std::string& name() const;
  std::int64_t channels() const;

  /// What is to be done to the source. Unless there is something, this reads its header.
  Recipe recipe() const;
  LazyImage with(const Recipe& recipe) const;

  /// The same pixels in another source, with an empty recipe.
  LazyImage replaced_by(Tensor pixels) const;

  /// The same image, for making `count` images of it. They share one read of the file, and one
  /// decoding too unless seeking to each crop is faster. Their pixels do not depend on that.
  LazyImage for_views(std::size_t count) const;

  /// A picture stands for a PIL image until it becomes float: it is resized by Pillow's rules,
  /// and reaches Python callables as one.
  bool is_picture() const { return picture_ && dtype() == DType::uint8; }
  LazyImage as_picture() const;

  Dims shape() const override;
  DType dtype() const override;
  void render(const Tensor& target) const override;
  std::string describe() const override;
  std::size_t footprint() const override;
  std::string_view wire_name() const override { return "image"; }
  Value to_wire() const override;

 private:
  class Source;

  std::shared_ptr<const Source> source_;
  std::optional<Recipe> recipe_;
  bool picture_ = false;
};

}  // namespace hr::image
