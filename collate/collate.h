/// Stacks samples into a batch, as PyTorch's default_collate does, but never drops, cuts or
/// silently casts anything: samples that do not fit together are a CollateError.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "value/value.h"

namespace hr {

/// How to pad one field, whose samples are tensors or lists of numbers.
struct Pad {
  std::string field;
  double value = 0;
  bool left = false;
  /// The sample's axis along which lengths differ.
  std::int64_t axis = 0;
  /// The padded length is rounded up to a multiple of this.
  std::int64_t multiple = 1;
  bool mask = false;
};

/// The ways out of strictness. A field is named by its path: "tokens", "meta.boxes", "1" for a
/// tuple's second item, and "" for the sample itself.
struct Collate {
  /// These become a Padded.
  std::vector<Pad> pad = {};
  /// These stay a list of whatever the samples held.
  std::vector<std::string> keep = {};
  /// These may be None or absent, and become a list with None there.
  std::vector<std::string> optional = {};
};

struct SplitImage;

/// Builds one batch a sample at a time, so that each can be freed, or a lazy image rendered,
/// as it arrives.
class Collator {
 public:
  /// Says which sample was added under `number`, for messages.
  using Namer = std::function<std::string(std::size_t number)>;

  /// See collate/levels.h.
  using Splitter = std::optional<SplitImage> (*)(const Value&);

  /// `options` and `allocator` must outlive it. At most `capacity` samples may be added.
  Collator(std::size_t capacity, const Collate& options, Allocator& allocator, Namer namer = {});
  ~Collator();

  /// Before the first sample: has a field of images that `split` takes apart become `Levels`.
  void keep_levels(Splitter split);

  /// If this throws, the batch is as it was before, and more samples can be added.
  void add(const Value& sample, std::size_t number);

  std::size_t size() const;

  /// Call it once, after adding at least one sample.
  Value finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

Value collate(const List& samples, const Collate& options = {},
              Allocator& allocator = heap_allocator());

}  // namespace hr
