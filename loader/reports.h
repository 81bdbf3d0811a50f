/// The words in which a loader explains its workers' troubles.
#pragma once

#include <string>
#include <vector>

#include "loader/recipe.h"

namespace hr {

/// Throws WorkerTimeout, WorkerDied, or the error with which a worker failed to start.
[[noreturn]] void throw_failure(const Failure& failure, const Recipe& recipe,
                                const LoaderOptions& options);

/// A line for each worker.
std::string describe_standings(const std::vector<Standing>& standings, const Recipe& recipe);

}  // namespace hr
