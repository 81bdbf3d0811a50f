#include "tensor_engine/cpu/reduce/fold.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <memory>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/reduce/fold_kernels.h"
#include "tensor_engine/cpu/reduce/lines.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

/// The most lines, and the most converted elements, that one call of a kernel takes.
constexpr Int kMostLines = 1024;
constexpr Int kMostStaged = 8192;

/// Reading a contiguous run costs far less than most elementwise work does.
constexpr Int kFoldGrain = 4 * kGrain;

/// A dimension with its strides in the input and in the results. That of a folded one is 0.
struct Axis {
  Int size;
  Int in;
  Int out;
};

/// The dimensions longer than 1, from the coarsest to the finest, merged where they can be.
struct Axes {
  Axes(const Tensor& input, DimSet dims) {
    const auto coarseness = [](const Axis& axis) {
      return axis.in == 0 ? std::numeric_limits<Int>::max() : std::abs(axis.in);
    };
    std::array<Axis, 64> sorted;
    std::size_t found = 0;
    Int out = 1;
    for (std::size_t d = input.shape().size(); d-- > 0;) {
      const Axis axis{input.shape()[d], input.strides()[d], has_dim(dims, d) ? 0 : out};
      if (axis.size == 1) {
        continue;
      }
      out *= axis.out == 0 ? 1 : axis.size;
      std::size_t at = found++;
      for (; at > 0 && coarseness(sorted[at - 1]) > coarseness(axis); --at) {
        sorted[at] = sorted[at - 1];
      }
      sorted[at] = axis;
    }
    while (found > 0) {
      const Axis& axis = sorted[--found];
      Axis* last = count == 0 ? nullptr : &list[count - 1];
      if (last != nullptr && last->in == axis.in * axis.size && last->out == axis.out * axis.size) {
        *last = {last->size * axis.size, axis.in, axis.out};
      } else {
        list[count++] = axis;
      }
    }
  }

  Axis remove(std::size_t index) {
    const Axis axis = list[index];
    std::copy(list.begin() + index + 1, list.begin() + count, list.begin() + index);
    --count;
    return axis;
  }

  std::array<Axis, 64> list;
  std::size_t count = 0;
};

template <std::size_t kSize>
void move_items(std::byte* target, Int target_stride, const std::byte* source, Int source_stride,
                Int count) {
  for (Int i = 0; i < count; ++i) {
    std::memcpy(target + i * target_stride * Int{kSize}, source + i * source_stride * Int{kSize},
                kSize);
  }
}

auto mover_of(Int size) {
  return size == 1   ? move_items<1>
         : size == 2 ? move_items<2>
         : size == 4 ? move_items<4>
         : size == 8 ? move_items<8>
                     : move_items<16>;
}

/// One pass folds pieces of the finest folded axis. Its other pieces, and the other folded axes,
/// become the layers of a stack of partial results.
class Pass {
 public:
  Pass(Fold kind, const Tensor& input, DimSet dims, DType work, Int results)
      : input_(input),
        work_(work),
        in_size_(static_cast<Int>(item_size(input.dtype()))),
        work_size_(static_cast<Int>(item_size(work))),
        outer_(input, dims) {
    for (std::size_t i = outer_.count; i-- > 0;) {
      Axis& axis = outer_.list[i];
      if (axis.out == 0 && along_.size == 1) {
        by_columns_ = i + 1 < outer_.count;
        along_ = outer_.remove(i);
      } else if (axis.out == 0) {
        axis.out = layers_ * results;
        layers_ *= axis.size;
      }
    }
    if (outer_.count > 0) {
      across_ = outer_.remove(outer_.count - 1);
    }
    by_columns_ = by_columns_ || along_.size == 1;
    piece_ = std::min(along_.size, by_columns_ ? kColumnPiece : kRowPiece);
    pieces_ = pieces_of(along_.size, piece_);
    along_.out = layers_ * results;
    layers_ *= pieces_;
    staged_ = input.dtype() != work || (by_columns_ ? across_.in : along_.in) != 1;
    const Int fitting = staged_ || !by_columns_ ? kMostStaged / piece_ : kMostLines;
    chunk_ = std::min({across_.size, fitting, kMostLines});
    chunks_ = pieces_of(across_.size, chunk_);
    const FoldKernels kernels = fold_kernels(kind, work);
    loop_ = by_columns_ ? kernels.columns : kernels.rows;
  }

  Int layers() const { return layers_; }

  void run(std::byte* results) const {
    Int tasks = pieces_ * chunks_;
    for (std::size_t i = 0; i < outer_.count; ++i) {
      tasks *= outer_.list[i].size;
    }
    const Int grain = (staged_ ? kGrain : kFoldGrain) / (piece_ * chunk_ + 64) + 1;
    parallel_for(tasks, grain, [&](Int begin, Int end) {
      std::unique_ptr<std::byte[]> scratch;
      if (staged_) {
        scratch = std::make_unique_for_overwrite<std::byte[]>(
            static_cast<std::size_t>(piece_ * chunk_ * (work_size_ + in_size_) + 16));
      }
      for (Int task = begin; task < end; ++task) {
        run_tile(task, results, scratch.get());
      }
    });
  }

 private:
  void run_tile(Int task, std::byte* results, std::byte* scratch) const {
    const auto next = [&task](Int size) {
      const Int index = task % size;
      task /= size;
      return index;
    };
    // Tiles follow one another in the order of memory.
    const Int finer = next(by_columns_ ? chunks_ : pieces_);
    const Int coarser = next(by_columns_ ? pieces_ : chunks_);
    const Int piece = by_columns_ ? coarser : finer;
    const Int line = (by_columns_ ? finer : coarser) * chunk_;
    Int in = piece * piece_ * along_.in + line * across_.in;
    Int out = piece * along_.out + line * across_.out;
    for (std::size_t i = outer_.count; i-- > 0;) {
      const Int index = next(outer_.list[i].size);
      in += index * outer_.list[i].in;
      out += index * outer_.list[i].out;
    }
    const Int length = std::min(piece_, along_.size - piece * piece_);
    const Int width = std::min(chunk_, across_.size - line);
    const std::byte* source = input_.raw_data() + in * in_size_;
    Int pitch = by_columns_ ? along_.in : across_.in;
    if (staged_) {
      const Int run = by_columns_ ? width : length;
      stage(scratch, source, by_columns_ ? length : width, pitch, run);
      source = scratch;
      pitch = run;
    }
    std::byte* target = results + out * work_size_;
    if (across_.out == 1 || width == 1) {
      loop_(target, source, length, width, pitch);
    } else {
      alignas(64) std::array<std::byte, kMostLines * 16> adjacent;
      loop_(adjacent.data(), source, length, width, pitch);
      mover_of(work_size_)(target, across_.out, adjacent.data(), 1, width);
    }
  }

  /// Packs and converts `count` runs that are `pitch` apart.
  void stage(std::byte* scratch, const std::byte* source, Int count, Int pitch, Int run) const {
    const Int stride = by_columns_ ? across_.in : along_.in;
    if (pitch == run * stride) {
      run *= count;
      count = 1;
    }
    const bool converts = input_.dtype() != work_;
    for (Int i = 0; i < count; ++i) {
      std::byte* target = scratch + i * run * work_size_;
      const std::byte* from = source + i * pitch * in_size_;
      if (stride != 1) {
        std::byte* packed = converts ? spare(scratch) : target;
        mover_of(in_size_)(packed, 1, from, stride, run);
        from = packed;
      }
      if (converts) {
        convert(target, work_, from, input_.dtype(), run);
      }
    }
  }

  /// The part of the scratch for elements that are packed, but not yet converted.
  std::byte* spare(std::byte* scratch) const {
    return scratch + pieces_of(piece_ * chunk_ * work_size_, 16) * 16;
  }

  const Tensor& input_;
  DType work_;
  Int in_size_;
  Int work_size_;
  Axes outer_;
  Axis along_{1, 1, 0};
  Axis across_{1, 1, 1};
  bool by_columns_ = false;
  bool staged_ = false;
  Int layers_ = 1;
  Int piece_ = 1;
  Int pieces_ = 1;
  Int chunk_ = 1;
  Int chunks_ = 1;
  FoldKernels::Loop loop_ = nullptr;
};

void fold_into(const Tensor& results, Fold kind, const Tensor& input, DimSet dims) {
  const DType work = results.dtype();
  if (results.numel() == 1 && input.numel() <= kRowPiece && input.dtype() == work &&
      input.is_contiguous()) {
    fold_kernels(kind, work).rows(results.raw_data(), input.raw_data(), input.numel(), 1, 0);
    return;
  }
  const Pass pass(kind, input, dims, work, results.numel());
  if (pass.layers() == 1) {
    pass.run(results.raw_data());
    return;
  }
  const Tensor stack = allocate({pass.layers(), results.numel()}, work);
  pass.run(stack.raw_data());
  fold_into(results, kind == Fold::squares ? Fold::sum : kind, stack, 1);
}

}  // namespace

Dims folded_shape(const Dims& shape, DimSet dims, bool keepdim) {
  Dims result;
  for (std::size_t d = 0; d < shape.size(); ++d) {
    if (keepdim || !has_dim(dims, d)) {
      result.push_back(has_dim(dims, d) ? 1 : shape[d]);
    }
  }
  return result;
}

Tensor fold(Fold kind, const Tensor& input, DimSet dims, bool keepdim, DType work) {
  Tensor results = allocate(folded_shape(input.shape(), dims, keepdim), work);
  if (input.numel() == 0) {
    fill(results, kind == Fold::product || kind == Fold::min ? 1 : 0);
  } else {
    fold_into(results, kind, input, dims);
  }
  return results;
}

Tensor locate(const Tensor& input, std::int64_t dim, const Tensor& wanted) {
  const Lines lines(input.shape(), dim);
  Tensor results = allocate(wanted.shape(), DType::int64);
  const auto size = static_cast<Int>(item_size(input.dtype()));
  const LocateLoop loop = locate_kernel(input.dtype());
  Int* indices = results.data<Int>();
  const std::byte* elements = input.raw_data();
  const std::byte* values = wanted.raw_data();
  const Int chunk = std::clamp<Int>(lines.inner, 1, 512);
  const Int chunks = pieces_of(lines.inner, chunk);
  parallel_for(lines.outer * chunks, grain_for(lines.length * chunk / 2), [&](Int begin, Int end) {
    for (Int task = begin; task < end; ++task) {
      const Int first = task % chunks * chunk;
      const Int line = task / chunks * lines.inner + first;
      loop(indices + line, elements + lines.start(line) * size, values + line * size, lines.length,
           std::min(chunk, lines.inner - first), lines.inner);
    }
  });
  return results;
}

Tensor softmax_rows(const Tensor& input, bool logarithm) {
  Tensor results = allocate(input.shape(), input.dtype());
  if (input.numel() == 0) {
    return results;
  }
  const Int length = input.dim() == 0 ? 1 : input.size(-1);
  const Int pitch = length * static_cast<Int>(item_size(input.dtype()));
  const SoftmaxLoop loop = softmax_kernel(input.dtype());
  parallel_for(input.numel() / length, grain_for(2 * length), [&](Int begin, Int end) {
    loop(results.raw_data() + begin * pitch, input.raw_data() + begin * pitch, length, end - begin,
         logarithm);
  });
  return results;
}

}  // namespace hr::cpu
