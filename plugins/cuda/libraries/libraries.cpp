#include "plugins/cuda/libraries/libraries.h"

#include "plugins/cuda/calls.h"

namespace hr::cuda {

Libraries& nvidia_libraries() {
  static NvidiaLibraries libraries;
  return libraries;
}

}  // namespace hr::cuda
