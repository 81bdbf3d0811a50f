/// A graph as a file of our own, and as an ONNX model.
#include <pybind11/stl.h>

#include "base/atomic_file.h"
#include "python/bindings/convert.h"
#include "python/bindings/graph/terms.h"
#include "python/bindings/training.h"
#include "tensor_engine/graph/file/file.h"
#include "tensor_engine/graph/onnx/export.h"

namespace hr::python {
namespace {

using graph::Graph;
using graph::Term;

py::object argument_for_python(const Term& term) {
  if (const onnx::Computed* computed = onnx::computed_in(term)) {
    return helper("onnx", "Value")(computed->wire, onnx::Call::example_of(term));
  }
  if (term.get_if<graph::Group>() == nullptr) {
    return to_python(term);
  }
  py::list items;
  for (const Term& item : term.items()) {
    items.append(argument_for_python(item));
  }
  return items;
}

/// `translate` takes a function that adds a node, and then the call's arguments.
onnx::Translation translation_of(const py::function& translate) {
  return [&translate](const onnx::Call& call) {
    // Python may keep the function.
    const auto owner = std::make_shared<onnx::Model*>(&call.model());
    const py::cpp_function add(
        [model = std::weak_ptr(owner)](const std::string& type, const onnx::Wires& inputs,
                                       const py::dict& given, std::size_t count) {
          if (model.expired()) {
            throw std::invalid_argument("a node can be added only while its translation runs");
          }
          onnx::Attributes attributes;
          for (const auto& [name, value] : given) {
            using Plain = std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>,
                                       std::vector<double>, std::vector<std::string>, Tensor>;
            const auto convert = []<class T>(const T& plain) -> onnx::Attribute {
              if constexpr (std::is_same_v<T, std::vector<std::int64_t>>) {
                return Dims(plain);
              } else {
                return plain;
              }
            };
            const Tensor* tensor = tensor_in(value);
            attributes.emplace_back(
                name.cast<std::string>(),
                tensor != nullptr ? *tensor : std::visit(convert, value.cast<Plain>()));
          }
          return (*model.lock())->op_with_results(type, inputs, attributes, count);
        });
    return translate(add, *argument_for_python(Term::list(call.arguments()))).cast<onnx::Wires>();
  };
}

py::bytes export_onnx(const Graph& graph, const py::tuple& examples, const py::dict& named,
                      const std::vector<std::string>& input_names,
                      const std::vector<std::string>& output_names,
                      const decltype(onnx::ExportOptions::dynamic_axes)& dynamic_axes,
                      const std::map<std::string, py::function>& translations) {
  onnx::ExportOptions options{input_names, output_names, dynamic_axes};
  for (const auto& [name, translate] : translations) {
    options.translations.emplace(name, translation_of(translate));
  }
  graph::Node::Keywords keywords;
  for (const auto& [name, value] : named) {
    keywords.emplace_back(name.cast<std::string>(), term_from(value));
  }
  return onnx::export_model(graph, term_from(examples).items(), keywords, options);
}

}  // namespace

void bind_deployment(py::module_& module) {
  module.def("save_graph", [](const Graph& graph, const std::string& path) { save(graph, path); });
  module.def("save_graph_pieces", [](const Graph& graph, const py::function& write) {
    save(graph, [&](std::span<const std::uint8_t> bytes) {
      write(py::bytes(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
    });
  });
  module.def("load_graph", [](const std::string& path) {
    return without_gil([&] { return graph::load(path); });
  });
  module.def("load_graph_bytes", [](const py::bytes& bytes, const std::string& name) {
    return graph::load_from_bytes(std::string_view(bytes), name);
  });
  module.def("export_onnx", export_onnx);
  module.def("write_whole", [](const std::string& path, const py::bytes& bytes) {
    const std::string_view view = bytes;
    AtomicFile file(path);
    file.write({reinterpret_cast<const std::uint8_t*>(view.data()), view.size()});
    file.commit();
  });
}

}  // namespace hr::python
