/// The life of one worker process.
#pragma once

#include "workers/board.h"
#include "workers/channel.h"
#include "workers/pool.h"

namespace hr {

/// Runs the tasks that come over `channel` until it is shut down.
void serve_tasks(const Work& work, const WorkerIdentity& identity, Channel& channel,
                 Board::Seat& seat);

}  // namespace hr
