#include "tensor_engine/dispatch/define.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "tensor_engine/dispatch/table.h"

namespace hr::dispatch {
namespace {

// Never freed, since threads may call operators while the program ends.
std::deque<Op>& table() {
  static auto* const ops = new std::deque<Op>;
  return *ops;
}

std::vector<void (*)()>& pending() {
  static auto* const files = new std::vector<void (*)()>;
  return *files;
}

void (*lookup_watcher)(const Op&) = nullptr;

[[noreturn]] void refuse(const Op& op, std::string_view problem) {
  throw std::logic_error(fmt::format("in the definition of '{}': {}", op.text, problem));
}

detail::Declared declared(const Parameter& parameter) {
  if (parameter.is_tensor()) {
    return {Type::tensor, false};
  }
  return {parameter.type, parameter.optional && parameter.type != Type::tensors};
}

void check_types(const Op& op, std::string_view what, std::span<const detail::Declared> found,
                 const std::vector<detail::Declared>& expected) {
  if (found.size() != expected.size()) {
    refuse(op, fmt::format("{} takes {} values, not {}", what, found.size(), expected.size()));
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i].type != expected[i].type || found[i].optional != expected[i].optional) {
      refuse(op, fmt::format("value {} of {} has another type", i, what));
    }
  }
}

std::vector<detail::Declared> body_types(const Op& op, Kind kind) {
  std::vector<detail::Declared> types;
  if (kind == Kind::writer) {
    types.push_back({Type::tensor, false});
  }
  for (const Parameter& parameter : op.parameters) {
    types.push_back(declared(parameter));
  }
  return types;
}

int input_named(const Op& op, std::string_view name) {
  const int number = op.find(name);
  if (number < 0) {
    refuse(op, fmt::format("there is no parameter '{}'", name));
  }
  return number;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::size_t at = 0; (at = text.find_first_not_of(", ", at)) != std::string_view::npos;) {
    words.push_back(text.substr(at, text.find_first_of(", ", at) - at));
    at += words.back().size();
  }
  return words;
}

std::pair<Need, detail::Declared> parse_need(const Op& op, std::string_view text) {
  if (text == "wanted") {
    return {{.part = Need::Part::wanted}, {Type::integers, false}};
  }
  static constexpr std::array<std::string_view, 6> kParts{"",         ".shape",  ".shapes",
                                                          ".strides", ".offset", ".dtype"};
  static constexpr std::array kTypes{Type::tensor,   Type::integers, Type::shapes,
                                     Type::integers, Type::integer,  Type::dtype};
  const std::string_view name = text.substr(0, text.find('.'));
  const auto part = static_cast<std::size_t>(std::ranges::find(kParts, text.substr(name.size())) -
                                             kParts.begin());
  if (part == kParts.size()) {
    refuse(op, fmt::format("a derivative cannot keep '{}'", text));
  }
  Need need{.part = static_cast<Need::Part>(part)};
  detail::Declared type{kTypes[part], false};
  const auto result = std::ranges::find(op.result_names, name);
  if (op.find(name) < 0 && (name == "result" || result != op.result_names.end())) {
    need.of_result = true;
    need.index = name == "result" ? 0 : static_cast<int>(result - op.result_names.begin());
  } else {
    need.index = input_named(op, name);
    if (need.part == Need::Part::whole) {
      type = declared(op.parameters[need.index]);
    }
  }
  return {need, type};
}

void check_extension(const Op& op, std::size_t built_in) {
  const std::string space = op.name.substr(0, op.name.find('.') + 1);
  const auto first = table().begin();
  if (space.size() < 2 || space[0] == '_' || !op.function ||
      std::any_of(first, first + static_cast<std::ptrdiff_t>(built_in),
                  [&](const Op& other) { return other.name.starts_with(space); })) {
    refuse(op, "an extension's operator needs a space of its own, as in 'mine.twice'");
  }
  if (op.bodies[0].run == nullptr && op.bodies[1].run == nullptr) {
    refuse(op, "it has no body");
  }
}

}  // namespace

const Derivative* Op::derivative_of(int parameter) const {
  for (const Derivative& derivative : derivatives) {
    if (std::ranges::count(derivative.inputs, parameter) > 0) {
      return &derivative;
    }
  }
  return nullptr;
}

Definition& Definition::set(Kind kind, Body body) {
  op_.kind = kind;
  op_.bodies[0] = std::move(body);
  return *this;
}

Definition& Definition::set(Kind kind, detail::TypedBody typed) {
  check_types(op_, "the body", typed.parameters, body_types(op_, kind));
  return set(kind, std::move(typed.body));
}

Definition& Definition::set_for_gpu(detail::TypedBody typed) {
  check_types(op_, "the GPU's body", typed.parameters, body_types(op_, op_.kind));
  op_.bodies[1] = std::move(typed.body);
  return *this;
}

Definition& Definition::anywhere() {
  op_.bodies[1] = op_.bodies[0];
  return *this;
}

Definition& Definition::mixes_devices() {
  op_.mixes_devices = true;
  return *this;
}

Definition& Definition::add_derivative(std::string_view spec, detail::TypedBody typed) {
  const std::size_t colon = std::min(spec.find(':'), spec.size());
  Derivative derivative;
  for (const std::string_view input : words_of(spec.substr(0, colon))) {
    derivative.inputs.push_back(input_named(op_, input));
  }
  derivative.takes_all_gradients =
      !typed.parameters.empty() && typed.parameters[0].type == Type::tensors;
  std::vector<detail::Declared> expected{
      {derivative.takes_all_gradients ? Type::tensors : Type::tensor, false}};
  for (const std::string_view word : words_of(spec.substr(std::min(colon + 1, spec.size())))) {
    const auto [need, type] = parse_need(op_, word);
    derivative.needs.push_back(need);
    expected.push_back(type);
  }
  if (derivative.needs.size() > kMaxParameters) {
    refuse(op_, "a derivative needs too much");
  }
  check_types(op_, fmt::format("the derivative '{}'", spec), typed.parameters, expected);
  derivative.body = std::move(typed.body);
  op_.derivatives.push_back(std::move(derivative));
  return *this;
}

Definition& Definition::constant() {
  op_.constant = true;
  return *this;
}

Definition& Definition::constant(std::string_view input) {
  op_.derivatives.push_back({.inputs = {input_named(op_, input)}});
  return *this;
}

Definition& Definition::names(NameRule rule) {
  op_.name_rule = rule;
  return *this;
}

Definition& Definition::autocast(Precision precision) {
  op_.precision = precision;
  return *this;
}

Definition& Definition::also(std::string name) {
  op_.aliases.push_back(std::move(name));
  return *this;
}

Definition& Definition::formerly(std::string_view schema) {
  op_.old_forms.push_back(parse_schema(schema));
  for (const Parameter& parameter : op_.old_forms.back().parameters) {
    input_named(op_, parameter.name);
  }
  return *this;
}

Definition define(std::string_view schema, std::string_view summary) {
  Op& op = table().emplace_back(Op{parse_schema(schema), std::string(summary)});
  for (std::size_t i = 0; i < op.parameters.size(); ++i) {
    if (op.parameters[i].is_tensor() || op.parameters[i].type == Type::tensors) {
      op.tensor_parameters.push_back(static_cast<std::uint8_t>(i));
    } else if (op.parameters[i].type == Type::options) {
      op.options_parameter = static_cast<int>(i);
    }
  }
  return Definition(op);
}

Definitions::Definitions(void (*define_all)()) {
  pending().push_back(define_all);
}

const std::deque<Op>& operators() {
  static const std::deque<Op>& filled = []() -> const std::deque<Op>& {
    for (const auto define_all : std::exchange(pending(), {})) {
      define_all();
    }
    return table();
  }();
  return filled;
}

std::vector<const Op*> define_new_operators() {
  static const std::size_t built_in = operators().size();
  static std::size_t given = built_in;
  std::deque<Op>& ops = table();
  while (!pending().empty()) {
    const auto define_all = pending().front();
    pending().erase(pending().begin());
    const std::size_t before = ops.size();
    try {
      define_all();
      for (std::size_t i = before; i < ops.size(); ++i) {
        check_extension(ops[i], built_in);
      }
    } catch (...) {
      ops.erase(ops.begin() + static_cast<std::ptrdiff_t>(before), ops.end());
      throw;
    }
  }
  std::vector<const Op*> added;
  for (; given < ops.size(); ++given) {
    added.push_back(&ops[given]);
  }
  return added;
}

void watch_lookups(void (*watch)(const Op&)) {
  lookup_watcher = watch;
}

const Op& find_operator(std::string_view schema_or_name) {
  for (const Op& op : operators()) {
    if (op.text == schema_or_name || op.name == schema_or_name) {
      if (lookup_watcher != nullptr) {
        lookup_watcher(op);
      }
      return op;
    }
  }
  throw std::out_of_range(fmt::format("this program has no operator '{}'", schema_or_name));
}

}  // namespace hr::dispatch
