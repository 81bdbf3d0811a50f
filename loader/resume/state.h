/// A loader's saved state: what it holds, and whether it fits another loader.
#pragma once

#include <cstdint>
#include <optional>

#include "loader/plan/plan.h"
#include "loader/resume/bookmark.h"

namespace hr {

inline constexpr std::int64_t kStateVersion = 1;

struct SavedState {
  std::uint64_t seed = 0;
  std::uint64_t epoch = 0;
  /// Nothing before the epoch has begun.
  std::optional<Position> position;
  /// The host language's own part, or None.
  Value host;
  /// Whether the same rank of as many saved it.
  bool own = true;
};

/// What a state must agree with: the pipe's fingerprint, the options that decide its batches, and
/// the rank. It may be slow, and can be kept. Throws Error if the pipe cannot be read again.
Value terms_of(const Plan& plan);

/// A dict that JSON can hold, unless a user's own state in it is not.
Value write_state(const Value& terms, const SavedState& state);

/// The position is the one for `plan`'s own rank. Throws a DataError that names the difference if
/// the state does not fit. Given `any_rank`, one from another rank of as many always fits: as many
/// batches are then passed over.
SavedState read_state(const Plan& plan, const Value& state, bool any_rank = false);

}  // namespace hr
