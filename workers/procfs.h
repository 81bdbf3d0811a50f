/// What the kernel says of processes.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/unique_fd.h"

namespace hr {

std::vector<pid_t> children_of(pid_t parent);

/// False of a zombie too.
bool is_running(pid_t pid);

bool is_being_debugged(pid_t pid);

/// The bytes that it has written to and shares with no other process, or 0 if that cannot be read.
std::uint64_t private_memory(pid_t pid);

/// Becomes readable when the process ends. Empty where the kernel or a sandbox refuses.
UniqueFd watch_process(pid_t pid);

/// "was killed by SIGSEGV" or "exited with status 3", of what `waitpid` gave.
std::string describe_end(int status);

}  // namespace hr
