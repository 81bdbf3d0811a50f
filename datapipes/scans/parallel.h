/// Threads for scans. None outlives the call that started it, so a later fork is safe.
#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <string_view>

namespace hr {

/// How many scans of files like `path` are worth running at once. They mostly wait for the disk
/// or the network.
std::size_t scan_threads(std::string_view path);

/// Calls `body` with each number below `count`, on this thread and up to `threads - 1` others. If
/// some throw, the error is that of the lowest number, as it would be on one thread.
void for_each_in_parallel(std::size_t count, std::size_t threads,
                          const std::function<void(std::size_t)>& body);

/// A lock that a forked child never inherits taken. There is one for the process: hold it for a few
/// instructions, and never around a read or a call into Python.
std::unique_lock<std::mutex> lock_across_forks();

}  // namespace hr
