/// Reads and writes at places that an index chooses.
///
/// Note [Picks]
/// gather, index_select, take, advanced indexing and their writing twins are all one loop. At each
/// position of a shape it visits an element of a dense tensor, and the element of a table at
///
///   origin + position · table_strides + index[position · index_strides] * step
///
/// Where the index chooses, the table's stride is 0. Threads share out either a dimension in which
/// it is not, or the index's range of values. So writes to one element are never on two threads,
/// and land in the order of the positions.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

/// What an index may be, and what to say if it is not.
struct Bounds {
  std::string_view who;
  std::int64_t dim = 0;
  std::int64_t size = 0;

  /// A negative index counts from the end.
  bool wraps = false;

  /// The error is an Error, where PyTorch's is a RuntimeError, and not a std::out_of_range.
  bool runtime_error = false;
};

struct Picks {
  Bounds bounds;

  /// Of int64.
  Tensor index;
  std::int64_t step = 0;
  std::int64_t origin = 0;
  Dims shape;
  Dims table_strides;
  Dims index_strides;
};

/// Throws unless each element of `index`, an int64 tensor, is within `bounds`.
void check_indices(const Tensor& index, const Bounds& bounds);

/// One of several indices into a table.
struct Axis {
  Bounds bounds;
  Tensor index;
  std::int64_t stride = 0;
};

/// Checks the indices, which broadcast to `shape`, and folds them into one of that shape. It sets
/// the `bounds`, `index`, `step` and `origin` of the result.
Picks fold(std::span<const Axis> axes, const Dims& shape);

/// The same, but that nothing is checked and the index is not yet written.
Picks unfilled_fold(std::span<const Axis> axes, const Dims& shape);

/// Fills `out`, which is contiguous and has as many elements as `picks.shape`.
void read(const Tensor& out, const Tensor& table, const Picks& picks);

enum class Merge : std::uint8_t { assign, add, multiply, least, greatest };

/// Checks every index before it writes. `values` has the table's dtype, which for arithmetic is
/// no 16-bit float. It is read at `value_strides`. Neither it nor the index overlaps the table.
void write(const Tensor& table, const Picks& picks, const Tensor& values, const Dims& value_strides,
           Merge merge);

/// Each element of `table` at its own position, for a merge into elements that share an address.
Picks picks_of_all(const Tensor& table);

}  // namespace hr::cpu
