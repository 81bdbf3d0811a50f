/// Keeps fetched bytes on disk, in blocks, for later epochs and other processes.
#pragma once

#include <memory>

#include "datapipes/remote/backend.h"

namespace hr::remote {

/// `backend_of(range.url).start(range)`, through the cache if the options name one. A cache that
/// is damaged or cannot be written costs only time.
std::unique_ptr<Fetch> start_cached(const Range& range);

}  // namespace hr::remote
