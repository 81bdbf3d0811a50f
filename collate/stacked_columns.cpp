/// The columns that become one tensor: numbers, and tensors of one shape.
#include <fmt/core.h>

#include <cstring>

#include "collate/column.h"
#include "collate/layout.h"
#include "value/object.h"

namespace hr {
namespace {

class NumberColumn final : public Column {
 public:
  NumberColumn(const Table& table, std::string path, const Value& first)
      : Column(table, std::move(path)), first_(first) {
    cells_.reserve(table.capacity);
  }

  void put(std::size_t row, const Value& value) override {
    cells_.resize(row);
    Value holder;
    const Value& number = plain(value, holder);
    if (first_.kind() == Value::Kind::boolean) {
      if (number.kind() != Value::Kind::boolean) {
        wrong_kind(row, value, first_.describe());
      }
      cells_.push_back({number.as_bool() ? 1 : 0, 0, false});
    } else if (number.kind() == Value::Kind::integer) {
      cells_.push_back({number.as_int(), 0, false});
    } else if (number.kind() == Value::Kind::real) {
      cells_.push_back({0, number.as_double(), true});
    } else {
      wrong_kind(row, value, first_.describe());
    }
  }

  Value finish(std::size_t rows) override {
    cells_.resize(rows);
    if (first_.kind() == Value::Kind::boolean) {
      return fill<bool>([](const Cell& cell) { return cell.integer != 0; });
    }
    if (std::ranges::none_of(cells_, &Cell::is_real)) {
      return fill<std::int64_t>([](const Cell& cell) { return cell.integer; });
    }
    for (std::size_t row = 0; row < rows; ++row) {
      if (!fits_double(cells_[row].integer)) {
        const auto real = std::ranges::find_if(cells_, &Cell::is_real) - cells_.begin();
        refuse(fmt::format("{} has a float, and {} has {}, which a float cannot hold exactly",
                           table_.name(static_cast<std::size_t>(real)), table_.name(row),
                           cells_[row].integer),
               "keep");
      }
    }
    return fill<double>([](const Cell& cell) {
      return cell.is_real ? cell.real : static_cast<double>(cell.integer);
    });
  }

 private:
  struct Cell {
    std::int64_t integer;
    double real;
    bool is_real;
  };

  template <class T, class Convert>
  Tensor fill(Convert convert) const {
    const auto rows = static_cast<std::int64_t>(cells_.size());
    Tensor result = Tensor::empty({rows}, kDTypeOf<T>, table_.allocator);
    std::ranges::transform(cells_, result.data<T>(), convert);
    return result;
  }

  Value first_;
  std::vector<Cell> cells_;
};

class TensorColumn final : public Column {
 public:
  TensorColumn(const Table& table, std::string path, Dims shape, DType dtype,
               bool channels_last = false)
      : Column(table, std::move(path)), shape_(std::move(shape)), channels_last_(channels_last) {
    const Dims whole = shape_.prepended(static_cast<std::int64_t>(table.capacity));
    batch_ = channels_last ? empty_channels_last(whole, dtype, table.allocator)
                           : Tensor::empty(whole, dtype, table.allocator);
  }

  void put(std::size_t row, const Value& value) override {
    Value holder;
    const Value& sample = plain(value, holder);
    if (sample.kind() == Value::Kind::tensor) {
      const Tensor& tensor = sample.as_tensor();
      check(row, tensor.shape(), tensor.dtype());
      if (!tensor.device().is_cpu()) {
        refuse(fmt::format("{} is on {}", table_.name(row), to_string(tensor.device())), "keep");
      }
      const std::size_t size = tensor.nbytes();
      if (size > 0 && !channels_last_ && tensor.is_contiguous()) {
        std::memcpy(batch_.raw_data() + row * size, tensor.raw_data(), size);
      } else {
        slot(row).copy_(tensor);
      }
    } else if (const auto* lazy = sample.object_if<LazyTensor>()) {
      check(row, lazy->shape(), lazy->dtype());
      if (channels_last_ && sample.object_if<HasLayout>() == nullptr) {
        slot(row).copy_(lowered(sample).as_tensor());
      } else {
        lazy->render(slot(row));
      }
    } else {
      wrong_kind(row, value, Value(slot(0)).describe());
    }
  }

  Value finish(std::size_t rows) override {
    return rows == table_.capacity ? batch_ : batch_.narrow(0, 0, static_cast<std::int64_t>(rows));
  }

 private:
  Tensor slot(std::size_t row) const { return batch_.select(0, static_cast<std::int64_t>(row)); }

  void check(std::size_t row, const Dims& shape, DType dtype) const {
    if (dtype != batch_.dtype()) {
      differ(row, fmt::format("dtype {}", name_of(dtype)),
             fmt::format("dtype {}", name_of(batch_.dtype())), "keep");
    }
    if (shape != shape_) {
      differ(row, "shape " + to_string(shape), "shape " + to_string(shape_), remedy_for(shape));
    }
  }

  /// Padding helps only where a single axis differs.
  Remedy remedy_for(const Dims& shape) const {
    for (std::size_t axis = 0; shape.size() == shape_.size() && axis < shape.size(); ++axis) {
      if (shape.without(axis) == shape_.without(axis)) {
        return {"pad", axis};
      }
    }
    return "keep";
  }

  Dims shape_;
  bool channels_last_;
  Tensor batch_;
};

}  // namespace

Tensor empty_channels_last(const Dims& shape, DType dtype, Allocator& allocator) {
  const std::size_t channel = shape.size() - 3;
  Dims stored = shape;
  Dims order = shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::size_t place = axis < channel ? axis : axis == channel ? axis + 2 : axis - 1;
    stored[place] = shape[axis];
    order[axis] = static_cast<std::int64_t>(place);
  }
  return Tensor::empty(stored, dtype, allocator).permute(order);
}

std::unique_ptr<Column> number_column(const Table& table, std::string path, const Value& first) {
  return std::make_unique<NumberColumn>(table, std::move(path), first);
}

std::unique_ptr<Column> tensor_column(const Table& table, std::string path, const Value& first) {
  if (const auto* lazy = first.object_if<LazyTensor>()) {
    const auto* layout = first.object_if<HasLayout>();
    return std::make_unique<TensorColumn>(table, std::move(path), lazy->shape(), lazy->dtype(),
                                          layout != nullptr && layout->channels_last());
  }
  const Tensor& tensor = first.as_tensor();
  return std::make_unique<TensorColumn>(table, std::move(path), tensor.shape(), tensor.dtype());
}

}  // namespace hr
