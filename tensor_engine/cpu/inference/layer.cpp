#include "tensor_engine/cpu/inference/layer.h"

#include <algorithm>
#include <array>
#include <memory>

#include "tensor_engine/core/memory.h"
#include "tensor_engine/cpu/inference/stages.h"
#include "tensor_engine/cpu/inference/tiling.h"
#include "tensor_engine/cpu/parallel.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/simd.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

/// Fewer steps of one row through one panel than this are not worth a second thread.
constexpr Int kStepGrain = 8192;

Packing packing_for(const Layer& layer) {
  const ConvolutionSizes& sizes = layer.sizes;
  Packing packing{.groups = sizes.groups};
  const bool depthwise = sizes.groups > 1 && sizes.in_channels == 1 && sizes.out_channels == 1;
  if (layer.input.dtype() != DType::float32) {
    if (std::ranges::any_of(layer.weight_grids, [](Grid grid) { return grid.zero != 0; })) {
      packing.zeros.resize(layer.weight_grids.size());
      std::ranges::transform(layer.weight_grids, packing.zeros.begin(), &Grid::zero);
    }
    const bool bytes = multiplies_bytes() && packing.zeros.empty() && !depthwise;
    packing.word = bytes ? Word::bytes : Word::shorts;
  }
  constexpr Axes kOnes{1, 1, 1};
  if (depthwise) {
    packing.method = Method::depthwise;
  } else if (packing.word == Word::real && sizes.rank == 2 && sizes.kernel == Axes{1, 3, 3} &&
             sizes.stride == kOnes && sizes.dilation == kOnes && sizes.groups == 1 &&
             sizes.in_channels % 16 == 0 && sizes.in_channels >= 32 && sizes.out_channels >= 32 &&
             std::min(sizes.output[1], sizes.output[2]) >= 6) {
    packing.method = Method::winograd;
    packing.tile = std::min(sizes.output[1], sizes.output[2]) >= 20 ? kWidestTile : 2;
  } else if (sizes.groups == 1 && sizes.dilation[2] == 1) {
    packing.run_places = sizes.kernel[2];
  }
  return packing;
}

/// The length of the fewest equal pieces of `count` that are `most` at most, in whole strips.
Int block_length(Int count, Int most) {
  return pieces_of(pieces_of(count, pieces_of(count, most)), kStripRows) * kStripRows;
}

/// Counts through the output's pixels, and knows where each one's window starts in the Image.
class Pixel {
 public:
  Pixel(const ConvolutionSizes& sizes, const Image& image, Int number)
      : sizes_(sizes), image_(image), step_(image.distance(0, {0, 0, 1})) {
    go_to(number);
  }

  const std::byte* next() {
    if (left_ == 0) {
      go_to(number_);
    } else if (started_) {
      window_ += step_ * sizes_.stride[2];
    }
    started_ = true;
    --left_;
    ++number_;
    return window_;
  }

 private:
  void go_to(Int number) {
    number_ = number;
    left_ = sizes_.output[2] - number % sizes_.output[2];
    Axes place;
    for (std::size_t axis = 3; axis-- > 0;) {
      place[axis] = number % sizes_.output[axis] * sizes_.stride[axis];
      number /= sizes_.output[axis];
    }
    window_ = image_.data() + image_.distance(number, place);
  }

  const ConvolutionSizes& sizes_;
  const Image& image_;
  Int step_;
  Int number_ = 0;

  /// How many pixels of this line are still to come.
  Int left_ = 0;
  bool started_ = false;
  const std::byte* window_ = nullptr;
};

/// A depthwise layer's sums for some channels of one pixel.
template <class Sum, class Item>
void sum_places(Sum* sums, const Sums* part, const std::byte* window, std::span<const Int> places,
                const Item* weights) {
  const Int count = part->channels;
  std::fill_n(sums, count, Sum{});
  for (const Int place : places) {
    const Item* const from = reinterpret_cast<const Item*>(window + place);
    HR_INDEPENDENT
    for (Int c = 0; c < count; ++c) {
      sums[c] += from[c] * weights[c];
    }
    weights += count;
  }
}

/// The matrices of Note [Winograd], spaced so that they do not fight for the cache's sets.
struct Matrices {
  Matrices(Int rows, Int length) : columns(length), pitch(rows * length + kLine / kWordSize) {}

  float* at(Int matrix, Int row) const { return data + matrix * pitch + row * columns; }

  Int columns;
  Int pitch;
  float* data = nullptr;
};

/// The thread keeps it, so that it stays in the core's cache from layer to layer.
float* scratch(Int count) {
  thread_local std::shared_ptr<Storage> memory;
  const auto size = static_cast<std::size_t>(count * kWordSize);
  if (!memory || memory->size() < size) {
    memory = engine_memory(size);
  }
  return reinterpret_cast<float*>(memory->data());
}

class Work {
 public:
  explicit Work(const Layer& layer)
      : sizes_(layer.sizes),
        packing_(packing_for(layer)),
        panels_(panels_of(layer.weight, packing_)),
        image_(layer, packing_),
        finish_(layer, *panels_),
        pixels_(sizes_.batch * volume_of(sizes_.output)) {}

  void run() const {
    if (packing_.method == Method::direct) {
      directly();
    } else if (packing_.method == Method::winograd) {
      by_winograd();
    } else if (packing_.word == Word::real) {
      depthwise<float, float>();
    } else {
      depthwise<std::int32_t, std::int16_t>();
    }
  }

 private:
  /// The distance of each run of a window from the first.
  std::vector<Int> runs() const {
    std::vector<Int> distances;
    const Axes& gap = sizes_.dilation;
    for (Int z = 0; z < sizes_.kernel[0]; ++z) {
      for (Int y = 0; y < sizes_.kernel[1]; ++y) {
        for (Int x = 0; x < sizes_.kernel[2]; x += packing_.run_places) {
          distances.push_back(image_.distance(0, {z * gap[0], y * gap[1], x * gap[2]}));
        }
      }
    }
    return distances;
  }

  /// Weights mostly come from far away, so the strips through one panel fetch the next together.
  Strip strip_through(const std::byte* panel, Int row, Int rows) const {
    const Int step_size = panels_->kernel->width * kWordSize;
    const Int step = std::min(step_size / 2, pieces_of(step_size, pieces_of(rows, kStripRows)));
    const Int done = row / kStripRows * step * (panels_->size / step_size);
    return {.steps = panels_->steps,
            .panel = panel,
            .ahead = reinterpret_cast<std::uintptr_t>(panel) + panels_->size + done,
            .ahead_step = static_cast<std::uintptr_t>(step)};
  }

  void directly() const {
    const Microkernel& kernel = *panels_->kernel;
    const std::vector<Int> distances = runs();
    const Int length = block_length(pixels_, 10 * kStripRows);
    const Int blocks = pieces_of(pixels_, length);
    const Int steps = length * panels_->steps * std::ssize(distances);
    const auto do_block = [&](Int number, Int group, Int first) {
      alignas(kLine) std::array<std::byte, kStripRows * kWidestPanel * kWordSize> sums;
      const Int column = number * kernel.width;
      const Int last = std::min(pixels_, first + length);
      Pixel pixel(sizes_, image_, first);
      for (Int row = first; row < last; row += kStripRows) {
        const Int rows = std::min(kStripRows, last - row);
        Strip strip = strip_through(panels_->at(number, group), row, pixels_);
        strip.runs = distances;
        strip.sums = sums.data();
        for (Int i = 0; i < kStripRows; ++i) {
          strip.rows[i] = i < rows ? pixel.next() + group * sizes_.in_channels * image_.item_size()
                                   : strip.rows[0];
        }
        kernel(strip, rows);
        finish_({sums.data(), kernel.width, row, rows, group * sizes_.out_channels + column,
                 std::min(kernel.width, sizes_.out_channels - column)});
      }
    };
    const Int tasks = panels_->count * sizes_.groups * blocks;
    parallel_for(tasks, kStepGrain / steps + 1, [&](Int begin, Int end) {
      for (Int task = begin; task < end; ++task) {
        const Int panel = task / blocks;
        do_block(panel / sizes_.groups, panel % sizes_.groups, task % blocks * length);
      }
    });
  }

  template <class Sum, class Item>
  void depthwise() const {
    const std::vector<Int> places = runs();
    const auto sum = at_best_level<sum_places<Sum, Item>>();
    const Int channels = sizes_.groups;
    parallel_for(pixels_, kGrain / (channels * std::ssize(places)) + 1, [&](Int begin, Int end) {
      std::vector<Sum> sums(channels);
      Pixel pixel(sizes_, image_, begin);
      for (Int i = begin; i < end; ++i) {
        const Sums part{reinterpret_cast<const std::byte*>(sums.data()), 0, i, 1, 0, channels};
        sum(sums.data(), &part, pixel.next(), places,
            reinterpret_cast<const Item*>(panels_->at(0, 0)));
        finish_(part);
      }
    });
  }

  /// The image, row and column of a tile's first pixel.
  Axes corner_of(Int tile) const {
    const Int side = packing_.tile;
    const Int down = pieces_of(sizes_.output[1], side);
    const Int across = pieces_of(sizes_.output[2], side);
    return {tile / across / down, tile / across % down * side, tile % across * side};
  }

  void map_inputs(TileMap map, const Matrices& inputs, Int first, Int count) const {
    const Int down = image_.distance(0, {0, 1, 0}) / kWordSize;
    for (Int i = 0; i < count; ++i) {
      const auto [image, y, x] = corner_of(first + i);
      const std::byte* corner = image_.data() + image_.distance(image, {0, y, x});
      map({inputs.at(0, i), (packing_.tile + 2) * inputs.pitch, inputs.pitch},
          {reinterpret_cast<const float*>(corner), down, inputs.columns}, inputs.columns);
    }
  }

  void multiply(const Matrices& products, const Matrices& inputs, Int count, Int number) const {
    static constexpr std::array<Int, 1> kOneRun{0};
    for (Int matrix = 0; matrix < panels_->matrices; ++matrix) {
      for (Int row = 0; row < count; row += kStripRows) {
        const Int rows = std::min(kStripRows, count - row);
        Strip strip = strip_through(panels_->at(number, matrix), row, count);
        strip.runs = kOneRun;
        strip.sums = reinterpret_cast<std::byte*>(products.at(matrix, row));
        for (Int i = 0; i < kStripRows; ++i) {
          strip.rows[i] = reinterpret_cast<std::byte*>(inputs.at(matrix, row + (i < rows ? i : 0)));
        }
        (*panels_->kernel)(strip, rows);
      }
    }
  }

  void map_outputs(TileMap map, const Matrices& products, Int first, Int count, Int column) const {
    constexpr Int kRow = kWidestTile * kWidestPanel;
    alignas(kLine) std::array<float, kWidestTile * kRow> sums;
    const Int side = packing_.tile;
    const Int height = sizes_.output[1];
    const Int width = sizes_.output[2];
    for (Int i = 0; i < count; ++i) {
      map({sums.data(), kRow, kWidestPanel},
          {products.at(0, i), (side + 2) * products.pitch, products.pitch}, products.columns);
      const auto [image, y, x] = corner_of(first + i);
      for (Int k = 0; k < std::min(side, height - y); ++k) {
        finish_({reinterpret_cast<std::byte*>(&sums[k * kRow]), kWidestPanel,
                 (image * height + y + k) * width + x, std::min(side, width - x), column,
                 std::min(products.columns, sizes_.out_channels - column)});
      }
    }
  }

  void by_winograd() const {
    const Tiling maps = tiling_of(packing_.tile);
    const Int tiles = sizes_.batch * pieces_of(sizes_.output[1], packing_.tile) *
                      pieces_of(sizes_.output[2], packing_.tile);
    // Weights that fit no cache are read as seldom as may be.
    const bool is_heavy = panels_->memory->size() > std::size_t{2} << 20;
    const Int length = block_length(tiles, (is_heavy ? 9 : 8 / packing_.tile) * kStripRows);
    const Int blocks = pieces_of(tiles, length);
    // Threads that share a block each map its inputs, so they do that only if blocks are few.
    const Int threads = get_num_threads();
    const Int shares = blocks >= 4 * threads ? 1 : std::min(panels_->count, threads);
    const Int width = panels_->kernel->width;
    parallel_for(blocks * shares, 1, [&](Int begin, Int end) {
      Matrices inputs(length, sizes_.in_channels);
      Matrices products(length, width);
      inputs.data = scratch(panels_->matrices * (inputs.pitch + products.pitch));
      products.data = inputs.at(panels_->matrices, 0);
      for (Int task = begin; task < end; ++task) {
        const Int share = task / blocks;
        const Int first = task % blocks * length;
        const Int count = std::min(length, tiles - first);
        map_inputs(maps.input, inputs, first, count);
        for (Int number = share * panels_->count / shares;
             number < (share + 1) * panels_->count / shares; ++number) {
          multiply(products, inputs, count, number);
          map_outputs(maps.output, products, first, count, number * width);
        }
      }
    });
  }

  const ConvolutionSizes& sizes_;
  Packing packing_;
  std::shared_ptr<const Panels> panels_;
  Image image_;
  Finish finish_;
  Int pixels_;
};

}  // namespace

void compute(const Layer& layer) {
  if (layer.output.numel() > 0) {
    Work(layer).run();
  }
}

}  // namespace hr::cpu
