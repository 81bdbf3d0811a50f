#include "tensor_engine/core/generator.h"

namespace hr {

// Not inline, or an extension would have one of its own.
const Generator& default_generator() {
  static const Generator generator;
  return generator;
}

}  // namespace hr
