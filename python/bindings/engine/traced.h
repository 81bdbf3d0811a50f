/// What a trace needs of the bindings: the things Python does that no operator shows.
///
/// Note [Traced numbers]
/// While a trace runs, the sizes of a tensor that came from an input are TracedNumbers (see
/// headrace/jit/_sizes.py), each a value with its node. The parser takes one for its value, and the
/// tracer is told beforehand which arguments of the coming call to record as nodes.
#pragma once

#include <span>

#include "python/bindings/engine/parser.h"

namespace hr {
class Index;
}

namespace hr::graph {
class Node;
}

namespace hr::python {

/// Null until headrace.jit is imported, so that other programs pay for one comparison.
extern PyTypeObject* traced_number_type;

bool has_tracer();

inline bool is_tracing() {
  return traced_number_type != nullptr && has_tracer();
}

inline bool is_traced_number(PyObject* object) {
  return Py_IS_TYPE(object, traced_number_type);
}

/// The int or the float of a traced number, and its node, which is null once its trace is over.
py::object value_of_traced(py::handle number);
graph::Node* node_of_traced(py::handle number);

/// These warn if a trace is running, and the graph could have another value or size there.
void note_value_read(const Tensor& tensor);
void note_size_read(const Tensor& tensor);

// The rest is only for a thread that is tracing.

/// Raises the tracer's warnings in Python.
void pass_on_warnings();

py::object run_traced(const Form& form, const Values& values, const Call& call);
py::object traced_shape(const Tensor& tensor);

/// What is announced to the tracer is forgotten at the end of the scope.
struct Announcing {
  Announcing() = default;
  Announcing(const Announcing&) = delete;
  Announcing& operator=(const Announcing&) = delete;
  ~Announcing();
};

/// What is between the brackets, with values in the place of traced numbers.
py::object plain_key(PyObject* key);

/// `indices` were made from `plain_key(key)`.
void announce_key(PyObject* key, std::span<const Index> indices);

}  // namespace hr::python
