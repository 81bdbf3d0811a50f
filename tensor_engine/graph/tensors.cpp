#include "tensor_engine/graph/tensors.h"

#include <fmt/core.h>

namespace hr::graph {

Term map_tensors(const Term& term, const std::string& path,
                 const std::function<Term(const Tensor&, const std::string&)>& change) {
  if (const auto* tensor = term.get_if<Tensor>()) {
    return change(*tensor, path);
  }
  if (term.get_if<Group>() == nullptr) {
    return term;
  }
  Group group = *term.get_if<Group>();
  const bool keyed = group.kind == Group::Kind::dict;
  for (std::size_t i = keyed ? 1 : 0; i < group.items.size(); i += keyed ? 2 : 1) {
    const Term key = keyed ? group.items[i - 1] : Term(i);
    const std::string name = key.get_if<std::string>() != nullptr ? key.text() : to_string(key);
    group.items[i] = map_tensors(group.items[i], fmt::format("{}.{}", path, name), change);
  }
  return group;
}

std::vector<Tensor> tensors_in(const Term& term) {
  std::vector<Tensor> tensors;
  map_tensors(term, "", [&](const Tensor& x, auto&) { return tensors.emplace_back(x); });
  return tensors;
}

}  // namespace hr::graph
