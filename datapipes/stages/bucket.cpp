#include "datapipes/stages/bucket.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "datapipes/stages/batch.h"
#include "datapipes/stages/map.h"
#include "datapipes/stages/regroup.h"
#include "sampler/permutation.h"
#include "value/object.h"

namespace hr {
namespace {

/// As Python's `len`, but that an integer is its own length.
std::int64_t length_in(const Value& given) {
  if (const auto* lazy = given.object_if<LazyTensor>()) {
    return lazy->shape()[0];
  }
  const Value holder = given.kind() == Value::Kind::object ? lowered(given) : Value();
  const Value& value = given.kind() == Value::Kind::object ? holder : given;
  if (value.kind() == Value::Kind::integer) {
    return value.as_int();
  }
  if (value.kind() == Value::Kind::string) {
    return std::ranges::count_if(value.as_string(), [](char c) { return (c & 0xC0) != 0x80; });
  }
  if (value.kind() == Value::Kind::bytes) {
    return static_cast<std::int64_t>(value.as_bytes().size());
  }
  if (value.kind() == Value::Kind::list) {
    return static_cast<std::int64_t>(value.items().size());
  }
  if (value.kind() == Value::Kind::tensor && value.as_tensor().dim() > 0) {
    return value.as_tensor().size(0);
  }
  throw TypeError("bucket() cannot tell the length of " + given.describe() +
                  ". Name a field with key=, or measure it with len_fn=.");
}

class Bucket final : public Regrouping,
                     public Batches,
                     public std::enable_shared_from_this<Bucket> {
 public:
  Bucket(StagePtr source, std::int64_t max_tokens, BucketOptions options)
      : Regrouping(std::move(source)), max_tokens_(max_tokens), options_(std::move(options)) {}

  std::string describe() const override {
    const auto& [key, len_fn, buffer_size, most] = options_;
    return fmt::format(
        "bucket({}{}{}{}{})", max_tokens_, describe_fields(key.is_none() ? List() : List{key}),
        len_fn ? ", len_fn=" + len_fn->describe() : "",
        buffer_size == BucketOptions().buffer_size ? ""
                                                   : fmt::format(", buffer_size={}", buffer_size),
        most ? fmt::format(", max_batch_size={}", *most) : "");
  }
  int random_steps() const override {
    return std::max(1, options_.len_fn ? options_.len_fn->random_steps() : 0);
  }
  bool foreign() const override { return options_.len_fn && options_.len_fn->foreign(); }
  bool defers() const override { return true; }

  Batching batching() const override { return {.lists = shared_from_this()}; }

  /// The length, and the sample.
  Value work(Value sample, const Place& place) const override {
    const Value& part = options_.key.is_none() ? sample : field_of(sample, options_.key);
    const Draws draws(place.epoch, global_position(place.position), steps_before());
    const std::int64_t length =
        options_.len_fn ? options_.len_fn->apply(part, draws).as_int() : length_in(part);
    if (length < 0 || length > max_tokens_) {
      throw DataError(
          fmt::format("a sample of length {} does not fit in {}. Filter such samples "
                      "out, cut them, or raise max_tokens.",
                      length, describe()));
    }
    return list_of(length, std::move(sample));
  }

  std::uint64_t capacity() const override {
    return static_cast<std::uint64_t>(options_.buffer_size);
  }

  std::uint64_t regroup(Window& window, std::vector<Ticket>& output) const override {
    std::vector<std::pair<std::int64_t, std::size_t>> order;
    order.reserve(window.results.size());
    for (const Ticket& result : window.results) {
      order.emplace_back(result.value[0].as_int(), order.size());
    }
    std::ranges::sort(order);
    std::vector<Ticket> batches;
    for (const auto& [length, i] : order) {
      const std::int64_t room = std::min(max_tokens_ / std::max<std::int64_t>(length, 1),
                                         options_.max_batch_size.value_or(max_tokens_));
      if (batches.empty() || std::ssize(batches.back().parts) >= room) {
        batches.emplace_back();
      }
      batches.back().parts.emplace_back(std::move(window.results[i].value[1]));
    }
    const Permutation turns(batches.size(), window.key);
    for (std::size_t turn = 0; turn < batches.size(); ++turn) {
      output.push_back(std::move(batches[turns[turn]]));
    }
    return 0;
  }

 private:
  std::int64_t max_tokens_;
  BucketOptions options_;
};

}  // namespace

StagePtr bucket_stage(StagePtr input, std::int64_t max_tokens, BucketOptions options) {
  if (std::min({max_tokens, options.buffer_size, options.max_batch_size.value_or(1)}) < 1) {
    throw std::invalid_argument(
        "max_tokens, buffer_size and max_batch_size of bucket() must be at least 1");
  }
  return std::make_shared<Bucket>(std::move(input), max_tokens, std::move(options));
}

}  // namespace hr
