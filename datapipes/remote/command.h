/// Runs a program that the user has named.
#pragma once

#include <string>

namespace hr::remote {

/// What a shell command prints. It can be cancelled. If it fails, the Error calls it `what`, and
/// shows neither the command nor its output, which may hold secrets.
std::string output_of(const std::string& command, const char* what);

}  // namespace hr::remote
