/// The memory of the operators' results.
#pragma once

#include <cstddef>
#include <memory>

#include "tensor_engine/core/storage.h"

namespace hr {

/// Uninitialised and aligned to 64 bytes. Throws Error if there is not that much.
std::shared_ptr<Storage> engine_memory(std::size_t size);

}  // namespace hr
