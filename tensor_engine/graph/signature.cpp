#include "tensor_engine/graph/signature.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/error.h"
#include "base/text.h"

namespace hr::graph {
namespace {

using Form = Signature::Kind;

constexpr std::array<std::string_view, 11> kNames{
    "Any", "None", "bool", "int", "float", "str", "Tensor", "Optional", "List", "Tuple", "Dict"};

bool is_key(const Signature& signature) {
  return signature.kind == Form::text || signature.kind == Form::integer;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Signature whole() {
    Signature signature = type(0);
    skip_spaces();
    if (at_ != text_.size()) {
      refuse("the end");
    }
    return signature;
  }

 private:
  Signature type(int depth) {
    if (depth > kMaxDepth) {
      refuse(fmt::format("at most {} levels of brackets", kMaxDepth));
    }
    Signature signature{name()};
    if (signature.kind < Form::optional) {
      return signature;
    }
    expect("[");
    if (signature.kind != Form::tuple || !take("()")) {
      signature.parts.push_back(type(depth + 1));
    }
    if (signature.kind == Form::dict) {
      if (!is_key(signature.parts[0])) {
        refuse("the keys to be str or int");
      }
      expect(",");
      signature.parts.push_back(type(depth + 1));
    }
    while (signature.kind == Form::tuple && !signature.parts.empty() && take(",")) {
      signature.parts.push_back(type(depth + 1));
    }
    expect("]");
    return signature;
  }

  Form name() {
    for (std::size_t i = 0; i < kNames.size(); ++i) {
      if (take(kNames[i])) {
        return static_cast<Form>(i);
      }
    }
    refuse("Tensor, int, float, bool, str, None, Any, Optional, List, Tuple or Dict");
  }

  void skip_spaces() { at_ = std::min(text_.find_first_not_of(' ', at_), text_.size()); }

  bool take(std::string_view word) {
    skip_spaces();
    const bool found = text_.substr(at_).starts_with(word);
    at_ += found ? word.size() : 0;
    return found;
  }

  void expect(std::string_view word) {
    if (!take(word)) {
      refuse(quote(word));
    }
  }

  [[noreturn]] void refuse(std::string_view expected) const {
    throw std::invalid_argument(fmt::format("the type {}{}: expected {} at column {}",
                                            quote(text_.substr(0, 80)),
                                            text_.size() > 80 ? "..." : "", expected, at_ + 1));
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

/// The narrowest that admits both.
Signature joined(const Signature& a, const Signature& b) {
  if (a == b) {
    return a;
  }
  const auto inner = [](const Signature& one) {
    return one.kind == Form::optional ? one.parts[0] : one;
  };
  const auto optional = [](const Signature& one) {
    return one.kind == Form::any ? one : Signature{Form::optional, {one}};
  };
  if (a.kind == Form::none || b.kind == Form::none) {
    return optional(inner(a.kind == Form::none ? b : a));
  }
  if (a.kind == Form::optional || b.kind == Form::optional) {
    return optional(joined(inner(a), inner(b)));
  }
  if (a.kind != b.kind || a.parts.size() != b.parts.size() ||
      (a.kind == Form::dict && a.parts[0] != b.parts[0])) {
    return {};
  }
  Signature both{a.kind};
  for (std::size_t i = 0; i < a.parts.size(); ++i) {
    both.parts.push_back(joined(a.parts[i], b.parts[i]));
  }
  return both;
}

/// Of every `step`th item from `first` on.
Signature common(const std::vector<Term>& items, std::size_t first, std::size_t step) {
  Signature all;
  for (std::size_t i = first; i < items.size(); i += step) {
    all = i == first ? Signature::of(items[i]) : joined(all, Signature::of(items[i]));
  }
  return all;
}

Signature of_group(const Group& group) {
  if (group.kind == Group::Kind::list) {
    return {Form::list, {common(group.items, 0, 1)}};
  }
  if (group.kind == Group::Kind::tuple) {
    Signature tuple{Form::tuple};
    for (const Term& item : group.items) {
      tuple.parts.push_back(Signature::of(item));
    }
    return tuple;
  }
  const Signature key = group.items.empty() ? Signature{Form::text} : common(group.items, 0, 2);
  return group.kind == Group::Kind::dict && is_key(key)
             ? Signature{Form::dict, {key, common(group.items, 1, 2)}}
             : Signature();
}

Form form_of(const Term& value) {
  return value.get_if<Tensor>() != nullptr         ? Form::tensor
         : value.is_none()                         ? Form::none
         : value.get_if<bool>() != nullptr         ? Form::boolean
         : value.get_if<std::int64_t>() != nullptr ? Form::integer
         : value.get_if<double>() != nullptr       ? Form::real
         : value.get_if<std::string>() != nullptr  ? Form::text
                                                   : Form::any;
}

/// Without looking at the items of a group.
bool fits_outside(const Signature& signature, const Term& value) {
  if (const auto* group = value.get_if<Group>()) {
    if (group->kind == Group::Kind::list || group->kind == Group::Kind::tuple) {
      return signature.kind == Form::list ||
             (signature.kind == Form::tuple && signature.parts.size() == group->items.size());
    }
    return group->kind == Group::Kind::dict && signature.kind == Form::dict;
  }
  const Form found = form_of(value);
  return found == signature.kind || (found == Form::integer && signature.kind == Form::real);
}

/// Empty if `value` fits. Else the end of a message, after the name of the value.
std::string misfit(const Signature& signature, const Term& value) {
  if (signature.kind == Form::any || (signature.kind == Form::optional && value.is_none())) {
    return {};
  }
  if (signature.kind == Form::optional) {
    return misfit(signature.parts.at(0), value);
  }
  if (!fits_outside(signature, value)) {
    return fmt::format(" must be {}, but it is {}", to_string(signature), describe(value));
  }
  const auto* group = value.get_if<Group>();
  const bool keyed = signature.kind == Form::dict;
  for (std::size_t i = 0; group != nullptr && i < group->items.size(); ++i) {
    const std::size_t part = keyed ? i % 2 : signature.kind == Form::tuple ? i : 0;
    const std::string found = misfit(signature.parts.at(part), group->items[i]);
    if (!found.empty()) {
      return keyed && part == 0
                 ? ": a key" + found
                 : "[" + (keyed ? to_string(group->items[i - 1]) : std::to_string(i)) + "]" + found;
    }
  }
  return {};
}

}  // namespace

Signature Signature::parse(std::string_view text) {
  return Parser(text).whole();
}

Signature Signature::of(const Term& value) {
  const auto* group = value.get_if<Group>();
  return group != nullptr ? of_group(*group) : Signature{form_of(value)};
}

void Signature::check(const Term& value, std::string_view what) const {
  if (const std::string found = misfit(*this, value); !found.empty()) {
    throw TypeError(printable(what) + found);
  }
}

std::string to_string(const Signature& signature) {
  std::string text(kNames.at(static_cast<std::size_t>(signature.kind)));
  if (signature.kind < Form::optional) {
    return text;
  }
  for (std::size_t i = 0; i < signature.parts.size(); ++i) {
    text += (i == 0 ? "[" : ", ") + to_string(signature.parts[i]);
  }
  return text + (signature.parts.empty() ? "[()]" : "]");
}

}  // namespace hr::graph
