/// Reads an input under a key of its own, so that its order and draws are independent of those of
/// the other inputs or passes, even if they are the same pipe.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "datapipes/model/stage.h"

namespace hr {

/// What stands for the epoch in branch `number`. No sample has this position.
inline Key branch_key(Key epoch, std::uint64_t number) {
  return epoch.fold(UINT64_MAX - 1).fold(number);
}

inline Place branch_place(Place place, std::uint64_t number) {
  place.epoch = branch_key(place.epoch, number);
  return place;
}

Run branch_run(Run run, std::uint64_t number);

/// A cursor for `branch_run`, whose tickets may be redeemed under any key.
std::unique_ptr<Cursor> open_branch(const Stage& input, const Run& run, std::uint64_t number);

/// The sum of their lengths, if all are known. Throws std::invalid_argument if it is too large.
std::optional<std::uint64_t> total_length(const std::vector<StagePtr>& inputs);

bool any_defers(const std::vector<StagePtr>& inputs);

}  // namespace hr
