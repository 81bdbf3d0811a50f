/// Note [Writes in ONNX]
/// ONNX has no memory to write to. So a tensor is a cell, which holds the present value of a whole
/// block of memory, and the chain of views that leads from the cell to the tensor. A write through
/// views applies that chain to the numbers 0, 1, … in the cell's shape, which gives the places that
/// it reaches, and scatters to them. Any view is then read again from the cell's new value.
#include "tensor_engine/graph/onnx/export.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/graph/onnx/examples.h"

namespace hr::onnx {
namespace {

using graph::Builtin;
using graph::Group;
using graph::Kind;
using graph::Node;
using graph::Term;

struct Cell {
  Wire value;

  /// The name of the parameter or buffer that it is, whose changes a model could not keep.
  std::string state;
};

using Views = std::function<Wire(const Wire&)>;

/// A tensor or a number of the graph. All nodes that have this very tensor as their value share it.
struct Held final : graph::Opaque {
  std::string describe() const override { return now.wire; }
  bool equals(const Opaque& other) const override { return this == &other; }

  std::shared_ptr<Cell> cell;
  Views views;

  /// `now.wire` was read from the cell when that had this value.
  Wire read_from;
  Computed now;
};

template <class T>
Term term_of(const T& object) {
  return Term(Term::Data(std::shared_ptr<const graph::Opaque>(std::make_shared<T>(object))));
}

Held* held_in(const Term& term) {
  const auto* object = term.get_if<std::shared_ptr<const graph::Opaque>>();
  // The exporter made it, and not as a constant.
  return object == nullptr ? nullptr : const_cast<Held*>(dynamic_cast<const Held*>(object->get()));
}

Term fresh(const Wire& wire, const Term& example, const Term& other, std::string state = {}) {
  Held held;
  held.cell = std::make_shared<Cell>(Cell{wire, std::move(state)});
  held.read_from = held.now.wire = wire;
  held.now.example = example;
  held.now.other = other;
  return term_of(held);
}

/// `term` with what each tensor is at this point of the graph.
Term present(const Term& term) {
  if (Held* held = held_in(term)) {
    if (held->read_from != held->cell->value) {
      held->read_from = held->cell->value;
      held->now.wire = held->views ? held->views(held->read_from) : held->read_from;
    }
    return term_of(held->now);
  }
  if (term.get_if<Group>() == nullptr) {
    return term;
  }
  Group group = *term.get_if<Group>();
  std::ranges::transform(group.items, group.items.begin(), present);
  return group;
}

std::vector<Term> leaves_of(const Term& term) {
  return term.get_if<Group>() != nullptr ? term.items() : std::vector{term};
}

const Translations& built_in() {
  static const Translations table = [] {
    Translations all;
    for (const auto add :
         {add_pointwise, add_shapes, add_indexing, add_reductions, add_layers, add_sequences}) {
      add(all);
    }
    return all;
  }();
  return table;
}

class Exporter {
 public:
  Exporter(const graph::Graph& graph, const ExportOptions& options)
      : interpreter_(rehearsal_of(graph)), options_(options) {}

  std::string run(const std::vector<Term>& inputs) {
    examples_ = values_for(interpreter_, inputs);
    add_inputs(inputs);
    const Node& output = interpreter_.graph().output();
    const std::vector<Port> outputs = ports_of(output);
    for (const auto& entry : options_.dynamic_axes) {
      if (!port_names_.contains(entry.first)) {
        throw std::invalid_argument(
            fmt::format("dynamic_axes has {}, but the inputs and outputs are {}",
                        quote(entry.first), printable(fmt::format("{}", port_names_))));
      }
    }
    for (const Node* node : interpreter_.graph().nodes()) {
      model_.set_scope(fmt::format("/{}/{}", node->module_path, node->name()));
      if (node->kind != Kind::input) {
        values_[node] = value_of(*node);
      }
    }
    if (!unsupported_.empty()) {
      refuse();
    }
    auto port = outputs.begin();
    add_outputs(present(values_[&output]), examples_[&output], port);
    return model_.bytes();
  }

 private:
  static std::string name_for(const std::vector<std::string>& given, std::size_t number,
                              const std::string& path) {
    return number < given.size() ? given[number] : path;
  }

  static void check_count(const char* option, std::size_t names, std::size_t tensors) {
    if (names > tensors) {
      throw std::invalid_argument(
          fmt::format("{} has {} names, but there are {} tensors", option, names, tensors));
    }
  }

  Port port_for(const std::string& name, const Tensor& example) {
    port_names_.insert(name);
    Port port{name, example.dtype(), {example.shape().begin(), example.shape().end()}};
    if (const auto found = options_.dynamic_axes.find(name); found != options_.dynamic_axes.end()) {
      for (const auto& [axis, title] : found->second) {
        if (axis < -example.dim() || axis >= example.dim()) {
          throw std::invalid_argument(
              fmt::format("dynamic_axes has axis {} of {}, whose shape is {}", axis, quote(name),
                          to_string(example.shape())));
        }
        port.shape[wrap_dim(axis, example.dim())] = title;
      }
    }
    return port;
  }

  void add_inputs(const std::vector<Term>& inputs) {
    const std::vector<Node*> nodes = interpreter_.graph().inputs();
    Wires wires;
    std::vector<Dims> axes;
    for (const Node* node : nodes) {
      const std::string& stem = node->target.empty() ? node->name() : node->target;
      map_tensors(examples_[node], stem, [&](const Tensor& example, const std::string& path) {
        const Port port = port_for(name_for(options_.input_names, wires.size(), path), example);
        wires.push_back(model_.add_input(port));
        Dims& dynamic = axes.emplace_back();
        for (const Int axis : counting(example.dim())) {
          if (port.shape[axis].index() == 1) {
            if (example.size(axis) == 0) {
              throw std::invalid_argument(
                  fmt::format("axis {} of {} is dynamic, so its example must not be empty", axis,
                              quote(port.name)));
            }
            dynamic.push_back(axis);
            is_dynamic_ = true;
          }
        }
        return Term();
      });
    }
    check_count("input_names", options_.input_names.size(), wires.size());
    others_ = is_dynamic_ ? values_at_other_sizes(interpreter_, inputs, axes) : examples_;
    auto wire = wires.begin();
    for (const Node* node : nodes) {
      const std::vector<Tensor> others = tensors_in(others_[node]);
      auto other = others.begin();
      values_[node] = map_tensors(examples_[node], "", [&](const Tensor& example, auto&) {
        return fresh(*wire++, example, *other++);
      });
    }
  }

  std::vector<Port> ports_of(const Node& output) {
    std::vector<Port> ports;
    map_tensors(examples_[&output], "output", [&](const Tensor& example, const std::string& path) {
      ports.push_back(port_for(name_for(options_.output_names, ports.size(), path), example));
      model_.reserve(ports.back().name);
      return Term();
    });
    check_count("output_names", options_.output_names.size(), ports.size());
    if (ports.empty()) {
      throw Error("an ONNX model needs an output, but the result holds no tensor");
    }
    return ports;
  }

  void add_outputs(const Term& value, const Term& example,
                   std::vector<Port>::const_iterator& next) {
    if (const auto* group = example.get_if<Group>()) {
      for (std::size_t i = 0; i < group->items.size(); ++i) {
        add_outputs(value.get_if<Group>()->items[i], group->items[i], next);
      }
    } else if (example.get_if<Tensor>() != nullptr) {
      const Computed& computed = *computed_in(value);
      const auto* other = computed.other.get_if<Tensor>();
      Port port = *next++;
      for (const Int axis : counting(std::ssize(port.shape))) {
        const Int* size = std::get_if<Int>(&port.shape[axis]);
        if (size != nullptr && (other == nullptr || other->size(axis) != *size)) {
          port.shape[axis] = fmt::format("{}_{}", port.name, axis);
        }
      }
      model_.add_output(port, computed.wire);
    }
  }

  Term value_of(const Node& node) {
    if (node.kind < Kind::call) {
      const Wire wire = model_.constant(node.tensor, node.target);
      return fresh(wire, examples_[&node], examples_[&node], node.target);
    }
    std::vector<Term> arguments;
    for (const Term& argument : node.arguments()) {
      arguments.push_back(map_nodes(argument, [&](Node& used) { return values_.at(&used); }));
    }
    if (sizes_follow_data(node)) {
      others_[&node] = {};
    }
    if (node.kind == Kind::output) {
      return arguments[0];
    }
    return node.kind == Kind::builtin ? builtin(node, arguments) : call(node, arguments);
  }

  bool sizes_follow_data(const Node& node) {
    const auto is_unknown = [&](const Node* input) { return others_[input].is_none(); };
    const auto is_mask = [&](const Node* input) {
      const auto* index = examples_[input].get_if<Tensor>();
      return input != node.arguments()[0].node() && index != nullptr &&
             item_size(index->dtype()) == 1;
    };
    const std::vector<Node*> inputs = node.inputs();
    const auto made = [&](const Node* input) { return !examples_[input].is_none(); };
    // A write gives its tensor, whatever it writes.
    if (node.in_place) {
      return is_unknown(node.arguments()[0].node());
    }
    return std::ranges::any_of(inputs, [&](const Node* x) { return made(x) && is_unknown(x); }) ||
           node.calls("nonzero") || node.calls("argwhere") || node.calls("masked_select") ||
           (node.calls("index") && std::ranges::any_of(inputs, is_mask));
  }

  Term builtin(const Node& node, const std::vector<Term>& arguments) {
    const Term& example = examples_[&node];
    const Term& other = others_[&node];
    if (node.builtin == Builtin::item) {
      return arguments[0].at(arguments[1]);
    }
    if (example.is_none() || std::ranges::none_of(arguments, held_in) ||
        (!is_dynamic_ && !other.is_none())) {
      return example;
    }
    static constexpr std::array kOperators{"select", "add",          "sub",       "mul",
                                           "div",    "floor_divide", "remainder", "pow"};
    const dispatch::Op& op = dispatch::find_operator(kOperators.at(
        static_cast<std::size_t>(node.builtin) - static_cast<std::size_t>(Builtin::size)));
    const Call c(model_, op, {present(arguments[0]), present(arguments[1]), 1},
                 number_tensor(example.scalar()), 1);
    if (node.builtin == Builtin::size) {
      return fresh(c.add("Gather", {c.add("Shape", {c[0]}), c[1]}), example, other);
    }
    // `n % 2` may be the same for both examples, and is no constant for that.
    const bool varies = std::ranges::any_of(arguments, [](const Term& argument) {
      const Held* held = held_in(argument);
      return held != nullptr && held->now.example != held->now.other;
    });
    return fresh(built_in().at(op.name)(c).wires[0], example, varies ? Term() : other);
  }

  const Translation& translation_of(const dispatch::Op& op) const {
    for (const Translations* table : {&options_.translations, &built_in()}) {
      if (const auto found = table->find(op.name); found != table->end()) {
        return found->second;
      }
    }
    throw Unsupported("");
  }

  Term call(const Node& node, const std::vector<Term>& arguments) {
    const Term& example = examples_[&node];
    const std::vector<Term> results = leaves_of(example);
    std::vector<Term> others = leaves_of(others_[&node]);
    others.resize(results.size());
    std::vector<Term> values;
    try {
      const Translation& translate = translation_of(*node.op);
      need(!results.empty(), "it has no results");
      const Call c(model_, *node.op, present(Term::list(arguments)).items(),
                   Call::example_of(results[0]), results.size());
      const Wires wires = translate(c).wires;
      if (wires.size() != results.size()) {
        throw TypeError(fmt::format("the translation of {} gave {} results, not {}", node.op->name,
                                    wires.size(), results.size()));
      }
      for (std::size_t i = 0; i < wires.size(); ++i) {
        Term value = fresh(wires[i], results[i], others[i]);
        const Views view = [c, translate, i](const Wire& first) {
          return translate(c.with_first(first)).wires[i];
        };
        values.push_back(arguments.empty() || held_in(arguments[0]) == nullptr
                             ? value
                             : related(node, c, arguments[0], value, view));
      }
    } catch (const Unsupported& error) {
      const std::string_view cause = error.what();
      unsupported_[node.op->name + (cause.empty() ? "" : fmt::format(", where {}", cause))]
          .push_back(&node);
      values.clear();
      for (std::size_t i = 0; i < results.size(); ++i) {
        values.push_back(fresh("?", results[i], others[i]));
      }
    }
    return example.get_if<Group>() != nullptr ? Term::tuple(values) : values[0];
  }

  /// `value`, tied to the call's first argument if it writes to that or is a view of it.
  static Term related(const Node& node, const Call& c, const Term& argument, const Term& value,
                      const Views& view) {
    Held& first = *held_in(argument);
    Held& result = *held_in(value);
    const auto* before = first.now.example.get_if<Tensor>();
    const auto* after = result.now.example.get_if<Tensor>();
    if (before == nullptr || after == nullptr || before->storage() != after->storage()) {
      return value;
    }
    if (!node.op->returns_view && (node.in_place || c.flag("inplace"))) {
      if (result.now.wire == first.now.wire) {
        return argument;
      }
      Cell& cell = *first.cell;
      need(cell.state.empty(), "it changes " + quote(cell.state));
      cell.value = first.views
                       ? c.put(cell.value, first.views(c.places(cell.value)), result.now.wire)
                       : result.now.wire;
      return argument;
    }
    result.cell = first.cell;
    result.read_from = first.cell->value;
    result.views = [view, earlier = first.views](const Wire& all) {
      return view(earlier ? earlier(all) : all);
    };
    if (result.now.wire == first.now.wire) {
      result.views = first.views;
    }
    if (node.in_place) {
      first = result;
    }
    return node.in_place ? argument : value;
  }

  [[noreturn]] void refuse() const {
    std::string text = "these calls have no translation to ONNX:";
    for (const auto& [what, nodes] : unsupported_) {
      const std::string& path = nodes[0]->module_path;
      text += fmt::format("\n  {}: %{}{}{}", what, nodes[0]->name(),
                          path.empty() ? "" : " in " + quote(path),
                          nodes.size() > 1 ? fmt::format(" and {} more", nodes.size() - 1) : "");
    }
    throw Error(text + "\nGive them one with onnx.register_custom_op_symbolic().");
  }

  graph::Interpreter interpreter_;
  const ExportOptions& options_;
  Model model_;
  Examples examples_;
  Examples others_;
  Examples values_;
  bool is_dynamic_ = false;
  std::set<std::string> port_names_;
  std::map<std::string, std::vector<const Node*>> unsupported_;
};

}  // namespace

std::string export_model(const graph::Graph& graph, const std::vector<Term>& examples,
                         const Node::Keywords& keywords, const ExportOptions& options) {
  const NoGradGuard unrecorded;
  std::vector<Term> inputs = examples;
  const std::vector<Node*> nodes = graph.inputs();
  while (inputs.size() < nodes.size()) {
    const Node* input = nodes[inputs.size()];
    const auto named =
        std::ranges::find(keywords, input->target, &Node::Keywords::value_type::first);
    if (named == keywords.end() && input->arguments().empty()) {
      throw TypeError(fmt::format("there is no example of the input {}", quote(input->target)));
    }
    inputs.push_back(named == keywords.end() ? input->arguments()[0] : named->second);
  }
  return Exporter(graph, options).run(inputs);
}

}  // namespace hr::onnx
