/// The limits by the names that users know them by.
#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "base/limits.h"

namespace hr {

inline constexpr auto kLimitNames = std::to_array<std::pair<const char*, std::uint64_t Limits::*>>({
    {"member_bytes", &Limits::member_bytes},
    {"expansion", &Limits::expansion},
    {"image_pixels", &Limits::image_pixels},
    {"line_bytes", &Limits::line_bytes},
    {"nesting", &Limits::nesting},
    {"archive_nesting", &Limits::archive_nesting},
});

/// Throws std::invalid_argument, with the names that there are, for any other.
std::uint64_t& limit_named(Limits& limits, std::string_view name);

}  // namespace hr
