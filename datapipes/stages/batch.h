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
};

std::optional<Batching> batching_of(const Stage& stage);

}  // namespace hr
