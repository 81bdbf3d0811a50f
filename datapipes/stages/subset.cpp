#include "datapipes/stages/subset.h"

#include <algorithm>
#include <utility>

#include "base/digest.h"
#include "base/error.h"

namespace hr {
namespace {

const MapPipe& random_access(const StagePtr& stage) {
  const MapPipe* map = as_map(*stage);
  if (map == nullptr) {
    throw TypeError(stage->describe() + " has no random access");
  }
  return *map;
}

class Subset final : public MapPipe {
 public:
  Subset(StagePtr input, std::vector<std::int64_t> indices)
      : MapPipe({std::move(input)}),
        source_(random_access(inputs().front())),
        indices_(std::move(indices)) {}

  std::string describe() const override { return "Subset(" + std::to_string(size()) + " samples)"; }
  std::string identity() const override {
    Digest digest;
    for (const std::int64_t index : indices_) {
      digest.add(static_cast<std::uint64_t>(index));
    }
    return describe() + ", digest " + digest.hex();
  }
  std::uint64_t size() const override { return indices_.size(); }
  Value get(std::uint64_t index, const Place& place) const override {
    return source_.find(indices_[index], place);
  }

  std::optional<Value> gather(std::span<const std::int64_t> indices,
                              Allocator& allocator) const override {
    std::vector<std::int64_t> inner;
    for (const std::int64_t index : indices) {
      if (static_cast<std::uint64_t>(index) >= size()) {
        return std::nullopt;
      }
      inner.push_back(indices_[static_cast<std::size_t>(index)]);
    }
    return source_.gather(inner, allocator);
  }

  void expect(std::uint64_t index, Key epoch) const override {
    if (const auto inner = static_cast<std::uint64_t>(indices_[index]); inner < source_.size()) {
      source_.expect(inner, epoch);
    }
  }

  std::string name(std::uint64_t index, Key epoch) const override {
    const auto inner = static_cast<std::uint64_t>(indices_[index]);
    return inner < source_.size() ? source_.name(inner, epoch) : std::string();
  }

 private:
  const MapPipe& source_;
  std::vector<std::int64_t> indices_;
};

class Concat final : public MapPipe {
 public:
  explicit Concat(std::vector<StagePtr> parts) : MapPipe(std::move(parts)) {
    for (const StagePtr& part : inputs()) {
      starts_.push_back(starts_.back() + random_access(part).size());
    }
  }

  std::string describe() const override {
    return "ConcatDataset(" + std::to_string(inputs().size()) + " datasets)";
  }
  std::uint64_t size() const override { return starts_.back(); }
  Value get(std::uint64_t index, const Place& place) const override {
    const auto [part, inner] = locate(index);
    return part->get(inner, place);
  }
  void expect(std::uint64_t index, Key epoch) const override {
    const auto [part, inner] = locate(index);
    part->expect(inner, epoch);
  }
  std::string name(std::uint64_t index, Key epoch) const override {
    const auto [part, inner] = locate(index);
    return part->name(inner, epoch);
  }

 private:
  std::pair<const MapPipe*, std::uint64_t> locate(std::uint64_t index) const {
    const auto start = std::ranges::upper_bound(starts_, index) - 1;
    const StagePtr& part = inputs()[static_cast<std::size_t>(start - starts_.begin())];
    return {static_cast<const MapPipe*>(part.get()), index - *start};
  }

  std::vector<std::uint64_t> starts_ = {0};
};

}  // namespace

StagePtr subset_stage(StagePtr input, std::vector<std::int64_t> indices) {
  return std::make_shared<Subset>(std::move(input), std::move(indices));
}

StagePtr concat_stage(std::vector<StagePtr> inputs) {
  return std::make_shared<Concat>(std::move(inputs));
}

}  // namespace hr
