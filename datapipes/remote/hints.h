/// Fetches the ranges that this process is told it will read, and holds them until it does.
#pragma once

#include <memory>
#include <vector>

#include "datapipes/remote/backend.h"

namespace hr::remote {

/// The most that one request asks for, and so what is asked first of a file of unknown size.
inline constexpr std::uint64_t kLargestRequest = std::uint64_t{8} << 20;

/// Neighbours are joined with each other and, unless `complete`, with those of the next moment.
/// It does not block. No range is larger than kLargestRequest.
void hint(std::vector<Range> ranges, bool complete);

/// Null unless one request that a hint led to holds all of `range`.
std::unique_ptr<Fetch> hinted(const Range& range);

}  // namespace hr::remote
