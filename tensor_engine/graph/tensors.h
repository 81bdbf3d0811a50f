/// The tensors inside a nested value.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tensor_engine/graph/term.h"

namespace hr::graph {

/// `term` with `change(tensor, path)` in the place of each tensor. A path is like "x.ids.0".
Term map_tensors(const Term& term, const std::string& path,
                 const std::function<Term(const Tensor&, const std::string&)>& change);

std::vector<Tensor> tensors_in(const Term& term);

}  // namespace hr::graph
