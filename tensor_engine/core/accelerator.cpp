#include "tensor_engine/core/accelerator.h"

#include "base/error.h"

namespace hr {
namespace {

const Accelerator* installed = nullptr;

}  // namespace

void install(const Accelerator& accelerator) {
  installed = &accelerator;
}

bool is_accelerator_available() {
  return installed != nullptr && installed->is_available();
}

const Accelerator& accelerator() {
  if (installed == nullptr) {
    throw Error("this program was built without the CUDA back end");
  }
  return *installed;
}

}  // namespace hr
