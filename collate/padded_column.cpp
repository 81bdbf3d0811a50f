/// The column that pads samples of unequal length.
#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "base/limits.h"
#include "collate/column.h"
#include "collate/padded.h"
#include "value/wire.h"

namespace hr {
namespace {

const WireReviver kReviver("padded", [](const Value& parts) -> Value {
  const Tensor mask = parts[2].is_none() ? Tensor() : parts[2].as_tensor();
  return std::make_shared<Padded>(parts[0].as_tensor(), parts[1].as_tensor(), mask);
});

/// The nearest float with `exponent_bits`, out of 16 in all, or nothing if `value` overflows it.
std::optional<std::uint16_t> to_half(double value, int exponent_bits) {
  const int fraction_bits = 15 - exponent_bits;
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const int infinity = ((1 << exponent_bits) - 1) << fraction_bits;
  int bits = std::isnan(value) ? infinity | 1 << (fraction_bits - 1) : infinity;
  if (std::isfinite(value)) {
    const int exponent = value == 0 ? 1 - bias : std::max(std::ilogb(value), 1 - bias);
    const double steps = std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent));
    bits = ((exponent + bias - 1) << fraction_bits) + static_cast<int>(steps);
    if (bits >= infinity) {
      return std::nullopt;
    }
  }
  return static_cast<std::uint16_t>(bits | (std::signbit(value) ? 0x8000 : 0));
}

/// The bits of `value` as one element, or as a complex one's real part; nothing if it won't fit.
std::optional<std::uint64_t> element_bits(double value, DType dtype) {
  const DTypeKind kind = kind_of(dtype);
  if (dtype == DType::float16 || dtype == DType::bfloat16) {
    return to_half(value, dtype == DType::float16 ? 5 : 8);
  }
  if (dtype == DType::float32 || dtype == DType::complex64) {
    if (std::isfinite(value) && std::abs(value) > std::numeric_limits<float>::max()) {
      return std::nullopt;
    }
    return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  }
  if (dtype == DType::float64 || dtype == DType::complex128) {
    return std::bit_cast<std::uint64_t>(value);
  }
  const bool is_signed = kind == DTypeKind::signed_integer;
  const int bits = dtype == DType::boolean ? 1 : static_cast<int>(item_size(dtype)) * 8;
  const double end = std::ldexp(1, is_signed ? bits - 1 : bits);
  if (value != std::trunc(value) || value >= end || value < (is_signed ? -end : 0)) {
    return std::nullopt;
  }
  return is_signed ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                   : static_cast<std::uint64_t>(value);
}

class PaddedColumn final : public Column {
 public:
  PaddedColumn(const Table& table, const Pad& pad) : Column(table, pad.field), pad_(pad) {}

  void put(std::size_t row, const Value& value) override {
    rows_.resize(row);
    const Value sample = lowered(value);
    if (sample.is_sequence()) {
      rows_.push_back({from_list(row, sample.items(), 0), true});
    } else if (sample.kind() == Value::Kind::tensor) {
      // A dataset may fill the same array again for its next sample.
      rows_.push_back({sample.as_tensor().clone(), false});
    } else {
      refuse(fmt::format("{} has {}, and only tensors and lists of numbers can be padded",
                         table_.name(row), value.describe()),
             value.is_none() ? "optional" : "keep");
    }
  }

  Value finish(std::size_t rows) override {
    rows_.resize(rows);
    unify_lists();
    const std::size_t axis = check_rows();
    const auto count = static_cast<std::int64_t>(rows);
    const Tensor lengths = Tensor::empty({count}, DType::int64, table_.allocator);
    auto* length = lengths.data<std::int64_t>();
    std::ranges::transform(rows_, length, [&](const Row& row) { return row.data.shape()[axis]; });
    const std::int64_t longest = *std::max_element(length, length + rows);
    const std::int64_t width = (longest + pad_.multiple - 1) / pad_.multiple * pad_.multiple;

    Dims shape = rows_[0].data.shape();
    shape[axis] = width;
    const Tensor data = filled(shape.prepended(count), rows_[0].data.dtype(), pad_.value);
    const Tensor mask = pad_.mask ? filled({count, width}, DType::boolean, 0) : Tensor();
    for (std::int64_t row = 0; row < count; ++row) {
      const std::int64_t start = pad_.left ? width - length[row] : 0;
      data.select(0, row)
          .narrow(static_cast<std::int64_t>(axis), start, length[row])
          .copy_(rows_[static_cast<std::size_t>(row)].data);
      if (pad_.mask) {
        std::fill_n(mask.data<bool>() + row * width + start, length[row], true);
      }
    }
    return std::make_shared<Padded>(data, lengths, mask);
  }

 private:
  struct Row {
    Tensor data;
    bool from_list = false;
  };

  /// Collates a list's items as if they were samples, which gives their common type and shape.
  Tensor from_list(std::size_t row, const List& items, int depth) const {
    if (items.empty()) {
      return Tensor::empty({0}, DType::int64);
    }
    if (depth > kDeepestNesting) {
      refuse(table_.name(row) + " has a list that is nested too deeply, or holds itself", "keep");
    }
    std::string reason = "its items are not numbers or tensors";
    try {
      const Collate strict;
      Collator stacker(items.size(), strict, heap_allocator());
      for (const Value& item : items) {
        const Value inner = lowered(item);
        stacker.add(inner.is_sequence() ? Value(from_list(row, inner.items(), depth + 1)) : inner,
                    0);
      }
      if (const Value stacked = stacker.finish(); stacked.kind() == Value::Kind::tensor) {
        return stacked.as_tensor();
      }
    } catch (const CollateError&) {
      reason = "its items are not numbers of one kind, or tensors of one shape";
    }
    refuse(fmt::format("{} has a list that cannot be padded: {}", table_.name(row), reason),
           "keep");
  }

  /// An empty list has no type of its own, and lists of ints go with lists of floats.
  void unify_lists() {
    const auto blank = [](const Row& row) { return row.from_list && row.data.size(0) == 0; };
    const auto typed = std::ranges::find_if_not(rows_, blank);
    const bool real = std::ranges::any_of(
        rows_, [](const Row& row) { return row.from_list && row.data.dtype() == DType::float64; });
    for (Row& row : rows_) {
      if (real && row.from_list && row.data.dtype() == DType::int64) {
        const std::span integers(row.data.data<std::int64_t>(), row.data.nbytes() / 8);
        if (std::ranges::all_of(integers, fits_double)) {
          const Tensor reals = Tensor::empty(row.data.shape(), DType::float64);
          std::ranges::transform(integers, reals.data<double>(),
                                 [](std::int64_t number) { return static_cast<double>(number); });
          row.data = reals;
        }
      }
    }
    for (Row& row : rows_) {
      if (blank(row) && typed != rows_.end() && typed->data.dim() > 0) {
        row.data = typed->data.narrow(0, 0, 0);
      }
    }
  }

  /// The axis to pad, once all rows are known to agree on everything else.
  std::size_t check_rows() const {
    const Tensor& first = rows_[0].data;
    if (pad_.axis < -first.dim() || pad_.axis >= first.dim()) {
      refuse(fmt::format("{} has shape {}, which has no axis {} to pad", table_.name(0),
                         to_string(first.shape()), pad_.axis),
             "keep");
    }
    const auto axis = static_cast<std::size_t>(pad_.axis < 0 ? pad_.axis + first.dim() : pad_.axis);
    for (std::size_t row = 1; row < rows_.size(); ++row) {
      const Tensor& other = rows_[row].data;
      if (other.dtype() != first.dtype() || other.dim() != first.dim() ||
          other.shape().without(axis) != first.shape().without(axis)) {
        refuse(fmt::format("only the length of axis {} may differ, but {} has {} and {} has {}",
                           axis, table_.name(0), Value(first).describe(), table_.name(row),
                           Value(other).describe()),
               "keep");
      }
    }
    return axis;
  }

  Tensor filled(const Dims& shape, DType dtype, double value) const {
    const std::optional<std::uint64_t> bits = element_bits(value, dtype);
    if (!bits) {
      refuse(fmt::format("{} cannot hold the padding value {}", name_of(dtype), value), "keep");
    }
    Tensor tensor = Tensor::empty(shape, dtype, table_.allocator);
    if (*bits == 0) {
      std::memset(tensor.raw_data(), 0, tensor.nbytes());
      return tensor;
    }
    static_assert(std::endian::native == std::endian::little);
    std::array<std::uint64_t, 2> element = {*bits, 0};
    Dims repeated = shape;
    std::ranges::fill(repeated, 0);
    tensor.copy_(Tensor::from_blob(element.data(), dtype, shape, repeated));
    return tensor;
  }

  const Pad& pad_;
  std::vector<Row> rows_;
};

}  // namespace

Value Padded::to_wire() const {
  return list_of(data, lengths, mask.defined() ? Value(mask) : Value());
}

std::unique_ptr<Column> padded_column(const Table& table, const Pad& pad) {
  if (pad.multiple < 1 || pad.multiple > std::numeric_limits<std::int32_t>::max()) {
    throw std::invalid_argument(fmt::format("cannot pad to a multiple of {}", pad.multiple));
  }
  return std::make_unique<PaddedColumn>(table, pad);
}

}  // namespace hr
