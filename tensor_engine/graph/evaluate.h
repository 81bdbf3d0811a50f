/// Between terms and the untyped arguments and results of operators.
#pragma once

#include <memory>

#include "tensor_engine/graph/graph.h"

namespace hr::graph {

/// `value` as the C++ type of a parameter, or null for None. Throws TypeError, which names the
/// parameter, if it does not fit.
std::shared_ptr<const void> argument_of(const dispatch::Parameter& parameter, const Term& value);

/// Runs a call.
Term invoke(const Step& step, dispatch::Arguments arguments);

Term compute(Builtin builtin, const Term& a, const Term& b);

}  // namespace hr::graph
