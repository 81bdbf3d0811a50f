#include "tensor_engine/graph/term.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <stdexcept>

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/graph/graph.h"

namespace hr::graph {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

[[noreturn]] void refuse(const Term& found, std::string_view expected) {
  throw TypeError(fmt::format("expected {}, found {}", expected, describe(found)));
}

template <class T>
const T& held(const Term& term, std::string_view expected) {
  const T* value = term.get_if<T>();
  if (value == nullptr) {
    refuse(term, expected);
  }
  return *value;
}

Term::Data data_of(const Scalar& number) {
  switch (number.dtype()) {
    case DType::boolean:
      return number.to_bool();
    case DType::int64:
      return number.to_int();
    case DType::float64:
      return number.to_double();
    default:
      return number.to_complex();
  }
}

bool same(double a, double b) {
  return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
}

bool same(const std::complex<double>& a, const std::complex<double>& b) {
  return same(a.real(), b.real()) && same(a.imag(), b.imag());
}

bool same(const TensorOptions& a, const TensorOptions& b) {
  return a.dtype == b.dtype && a.device == b.device && a.requires_grad == b.requires_grad;
}

bool same(const Generator& /*a*/, const Generator& /*b*/) {
  return false;
}

bool same(const Tensor& a, const Tensor& b) {
  return a.is_same(b);
}

bool same(const Group& a, const Group& b) {
  return a.kind == b.kind && a.items == b.items;
}

bool same(const std::shared_ptr<const Opaque>& a, const std::shared_ptr<const Opaque>& b) {
  return a == b || a->equals(*b);
}

template <class T>
bool same(const T& a, const T& b) {
  return a == b;
}

std::string text_of(double number) {
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string text_of(const TensorOptions& options) {
  std::string text;
  text += options.dtype ? fmt::format(", dtype={}", name_of(*options.dtype)) : "";
  text += options.device ? ", device=" + to_string(*options.device) : "";
  text += options.requires_grad ? ", requires_grad=True" : "";
  return "{" + text.erase(0, 2) + "}";
}

std::string text_of(const Group& group) {
  static constexpr std::array<std::string_view, 4> kOpening{"[", "(", "{", "slice("};
  const auto kind = static_cast<std::size_t>(group.kind);
  std::string text(kOpening.at(kind));
  for (std::size_t i = 0; i < group.items.size(); ++i) {
    text += i == 0 ? "" : group.kind == Group::Kind::dict && i % 2 == 1 ? ": " : ", ";
    text += to_string(group.items[i]);
  }
  text += group.kind == Group::Kind::tuple && group.items.size() == 1 ? "," : "";
  return text + "])})"[kind];
}

}  // namespace

Term::Term() = default;
Term::Term(double number) : data_(number) {}
Term::Term(const Scalar& number) : data_(data_of(number)) {}
Term::Term(const char* text) : data_(std::string(text)) {}
Term::Term(std::string text) : data_(std::move(text)) {}
Term::Term(DType dtype) : data_(dtype) {}
Term::Term(Device device) : data_(device) {}
Term::Term(MemoryFormat format) : data_(format) {}
Term::Term(TensorOptions options) : data_(options) {}
Term::Term(Tensor tensor) : data_(tensor.defined() ? Data(std::move(tensor)) : Data()) {}
Term::Term(Node* node) : data_(node != nullptr ? Data(node) : Data()) {}
Term::Term(const Dims& dims) : data_(Group{Group::Kind::list, {dims.begin(), dims.end()}}) {}
Term::Term(Group group) : data_(std::move(group)) {}
Term::Term(Data data) : data_(std::move(data)) {}
Term::Term(const Term& other) = default;
Term::Term(Term&& other) noexcept = default;
Term& Term::operator=(const Term& other) = default;
Term& Term::operator=(Term&& other) noexcept = default;
Term::~Term() = default;

Term Term::list(std::vector<Term> items) {
  return Group{Group::Kind::list, std::move(items)};
}

Term Term::tuple(std::vector<Term> items) {
  return Group{Group::Kind::tuple, std::move(items)};
}

Term Term::dict(std::vector<std::pair<std::string, Term>> fields) {
  Group group{Group::Kind::dict};
  for (auto& [key, value] : fields) {
    group.items.emplace_back(std::move(key));
    group.items.push_back(std::move(value));
  }
  return group;
}

Node* Term::node() const {
  Node* const* found = get_if<Node*>();
  return found != nullptr ? *found : nullptr;
}

bool Term::boolean() const {
  return held<bool>(*this, "a bool");
}

std::int64_t Term::integer() const {
  return held<std::int64_t>(*this, "an int");
}

double Term::real() const {
  const auto* whole = get_if<std::int64_t>();
  return whole != nullptr ? static_cast<double>(*whole) : held<double>(*this, "a float");
}

Scalar Term::scalar() const {
  if (const auto* whole = get_if<std::int64_t>()) {
    return *whole;
  }
  if (const auto* flag = get_if<bool>()) {
    return *flag;
  }
  const auto* complex = get_if<std::complex<double>>();
  return complex != nullptr ? Scalar(*complex) : Scalar(held<double>(*this, "a number"));
}

Dims Term::dims() const {
  if (const auto* one = get_if<std::int64_t>()) {
    return {*one};
  }
  Dims values;
  for (const Term& item : items()) {
    values.push_back(item.integer());
  }
  return values;
}

const std::string& Term::text() const {
  return held<std::string>(*this, "a str");
}

const Tensor& Term::tensor() const {
  return held<Tensor>(*this, "a tensor");
}

const std::vector<Term>& Term::items() const {
  const auto* group = get_if<Group>();
  if (group == nullptr || (group->kind != Group::Kind::list && group->kind != Group::Kind::tuple)) {
    refuse(*this, "a list or a tuple");
  }
  return group->items;
}

const Term& Term::at(const Term& key) const {
  if (const auto* group = get_if<Group>(); group != nullptr && group->kind == Group::Kind::dict) {
    for (std::size_t i = 0; i + 1 < group->items.size(); i += 2) {
      if (group->items[i] == key) {
        return group->items[i + 1];
      }
    }
    throw std::out_of_range(fmt::format("the dict has no key {}", to_string(key)));
  }
  const std::int64_t count = std::ssize(items());
  const std::int64_t index = key.integer();
  if (index < -count || index >= count) {
    throw std::out_of_range(fmt::format("there is no item {} in {}", index, describe(*this)));
  }
  return items()[static_cast<std::size_t>(index < 0 ? index + count : index)];
}

bool operator==(const Term& a, const Term& b) {
  const auto equals_b = [&]<class T>(const T& value) {
    const T* other = b.get_if<T>();
    return other != nullptr && same(value, *other);
  };
  return std::visit(equals_b, a.data_);
}

void for_each_node(const Term& term, const std::function<void(Node&)>& visit) {
  if (Node* node = term.node()) {
    visit(*node);
  } else if (const auto* group = term.get_if<Group>()) {
    for (const Term& item : group->items) {
      for_each_node(item, visit);
    }
  }
}

Term map_nodes(const Term& term, const std::function<Term(Node&)>& change) {
  const auto* group = term.get_if<Group>();
  if (group == nullptr) {
    return term.node() != nullptr ? change(*term.node()) : term;
  }
  Group changed{group->kind, {}, group->type};
  changed.items.reserve(group->items.size());
  for (const Term& item : group->items) {
    changed.items.push_back(map_nodes(item, change));
  }
  return changed;
}

std::string to_string(const Term& term) {
  using Text = std::string;
  static constexpr std::array kFormats{"contiguous_format", "preserve_format", "channels_last",
                                       "channels_last_3d"};
  return std::visit(
      Overloaded{
          [](std::monostate /*none*/) -> Text { return "None"; },
          [](bool flag) -> Text { return flag ? "True" : "False"; },
          [](std::int64_t number) { return std::to_string(number); },
          [](std::complex<double> z) { return fmt::format("({}{:+}j)", z.real(), z.imag()); },
          [](const Text& text) { return quote(text); },
          [](DType dtype) { return Text(name_of(dtype)); },
          [](Device device) { return to_string(device); },
          [](MemoryFormat format) -> Text { return kFormats.at(static_cast<std::size_t>(format)); },
          [](const Generator& /*generator*/) -> Text { return "<generator>"; },
          [](const Tensor& tensor) {
            return Text(name_of(tensor.dtype())) + to_string(tensor.shape());
          },
          [](Node* node) { return "%" + node->name(); },
          [](const std::shared_ptr<const Opaque>& thing) { return printable(thing->describe()); },
          [](const auto& other) { return text_of(other); },
      },
      term.data());
}

std::string describe(const Term& term) {
  static constexpr std::array kGroups{"list", "tuple", "dict", "slice"};
  if (const auto* group = term.get_if<Group>()) {
    return fmt::format("a {} of {}", kGroups.at(static_cast<std::size_t>(group->kind)),
                       length_of(*group));
  }
  if (const auto* text = term.get_if<std::string>(); text != nullptr && text->size() > 40) {
    return "a str";
  }
  return (term.get_if<Tensor>() != nullptr ? "a tensor " : "") + to_string(term);
}

}  // namespace hr::graph
