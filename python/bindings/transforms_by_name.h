/// Transforms and their edits as names with lists of plain arguments, which is how they cross
/// between Python and C++. That spares a binding for each signature.
#pragma once

#include <string_view>
#include <vector>

#include "datapipes/transforms/edit.h"

namespace hr::python {

/// `arguments` are those of the class `name`, in the order of its constructor and its options.
/// The name "v2" gives the second version of the one step.
TransformPtr transform_named(std::string_view name, const Value& arguments,
                             std::vector<TransformPtr> steps, transforms::LabelsGetter getter);

/// The name and the keywords of torchvision's function for `change`, where it has one.
Value call_for(const image::Edit& change, transforms::Kind kind);

}  // namespace hr::python
