/// Says what a conversion wrote.
#pragma once

#include <string>

#include "cli/arguments.h"
#include "datapipes/writers/destination.h"

namespace hr::cli {

/// The counts of each split and their sums. `verb` is "Wrote" or the like.
Report report_of(const Totals& totals, const std::string& destination, const std::string& verb);

}  // namespace hr::cli
