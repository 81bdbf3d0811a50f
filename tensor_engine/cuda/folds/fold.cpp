#include "tensor_engine/cuda/folds/fold.h"

#include <array>

#include "tensor_engine/cuda/folds/grids.h"
#include "tensor_engine/cuda/kernels/fold.h"
#include "tensor_engine/cuda/maps/copy.h"
#include "tensor_engine/cuda/maps/levels.h"

namespace hr::cuda {
namespace {

using Int = std::int64_t;
using cpu::DimSet;
using cpu::Fold;

/// The first five are those of cpu::Fold.
enum class Way : std::uint8_t { sum, squares, product, max, min, variance, first_max, first_min };
enum class Team : std::uint8_t { row, column, block };

constexpr std::array<std::string_view, 8> kWayNames{
    "Joined<{}, hr::element::joins::Sum>",       "Squares<{}>",
    "Joined<{}, hr::element::joins::Product>",   "Joined<{}, hr::element::joins::Greatest>",
    "Joined<{}, hr::element::joins::Least>",     "Variance<{}>",
    "Located<{}, hr::element::joins::Greatest>", "Located<{}, hr::element::joins::Least>"};
constexpr std::array<std::string_view, 3> kTeamNames{"RowTeam", "ColumnTeam", "BlockTeam"};

/// One reduction of a tensor with elements.
class Folding {
 public:
  /// `values` has the input's dimensions.
  Folding(Way way, const Tensor& input, DimSet dims, const Tensor& values)
      : way_(way),
        input_(input),
        values_(values),
        kept_(values.shape(), {&input, &values}),
        folded_(cpu::folded_shape(input.shape(), ~dims, true), {&input}),
        length_(folded_.count()) {
    const Int across = kept_.count() > 1 ? std::abs(kept_.levels()[0].steps[0]) : 0;
    const Int along = std::abs(folded_.levels()[0].steps[0]);
    if (length_ == 1 || (across != 0 && across < along)) {
      team_ = Team::column;
      grid_ = column_grid(kept_.count(), length_);
      return;
    }
    width_ = pack_width();
    length_ /= width_;
    // A warp for each line is best while there are lines enough.
    if (length_ <= (kept_.count() < 8 * kBusyBlocks ? 512 : 4096)) {
      grid_ = row_grid(kept_.count(), power_for(length_ / 4, 1, gpu::kWarpSize));
      return;
    }
    team_ = Team::block;
    grid_ = row_grid(kept_.count(), gpu::kFoldThreads);
    const Int pieces =
        std::min(kBusyBlocks / grid_.blocks.x, length_ / (8 * Int{gpu::kFoldThreads}));
    grid_.blocks.y = static_cast<unsigned>(std::max<Int>(pieces, 1));
  }

  void run(Int* indices, double divisor) const {
    const gpu::FoldResults results{values_.raw_data(), indices, divisor};
    if (fits_32_bits(kept_.levels()) && fits_32_bits(folded_.levels())) {
      run_with<std::int32_t>(results);
    } else {
      run_with<Int>(results);
    }
  }

 private:
  int pack_width() const {
    const auto size = static_cast<Int>(item_size(input_.dtype()));
    const auto is_even = [](const cpu::Plan::Level& level) {
      return level.count == 1 || level.steps[0] % 16 == 0;
    };
    const cpu::Plan::Level& inner = folded_.levels()[0];
    const bool packs = length_ >= kLeastPacked && inner.steps[0] == size &&
                       inner.count * size % 16 == 0 && is_aligned(input_.raw_data(), 16) &&
                       std::ranges::all_of(folded_.levels().subspan(1), is_even) &&
                       std::ranges::all_of(kept_.levels(), is_even);
    return packs ? static_cast<int>(16 / size) : 1;
  }

  Kernel kernel(DType index) const {
    constexpr const char* kHeader = "tensor_engine/cuda/kernels/fold.h";
    static Kernels plain(kHeader);
    static Kernels on_cub(kHeader, "tensor_engine/cuda/kernels/block_team.h");
    const DType work = values_.dtype();
    return (team_ == Team::block ? on_cub : plain)
        .get(variant(way_, work, input_.dtype(), width_, team_, index), [&] {
          const std::string_view way = kWayNames[static_cast<std::size_t>(way_)];
          return fmt::format("fold<{}, {}, {}, {}, {}>",
                             fmt::format(fmt::runtime(way), type_name(work)),
                             type_name(input_.dtype()), width_,
                             kTeamNames[static_cast<std::size_t>(team_)], type_name(index));
        });
  }

  template <class Index>
  void run_with(const gpu::FoldResults& results) const {
    Grid grid = grid_;
    const Int pieces = grid.blocks.y;
    const Tensor states = pieces > 1 ? allocate_states(pieces * kept_.count()) : Tensor();
    gpu::FoldArguments<Index> p{.input = input_.raw_data(),
                                .results = results,
                                .states = address_of(states),
                                .reads_states = false,
                                .lines = static_cast<Index>(kept_.count()),
                                .length = static_cast<Index>(length_),
                                .piece = static_cast<Index>(pieces_of(length_, pieces)),
                                .kept = offsets_of<Index, 2>(kept_.levels()),
                                .folded = offsets_of<Index, 1>(folded_.levels())};
    if (width_ > 1) {
      p.folded.counts[0] = gpu::Divisor<Index>(p.folded.counts[0].value / width_);
      p.folded.steps[0][0] *= width_;
    }
    const Kernel found = kernel(kDTypeOf<Index>);
    launch(found, grid, p);
    if (pieces > 1) {
      p.reads_states = true;
      p.length = p.piece = static_cast<Index>(pieces);
      grid.blocks.y = 1;
      launch(found, grid, p);
    }
  }

  Way way_;
  const Tensor& input_;
  const Tensor& values_;
  cpu::Plan kept_;
  cpu::Plan folded_;
  Int length_;
  int width_ = 1;
  Team team_ = Team::row;
  Grid grid_;
};

Tensor folded(Way way, const Tensor& input, DimSet dims, bool keepdim, DType work, double divisor,
              Int* indices = nullptr) {
  Tensor values = allocate(cpu::folded_shape(input.shape(), dims, keepdim), work);
  if (input.numel() == 0) {
    fill(values, way == Way::product || way == Way::min ? 1 : 0);
    return values;
  }
  const Dims shape = cpu::folded_shape(input.shape(), dims, true);
  const Tensor kept = keepdim ? values : view_of(values, shape, contiguous_strides(shape), 0);
  Folding(way, input, dims, kept).run(indices, divisor);
  return values;
}

}  // namespace

Tensor fold(Fold kind, const Tensor& input, DimSet dims, bool keepdim, DType work) {
  return folded(static_cast<Way>(kind), input, dims, keepdim, work, 1);
}

Tensor divided_sum(const Tensor& input, DimSet dims, bool keepdim, DType work, double divisor) {
  return folded(Way::sum, input, dims, keepdim, work, divisor);
}

Tensor variance(const Tensor& input, DimSet dims, bool keepdim, double divisor) {
  return folded(Way::variance, input, dims, keepdim, cpu::compute_dtype(input.dtype()), divisor);
}

std::tuple<Tensor, Tensor> located(Fold kind, const Tensor& input, DimSet dims, bool keepdim,
                                   DType work) {
  const Tensor indices = allocate(cpu::folded_shape(input.shape(), dims, keepdim), DType::int64);
  const Way way = kind == Fold::max ? Way::first_max : Way::first_min;
  return {folded(way, input, dims, keepdim, work, 1, indices.data<Int>()), indices};
}

}  // namespace hr::cuda
