/// The thread in rank 0 that admits the ranks, relays their notes, and tells all when one is gone.
#pragma once

#include "tensor_engine/distributed/line.h"

namespace hr::distributed {

/// Serves until rank 0's own line closes, or until `deadline` if it has none by then. `listener` is
/// closed as soon as all ranks are there. The future is done when the last note is sent.
Future<Done> start_hub(UniqueFd listener, int world_size, Deadline deadline);

}  // namespace hr::distributed
