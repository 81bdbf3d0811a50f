#include "tensor_engine/cpu/map.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/parallel.h"
#include "tensor_engine/cpu/plan.h"
#include "tensor_engine/cpu/tiles.h"

namespace hr::cpu {
namespace {

constexpr std::int64_t kBufferSize = 16 * kShort;

/// The extra lines keep the buffers in different sets of the cache.
struct alignas(64) Buffer {
  std::array<std::byte, kBufferSize + 320> bytes;
};

std::int64_t size_of(DType dtype) {
  return static_cast<std::int64_t>(item_size(dtype));
}

/// How one operand reaches the loop.
struct Lane {
  DType stored;
  DType wanted;
  std::int64_t stored_size;
  std::int64_t wanted_size;
  std::int64_t step;
  std::int64_t pitch;
  bool buffered;
};

struct Tile {
  std::byte* data = nullptr;
  std::int64_t columns = 0;
  std::int64_t rows = 0;

  friend bool operator==(const Tile&, const Tile&) = default;
};

Place packed_at(std::byte* data, const Tile& tile, std::int64_t size) {
  return {data, size, tile.columns * size};
}

/// Whether `convert` can work on the tile where it lies, and in how many runs.
std::int64_t runs_of(const Lane& lane, const Tile& tile) {
  if (lane.step != lane.stored_size) {
    return 0;
  }
  if (tile.rows == 1 || lane.pitch == tile.columns * lane.stored_size) {
    return 1;
  }
  return tile.columns >= 32 ? tile.rows : 0;
}

/// Brings a tile to `target`, whose elements are of the wanted dtype and adjacent in each row.
void gather(const Place& target, const Lane& lane, const Tile& tile, std::byte* scratch) {
  Place source{tile.data, lane.step, lane.pitch};
  if (lane.stored == lane.wanted) {
    move_tile(target, source, tile.columns, tile.rows, lane.stored_size);
    return;
  }
  if (runs_of(lane, tile) == 0) {
    const Place staged = packed_at(scratch, tile, lane.stored_size);
    move_tile(staged, source, tile.columns, tile.rows, lane.stored_size);
    source = staged;
  }
  const bool whole = source.pitch == tile.columns * lane.stored_size &&
                     target.pitch == tile.columns * lane.wanted_size;
  for (std::int64_t r = 0; r < (whole ? 1 : tile.rows); ++r) {
    convert(target.data + r * target.pitch, lane.wanted, source.data + r * source.pitch,
            lane.stored, whole ? tile.rows * tile.columns : tile.columns);
  }
}

void scatter(const Lane& lane, const Tile& tile, std::byte* buffer, std::byte* scratch) {
  if (lane.stored != lane.wanted) {
    const std::int64_t runs = runs_of(lane, tile);
    const std::int64_t length = tile.rows * tile.columns / std::max<std::int64_t>(runs, 1);
    for (std::int64_t r = 0; r < runs; ++r) {
      convert(tile.data + r * lane.pitch, lane.stored, buffer + r * length * lane.wanted_size,
              lane.wanted, length);
    }
    if (runs > 0) {
      return;
    }
    convert(scratch, lane.stored, buffer, lane.wanted, length);
    buffer = scratch;
  }
  move_tile({tile.data, lane.step, lane.pitch}, packed_at(buffer, tile, lane.stored_size),
            tile.columns, tile.rows, lane.stored_size);
}

/// See Note [Tiles].
class Tiling {
 public:
  Tiling(const Loop& loop, std::span<const Port> ports, Plan& plan)
      : loop_(loop), plan_(plan), operands_(ports.size()) {
    const bool transposing = bring_crosswise_level_in(ports, plan);
    const Plan::Level& inner = plan.levels()[0];
    const Plan::Level& outer = plan.levels()[1];
    std::int64_t widest = 1;
    bool buffers = false;
    for (std::size_t k = 0; k < operands_; ++k) {
      const DType stored = ports[k].tensor->dtype();
      Lane& lane = lanes_[k] = {
          stored,         ports[k].dtype, size_of(stored), size_of(ports[k].dtype), inner.steps[k],
          outer.steps[k], false};
      // Short rows are packed, so that one call of the loop takes them all.
      const bool choppy =
          inner.count < 32 && outer.count > 1 && lane.pitch != inner.count * lane.step;
      lane.buffered = lane.stored != lane.wanted || lane.step != lane.stored_size || choppy;
      widest = std::max({widest, lane.stored_size, lane.wanted_size});
      buffers = buffers || lane.buffered;
    }
    // A plain copy needs no buffer, but rows that are far apart evict each other if it transposes.
    moves_ = loop.run == nullptr && lanes_[1].stored == lanes_[1].wanted &&
             (!transposing || inner.count < 32 || outer.count < 16);
    const std::int64_t budget = transposing          ? kBufferSize / widest
                                : buffers && !moves_ ? kBufferSize / 4 / widest
                                                     : loop.grain / 4;
    const std::int64_t least_rows = transposing ? std::min<std::int64_t>(outer.count, 64) : 1;
    columns_ = std::clamp<std::int64_t>(budget / least_rows, 1, inner.count);
    rows_ = std::clamp<std::int64_t>(budget / columns_, 1, outer.count);
    across_ = (inner.count - 1) / columns_ + 1;
    down_ = (outer.count - 1) / rows_ + 1;
  }

  std::int64_t count() const {
    return plan_.count() / plan_.levels()[0].count / plan_.levels()[1].count * across_ * down_;
  }

  void run(std::int64_t begin, std::int64_t end) const {
    Workspace space;
    const std::span<const Plan::Level> levels = plan_.levels();
    Plan::Pointers plane{};
    std::array<Tile, Plan::kMaxOperands> tiles;
    std::int64_t x = begin % across_;
    std::int64_t y = begin / across_ % down_;
    for (std::int64_t number = begin; number < end; ++number) {
      if (number == begin || (x == 0 && y == 0)) {
        plane = plane_at(number / across_ / down_);
      }
      for (std::size_t k = 0; k < operands_; ++k) {
        tiles[k] = {plane[k] + x * columns_ * lanes_[k].step + y * rows_ * lanes_[k].pitch,
                    std::min(columns_, levels[0].count - x * columns_),
                    std::min(rows_, levels[1].count - y * rows_)};
      }
      if (loop_.run == nullptr) {
        copy_tile(tiles[0], tiles[1], space);
      } else {
        compute_tile(tiles, space);
      }
      if (++x == across_) {
        x = 0;
        y = y + 1 == down_ ? 0 : y + 1;
      }
    }
  }

 private:
  struct Workspace {
    std::array<Buffer, Plan::kMaxOperands> buffers;
    Buffer scratch;

    /// What each buffer holds, so that a broadcast operand is gathered only once.
    std::array<Tile, Plan::kMaxOperands> held;
  };

  /// If an input's elements are adjacent along another level than the target's, tiles span both.
  static bool bring_crosswise_level_in(std::span<const Port> ports, Plan& plan) {
    const std::span<const Plan::Level> levels = plan.levels();
    for (std::size_t k = 1; k < ports.size(); ++k) {
      std::size_t finest = 0;
      for (std::size_t i = 1; i < levels.size(); ++i) {
        const std::int64_t step = std::abs(levels[i].steps[k]);
        finest = step != 0 && step < std::abs(levels[finest].steps[k]) ? i : finest;
      }
      if (finest > 0) {
        plan.make_second(finest);
        return true;
      }
    }
    return false;
  }

  Plan::Pointers plane_at(std::int64_t number) const {
    Plan::Pointers pointers = plan_.origins();
    for (const Plan::Level& level : plan_.levels().subspan(2)) {
      for (std::size_t k = 0; k < operands_; ++k) {
        pointers[k] += number % level.count * level.steps[k];
      }
      number /= level.count;
    }
    return pointers;
  }

  void copy_tile(const Tile& target, const Tile& source, Workspace& space) const {
    const Lane& lane = lanes_[0];
    std::byte* scratch = space.scratch.bytes.data();
    if (moves_ || (!lane.buffered && lanes_[1].stored != lanes_[1].wanted)) {
      gather({target.data, lane.step, lane.pitch}, lanes_[1], source, scratch);
    } else {
      std::byte* buffer = space.buffers[0].bytes.data();
      gather(packed_at(buffer, source, lane.wanted_size), lanes_[1], source, scratch);
      scatter(lane, target, buffer, scratch);
    }
  }

  void compute_tile(const std::array<Tile, Plan::kMaxOperands>& tiles, Workspace& space) const {
    const Tile& target = tiles[0];
    std::array<Place, Plan::kMaxOperands> places;
    bool whole = true;
    for (std::size_t k = 0; k < operands_; ++k) {
      const Lane& lane = lanes_[k];
      places[k] = lane.buffered ? packed_at(space.buffers[k].bytes.data(), target, lane.wanted_size)
                                : Place{tiles[k].data, lane.step, lane.pitch};
      if (k > 0 && lane.buffered && space.held[k] != tiles[k]) {
        gather(places[k], lane, tiles[k], space.scratch.bytes.data());
        space.held[k] = tiles[k];
      }
      whole = whole && places[k].pitch == target.columns * lane.wanted_size;
    }

    std::array<const void*, Plan::kMaxOperands> in{};
    for (std::int64_t r = 0; r < (whole ? 1 : target.rows); ++r) {
      for (std::size_t k = 1; k < operands_; ++k) {
        in[k - 1] = places[k].data + r * places[k].pitch;
      }
      loop_.run(places[0].data + r * places[0].pitch, in.data(),
                whole ? target.rows * target.columns : target.columns, loop_.context);
    }
    if (lanes_[0].buffered) {
      scatter(lanes_[0], target, places[0].data, space.scratch.bytes.data());
    }
  }

  const Loop& loop_;
  const Plan& plan_;
  std::size_t operands_;
  std::array<Lane, Plan::kMaxOperands> lanes_;
  bool moves_ = false;

  /// The size of a tile, and how many of them cover the first two levels.
  std::int64_t columns_ = 1;
  std::int64_t rows_ = 1;
  std::int64_t across_ = 1;
  std::int64_t down_ = 1;
};

}  // namespace

void map(const Loop& loop, std::span<const Port> ports) {
  if (ports[0].tensor->numel() == 0) {
    return;
  }
  std::array<const Tensor*, Plan::kMaxOperands> tensors{};
  std::ranges::transform(ports, tensors.begin(), &Port::tensor);
  Plan plan(tensors[0]->shape(), std::span(tensors.data(), ports.size()));
  const Tiling tiling(loop, ports, plan);
  const std::int64_t tiles = tiling.count();
  const std::int64_t grain =
      plan.count() <= loop.grain ? tiles : loop.grain / (plan.count() / tiles);
  parallel_for(tiles, grain, [&](std::int64_t begin, std::int64_t end) { tiling.run(begin, end); });
}

void map_short(const Loop& loop, std::span<const Port> ports) {
  const std::int64_t count = ports[0].tensor->numel();
  if (count == 0) {
    return;
  }
  std::array<Buffer, Plan::kMaxOperands - 1> buffers;
  std::array<const void*, Plan::kMaxOperands - 1> in{};
  for (std::size_t k = 0; k + 1 < ports.size(); ++k) {
    const auto [tensor, dtype] = ports[k + 1];
    std::byte* buffer = buffers[k].bytes.data();
    std::byte* data = tensor->raw_data();
    if (tensor->dtype() != dtype) {
      // One element that is yet to be spread waits behind the part that will be filled.
      std::byte* place = tensor->numel() == count ? buffer : buffer + kBufferSize;
      convert(place, dtype, data, tensor->dtype(), tensor->numel());
      data = place;
    }
    if (tensor->numel() != count) {
      const std::int64_t size = size_of(dtype);
      move_tile({buffer, size, 0}, {data, 0, 0}, count, 1, size);
      data = buffer;
    }
    in[k] = data;
  }
  loop.run(ports[0].tensor->raw_data(), in.data(), count, loop.context);
}

}  // namespace hr::cpu
