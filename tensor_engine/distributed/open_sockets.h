/// The sockets that a forked child closes. Its copy would hide its parent's death from the peer.
#pragma once

#include <cstdint>
#include <functional>

namespace hr::distributed::open_sockets {

void add(int fd);

/// Takes `fd` out and calls `closer`, which must close it, with no fork in between.
void close(int fd, const std::function<void()>& closer);

/// How many forks lie between the first process that asked and this one.
std::uint64_t generation();

}  // namespace hr::distributed::open_sockets
