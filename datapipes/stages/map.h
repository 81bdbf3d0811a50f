/// The stage that changes samples one to one.
#pragma once

#include <vector>

#include "datapipes/model/stage.h"
#include "datapipes/model/transform.h"

namespace hr {

/// Applies `transform` to each sample, or to each of its `fields` with the same draws. A field
/// is a dict's key or a tuple's index. Random access is kept.
StagePtr map_stage(StagePtr input, TransformPtr transform, List fields = {});

/// The transform of a stage that `map_stage` made, else null.
const Transform* transform_in(const Stage& stage);

/// The fields that such a stage changes. None if it is given the whole sample, or is no map.
const List& fields_in(const Stage& stage);

/// A cursor that adds a step for `stage` to each ticket of that stage's input.
std::unique_ptr<Cursor> step_cursor(const Stage& stage, const Run& run);

/// The part of `sample` that a name or an index picks, negative from the end.
Value& field_of(Value& sample, const Value& field);

/// Throws the DataError for a dict that lacks the field `name`.
[[noreturn]] void throw_no_field(const Value& sample, const std::string& name);

/// ", key='jpg'", or nothing.
std::string describe_fields(const List& fields);

}  // namespace hr
