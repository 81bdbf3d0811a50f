/// The one thread of a process that drives libcurl. It starts with the first request, and ends,
/// closing its connections, when none has come for a while.
#pragma once

#include <memory>

namespace hr::remote {

class Transfer;

/// Has the thread look at a transfer that is new, urgent, abandoned, or has room again.
void attend_to(const std::shared_ptr<Transfer>& transfer) noexcept;

}  // namespace hr::remote
