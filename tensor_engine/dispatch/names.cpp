#include "tensor_engine/dispatch/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/dispatch/dim_names.h"

namespace hr::dispatch::names {
namespace {

/// Bytes past ASCII are let through, since Python's identifiers have them.
bool is_identifier(std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  return !is_digit(name[0]) && std::ranges::all_of(name, [&](char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
           static_cast<unsigned char>(c) >= 0x80;
  });
}

const std::string* repeated(const Names& names) {
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (!name->empty() && std::find(names.begin(), name, *name) != name) {
      return &*name;
    }
  }
  return nullptr;
}

Names without_last(Names names, std::size_t count) {
  names.resize(names.size() - std::min(count, names.size()));
  return names;
}

}  // namespace

Names of(const Tensor& tensor) {
  return tensor.impl()->names ? *tensor.impl()->names : Names(tensor.shape().size());
}

std::string to_string(const Names& names) {
  std::string text;
  for (const std::string& name : names) {
    text += (text.empty() ? "" : ", ") + (name.empty() ? "None" : quote(name));
  }
  return "[" + text + "]";
}

void check(std::string_view who, const Names& names, std::size_t count) {
  if (names.size() != count) {
    throw Error(fmt::format("{}: {} has {} names, but the tensor has {} dimensions", who,
                            to_string(names), names.size(), count));
  }
  for (const std::string& name : names) {
    if (!name.empty() && !is_identifier(name)) {
      throw Error(fmt::format("{}: the name {} is not an identifier", who, quote(name)));
    }
  }
  if (const std::string* name = repeated(names)) {
    throw Error(fmt::format("{}: two dimensions would have the name {}, in {}", who, quote(*name),
                            to_string(names)));
  }
}

void assign(std::string_view who, const Tensor& tensor, Names names) {
  check(who, names, tensor.shape().size());
  const bool none = std::ranges::all_of(names, &std::string::empty);
  tensor.impl()->names = none ? nullptr : std::make_shared<const Names>(std::move(names));
}

Names unify(std::string_view who, const Names& a, const Names& b) {
  Names result = a.size() >= b.size() ? a : b;
  const Names& shorter = a.size() >= b.size() ? b : a;
  for (std::size_t i = 0, at = result.size() - shorter.size(); i < shorter.size(); ++i, ++at) {
    if (result[at].empty()) {
      result[at] = shorter[i];
    } else if (!shorter[i].empty() && shorter[i] != result[at]) {
      throw Error(fmt::format(
          "{}: the names {} and {} do not match: {} and {} are at one place from the right", who,
          to_string(a), to_string(b), quote(result[at]), quote(shorter[i])));
    }
  }
  if (const std::string* name = repeated(result)) {
    throw Error(fmt::format(
        "{}: the names {} and {} are misaligned: {} is at two places from the right. Line them up "
        "with align_as.",
        who, to_string(a), to_string(b), quote(*name)));
  }
  return result;
}

Names dropped(const Op& /*op*/, Arguments /*arguments*/) {
  return {};
}

Names broadcast(const Op& op, Arguments arguments) {
  Names result;
  for_each_tensor(op, arguments, [&](int /*parameter*/, const Tensor& tensor) {
    result = unify(op.name, result, of(tensor));
  });
  return result;
}

Names same(const Op& /*op*/, Arguments arguments) {
  return of(argument<Tensor>(arguments, 0));
}

Names reduce(const Op& op, Arguments arguments) {
  Names all = same(op, arguments);
  const int keepdim = op.find("keepdim");
  if (keepdim >= 0 && argument<bool>(arguments, keepdim)) {
    return all;
  }
  const int dim = op.find("dim");
  if (dim < 0 || arguments[dim] == nullptr) {
    return {};
  }
  const Dims dims = op.parameters[dim].type == Type::integer
                        ? Dims{argument<std::int64_t>(arguments, dim)}
                        : argument<Dims>(arguments, dim);
  const auto count = static_cast<std::int64_t>(all.size());
  Names kept;
  for (std::int64_t i = 0; i < count && !dims.empty(); ++i) {
    if (std::ranges::none_of(dims, [&](std::int64_t each) { return wrap_dim(each, count) == i; })) {
      kept.push_back(all[i]);
    }
  }
  return kept;
}

Names product(const Op& op, Arguments arguments) {
  std::vector<Names> all;
  for_each_tensor(op, arguments,
                  [&](int /*parameter*/, const Tensor& tensor) { all.push_back(of(tensor)); });
  const Names& left = all.at(all.size() - 2);
  const Names& right = all.back();
  Names result = unify(op.name, without_last(left, 2), without_last(right, 2));
  if (left.size() >= 2) {
    result.push_back(left[left.size() - 2]);
  }
  if (right.size() >= 2) {
    result.push_back(right.back());
  }
  check(op.name, result, result.size());
  // addmm and its kin add their first argument.
  return all.size() > 2 ? unify(op.name, all[0], result) : result;
}

}  // namespace hr::dispatch::names
