/// The type that an element is read and written as.
#pragma once

#include <cstdint>
#include <type_traits>

namespace hr::cpu {

/// Foreign memory, or a view of another dtype, may hold any byte where a bool is due.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

}  // namespace hr::cpu
