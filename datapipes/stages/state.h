/// Reads a cursor's saved state, which is stored data and may be anything.
#pragma once

#include <cstddef>
#include <cstdint>

#include "datapipes/model/stage.h"

namespace hr {

/// Throws a DataError that names `stage` unless the state `fits`.
void check_state(bool fits, const Stage& stage);

/// The items of `state`, which must be a list of `count`.
const List& state_items(const Value& state, std::size_t count, const Stage& stage);

/// An integer from 0 to `most`. The default leaves room to count on from it.
std::uint64_t state_count(const Value& state, const Stage& stage,
                          std::uint64_t most = std::uint64_t{1} << 62);

}  // namespace hr
