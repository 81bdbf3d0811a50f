/// Reads the variables by which a user sets a budget.
#pragma once

#include <cstdint>
#include <optional>

namespace hr {

/// Nothing if the variable is unset or empty. Throws std::invalid_argument unless it is all digits.
std::optional<std::uint64_t> bytes_in_variable(const char* name);

}  // namespace hr
