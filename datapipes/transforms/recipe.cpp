#include "datapipes/transforms/recipe.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/stage_clock.h"
#include "datapipes/codecs/scratch.h"
#include "datapipes/pixels/result_writer.h"
#include "datapipes/transforms/copy_sink.h"
#include "datapipes/transforms/resample_kernels.h"

namespace hr::image {
namespace {

/// The pixels of the source that an axis keeps, which is not scaled.
Run kept_of(const Axis& axis) {
  Run kept = axis.crop.part(axis.window.start, axis.window.length);
  kept.reversed = kept.reversed != axis.window.reversed;
  return kept;
}

/// Moves the window of an axis that is not scaled into its crop, to make room for a resize.
void resize_axis(Axis& axis, std::int64_t length) {
  axis = {kept_of(axis), length, {0, length}};
}

Value axis_to_wire(const Axis& axis) {
  return list_of(axis.crop.start, axis.crop.length, axis.crop.reversed, axis.resized,
                 axis.window.start, axis.window.length, axis.window.reversed);
}

Axis axis_from_wire(const Value& wire) {
  const Axis axis{{wire[0].as_int(), wire[1].as_int(), wire[2].as_bool()},
                  wire[3].as_int(),
                  {wire[4].as_int(), wire[5].as_int(), wire[6].as_bool()}};
  if (axis.crop.start < 0 || axis.crop.length <= 0 || axis.window.start < 0 ||
      axis.window.length <= 0 || axis.resized < axis.window.length ||
      axis.window.start > axis.resized - axis.window.length) {
    throw DataError("an image arrived with a crop that lies outside it");
  }
  return axis;
}

/// Resizes each strip along its rows as soon as it is decoded.
class AcrossSink final : public RowSink {
 public:
  AcrossSink(const Taps& taps, std::uint8_t* target, std::size_t pitch)
      : taps_(taps), target_(target), pitch_(pitch) {}

  void take(const Rows& rows) override {
    const Timed timed(Activity::transform);
    resample_across(rows, taps_, target_, pitch_);
    target_ += rows.count * 3 * pitch_;
  }

 private:
  const Taps& taps_;
  std::uint8_t* target_;
  std::size_t pitch_;
};

/// Pillow's choice of the first pass. It shows in the result, since that pass rounds and clips.
bool goes_down_first(const Recipe& recipe) {
  const std::int64_t rows_lost = recipe.rows.crop.length - recipe.rows.resized;
  const std::int64_t columns_lost = recipe.columns.crop.length - recipe.columns.resized;
  return recipe.columns.scales() && rows_lost > 0 && rows_lost > 2 * columns_lost;
}

/// Gives `sink` the rows of `region` after resizing its columns.
void read_down(const RowReader& read, const Rect& region, const Taps& down, RowSink& sink) {
  thread_local Scratch scratch;
  const std::size_t stride = static_cast<std::size_t>(region.width) * kPixelBytes;
  const auto height = static_cast<std::size_t>(region.height);
  std::uint8_t* input = scratch.reserve((height + down.outputs()) * stride + kRowSlack);
  std::uint8_t* output = input + height * stride;
  CopySink copy(input, stride);
  read(region, copy);
  const Timed timed(Activity::transform);
  resample_down({input, stride, stride}, down, 0, down.outputs(), output);
  sink.take({output, stride, down.outputs()});
}

/// Copies RGB pixels that lie `step` bytes apart, as a PIL image's or NumPy's do.
void spread_pixels(const std::uint8_t* row, std::size_t step, std::size_t width,
                   std::uint8_t* packed) {
  // The byte after a pixel comes along unused, but after the last there may be none.
  for (std::size_t x = 0; x + 1 < width; ++x, row += step, packed += kPixelBytes) {
    std::memcpy(packed, row, kPixelBytes);
  }
  std::memcpy(packed, row, 3);
}

void check_target(const Recipe& recipe, const Tensor& target) {
  const bool fits = target.dim() == 3 && target.size(0) <= 3 &&
                    Size{target.size(1), target.size(2)} == recipe.size() &&
                    target.dtype() == recipe.dtype();
  if (!fits || !(target.is_contiguous() ||
                 (target.size(0) == 3 && target.permute({1, 2, 0}).is_contiguous()))) {
    throw std::invalid_argument("an image cannot be rendered into this " +
                                std::string(name_of(target.dtype())) + " tensor of shape " +
                                to_string(target.shape()));
  }
}

pixels::LevelMap map_of(const Recipe& recipe) {
  const Normalization constants = recipe.normalization.value_or(Normalization());
  pixels::LevelMap map{.mean = constants.mean, .deviation = constants.deviation};
  if (recipe.scaling == Scaling::divide) {
    // 1/255 in two parts, of which the first multiplies exactly. For each of the 256 levels the
    // sum has the bits of the quotient, at a fraction of a division's cost.
    map.factor = 257.0F / 65536;
    map.remainder = 1.0F / 255 / 65536;
  } else if (recipe.scaling == Scaling::multiply) {
    map.factor = 1.0F / 255;
  }
  return map;
}

void render_passes(const Recipe& recipe, const RowReader& read, const Tensor& target,
                   int reduction) {
  thread_local Taps across;
  thread_local Taps down;
  thread_local Scratch scratch;
  across.assign(recipe.columns, recipe.filter, reduction);
  down.assign(recipe.rows, recipe.filter, reduction);
  const Rect region{down.source.start, across.source.start, down.source.length,
                    across.source.length};

  const bool down_first = reduction == 1 && goes_down_first(recipe);
  const std::size_t width = across.outputs();
  const std::size_t pitch = (width + kPlaneAlignment - 1) / kPlaneAlignment * kPlaneAlignment;
  const std::size_t rows = down_first ? down.outputs() : static_cast<std::size_t>(region.height);
  std::uint8_t* between = scratch.reserve(rows * 3 * pitch + kRowSlack);
  AcrossSink sink(across, between, pitch);
  if (down_first) {
    read_down(read, region, down, sink);
    down.assign(Axis::whole(recipe.size().height), recipe.filter);
  } else {
    read(region, sink);
  }

  const Timed timed(Activity::transform);
  pixels::ResultWriter(target, map_of(recipe))
      .write([&](std::size_t channel, std::size_t first, std::size_t count, std::uint8_t* room) {
        resample_down({between + channel * pitch, 3 * pitch, width}, down, first, count, room);
        return room;
      });
}

void render_unscaled(const Recipe& recipe, const Tensor& pixels, const Tensor& target) {
  const Timed timed(Activity::transform);
  const Run rows = kept_of(recipe.rows);
  const Run columns = kept_of(recipe.columns);
  const Dims& steps = pixels.strides();
  const std::int64_t step = columns.reversed ? -steps[2] : steps[2];
  const bool contiguous = step == 1 && !rows.reversed && steps[1] == columns.length;
  const std::uint8_t* corner = pixels.data<std::uint8_t>() + columns.at(0) * steps[2];
  pixels::ResultWriter(target, map_of(recipe))
      .write([&](std::size_t channel, std::size_t first, std::size_t count,
                 std::uint8_t* room) -> const std::uint8_t* {
        const std::uint8_t* plane = corner + static_cast<std::int64_t>(channel) * steps[0];
        const auto top = static_cast<std::int64_t>(first);
        if (contiguous) {
          return plane + rows.at(top) * steps[1];
        }
        for (std::int64_t y = 0; y < static_cast<std::int64_t>(count); ++y) {
          const std::uint8_t* line = plane + rows.at(top + y) * steps[1];
          if (step == 1) {
            std::copy_n(line, columns.length, room + y * columns.length);
          } else if (step == -1) {
            std::reverse_copy(line + 1 - columns.length, line + 1, room + y * columns.length);
          } else {
            for (std::int64_t x = 0; x < columns.length; ++x) {
              room[y * columns.length + x] = line[x * step];
            }
          }
        }
        return room;
      });
}

}  // namespace

Recipe Recipe::identity(Size size) {
  return {.rows = Axis::whole(size.height), .columns = Axis::whole(size.width)};
}

void Recipe::crop(const Rect& region) {
  rows.window = rows.window.part(region.top, region.height);
  columns.window = columns.window.part(region.left, region.width);
}

void Recipe::flip() {
  columns.window.reversed = !columns.window.reversed;
}

void Recipe::flip_vertically() {
  rows.window.reversed = !rows.window.reversed;
}

int Recipe::largest_reduction() const {
  using Mode = transforms::InterpolationMode;
  int reduction = filter.mode == Mode::nearest || filter.mode == Mode::nearest_exact ? 1 : 8;
  while (reduction > 1 && (rows.crop.length / reduction < rows.resized ||
                           columns.crop.length / reduction < columns.resized)) {
    reduction /= 2;
  }
  return reduction;
}

void Recipe::resize(Size size, const Filter& how) {
  resize_axis(rows, size.height);
  resize_axis(columns, size.width);
  filter = how;
}

Value Recipe::to_wire() const {
  List constants;
  for (std::size_t channel = 0; normalization && channel < 3; ++channel) {
    constants.push_back(list_of(normalization->mean[channel], normalization->deviation[channel]));
  }
  return list_of(axis_to_wire(rows), axis_to_wire(columns), static_cast<int>(filter.mode),
                 filter.antialias, filter.pillow, floating, std::move(constants),
                 static_cast<int>(scaling), static_cast<int>(float_type));
}

Recipe Recipe::from_wire(const Value& wire) {
  Recipe recipe{.rows = axis_from_wire(wire[0]),
                .columns = axis_from_wire(wire[1]),
                .filter = {static_cast<transforms::InterpolationMode>(wire[2].as_int()),
                           wire[3].as_bool(), wire[4].as_bool()},
                .floating = wire[5].as_bool(),
                .scaling = static_cast<Scaling>(wire[7].as_int()),
                .float_type = static_cast<DType>(wire[8].as_int())};
  if (recipe.float_type != DType::float32 && recipe.float_type != DType::float16 &&
      recipe.float_type != DType::bfloat16) {
    throw DataError("an image arrived with a dtype that it cannot have");
  }
  if (!wire[6].items().empty()) {
    Normalization& constants = recipe.normalization.emplace();
    for (std::size_t channel = 0; channel < 3; ++channel) {
      constants.mean[channel] = static_cast<float>(wire[6][channel][0].as_double());
      constants.deviation[channel] = static_cast<float>(wire[6][channel][1].as_double());
    }
  }
  return recipe;
}

void render(const Recipe& recipe, const RowReader& read, const Tensor& target, int reduction) {
  check_target(recipe, target);
  with_scratch([&] { render_passes(recipe, read, target, reduction); });
}

void render(const Recipe& recipe, const Tensor& pixels, const Tensor& target) {
  if (recipe.rows.scales() || recipe.columns.scales()) {
    const auto read = [&](const Rect& region, RowSink& sink) {
      read_tensor_rows(pixels, region, sink);
    };
    render(recipe, read, target);
  } else {
    check_target(recipe, target);
    with_scratch([&] { render_unscaled(recipe, pixels, target); });
  }
}

void read_tensor_rows(const Tensor& pixels, const Rect& region, RowSink& sink) {
  constexpr std::int64_t kStripRows = 16;
  thread_local Scratch scratch;
  const auto width = static_cast<std::size_t>(region.width);
  const std::size_t stride = width * kPixelBytes + kRowSlack;
  std::uint8_t* strip = scratch.reserve(kStripRows * stride);
  const Dims& steps = pixels.strides();
  const std::int64_t last_channel = pixels.size(0) - 1;
  const std::uint8_t* corner =
      pixels.data<std::uint8_t>() + region.top * steps[1] + region.left * steps[2];
  const auto pack = [&](std::int64_t row, std::uint8_t* __restrict packed, auto step) {
    const std::uint8_t* red = corner + row * steps[1];
    const std::uint8_t* green = red + std::min<std::int64_t>(1, last_channel) * steps[0];
    const std::uint8_t* blue = red + last_channel * steps[0];
    for (std::int64_t x = 0; x < region.width; ++x, packed += kPixelBytes) {
      packed[0] = red[x * step];
      packed[1] = green[x * step];
      packed[2] = blue[x * step];
      packed[3] = 0;
    }
  };
  for (std::int64_t top = 0; top < region.height; top += kStripRows) {
    check_cancelled();
    const auto count = static_cast<std::size_t>(std::min(kStripRows, region.height - top));
    for (std::size_t i = 0; i < count; ++i) {
      const std::int64_t row = top + static_cast<std::int64_t>(i);
      if (last_channel == 2 && steps[0] == 1 && steps[2] >= 3) {
        spread_pixels(corner + row * steps[1], static_cast<std::size_t>(steps[2]), width,
                      strip + i * stride);
      } else if (steps[2] == 1) {
        // A constant step lets the compiler vectorise the usual case.
        pack(row, strip + i * stride, std::integral_constant<std::int64_t, 1>());
      } else {
        pack(row, strip + i * stride, steps[2]);
      }
    }
    sink.take({strip, stride, count});
  }
}

}  // namespace hr::image
