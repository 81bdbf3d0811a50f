/// What the core and the data side ask of a GPU. A program without the CUDA back end has none.
#pragma once

#include <cstddef>
#include <memory>

#include "tensor_engine/core/storage.h"

namespace hr {

class Accelerator {
 public:
  virtual ~Accelerator() = default;

  /// `device` with its index filled in. Throws Error, which says why, if there is no such GPU.
  virtual Device resolve(Device device) const = 0;

  /// Uninitialised memory for work on the current stream of that GPU.
  virtual std::shared_ptr<Storage> allocate(std::size_t size, Device device) const = 0;
};

void install(const Accelerator& accelerator);

/// Throws Error if none was installed.
const Accelerator& accelerator();

}  // namespace hr
