/// The error of linear algebra.
#pragma once

#include "base/error.h"

namespace hr::linalg {

/// A matrix is singular, not positive definite or not finite, or an iteration did not converge.
/// The message names its entry in the batch.
class LinAlgError : public Error {
 public:
  using Error::Error;
};

}  // namespace hr::linalg
