/// Python's objects as the terms of a graph, and back. Everything here needs the GIL.
#pragma once

#include "python/bindings/gil.h"
#include "tensor_engine/graph/term.h"

namespace hr::python {

/// What a term has no form for becomes opaque, so `to_python` gives back what went in, but that a
/// dict's subclass other than OrderedDict is lost. Throws std::invalid_argument past kMaxDepth.
/// A traced number is its value or, with `as_recorded`, its node.
graph::Term term_from(py::handle object, bool as_recorded = false);

/// A tensor's options are a dict, and a node is a _C.GraphNode.
py::object to_python(const graph::Term& term);

std::shared_ptr<const graph::Opaque> opaque_from(py::handle object);

/// None for one that Python did not make.
py::object to_python(const std::shared_ptr<const graph::Opaque>& opaque);

}  // namespace hr::python
