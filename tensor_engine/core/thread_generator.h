/// Lets threads that run at once draw numbers that do not depend on which is faster.
#pragma once

#include "tensor_engine/core/generator.h"

namespace hr {

/// While it is not null, it stands in for the default generator on this thread.
inline const Generator*& thread_generator() {
  thread_local const Generator* generator = nullptr;
  return generator;
}

/// The one that an operator draws from when its call names none.
inline const Generator& current_generator() {
  return thread_generator() != nullptr ? *thread_generator() : default_generator();
}

}  // namespace hr
