/// Finds the operators that a graph needs.
#pragma once

#include <set>
#include <string>

namespace hr::lite {

/// Those of the saved graph's calls and all that they call in turn, when it is run on ones in the
/// shapes that it was traced with, and with other batch sizes. The process must have run no
/// operator before the first call, and later calls add to the earlier ones' result.
std::set<std::string> operators_for(const std::string& path);

}  // namespace hr::lite
