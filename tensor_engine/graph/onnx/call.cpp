#include "tensor_engine/graph/onnx/call.h"

#include <fmt/core.h>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"

namespace hr::onnx {
namespace {

using graph::Group;
using graph::Term;

Term plain_of(const Term& term, std::string_view name) {
  if (const Computed* computed = computed_in(term)) {
    need(computed->example.get_if<Tensor>() == nullptr && computed->example == computed->other,
         fmt::format("its '{}' is not a constant", name));
    return computed->example;
  }
  if (const auto* group = term.get_if<Group>()) {
    Group plain = *group;
    for (Term& item : plain.items) {
      item = plain_of(item, name);
    }
    return plain;
  }
  return term;
}

int number_of(const dispatch::Op& op, Which which) {
  return which.number >= 0 ? which.number : op.find(which.name);
}

}  // namespace

const Computed* computed_in(const Term& term) {
  const auto* object = term.get_if<std::shared_ptr<const graph::Opaque>>();
  return object == nullptr ? nullptr : dynamic_cast<const Computed*>(object->get());
}

Call::Call(Model& model, const dispatch::Op& op, std::vector<Term> arguments, Tensor result,
           std::size_t results)
    : model_(&model),
      op_(&op),
      arguments_(std::move(arguments)),
      result_(std::move(result)),
      results_(results) {}

Call Call::with_first(const Wire& wire) const {
  auto first = std::make_shared<Computed>(*computed_in(arguments_[0]));
  first->wire = wire;
  Call call = *this;
  call.arguments_[0] = Term(Term::Data(std::shared_ptr<const graph::Opaque>(first)));
  return call;
}

bool Call::has(Which which) const {
  const int number = number_of(*op_, which);
  return number >= 0 && number < std::ssize(arguments_) && !arguments_[number].is_none();
}

const Term& Call::term(Which which) const {
  const int number = number_of(*op_, which);
  need(number >= 0, fmt::format("this form of it has no '{}'", which.name));
  return arguments_.at(number);
}

Wire Call::operator[](Which which) const {
  return has(which) ? as(which, example(which).dtype()) : "";
}

Tensor Call::example_of(const Term& term) {
  const Computed* computed = computed_in(term);
  const Term& value = computed != nullptr ? computed->example : term;
  return value.get_if<Tensor>() != nullptr ? value.tensor() : number_tensor(value.scalar());
}

Wire Call::wire_of(const Term& term, DType dtype) const {
  if (term.is_none()) {
    return "";
  }
  const Computed* computed = computed_in(term);
  if (computed == nullptr) {
    return model_->number(term.scalar(), dtype);
  }
  return example_of(term).dtype() == dtype ? computed->wire : cast(computed->wire, dtype);
}

Wire Call::vector(Which which) const {
  const Term& given = term(which);
  const std::vector<Term> items = given.get_if<Group>() ? given.items() : std::vector{given};
  if (std::ranges::none_of(items, computed_in)) {
    return ints(given.dims());
  }
  Wires parts;
  for (const Term& item : items) {
    parts.push_back(computed_in(item) != nullptr ? flat(wire_of(item, DType::int64))
                                                 : ints({item.integer()}));
  }
  return join(parts);
}

std::optional<Int> Call::fixed_size(Which which, Int dim) const {
  const Computed& computed = *computed_in(term(which));
  const Int size = computed.example.tensor().size(dim);
  const auto* other = computed.other.get_if<Tensor>();
  const bool same = other != nullptr && other->dim() == rank(which) && other->size(dim) == size;
  return same ? std::optional(size) : std::nullopt;
}

Term Call::plain(Which which) const {
  const Term& given = term(which);
  return plain_of(given, op_->parameters[number_of(*op_, which)].name);
}

Int Call::axis(Which which) const {
  return wrap_dim(integer(which), rank());
}

Dims Call::dims(Which which, std::size_t count) const {
  Dims values = plain(which).dims();
  for (const bool single = values.size() == 1; single && values.size() < count;) {
    values.push_back(values[0]);
  }
  return values;
}

Wire Call::shape(const Wire& value, Int start, Int end) const {
  return add("Shape", {value}, {{"start", start}, {"end", end}});
}

Wire Call::size(const Wire& value, Int dim) const {
  return add("Gather", {add("Shape", {value}), index(dim)});
}

Wire Call::join(Wires values, Int axis) const {
  return add("Concat", std::move(values), {{"axis", axis}});
}

Wire Call::reshape(const Wire& value, const Wire& shape) const {
  return add("Reshape", {value, shape}, {{"allowzero", Int{1}}});
}

Wire Call::unsqueeze(const Wire& value, const Dims& axes) const {
  return axes.empty() ? value : add("Unsqueeze", {value, ints(axes)});
}

Wire Call::squeeze(const Wire& value, const Dims& axes) const {
  return axes.empty() ? value : add("Squeeze", {value, ints(axes)});
}

Wire Call::transpose(const Wire& value, Dims order) const {
  return order == counting(std::ssize(order))
             ? value
             : add("Transpose", {value}, {{"perm", std::move(order)}});
}

Wire Call::slice(const Wire& value, Int axis, const Wire& start, const Wire& end) const {
  return add("Slice", {value, start, end, ints({axis})});
}

Wire Call::where(const Wire& condition, const Wire& a, const Wire& b) const {
  if (!is_integral(dtype()) || item_size(dtype()) >= 4) {
    return add("Where", {condition, a, b});
  }
  return cast(add("Where", {condition, cast(a, DType::int32), cast(b, DType::int32)}), dtype());
}

Wire Call::places(const Wire& value) const {
  return reshape(range(add("Size", {value})), shape(value));
}

Wire Call::put(const Wire& value, const Wire& places, const Wire& updates, bool adds) const {
  const Wire spread = flat(add("Expand", {updates, shape(places)}));
  return reshape(add("ScatterElements", {flat(value), flat(places), spread},
                     {{"reduction", adds ? "add" : "none"}}),
                 shape(value));
}

void Translations::add(std::initializer_list<const char*> names, Out (*translation)(const Call&)) {
  for (const char* name : names) {
    emplace(name, translation);
  }
}

void Translations::add_direct(
    std::initializer_list<std::pair<const char*, const char*>> names_and_types) {
  for (const auto& [name, onnx_type] : names_and_types) {
    emplace(name, [type = onnx_type](const Call& c) {
      Wires inputs;
      for (const int number : c.op().tensor_parameters) {
        inputs.push_back(c.promoted(number));
      }
      return c.add(type, inputs);
    });
  }
}

Dims counting(Int end, Int start) {
  Dims numbers;
  for (Int i = start; i < end; ++i) {
    numbers.push_back(i);
  }
  return numbers;
}

void need(bool condition, const std::string& otherwise) {
  if (!condition) {
    throw Unsupported(otherwise);
  }
}

}  // namespace hr::onnx
