#include "python/bindings/engine/form.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace hr::python {
namespace {

using dispatch::Op;
using dispatch::Parameter;
using dispatch::Returns;
using dispatch::Type;

bool among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

/// NumPy's names, and others that PyTorch takes too.
const char* alias_of(std::string_view name) {
  return name == "dim"          ? "axis"
         : name == "keepdim"    ? "keepdims"
         : name == "self"       ? "self"
         : name == "from_"      ? "from"
         : name == "split_size" ? "split_size_or_sections"
                                : nullptr;
}

Slot slot_for(const Op& op, const Parameter& parameter) {
  const int target = op.find(parameter.name);
  const std::string& name = parameter.name;
  const char* alias = alias_of(name);
  const bool list = parameter.type == Type::tensors;
  return {.type = parameter.type,
          .target = static_cast<std::uint8_t>(target),
          .takes_none = parameter.optional && !list,
          .takes_none_items = parameter.optional && list,
          .takes_single = parameter.type == Type::integers &&
                          (op.name.starts_with("nn.") || op.name.starts_with('_') ||
                           !among(name, {"size", "shape", "stride"})),
          .is_dim = (parameter.type == Type::integer || parameter.type == Type::integers) &&
                    (name.starts_with("dim") || name.ends_with("_dim") ||
                     among(name, {"axis0", "axis1", "source", "destination"})),
          .name = PyUnicode_InternFromString(name == "self" ? "input" : name.c_str()),
          .alias = alias == nullptr ? nullptr : PyUnicode_InternFromString(alias),
          .default_text = parameter.default_text};
}

void add_keyword(Form& form, const char* name, Type type, Extra target) {
  form.slots.push_back({.type = type,
                        .target = target,
                        .takes_none = true,
                        .name = PyUnicode_InternFromString(name),
                        .default_text = type == Type::boolean ? "False" : "None"});
}

void add_keywords(Form& form) {
  const Op& op = *form.op;
  if (op.options_parameter >= 0) {
    add_keyword(form, "dtype", Type::dtype, kDTypeValue);
    add_keyword(form, "device", Type::device, kDeviceValue);
    add_keyword(form, "requires_grad", Type::boolean, kRequiresGradValue);
    if (op.find("size") >= 0 && op.find("names") < 0 && op.tensor_parameters.empty()) {
      add_keyword(form, "names", Type::texts, kNamesValue);
    }
  }
  if (op.has_out_form() && !form.method && !form.in_place) {
    add_keyword(form, "out", op.returns == Returns::tuple ? Type::tensors : Type::tensor,
                kOutValue);
  }
}

bool is_variadic(const Form& form) {
  if (form.positional == 0) {
    return false;
  }
  const std::string& name = form.op->name;
  const Type last = form.slots[form.positional - 1].type;
  if (last == Type::tensors) {
    return name.starts_with("atleast_") ||
           among(name, {"block_diag", "broadcast_tensors", "cartesian_prod", "einsum", "meshgrid"});
  }
  return (last == Type::integers || last == Type::texts) &&
         form.positional == (form.method ? 2 : 1);
}

std::string item_type(const Slot& slot) {
  switch (slot.type) {
    case Type::tensor:
    case Type::tensors:
      return slot.takes_none_items ? "Tensor | None" : "Tensor";
    case Type::operand:
    case Type::scalar:
      return "Tensor | Number";
    case Type::integer:
    case Type::integers:
      return slot.is_dim ? "int | str" : "int";
    case Type::real:
      return "float";
    case Type::boolean:
      return "bool";
    case Type::dtype:
      return "dtype";
    case Type::device:
      return "device | str";
    case Type::memory_format:
      return "memory_format";
    case Type::text:
      return "str";
    case Type::texts:
      return "str | EllipsisType | None";
    default:
      return "Generator";
  }
}

std::string parameter_text(const Slot& slot) {
  std::string type = item_type(slot);
  if (slot.type == Type::tensors || slot.type == Type::integers || slot.type == Type::texts) {
    type = (slot.takes_single ? type + " | " : "") + "Sequence[" + type + "]";
  }
  type += slot.takes_none && slot.target != kRequiresGradValue ? " | None" : "";
  return PyUnicode_AsUTF8(slot.name) + (": " + type) +
         (slot.default_text.empty() ? "" : " = " + slot.default_text);
}

std::string result_text(const Form& form) {
  const Op& op = *form.op;
  if (form.handler != nullptr) {
    return form.handler_result;
  }
  if (op.returns == Returns::tuple) {
    return "return_types." + tuple_name(op);
  }
  return form.unwraps                     ? "Any"
         : op.returns == Returns::tensors ? "tuple[Tensor, ...]"
         : op.returns == Returns::boolean ? "bool"
                                          : "Tensor";
}

std::string signature_of(const Form& form, bool spread) {
  std::string text;
  bool after_default = false;
  for (std::size_t i = 0; i < form.slots.size(); ++i) {
    const Slot& slot = form.slots[i];
    text += i == 0 ? "" : ", ";
    text += i == form.positional && !spread ? "*, " : "";
    if (i == 0 && form.method) {
      text += "self";
    } else if (spread && i + 1 == form.positional) {
      text += std::string("*") + PyUnicode_AsUTF8(slot.name) + ": " + item_type(slot);
    } else {
      text += parameter_text(slot);
      // Python cannot write a required parameter after one with a default.
      text += after_default && slot.default_text.empty() && i < form.positional ? " = ..." : "";
      after_default = after_default || !slot.default_text.empty();
    }
  }
  return "(" + text + ") -> " + result_text(form);
}

}  // namespace

std::string tuple_name(const Op& op) {
  std::string name = op.name;
  std::ranges::replace(name, '.', '_');
  return name;
}

Form make_form(const Op& op, const dispatch::Schema& order, bool method, bool in_place) {
  Form form{.op = &op, .method = method, .in_place = in_place, .old = &order != &op};
  form.rebinds =
      in_place && (op.returns_view || among(op.name, {"rename", "resize", "resize_as", "set"}));
  form.unwraps = op.name.starts_with("unique");
  for (std::size_t i = 0; i < op.parameters.size(); ++i) {
    form.defaults[i] = op.parameters[i].default_value.get();
  }
  for (const Parameter& parameter : order.parameters) {
    if (parameter.type == Type::options) {
      continue;
    }
    Slot slot = slot_for(op, parameter);
    const bool is_self = parameter.name == "self" && (method || in_place);
    slot.type = is_self ? Type::tensor : slot.type;
    form.slots.insert(is_self ? form.slots.begin() : form.slots.end(), std::move(slot));
    form.positional += parameter.keyword_only ? 0 : 1;
  }
  for (std::size_t i = 0; i < form.slots.size(); ++i) {
    form.required |= form.slots[i].default_text.empty() ? 1U << i : 0;
  }
  add_keywords(form);
  form.variadic = is_variadic(form);
  return form;
}

std::vector<std::string> signatures_of(const Form& form) {
  std::vector<std::string> signatures{signature_of(form, false)};
  if (form.variadic) {
    signatures.push_back(signature_of(form, true));
  }
  return signatures;
}

}  // namespace hr::python
