#include "collate/levels.h"

#include <cstring>

#include "collate/column.h"
#include "value/wire.h"

namespace hr {
namespace {

const WireReviver kLevels("levels", [](const Value& wire) -> Value {
  return std::make_shared<Levels>(wire[0].as_tensor(), wire[1].as_tensor());
});

template <std::size_t kSize>
void look_up(const Tensor& levels, const Tensor& table, std::byte* target) {
  const std::uint8_t* level = levels.data<std::uint8_t>();
  const std::int64_t area = levels.size(-2) * levels.size(-1);
  for (std::int64_t plane = 0; plane * area < levels.numel(); ++plane) {
    const std::byte* numbers = table.select(0, plane % table.size(0)).raw_data();
    for (std::int64_t i = 0; i < area; ++i, target += kSize) {
      std::memcpy(target, numbers + *level++ * kSize, kSize);
    }
  }
}

/// Stacks levels for as long as the samples have one table, and floats from then on.
class LevelColumn final : public Column {
 public:
  LevelColumn(const Table& table, const std::string& path, Value first, const SplitImage& split)
      : Column(table, path),
        first_(std::move(first)),
        numbers_(split.table),
        stacked_(tensor_column(table, path, split.levels)) {}

  void put(std::size_t row, const Value& value) override {
    if (numbers_.defined()) {
      const std::optional<SplitImage> split = table_.split(value);
      if (split && identical(split->table, numbers_)) {
        stacked_->put(row, split->levels);
        return;
      }
      go_over_to_floats(row);
    }
    stacked_->put(row, value);
  }

  Value finish(std::size_t rows) override {
    Value batch = stacked_->finish(rows);
    return numbers_.defined() ? std::make_shared<Levels>(batch.as_tensor(), numbers_)
                              : std::move(batch);
  }

 private:
  void go_over_to_floats(std::size_t rows) {
    const Tensor levels = stacked_->finish(rows).as_tensor();
    std::unique_ptr<Column> floats = tensor_column(table_, path_, first_);
    for (std::size_t row = 0; row < rows; ++row) {
      const Tensor image = levels.select(0, static_cast<std::int64_t>(row));
      floats->put(row, std::make_shared<Levels>(image, numbers_));
    }
    stacked_ = std::move(floats);
    numbers_ = {};
  }

  Value first_;
  Tensor numbers_;
  std::unique_ptr<Column> stacked_;
};

}  // namespace

void Levels::render(const Tensor& target) const {
  (item_size(dtype()) == 4 ? look_up<4> : look_up<2>)(levels.contiguous(), table,
                                                      target.raw_data());
}

std::unique_ptr<Column> lazy_column(const Table& table, const std::string& path,
                                    const Value& first) {
  const std::optional<SplitImage> split = table.split ? table.split(first) : std::nullopt;
  return split ? std::make_unique<LevelColumn>(table, path, first, *split)
               : tensor_column(table, path, first);
}

}  // namespace hr
