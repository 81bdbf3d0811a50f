#include "datapipes/stages/batch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "datapipes/stages/map.h"
#include "sampler/sampler.h"

namespace hr {
namespace {

template <class Base>
class Batch : public Base, public Batches {
 public:
  Batch(StagePtr input, std::uint64_t size, bool drop_last)
      : Base({std::move(input)}), size_(size), drop_last_(drop_last) {}

  std::string describe() const override {
    return "batch(" + std::to_string(size_) + (drop_last_ ? ", drop_last=True)" : ")");
  }
  Batching batching() const override { return {this->inputs().front(), size_, drop_last_, {}}; }

 protected:
  std::uint64_t size_;
  bool drop_last_;
};

class BatchAtRandom final : public Batch<MapPipe> {
 public:
  using Batch::Batch;

  std::uint64_t size() const override { return batch_count(source().size(), size_, drop_last_); }

  Value get(std::uint64_t index, const Place& place) const override {
    List samples;
    for (std::uint64_t i = 0; i < std::min(size_, source().size() - index * size_); ++i) {
      const Place part{place.epoch, place.position * size_ + i, place.allocator};
      samples.push_back(source().get(index * size_ + i, part));
    }
    return samples;
  }

  void expect(std::uint64_t index, Key epoch) const override {
    for (std::uint64_t i = 0; i < std::min(size_, source().size() - index * size_); ++i) {
      source().expect(index * size_ + i, epoch);
    }
  }

  std::string name(std::uint64_t index, Key epoch) const override {
    return source().name(index * size_, epoch);
  }

 private:
  const MapPipe& source() const { return static_cast<const MapPipe&>(*inputs().front()); }
};

class BatchCursor final : public Cursor {
 public:
  BatchCursor(std::unique_ptr<Cursor> input, std::uint64_t size, bool drop_last)
      : input_(std::move(input)), size_(size), drop_last_(drop_last) {}

  std::optional<Ticket> next() override {
    // If the input throws, the parts wait here for the next call.
    if (parts_.empty()) {
      before_ = input_->save();
    }
    while (parts_.size() < size_) {
      std::optional<Ticket> part = input_->next();
      if (!part) {
        break;
      }
      parts_.push_back(std::move(*part));
    }
    Ticket batch;
    batch.parts = std::exchange(parts_, {});
    if (!fills_batch(batch.parts.size(), size_, drop_last_)) {
      return std::nullopt;
    }
    return batch;
  }

  Value save() const override { return parts_.empty() ? input_->save() : before_; }
  void restore(const Value& state) override { input_->restore(state); }

 private:
  std::unique_ptr<Cursor> input_;
  std::uint64_t size_;
  bool drop_last_;
  std::vector<Ticket> parts_;
  Value before_;
};

class BatchInOrder final : public Batch<IterPipe> {
 public:
  using Batch::Batch;

  std::unique_ptr<Cursor> open(const Run& run) const override {
    return std::make_unique<BatchCursor>(open_cursor(*inputs().front(), run), size_, drop_last_);
  }
  std::optional<std::uint64_t> length() const override {
    const std::optional<std::uint64_t> samples = length_of(*inputs().front());
    return samples ? std::optional(batch_count(*samples, size_, drop_last_)) : std::nullopt;
  }
  bool defers() const override { return true; }
};

class Collating final : public Transform {
 public:
  explicit Collating(Collate options) : options_(std::move(options)) {}

  Value apply(Value samples, const Draws& /*draws*/) const override {
    return collate(samples.items(), options_);
  }
  std::string describe() const override {
    std::string text;
    const auto add = [&](const std::string& option) {
      text += (text.empty() ? "" : ", ") + option;
    };
    for (const Pad& pad : options_.pad) {
      add(fmt::format("pad={}{}{}{}{}{}", quote(pad.field),
                      pad.value == 0 ? "" : fmt::format(" with {}", pad.value),
                      pad.left ? " on the left" : "",
                      pad.axis == 0 ? "" : fmt::format(" along axis {}", pad.axis),
                      pad.multiple == 1 ? "" : fmt::format(" to a multiple of {}", pad.multiple),
                      pad.mask ? " and masked" : ""));
    }
    for (const std::string& field : options_.keep) {
      add("keep=" + quote(field));
    }
    for (const std::string& field : options_.optional) {
      add("optional=" + quote(field));
    }
    return "collate(" + text + ")";
  }
  bool is_stage() const override { return true; }
  const Collate& options() const { return options_; }

 private:
  Collate options_;
};

}  // namespace

StagePtr batch_stage(StagePtr input, std::int64_t size, bool drop_last) {
  if (size < 1) {
    throw std::invalid_argument("a batch must hold at least 1 sample, not " + std::to_string(size));
  }
  const auto count = static_cast<std::uint64_t>(size);
  if (as_map(*input) != nullptr) {
    return std::make_shared<BatchAtRandom>(std::move(input), count, drop_last);
  }
  return std::make_shared<BatchInOrder>(std::move(input), count, drop_last);
}

StagePtr collate_stage(StagePtr input, Collate options) {
  return map_stage(std::move(input), std::make_shared<Collating>(std::move(options)));
}

std::optional<Batching> batching_of(const Stage& stage) {
  if (const auto* batches = dynamic_cast<const Batches*>(&stage)) {
    return batches->batching();
  }
  const auto* collating = dynamic_cast<const Collating*>(transform_in(stage));
  if (collating == nullptr) {
    return std::nullopt;
  }
  const auto* batches = dynamic_cast<const Batches*>(stage.inputs().front().get());
  Batching batching = batches == nullptr ? Batching() : batches->batching();
  batching.collate = collating->options();
  return batching;
}

}  // namespace hr
