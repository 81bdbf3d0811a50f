#include "tensor_engine/graph/evaluate.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <stdexcept>

#include "base/error.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/graph/interpreter.h"

namespace hr::graph {
namespace {

using dispatch::Type;
using Boxed = std::shared_ptr<const void>;

template <class T>
Boxed boxed(T value) {
  return std::make_shared<T>(std::move(value));
}

template <class T>
Boxed boxed_as(const Term& value, std::string_view expected) {
  if (value.get_if<T>() == nullptr) {
    throw TypeError(fmt::format("expected {}, found {}", expected, describe(value)));
  }
  return boxed(*value.get_if<T>());
}

Term number_in(const Term& value) {
  const auto* tensor = value.get_if<Tensor>();
  return tensor != nullptr && tensor->numel() == 1 ? Term(tensor->item()) : value;
}

Boxed boxed_list(const dispatch::Parameter& parameter, const Term& value) {
  if (parameter.type == Type::integers) {
    Dims numbers;
    for (const Term& item :
         value.get_if<Group>() != nullptr ? std::span(value.items()) : std::span(&value, 1)) {
      numbers.push_back(number_in(item).integer());
    }
    return boxed(std::move(numbers));
  }
  if (parameter.type == Type::tensors) {
    std::vector<Tensor> tensors;
    for (const Term& item : value.items()) {
      tensors.push_back(item.is_none() && parameter.optional ? Tensor() : item.tensor());
    }
    return boxed(std::move(tensors));
  }
  std::vector<std::string> texts;
  for (const Term& item : value.items()) {
    texts.push_back(item.text());
  }
  return boxed(std::move(texts));
}

Boxed boxed_for(const dispatch::Parameter& parameter, const Term& value) {
  switch (parameter.type) {
    case Type::tensor:
      return boxed(value.tensor());
    case Type::operand:
      return boxed(value.get_if<Tensor>() != nullptr ? value.tensor()
                                                     : number_tensor(value.scalar()));
    case Type::scalar:
      return boxed(number_in(value).scalar());
    case Type::integer:
      return boxed(number_in(value).integer());
    case Type::real:
      return boxed(number_in(value).real());
    case Type::boolean:
      return boxed(value.boolean());
    case Type::dtype:
      return boxed_as<DType>(value, "a dtype");
    case Type::device:
      return boxed_as<Device>(value, "a device");
    case Type::memory_format:
      return boxed_as<MemoryFormat>(value, "a memory format");
    case Type::text:
      return boxed(value.text());
    case Type::generator:
      return boxed_as<Generator>(value, "a generator");
    case Type::options:
      return boxed_as<TensorOptions>(value, "a tensor's options");
    case Type::integers:
    case Type::tensors:
    case Type::texts:
      return boxed_list(parameter, value);
    default:
      throw TypeError("a graph has no value of this type");
  }
}

template <class T>
const T& unboxed(const void* argument) {
  return *static_cast<const T*>(argument);
}

template <class T>
Term list_of(const void* argument) {
  const auto& items = unboxed<std::vector<T>>(argument);
  return Term::list({items.begin(), items.end()});
}

std::int64_t checked(bool overflowed, const std::int64_t& result) {
  if (overflowed) {
    throw Error("an integer overflows: it does not fit in 64 bits");
  }
  return result;
}

std::int64_t whole_result(Builtin builtin, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  switch (builtin) {
    case Builtin::add:
      return checked(__builtin_add_overflow(a, b, &result), result);
    case Builtin::sub:
      return checked(__builtin_sub_overflow(a, b, &result), result);
    case Builtin::mul:
      return checked(__builtin_mul_overflow(a, b, &result), result);
    case Builtin::floordiv:
      return b == -1 ? whole_result(Builtin::sub, 0, a)
                     : (a / b) - static_cast<int>(a % b != 0 && (a < 0) != (b < 0));
    case Builtin::mod:
      result = b == -1 ? 0 : a % b;
      return result != 0 && (result < 0) != (b < 0) ? result + b : result;
    default:
      for (result = 1; b > 0; b /= 2) {
        result = b % 2 == 1 ? whole_result(Builtin::mul, result, a) : result;
        a = b > 1 ? whole_result(Builtin::mul, a, a) : a;
      }
      return result;
  }
}

double real_result(Builtin builtin, double a, double b) {
  switch (builtin) {
    case Builtin::add:
      return a + b;
    case Builtin::sub:
      return a - b;
    case Builtin::mul:
      return a * b;
    case Builtin::truediv:
      return a / b;
    case Builtin::floordiv:
      return std::round((a - real_result(Builtin::mod, a, b)) / b);
    case Builtin::mod: {
      const double rest = std::fmod(a, b);
      return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    default:
      return std::pow(a, b);
  }
}

Term arithmetic(Builtin builtin, const Term& a, const Term& b) {
  const bool divides = builtin >= Builtin::truediv && builtin <= Builtin::mod;
  if (divides ? b.real() == 0 : builtin == Builtin::pow && a.real() == 0 && b.real() < 0) {
    throw Error("division by zero");
  }
  if (a.get_if<std::int64_t>() != nullptr && b.get_if<std::int64_t>() != nullptr &&
      builtin != Builtin::truediv && (builtin != Builtin::pow || b.integer() >= 0)) {
    return whole_result(builtin, a.integer(), b.integer());
  }
  return real_result(builtin, a.real(), b.real());
}

}  // namespace

Boxed argument_of(const dispatch::Parameter& parameter, const Term& value) {
  if (value.is_none() && parameter.optional && parameter.type != Type::tensors) {
    return nullptr;
  }
  try {
    return boxed_for(parameter, value);
  } catch (const TypeError& error) {
    throw TypeError(fmt::format("argument '{}': {}", parameter.name, error.what()));
  }
}

Term term_of(Type type, const void* argument) {
  if (argument == nullptr) {
    return {};
  }
  switch (type) {
    case Type::tensor:
    case Type::operand: {
      const auto& tensor = unboxed<Tensor>(argument);
      return type == Type::operand && tensor.defined() && tensor.impl()->is_number
                 ? Term(cpu::load_scalar(tensor.raw_data(), tensor.dtype()))
                 : Term(tensor);
    }
    case Type::tensors:
      return list_of<Tensor>(argument);
    case Type::scalar:
      return unboxed<Scalar>(argument);
    case Type::integer:
      return unboxed<std::int64_t>(argument);
    case Type::real:
      return unboxed<double>(argument);
    case Type::boolean:
      return unboxed<bool>(argument);
    case Type::integers:
      return unboxed<Dims>(argument);
    case Type::dtype:
      return unboxed<DType>(argument);
    case Type::device:
      return unboxed<Device>(argument);
    case Type::memory_format:
      return unboxed<MemoryFormat>(argument);
    case Type::text:
      return unboxed<std::string>(argument);
    case Type::texts:
      return list_of<std::string>(argument);
    case Type::generator:
      return Term(Term::Data(unboxed<Generator>(argument)));
    case Type::options:
      return unboxed<TensorOptions>(argument);
    default:
      throw TypeError("a graph has no value of this type");
  }
}

Term invoke(const Step& step, dispatch::Arguments arguments) {
  std::optional<NoGradGuard> unrecorded;
  if (step.no_grad) {
    unrecorded.emplace();
  }
  if (step.in_place) {
    dispatch::call_in_place(*step.op, arguments);
    return unboxed<Tensor>(arguments[0]);
  }
  dispatch::Results results = dispatch::call(*step.op, arguments);
  switch (step.op->returns) {
    case dispatch::Returns::tensor:
      return std::move(results.one);
    case dispatch::Returns::boolean:
      return results.one.item().to_bool();
    default:
      return Term::tuple({results.all().begin(), results.all().end()});
  }
}

Term compute(Builtin builtin, const Term& a, const Term& b) {
  switch (builtin) {
    case Builtin::item:
      return a.at(b);
    case Builtin::size:
      return a.tensor().size(b.integer());
    case Builtin::expect_length:
      if (a.get_if<Group>() == nullptr || length_of(*a.get_if<Group>()) != b.integer()) {
        throw Error(fmt::format("the graph was recorded for {} items here, but this is {}",
                                b.integer(), describe(a)));
      }
      return {};
    case Builtin::expect_equal:
      if (a != b) {
        throw Error(fmt::format("the graph was recorded for {} here, but this is {}", describe(b),
                                describe(a)));
      }
      return {};
    default:
      return arithmetic(builtin, a, b);
  }
}

Term evaluate(const Step& step, std::span<const Term> arguments) {
  if (step.kind == Kind::builtin && arguments.size() == 2) {
    return compute(step.builtin, arguments[0], arguments[1]);
  }
  if (step.kind != Kind::call || step.op == nullptr ||
      arguments.size() != step.op->parameters.size()) {
    throw TypeError("only a call or a builtin can be evaluated, with all of its arguments");
  }
  std::array<Boxed, dispatch::kMaxParameters> kept;
  std::array<const void*, dispatch::kMaxParameters> pointers{};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    kept[i] = argument_of(step.op->parameters[i], arguments[i]);
    pointers[i] = kept[i].get();
  }
  return invoke(step, pointers.data());
}

}  // namespace hr::graph
