/// How an operator is defined, once: its schema, its kernel and its derivatives together.
///
///   const Definitions kDefinitions([] {
///     define("trace(Tensor self)", "The sum of a matrix's diagonal.")
///         .composite([](const Tensor& self) { return sum(diagonal(self)); });
///   });
///
/// The build finds each `define…("schema"` under tensor_engine/ops and writes the C++ functions of
/// tensor_engine/api/operators.h from it, or of the header there that has its folder's name.
/// Python binds the table when it is imported.
///
/// A body takes the schema's parameters in order, as the C++ types that `Type` lists. One that
/// admits None is a std::optional, but for a tensor, which is then undefined.
#pragma once

#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "tensor_engine/dispatch/op.h"

namespace hr::dispatch {
namespace detail {

struct Declared {
  Type type;
  bool optional;
};

template <class T>
struct Unbox {
  static constexpr Declared declared() {
    using Types = std::tuple<Tensor, void, std::vector<Tensor>, Scalar, std::int64_t, double, bool,
                             Dims, DType, Device, MemoryFormat, std::string,
                             std::vector<std::string>, Generator, TensorOptions, std::vector<Dims>>;
    constexpr std::size_t kNumber = []<class... All>(std::tuple<All...>*) {
      std::size_t number = 0;
      (void)((std::is_same_v<T, All> || (++number, false)) || ...);
      return number;
    }(static_cast<Types*>(nullptr));
    static_assert(kNumber < std::tuple_size_v<Types>, "not the C++ type of a schema's type");
    return {static_cast<Type>(kNumber), false};
  }

  static const T& get(const void* value) {
    if constexpr (std::is_same_v<T, Tensor>) {
      static const Tensor kNone;
      return value == nullptr ? kNone : *static_cast<const T*>(value);
    } else {
      return *static_cast<const T*>(value);
    }
  }
};

template <class T>
struct Unbox<std::optional<T>> {
  static constexpr Declared declared() { return {Unbox<T>::declared().type, true}; }
  static std::optional<T> get(const void* value) {
    return value == nullptr ? std::nullopt : std::optional(*static_cast<const T*>(value));
  }
};

template <class F, bool kLead, class R, class... P>
Results run(const void* closure, [[maybe_unused]] Arguments arguments,
            [[maybe_unused]] const void* lead) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) -> Results {
    const auto invoke = [&] {
      return (*static_cast<const F*>(closure))(
          Unbox<std::decay_t<P>>::get(kLead && I == 0 ? lead : arguments[I - (kLead && I > 0)])...);
    };
    if constexpr (std::is_void_v<R>) {
      invoke();
      return {};
    } else if constexpr (std::is_same_v<R, bool>) {
      return number_tensor(invoke());
    } else {
      return invoke();
    }
  }(std::index_sequence_for<P...>());
}

struct TypedBody {
  Body body;
  std::span<const Declared> parameters;
};

template <bool kLead, class F, class R, class... P>
TypedBody typed(F function, std::function<R(P...)>* /*signature*/) {
  // Plain functions of one signature share their code.
  using Stored = std::conditional_t<std::is_convertible_v<F, R (*)(P...)>, R (*)(P...), F>;
  static constexpr std::array<Declared, sizeof...(P)> kParameters{
      Unbox<std::decay_t<P>>::declared()...};
  return {{run<Stored, kLead, R, P...>, std::make_shared<Stored>(std::move(function))},
          kParameters};
}

template <bool kLead, class F>
TypedBody typed(F function) {
  return typed<kLead>(function, static_cast<decltype(std::function(function))*>(nullptr));
}

}  // namespace detail

/// Each method throws std::logic_error if its function does not fit the schema. The forms that a
/// body does not give (functional, in place, out=) are made from the one that it does.
class Definition {
 public:
  explicit Definition(Op& op) : op_(op) {}

  /// Made of other operators, from which it gets its derivatives and its devices. If the schema
  /// has only the in-place form, this is that form, and returns nothing.
  template <class F>
  Definition& composite(F body) {
    return set(Kind::composite, detail::typed<false>(body));
  }

  /// Returns new tensors. Operators that a kernel calls are not recorded.
  template <class F>
  Definition& kernel(F body) {
    return set(Kind::kernel, detail::typed<false>(body));
  }

  /// A kernel whose first parameter is an offer: an undefined tensor, or one that the caller wants
  /// the result in. If that has the result's shape and dtype, and overlaps no argument in a way
  /// that matters, it may fill and return it. Otherwise it returns a new tensor.
  template <class F>
  Definition& writer(F body) {
    return set(Kind::writer, detail::typed<true>(body));
  }

  /// A kernel that changes `self`, and returns nothing. `self` does not overlap itself, unless the
  /// operator is `fill` or `zero`, but another argument may overlap it.
  template <class F>
  Definition& mutation(F body) {
    return set(Kind::mutation, detail::typed<false>(body));
  }

  /// Returns a `view_of` its first argument, or a list of them.
  template <class F>
  Definition& view(F body) {
    return set(Kind::view, detail::typed<false>(body));
  }

  /// The body that was just given serves a GPU too. See Note [Kernels on a GPU].
  Definition& anywhere();

  /// Another body of the same kind, for a GPU alone.
  template <class F>
  Definition& on_gpu(F body) {
    return set_for_gpu(detail::typed<false>(body));
  }

  /// Its tensors need not be on one device.
  Definition& mixes_devices();

  /// The gradient of one input, written in operators. `spec` is "INPUT" or "INPUT: NEED, NEED…",
  /// and `body` takes the result's gradient and then the needs. Only they are kept.
  ///
  /// A need is a parameter, `result`, or a name from a tuple result, and may end in `.shape`,
  /// `.strides`, `.offset`, `.dtype`, or `.shapes` for a list. With several results, the gradient
  /// is the first one's, or a std::vector of all. The gradient of a list is a std::vector.
  ///
  /// Gradients that share their work are given together: `spec` starts "INPUT, INPUT…", and `body`
  /// returns a tuple or a std::vector. Its need `wanted` is a Dims with a 0 or a 1 for each input.
  ///
  /// What `body` returns is summed to the input's shape and cast to its dtype. Undefined is zero.
  template <class F>
  Definition& derivative(std::string_view spec, F body) {
    return add_derivative(spec, detail::typed<true>(body));
  }

  /// No gradient flows through the operator, or to this input.
  Definition& constant();
  Definition& constant(std::string_view input);

  /// Without a rule, the operator refuses tensors whose dimensions have names.
  Definition& names(NameRule rule);

  /// Under autocast its arguments are converted first, and nothing that it calls converts again.
  Definition& autocast(Precision precision);

  /// Another name in Python.
  Definition& also(std::string name);

  /// An old order of the parameters, as a schema, which Python takes with a warning.
  Definition& formerly(std::string_view schema);

  /// An untyped body, for families of operators that read the schema themselves.
  Definition& set(Kind kind, Body body);
  const Op& op() const { return op_; }

 private:
  Definition& set(Kind kind, detail::TypedBody typed);
  Definition& set_for_gpu(detail::TypedBody typed);
  Definition& add_derivative(std::string_view spec, detail::TypedBody typed);

  Op& op_;
};

/// `summary` is one sentence, for the docstring and the manual. See Note [Schemas].
Definition define(std::string_view schema, std::string_view summary);

/// As a global, this runs a file's definitions when the table is first used.
struct Definitions {
  explicit Definitions(void (*define_all)());
};

}  // namespace hr::dispatch
