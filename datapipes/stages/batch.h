/// The stages that make lists of samples, and stack them.
#pragma once

#include <cstdint>
#include <optional>

#include "collate/collate.h"
#include "datapipes/model/stage.h"

namespace hr {

/// Lists of `size` samples. Random access is kept, by both.
StagePtr batch_stage(StagePtr input, std::int64_t size, bool drop_last = false);
StagePtr collate_stage(StagePtr input, Collate options = {});

/// How a pipe ends, if in these stages. The loader then does their job itself, sample by sample.
struct Batching {
  /// What goes into `batch`. Null if the pipe collates lists that came about another way.
  StagePtr samples;
  std::uint64_t size = 0;
  bool drop_last = false;
  std::optional<Collate> collate;
  /// In place of `samples`, a stage that chooses its own batches, as `bucket` does. Each of its
  /// tickets is the parts of one batch and no steps, or else the error of one sample.
  StagePtr lists = {};
};

std::optional<Batching> batching_of(const Stage& stage);

/// The second base of a stage that makes batches, by which `batching_of` knows it.
struct Batches {
  virtual ~Batches() = default;
  virtual Batching batching() const = 0;
};

}  // namespace hr
