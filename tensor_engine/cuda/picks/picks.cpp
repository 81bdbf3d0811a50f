#include "tensor_engine/cuda/picks/picks.h"

#include <array>
#include <vector>

#include "tensor_engine/core/geometry.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/cpu/determinism.h"
#include "tensor_engine/cuda/folds/grids.h"
#include "tensor_engine/cuda/kernels/picks.h"
#include "tensor_engine/cuda/maps/copy.h"
#include "tensor_engine/cuda/maps/each.h"
#include "tensor_engine/cuda/maps/levels.h"
#include "tensor_engine/cuda/picks/order.h"

namespace hr::cuda {
namespace {

using Int = std::int64_t;
using cpu::Merge;
using Level = cpu::Plan::Level;

constexpr const char* kHeader = "tensor_engine/cuda/kernels/picks.h";

/// The steps of a level.
enum : std::uint8_t { kTable, kIndex, kDense };

/// By Merge.
constexpr std::array<std::string_view, 5> kJoinNames{
    "Assign", "hr::element::joins::Sum", "hr::element::joins::Product", "hr::element::joins::Least",
    "hr::element::joins::Greatest"};

Tensor on_gpu(const Tensor& tensor) {
  return tensor.device().is_cpu() ? packed(tensor, tensor.dtype()) : tensor;
}

gpu::IndexBounds bounds_of(const cpu::Bounds& bounds) {
  return {bounds.size, bounds.wraps ? bounds.size : 0,
          alarm(bounds.who, "index {0} is out of range for a dimension of size {1}",
                bounds.runtime_error ? Fault::bad_value : Fault::bad_index)};
}

/// Elements that are only moved need no more than their size.
std::string_view type_of_size(Int size) {
  return size == 1   ? "unsigned char"
         : size == 2 ? "unsigned short"
         : size == 4 ? "unsigned"
         : size == 8 ? "unsigned long"
                     : "Vector<unsigned long, 2>";
}

/// The loops over a shape with elements, innermost first and in the order of the positions.
class Nest {
 public:
  Nest(const cpu::Picks& picks, const Tensor& table, const Tensor& dense, const Dims& dense_strides)
      : dtype_(table.dtype()),
        item_(static_cast<Int>(item_size(dtype_))),
        step_(picks.step),
        table_(table.raw_data() + picks.origin * item_),
        index_(on_gpu(picks.index)),
        dense_(dense.raw_data()),
        bounds_(bounds_of(picks.bounds)) {
    for (std::size_t i = picks.shape.size(); i-- > 0;) {
      push({picks.shape[i], {picks.table_strides[i], picks.index_strides[i], dense_strides[i]}});
    }
  }

  /// Reads or assigns.
  void move(bool reads) {
    static Kernels kernels(kHeader);
    while (can_pair()) {
      pair();
    }
    run(kernels, variant(item_, reads), [&] {
      return fmt::format("{0}, {1}<{0}>", type_of_size(item_), reads ? "Read" : "Assign");
    });
  }

  void merge_atomically(Merge merge) const {
    static Kernels kernels(kHeader);
    run(kernels, variant(dtype_, merge), [&] {
      return fmt::format("{0}, Atomic<{0}, {1}>", type_name(dtype_),
                         kJoinNames[static_cast<std::size_t>(merge)]);
    });
  }

  /// Where rows of the table are `disjoint`, one key serves a row that has one index.
  void merge_in_order(Merge merge, bool disjoint) {
    static Kernels kernels(kHeader);
    Level row{1, {}};
    if (disjoint && !levels_.empty() && levels_[0].steps[kIndex] == 0 &&
        levels_[0].steps[kTable] != 0) {
      row = levels_[0];
      levels_.erase(levels_.begin());
    }
    const Int reach = std::max<Int>(bounds_.size - 1, 0) * step_;
    Int lowest = std::min<Int>(reach, 0);
    Int span = std::abs(reach);
    for (const Level& level : levels_) {
      lowest += std::min<Int>((level.count - 1) * level.steps[kTable], 0);
      span += (level.count - 1) * std::abs(level.steps[kTable]);
    }
    Pairs pairs(count());
    gpu::OrderedWrites p{.rows = arguments<Int>(),
                         .width = gpu::Divisor<Int>(row.count),
                         .table_step = row.steps[kTable],
                         .dense_step = row.steps[kDense],
                         .keys = pairs.keys(),
                         .sources = pairs.values(),
                         .lowest = lowest,
                         .no_place = static_cast<std::uint64_t>(span) + 1};
    for_each(kHeader, count(), p);
    pairs.sort(static_cast<int>(std::bit_width(p.no_place)));
    p.keys = pairs.keys();
    p.sources = pairs.values();
    const bool moves = merge == Merge::assign;
    const Kernel kernel = kernels.get(moves ? variant(merge, item_) : variant(merge, dtype_), [&] {
      return fmt::format("merge_in_order<{}, {}>", moves ? type_of_size(item_) : type_name(dtype_),
                         kJoinNames[static_cast<std::size_t>(merge)]);
    });
    launch(kernel, grid_for(count() * row.count), p);
  }

 private:
  void push(const Level& level) {
    const auto continues = [&](std::size_t k) {
      return levels_.back().steps[k] * levels_.back().count == level.steps[k];
    };
    if (!levels_.empty() && continues(kTable) && continues(kIndex) && continues(kDense)) {
      levels_.back().count *= level.count;
    } else if (level.count > 1) {
      levels_.push_back(level);
    }
  }

  Int count() const {
    Int product = 1;
    for (const Level& level : levels_) {
      product *= level.count;
    }
    return product;
  }

  /// Whether two neighbours of each row can move as one element.
  bool can_pair() const {
    const auto is_even = [](const Level& level) {
      return level.steps[kTable] % 2 == 0 && level.steps[kDense] % 2 == 0;
    };
    return item_ < 16 && !levels_.empty() && levels_[0].steps == cpu::Plan::Steps{1, 0, 1} &&
           levels_[0].count % 2 == 0 && step_ % 2 == 0 && is_aligned(table_, 2 * item_) &&
           is_aligned(dense_, 2 * item_) &&
           std::all_of(levels_.begin() + 1, levels_.end(), is_even);
  }

  void pair() {
    item_ *= 2;
    step_ /= 2;
    levels_[0].count /= 2;
    for (Level& level : std::span(levels_).subspan(1)) {
      level.steps[kTable] /= 2;
      level.steps[kDense] /= 2;
    }
  }

  template <class Index>
  gpu::PickArguments<Index> arguments() const {
    return {table_,
            index_.data<Int>(),
            dense_,
            bounds_,
            step_,
            static_cast<Index>(count()),
            offsets_of<Index, 3>(levels_)};
  }

  /// `types()` gives the element's and the access's.
  template <class Types>
  void run(Kernels& kernels, std::uint64_t number, const Types& types) const {
    const bool narrow = fits_32_bits(levels_);
    const Kernel kernel = kernels.get(2 * number + (narrow ? 1 : 0), [&] {
      return fmt::format("pick<{}, {}>", types(), narrow ? "int" : "long");
    });
    if (narrow) {
      launch(kernel, grid_for(count()), arguments<std::int32_t>());
    } else {
      launch(kernel, grid_for(count()), arguments<Int>());
    }
  }

  DType dtype_;
  Int item_;
  Int step_;
  std::byte* table_;
  Tensor index_;
  std::byte* dense_;
  gpu::IndexBounds bounds_;
  std::vector<Level> levels_;
};

/// With undefined `sums` it only checks.
void add_places(const Tensor& sums, const cpu::Axis& axis, bool is_first) {
  const Tensor index = on_gpu(axis.index);
  const Tensor& leader = sums.defined() ? sums : index;
  const cpu::Plan plan(leader.shape(), {&leader, &index});
  if (plan.count() > 0) {
    for_each(kHeader, plan.count(),
             gpu::AddPlaces{static_cast<Int*>(address_of(sums)), index.data<Int>(),
                            bounds_of(axis.bounds), axis.stride, is_first,
                            offsets_of<Int, 2>(plan.levels())});
  }
}

}  // namespace

void check_indices(const Tensor& index, const cpu::Bounds& bounds) {
  add_places({}, {bounds, index}, true);
}

cpu::Picks fold_axes(std::span<const cpu::Axis> axes, const Dims& shape) {
  cpu::Picks picks = cpu::unfilled_fold(axes, shape);
  for (const cpu::Axis& axis : axes) {
    add_places(picks.index, axis, &axis == axes.data());
  }
  return picks;
}

void read(const Tensor& out, const Tensor& table, const cpu::Picks& picks) {
  if (out.numel() == 0) {
    cuda::check_indices(picks.index, picks.bounds);
    return;
  }
  const Tensor source = on_gpu(table);
  Nest(picks, source, out, contiguous_strides(picks.shape)).move(true);
}

void write(const Tensor& table, const cpu::Picks& picks, const Tensor& values,
           const Dims& value_strides, Merge merge) {
  const DType dtype = table.dtype();
  if (merge != Merge::assign && dtype > DType::complex128) {
    cpu::refuse_dtype(picks.bounds.who, dtype);
  }
  if (element_count(picks.shape) == 0) {
    cuda::check_indices(picks.index, picks.bounds);
    return;
  }
  const Tensor source = on_gpu(values);
  Nest nest(picks, table, source, value_strides);
  const std::size_t size = item_size(dtype);
  const bool has_atomics = size == 4 || size == 8 || (size == 16 && merge == Merge::add);
  const bool order_shows = merge == Merge::assign ? values.numel() > 1 : !is_integral(dtype);
  if ((order_shows && are_deterministic_algorithms_enabled()) ||
      (merge != Merge::assign && !has_atomics)) {
    nest.merge_in_order(merge, !may_overlap_itself(table.shape(), table.strides()));
  } else if (merge == Merge::assign) {
    nest.move(false);
  } else {
    nest.merge_atomically(merge);
  }
}

}  // namespace hr::cuda
