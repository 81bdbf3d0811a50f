/// The stages whose function gives several samples at once.
#pragma once

#include <cstdint>

#include "datapipes/model/stage.h"
#include "datapipes/model/transform.h"

namespace hr {

/// The items of the list that `transform` makes of each sample. Unless `field` is None, it is
/// given that field, and each item takes the field's place in a copy of the sample.
StagePtr flat_map_stage(StagePtr input, TransformPtr transform, Value field = {});

/// Gives `transform` lists of `size` samples, or of their `field`, and expects as many back. A
/// sample that has failed is left out of its list; if `transform` throws, all of that list fail.
StagePtr batch_map_stage(StagePtr input, TransformPtr transform, Value field, std::int64_t size);

}  // namespace hr
