/// Epochs of a stated length.
#pragma once

#include <cstdint>

#include "datapipes/model/stage.h"

namespace hr {

/// The first `length` samples. An input that ends sooner starts again, in a new order if it
/// shuffles. Random access is kept.
StagePtr fixed_length_stage(StagePtr input, std::int64_t length);

}  // namespace hr
