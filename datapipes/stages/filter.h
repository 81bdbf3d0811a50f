/// The stage that drops samples.
#pragma once

#include "datapipes/model/stage.h"
#include "datapipes/model/transform.h"

namespace hr {

/// Keeps the samples for which `predicate` gives true. It sees the whole sample, or only `field`
/// unless that is None. A field that needs no work, or a label that needs only `decode()`, is
/// judged on the order side; everything else in the workers. A sample that cannot be judged keeps
/// its place and its error.
StagePtr filter_stage(StagePtr input, TransformPtr predicate, Value field = {});

}  // namespace hr
