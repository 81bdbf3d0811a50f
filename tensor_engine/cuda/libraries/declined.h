/// How the plugin says that a library has no routine for a valid call, and has done nothing.
#pragma once

#include <string_view>

#include "tensor_engine/cuda/abi.h"

namespace hr::cuda {

inline constexpr Status kDeclined{Status::Code::failed, "the library does not support this call"};

/// By its text, since the plugin has its own copy of the constant.
inline bool is_declined(Status status) {
  return status.code == kDeclined.code && std::string_view(status.message) == kDeclined.message;
}

}  // namespace hr::cuda
