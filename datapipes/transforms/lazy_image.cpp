#include "datapipes/transforms/lazy_image.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/recycling.h"
#include "base/stage_clock.h"
#include "base/text.h"
#include "datapipes/codecs/image_codec.h"
#include "datapipes/seeking/keeper.h"
#include "datapipes/storage/lazy_file.h"
#include "datapipes/transforms/copy_sink.h"
#include "value/wire.h"

namespace hr::image {

class LazyImage::Source {
 public:
  Source(Value origin, std::string name, const ImageOptions& options)
      : origin_(std::move(origin)), name_(std::move(name)), options_(options) {}

  Source(const Source& other, std::size_t views)
      : origin_(other.origin_),
        name_(spare_string(other.name_)),
        options_(other.options_),
        views_(views) {
    const std::scoped_lock lock(other.mutex_);
    loaded_ = other.loaded_;
    pixels_ = other.pixels_;
  }

  ~Source() { recycle(name_); }

  const Value& origin() const { return origin_; }
  const std::string& name() const { return name_; }
  const ImageOptions& options() const { return options_; }

  std::int64_t channels() const {
    const bool gray = origin_.kind() == Value::Kind::tensor
                          ? origin_.as_tensor().dim() == 3 && origin_.as_tensor().size(0) == 1
                          : options_.mode == ImageMode::gray;
    return gray ? 1 : 3;
  }

  Size size() const {
    if (origin_.kind() != Value::Kind::tensor) {
      return loaded().outline.size;
    }
    const Tensor& pixels = origin_.as_tensor();
    if (pixels.dim() != 3 || pixels.size(0) != channels() || pixels.numel() == 0) {
      not_an_image(origin_);
    }
    return {pixels.size(1), pixels.size(2)};
  }

  std::size_t footprint() const {
    const std::scoped_lock lock(mutex_);
    return std::max(hr::footprint(origin_), loaded_ ? loaded_->bytes.size() : 0) + pixels_.size();
  }

  /// By how much the image may be shrunk as it is decoded, for this recipe.
  int reduction_for(const Recipe& recipe) const {
    if (!options_.fast) {
      return 1;
    }
    const Abilities can = loaded().outline.abilities;
    return std::clamp(recipe.largest_reduction() / can.coarseness, 1, can.largest_reduction);
  }

  /// For a source that is encoded.
  void read(const Rect& region, RowSink& sink, int reduction) const {
    if (reduction == 1 && views_ > 1 && (views_ > 2 || !loaded().outline.abilities.seeks)) {
      const std::size_t stride = static_cast<std::size_t>(size().width) * kPixelBytes;
      const Buffer pixels = decoded_once();
      sink.take({pixels.data() + static_cast<std::size_t>(region.top) * stride +
                     static_cast<std::size_t>(region.left) * kPixelBytes,
                 stride, static_cast<std::size_t>(region.height)});
    } else {
      decode_region(loaded(), region, sink, reduction);
    }
  }

 private:
  struct Loaded {
    Buffer bytes;
    Outline outline;
  };

  [[noreturn]] void not_an_image(const Value& found) const {
    throw TypeError(quote(name_) + " should be the bytes of an image, not " + found.describe());
  }

  Loaded loaded() const {
    if (const std::scoped_lock lock(mutex_); loaded_) {
      return *loaded_;
    }
    // Not under the lock: reading may wait for Python's, whose holder may wait for this one.
    const Value bytes = lowered(origin_);
    if (bytes.kind() != Value::Kind::bytes) {
      not_an_image(bytes);
    }
    Loaded fresh{bytes.as_bytes(), read_outline(bytes.as_bytes().span(), name_, options_)};
    const std::scoped_lock lock(mutex_);
    if (!loaded_) {
      loaded_ = std::move(fresh);
    }
    return *loaded_;
  }

  void decode_region(const Loaded& file, const Rect& region, RowSink& sink, int reduction) const {
    std::optional<seeking::Keeper> keeper;
    const bool seeks =
        file.outline.abilities.seeks &&
        keeper.emplace(file.bytes.span(), file_behind(origin_), views_ > 1).is_useful();
    decode(file.bytes.span(), name_, region, sink, options_,
           {reduction, seeks ? &*keeper : nullptr});
  }

  /// All rows, with no gap between them.
  Buffer decoded_once() const {
    if (const std::scoped_lock lock(mutex_); !pixels_.empty()) {
      return pixels_;
    }
    const Loaded file = loaded();
    const auto [height, width] = file.outline.size;
    const std::size_t stride = static_cast<std::size_t>(width) * kPixelBytes;
    const auto [pixels, data] =
        Buffer::allocate(static_cast<std::size_t>(height) * stride + kRowSlack);
    CopySink sink(data, stride);
    decode_region(file, {0, 0, height, width}, sink, 1);
    const std::scoped_lock lock(mutex_);
    pixels_ = pixels;
    return pixels;
  }

  Value origin_;
  std::string name_;
  ImageOptions options_;
  std::size_t views_ = 1;
  mutable std::mutex mutex_;
  mutable std::optional<Loaded> loaded_;
  mutable Buffer pixels_;
};

namespace {

const WireReviver kImage("image", [](const Value& wire) {
  LazyImage image(wire[0], wire[1].as_string(),
                  {.mode = wire[4].as_bool() ? ImageMode::gray : ImageMode::rgb,
                   .apply_exif_orientation = wire[5].as_bool(),
                   .allow_truncated = wire[6].as_bool(),
                   .fast = wire[7].as_bool()});
  if (!wire[2].is_none()) {
    image = image.with(Recipe::from_wire(wire[2]));
  }
  return (wire[3].as_bool() ? image.as_picture() : image).value();
});

}  // namespace

LazyImage::LazyImage(Value source, std::string name, const ImageOptions& options)
    : source_(make_recycled<Source>(std::move(source), std::move(name), options)) {}

Value LazyImage::value() const {
  return make_recycled<LazyImage>(*this);
}

std::int64_t LazyImage::channels() const {
  return source_->channels();
}

const std::string& LazyImage::name() const {
  return source_->name();
}

Recipe LazyImage::recipe() const {
  return recipe_ ? *recipe_ : Recipe::identity(source_->size());
}

LazyImage LazyImage::with(const Recipe& recipe) const {
  LazyImage result = *this;
  result.recipe_ = recipe;
  return result;
}

LazyImage LazyImage::replaced_by(Tensor pixels) const {
  LazyImage result(std::move(pixels), spare_string(name()));
  result.picture_ = picture_;
  return result;
}

LazyImage LazyImage::for_views(std::size_t count) const {
  LazyImage result = *this;
  result.source_ = make_recycled<Source>(*source_, count);
  return result;
}

LazyImage LazyImage::as_picture() const {
  LazyImage result = *this;
  result.picture_ = true;
  return result;
}

Dims LazyImage::shape() const {
  const Recipe plan = recipe();
  const auto [height, width] = plan.size();
  // A resize can make a sliver enormous, in its result or between its two passes.
  const double rows_read = static_cast<double>(height) / static_cast<double>(plan.rows.resized) *
                           static_cast<double>(plan.rows.crop.length);
  const double rows = std::max(static_cast<double>(height), rows_read);
  if (rows * static_cast<double>(width) > static_cast<double>(limits().image_pixels)) {
    throw DataError(
        fmt::format("resizing {} to {} by {} takes more than the limit, image_pixels, of {} pixels",
                    quote(name()), width, height, with_commas(limits().image_pixels)));
  }
  return {channels(), height, width};
}

DType LazyImage::dtype() const {
  return recipe_ ? recipe_->dtype() : DType::uint8;
}

void LazyImage::render(const Tensor& target) const {
  const Timed timed(Activity::transform);
  if (target.shape() != shape() ||
      !(target.is_contiguous() || target.permute({1, 2, 0}).is_contiguous())) {
    throw std::invalid_argument("an image needs a contiguous or channels-last target of shape " +
                                to_string(shape()));
  }
  const Recipe plan = recipe();
  // After a crossing to another process, the file has been read anew.
  const Size size = source_->size();
  if (plan.rows.crop.start > size.height - plan.rows.crop.length ||
      plan.columns.crop.start > size.width - plan.columns.crop.length) {
    throw DataError(quote(name()) + " changed while it was being loaded");
  }
  if (source_->origin().kind() == Value::Kind::tensor) {
    image::render(plan, source_->origin().as_tensor(), target);
    return;
  }
  const int reduction = source_->reduction_for(plan);
  const auto read = [this, reduction](const Rect& region, RowSink& sink) {
    source_->read(region, sink, reduction);
  };
  image::render(plan, read, target, reduction);
}

std::string LazyImage::describe() const {
  return fmt::format("the {} image {}", name_of(dtype()), quote(name()));
}

std::size_t LazyImage::footprint() const {
  return source_->footprint();
}

Value LazyImage::to_wire() const {
  const ImageOptions& options = source_->options();
  return list_of(source_->origin(), name(), recipe_ ? recipe_->to_wire() : Value(), picture_,
                 options.mode == ImageMode::gray, options.apply_exif_orientation,
                 options.allow_truncated, options.fast);
}

}  // namespace hr::image
