/// Reads a graph's file, and trusts nothing in it.
#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/graph/file/file.h"
#include "tensor_engine/graph/file/format.h"
#include "tensor_engine/saving/file.h"

namespace hr::graph {
namespace {

using dispatch::Op;
using Json = simdjson::dom::element;
using JsonList = simdjson::dom::array;

[[noreturn]] void refuse(std::string_view what, std::string_view found) {
  throw std::invalid_argument(fmt::format("{} is not {}", quote(found.substr(0, 80)), what));
}

/// The number of `name` among the `count` values of an enum.
template <class Enum>
Enum named(std::string_view name, int count, std::string_view what) {
  for (int i = 0; i < count; ++i) {
    if (name_of(static_cast<Enum>(i)) == name) {
      return static_cast<Enum>(i);
    }
  }
  refuse(what, name);
}

template <class T>
T number_in(std::string_view text) {
  T number{};
  if (const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
      error != std::errc() || stop != text.end()) {
    refuse("a number", text);
  }
  return number;
}

template <class T>
T field_or(Json object, std::string_view key, T absent) {
  const auto found = object[key];
  return found.error() == simdjson::NO_SUCH_FIELD ? absent : static_cast<T>(found);
}

Dims dims_in(JsonList list) {
  Dims dims;
  for (const std::int64_t size : list) {
    dims.push_back(size);
  }
  return dims;
}

/// An operator of this program, and where each stored argument goes among its parameters.
struct Match {
  const Op* op = nullptr;
  std::vector<std::size_t> places;
};

/// A later release may have given the operator more parameters, which have defaults.
std::optional<Match> match(const Op& op, const std::vector<std::string_view>& spellings) {
  Match found{&op, std::vector<std::size_t>(spellings.size())};
  std::size_t matched = 0;
  for (std::size_t i = 0; i < op.parameters.size(); ++i) {
    const auto stored = std::ranges::find(spellings, format::spelling_of(op.parameters[i]));
    if (stored != spellings.end()) {
      found.places[stored - spellings.begin()] = i;
      ++matched;
    } else if (op.parameters[i].default_text.empty()) {
      return std::nullopt;
    }
  }
  return matched == spellings.size() ? std::optional(found) : std::nullopt;
}

Match operator_in(JsonList parts, std::string& missing) {
  const std::string_view name = parts.at(0);
  std::vector<std::string_view> spellings;
  for (std::size_t i = 1; i < parts.size() && i <= dispatch::kMaxParameters + 1; ++i) {
    spellings.push_back(parts.at(i));
  }
  Match best;
  for (const Op& op : dispatch::operators()) {
    const std::optional<Match> found = op.name == name ? match(op, spellings) : std::nullopt;
    if (found && (best.op == nullptr || op.parameters.size() < best.op->parameters.size())) {
      best = *found;
    }
  }
  if (best.op == nullptr && missing.size() < 2000) {
    missing += (missing.empty() ? "" : ", ") + quote(name.substr(0, 80));
  }
  return best;
}

Tensor laid_out(Tensor stored, Json layout) {
  if (static_cast<bool>(layout["complex128"])) {
    if (stored.dtype() != DType::float64 || stored.dim() == 0 || stored.size(-1) != 2) {
      refuse("the shape of complex numbers", to_string(stored.shape()));
    }
    const Dims shape = stored.shape().without(stored.shape().size() - 1);
    stored = Tensor(stored.storage(), DType::complex128, shape, contiguous_strides(shape));
  }
  Tensor tensor = detached(stored.permute(dims_in(layout["order"])));
  tensor.impl()->is_number = static_cast<bool>(layout["number"]) && tensor.dim() == 0;
  return tensor;
}

class Reader {
 public:
  Graph read(Json root, const NamedTensors& stored) && {
    std::string missing;
    for (const JsonList parts : JsonList(root["operators"])) {
      operators_.push_back(operator_in(parts, missing));
    }
    if (!missing.empty()) {
      throw DataError(fmt::format(
          "needs operators that this program lacks: {}. Load their extension, or use a runtime "
          "that has them.",
          missing));
    }
    for (const Json layout : JsonList(root["tensors"])) {
      tensors_.push_back(laid_out(item(stored, tensors_.size(), "a tensor").second, layout));
    }
    for (const Json fields : JsonList(root["nodes"])) {
      try {
        nodes_.push_back(add(fields));
      } catch (const std::exception& error) {
        throw Error(fmt::format("in node {}, {}", nodes_.size(), error.what()));
      }
    }
    graph_.check();
    return std::move(graph_);
  }

 private:
  template <class T>
  static const T& item(const std::vector<T>& all, std::uint64_t number, std::string_view what) {
    if (number >= all.size()) {
      refuse(fmt::format("the number of {}", what), std::to_string(number));
    }
    return all[number];
  }

  template <class T>
  std::optional<T> optional_in(Json json) {
    const Term term = term_in(json, kMaxDepth);
    if (!term.is_none() && term.get_if<T>() == nullptr) {
      refuse("an option", to_string(term));
    }
    return term.is_none() ? std::nullopt : std::optional(*term.get_if<T>());
  }

  std::vector<Term> terms_in(JsonList list, std::size_t skipped, int depth) {
    std::vector<Term> terms;
    for (const Json json : list) {
      if (skipped > 0) {
        --skipped;
      } else {
        terms.push_back(term_in(json, depth));
      }
    }
    return terms;
  }

  Term tagged_in(JsonList parts, int depth) {
    const std::string_view tag = parts.at(0);
    if (tag == "node") {
      return item(nodes_, parts.at(1), "an earlier node");
    }
    if (tag == "tensor") {
      return item(tensors_, parts.at(1), "a tensor");
    }
    if (tag == "float") {
      return number_in<double>(parts.at(1));
    }
    if (tag == "complex") {
      return Scalar(std::complex(number_in<double>(parts.at(1)), number_in<double>(parts.at(2))));
    }
    if (tag == "dtype") {
      return named<DType>(parts.at(1), kDTypeCount, "a dtype");
    }
    if (tag == "cpu") {
      return Device::cpu();
    }
    if (tag == "cuda") {
      const std::int64_t index = parts.at(1);
      if (index < -1 || index > 1 << 16) {
        refuse("a GPU", std::to_string(index));
      }
      return Device::cuda(static_cast<int>(index));
    }
    if (tag == "options") {
      return TensorOptions{optional_in<DType>(parts.at(1)), optional_in<Device>(parts.at(2)),
                           static_cast<bool>(parts.at(3))};
    }
    if (tag == "memory_format") {
      return static_cast<MemoryFormat>(place_in(format::kMemoryFormats, parts.at(1)));
    }
    Group group{static_cast<Group::Kind>(place_in(format::kGroups, tag)),
                terms_in(parts, 1, depth + 1)};
    if ((group.kind == Group::Kind::dict && group.items.size() % 2 != 0) ||
        (group.kind == Group::Kind::slice && group.items.size() != 3)) {
      refuse(fmt::format("the length of a {}", tag), std::to_string(group.items.size()));
    }
    return group;
  }

  static std::size_t place_in(std::span<const std::string_view> names, std::string_view name) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      refuse("a known tag", name);
    }
    return static_cast<std::size_t>(found - names.begin());
  }

  Term term_in(Json json, int depth) {
    if (depth > kMaxDepth + 1) {
      throw std::invalid_argument(fmt::format("an argument is more than {} deep", kMaxDepth));
    }
    if (json.is_null()) {
      return {};
    }
    if (json.is_bool()) {
      return static_cast<bool>(json);
    }
    if (json.is_string()) {
      return std::string(std::string_view(json));
    }
    return json.is_array() ? tagged_in(json, depth) : Term(static_cast<std::int64_t>(json));
  }

  static std::vector<Term> in_place_of_parameters(const Match& found, std::vector<Term> stored) {
    if (stored.size() != found.places.size()) {
      refuse("the number of arguments of " + found.op->name, std::to_string(stored.size()));
    }
    std::vector<Term> arguments;
    arguments.reserve(found.op->parameters.size());
    for (const dispatch::Parameter& parameter : found.op->parameters) {
      arguments.push_back(term_of(parameter.type, parameter.default_value.get()));
    }
    for (std::size_t i = 0; i < stored.size(); ++i) {
      arguments[found.places[i]] = std::move(stored[i]);
    }
    return arguments;
  }

  Node* add(Json fields) {
    const auto text = [&](std::string_view key) {
      return std::string(field_or<std::string_view>(fields, key, ""));
    };
    Step step{.kind = named<Kind>(fields["kind"], static_cast<int>(Kind::output) + 1, "a kind"),
              .in_place = field_or(fields, "in_place", false),
              .no_grad = field_or(fields, "no_grad", false),
              .target = text("target"),
              .module_path = text("module_path"),
              .module_type = text("module_type")};
    std::vector<Term> arguments = terms_in(fields["arguments"], 0, 0);
    if (step.kind == Kind::call) {
      const Match& found = item(operators_, fields["operator"], "an operator");
      step.op = found.op;
      arguments = in_place_of_parameters(found, std::move(arguments));
    } else if (step.kind == Kind::builtin) {
      step.builtin = named<Builtin>(fields["builtin"], kBuiltinCount, "a builtin");
    } else if (step.kind == Kind::input || step.kind == Kind::output) {
      step.signature = Signature::parse(fields["signature"]);
    } else {
      step.tensor = item(tensors_, fields["tensor"], "a tensor");
      if (field_or(fields, "requires_grad", false)) {
        step.tensor.requires_grad_();
      }
    }
    if (const std::string dtype = text("dtype"); !dtype.empty()) {
      step.example = {named<DType>(dtype, kDTypeCount, "a dtype"), dims_in(fields["shape"])};
      element_count(step.example->shape);
    }
    return graph_.add(std::move(step), std::move(arguments), {}, text("name"));
  }

  Graph graph_;
  std::vector<Match> operators_;
  std::vector<Tensor> tensors_;
  std::vector<Node*> nodes_;
};

Graph graph_in(const safetensors::Contents& contents) {
  const auto entry = [&](std::string_view key) -> const std::string& {
    const auto found = contents.metadata.find(key);
    if (found == contents.metadata.end()) {
      throw DataError(fmt::format("is not a saved graph, or is damaged: it has no '{}'.", key));
    }
    return found->second;
  };
  try {
    const auto version = number_in<std::uint64_t>(entry(format::kVersionKey));
    if (version > format::kVersion) {
      throw DataError(
          fmt::format("is a graph of format version {}, and this headrace reads up to {}. Upgrade "
                      "headrace.",
                      version, format::kVersion));
    }
    const std::string& text = entry(format::kGraphKey);
    if (version == 0 ||
        entry(format::kChecksumKey) != format::checksum_of(text, contents.tensors)) {
      throw DataError("is damaged: its contents do not match their checksum.");
    }
    const dispatch::Scoped<dispatch::Observer*> unseen(dispatch::modes().observer, nullptr);
    simdjson::dom::parser parser;
    return Reader().read(parser.parse(text), contents.tensors);
  } catch (const DataError&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw DataError("is damaged: " + printable(error.what()));
  }
}

Graph load_from(const std::function<safetensors::Contents()>& read, const std::string& name) {
  try {
    return graph_in(read());
  } catch (const DataError& error) {
    throw DataError(quote(name) + " " + error.what());
  }
}

}  // namespace

Graph load(const std::string& path) {
  return load_from([&] { return safetensors::read_file(path); }, path);
}

Graph load_from_bytes(std::string_view bytes, const std::string& name) {
  return load_from([&] { return safetensors::read_bytes(bytes); }, name);
}

}  // namespace hr::graph
