/// An operator, the table of all of them, and the one path that every call takes.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "tensor_engine/core/arguments.h"
#include "tensor_engine/core/generator.h"
#include "tensor_engine/dispatch/schema.h"

namespace hr::dispatch {

/// One tensor, or else the tensors of a list or a tuple. A bool is a tensor of no dimensions.
struct Results {
  Results() = default;
  Results(Tensor tensor) : one(std::move(tensor)) {}
  Results(std::vector<Tensor> tensors) : many(std::move(tensors)) {}
  template <class... T>
  Results(const std::tuple<T...>& tensors)
      : many(std::apply([](const T&... each) { return std::vector<Tensor>{each...}; }, tensors)) {}

  std::span<Tensor> all() { return one.defined() ? std::span(&one, 1) : std::span(many); }

  Tensor one;
  std::vector<Tensor> many;
};

/// A typed function behind untyped arguments. `lead` is its first parameter, if it has one that
/// the schema does not: a writer's target, or a derivative's gradient.
struct Body {
  Results (*run)(const void* closure, Arguments arguments, const void* lead) = nullptr;
  std::shared_ptr<const void> closure;

  Results operator()(Arguments arguments, const void* lead = nullptr) const {
    return run(closure.get(), arguments, lead);
  }
};

/// See Definition.
enum class Kind : std::uint8_t { composite, kernel, writer, mutation, view };

/// Something that a derivative needs kept until the backward pass.
struct Need {
  enum class Part : std::uint8_t { whole, shape, shapes, strides, offset, dtype, wanted };

  bool of_result = false;
  int index = 0;
  Part part = Part::whole;

  friend bool operator==(const Need&, const Need&) = default;
};

struct Derivative {
  /// The parameters whose gradients it gives. Mostly there is one.
  std::vector<int> inputs;
  std::vector<Need> needs;
  bool takes_all_gradients = false;

  /// Without one, no gradient flows to the input.
  Body body;
};

/// What autocast makes of an operator's floating arguments, but for float64 ones: nothing, its
/// 16-bit dtype, or float32.
enum class Precision : std::uint8_t { given, low, single };

struct Op;

/// The names of the dimensions of a call's results, or none. It throws if the arguments' clash.
using NameRule = std::vector<std::string> (*)(const Op& op, Arguments arguments);

struct Op : Schema {
  std::string summary;
  Kind kind = Kind::composite;

  /// For each type of device. A view has only the first, and so have most composites.
  std::array<Body, 2> bodies;
  std::vector<Derivative> derivatives;

  /// Its results never require a gradient.
  bool constant = false;

  /// It takes tensors on different devices, which other operators refuse.
  bool mixes_devices = false;
  NameRule name_rule = nullptr;
  Precision precision = Precision::given;

  /// For Python: its other names, and the old orders of its parameters.
  std::vector<std::string> aliases;
  std::vector<Schema> old_forms;

  /// The numbers of the parameters that hold tensors, and of the TensorOptions or -1.
  std::vector<std::uint8_t> tensor_parameters;
  int options_parameter = -1;

  /// Null if none gives the gradient of that parameter.
  const Derivative* derivative_of(int parameter) const;

  bool has_out_form() const {
    return functional && !returns_view && (returns == Returns::tensor || returns == Returns::tuple);
  }
};

/// Every operator. The overloads of a name are in the order of their definitions.
const std::deque<Op>& operators();

/// By its whole schema, or the first overload of a name. Throws std::out_of_range.
const Op& find_operator(std::string_view schema_or_name);

Results call(const Op& op, Arguments arguments);

/// Writes the result over the first argument.
void call_in_place(const Op& op, Arguments arguments);

/// Writes the results to `outs`, which are resized if they have another shape.
void call_out(const Op& op, Arguments arguments, std::span<const Tensor> outs);

/// Calls `visit(number of the parameter, tensor)` for each defined tensor among the arguments.
template <class Visit>
void for_each_tensor(const Op& op, Arguments arguments, Visit&& visit) {
  for (const std::uint8_t i : op.tensor_parameters) {
    if (arguments[i] == nullptr) {
      continue;
    }
    const std::span<const Tensor> tensors =
        op.parameters[i].is_tensor()
            ? std::span(static_cast<const Tensor*>(arguments[i]), 1)
            : std::span(*static_cast<const std::vector<Tensor>*>(arguments[i]));
    for (const Tensor& tensor : tensors) {
      if (tensor.defined()) {
        visit(i, tensor);
      }
    }
  }
}

}  // namespace hr::dispatch
