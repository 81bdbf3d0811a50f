/// Makes an elementwise operator of a functor on scalars:
///
///   define_map<kFloats>(schema, summary, element::Negative());
///
/// The functor is compiled for each dtype of the set, and what it returns there decides the dtype
/// of the result. 16-bit floats use its float32 form, unless the set names them. It is a struct
/// without state from elements/functors.h, where a GPU finds it too, and names its return type.
#pragma once

#include <array>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "tensor_engine/cpu/dtypes.h"
#include "tensor_engine/cpu/map.h"
#include "tensor_engine/cpu/simd.h"
#include "tensor_engine/cuda/maps/map.h"
#include "tensor_engine/elements/types.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {

using cpu::DTypes;
using cpu::kBool;
using cpu::kComplexes;
using cpu::kFloats;
using cpu::kIntegers;

inline constexpr DTypes kReals = kIntegers | kFloats;
inline constexpr DTypes kInexact = kFloats | kComplexes;
inline constexpr DTypes kNumbers = kReals | kComplexes;

using Traits = unsigned;

/// Integers and booleans become the default floating dtype.
inline constexpr Traits kFloating = 1;

/// Every input becomes a boolean, or only the first does.
inline constexpr Traits kLogical = 2;
inline constexpr Traits kMasked = 4;

/// The functor cannot be vectorised, so it is compiled once and worth a thread sooner.
inline constexpr Traits kSlow = 8;

/// It is the function of this name in Note [Vector mathematics].
inline constexpr Traits kLibrary = 16 | kSlow;

/// An input of no dimensions is not first rounded to a 16-bit float.
inline constexpr Traits kFineScalars = 32;

using Inputs = std::initializer_list<const Tensor*>;

/// The loops of one functor, with broadcasting and type promotion.
class Kernel {
 public:
  /// A GPU runs `functor` for each dtype that has a loop.
  Kernel(std::string_view name, Traits traits, std::size_t arity, const cuda::Functor& functor)
      : name_(name), traits_(traits), arity_(arity), functor_(&functor) {}

  /// A writer. `settings` are the functor's last arguments, and have no say in the dtype.
  Tensor operator()(const Tensor& offer, Inputs inputs,
                    std::initializer_list<Scalar> settings = {}) const;
  Tensor run(const Tensor& offer, std::span<const Tensor* const> inputs,
             std::size_t settings) const;

  void add(DType input, DType result, cpu::Loop loop);

  /// Sets the loop of a dtype that is also the result's, whatever the traits say. A GPU
  /// still computes a 16-bit float as float32.
  void replace(DType dtype, const cpu::Loop& loop);
  std::string_view name() const { return name_; }
  std::size_t arity() const { return arity_; }

 private:
  DType common_dtype(std::span<const Tensor* const> inputs) const;

  std::string_view name_;
  Traits traits_;
  std::size_t arity_;
  const cuda::Functor* functor_;

  /// Those that `add` was given, which the functor takes as they are.
  DTypes added_ = 0;
  std::array<cpu::Loop, kDTypeCount> loops_;
  std::array<DType, kDTypeCount> results_{};
};

template <class F>
const cuda::Functor& functor_of() {
  return cuda::Functor::of<F>("tensor_engine/elements/functors.h");
}

template <class F, class T, class... Earlier>
constexpr std::size_t arity_of() {
  if constexpr (std::is_invocable_v<F, Earlier..., T>) {
    return sizeof...(Earlier) + 1;
  } else {
    return arity_of<F, T, Earlier..., T>();
  }
}

template <class F, class T, class Indices = std::make_index_sequence<arity_of<F, T>()>>
struct Elementwise;

/// The loop of `F` on elements of type `T`.
template <class F, class T, std::size_t... I>
struct Elementwise<F, T, std::index_sequence<I...>> {
  using Result = decltype(F()((void(I), T())...));

  static void run(void* out, const void* const* in, std::int64_t count, void* /*context*/) {
    auto* target = static_cast<element::Stored<Result>*>(out);
    const element::Stored<T>* const sources[] = {static_cast<const element::Stored<T>*>(in[I])...};
    HR_INDEPENDENT
    for (std::int64_t i = 0; i < count; ++i) {
      target[i] = F()(static_cast<T>(sources[I][i])...);
    }
  }
};

template <DTypes kSet, Traits kTraits, class F>
void add_loops(Kernel& kernel) {
  if constexpr (kSet != 0) {
    constexpr auto kDType = static_cast<DType>(std::countr_zero(kSet));
    using Typed = Elementwise<F, cpu::TypeOf<kDType>>;
    if constexpr ((kTraits & kSlow) != 0 || is_complex(kDType)) {
      kernel.add(kDType, kDTypeOf<typename Typed::Result>, {Typed::run});
    } else {
      kernel.add(kDType, kDTypeOf<typename Typed::Result>, {cpu::at_best_level<Typed::run>()});
    }
    add_loops<(kSet & (kSet - 1)), kTraits, F>(kernel);
  }
}

template <DTypes kSet, Traits kTraits = 0, class F>
Kernel kernel_of(std::string_view name, F /*functor*/) {
  using First = cpu::TypeOf<static_cast<DType>(std::countr_zero(kSet))>;
  Kernel kernel(name, kTraits, arity_of<F, First>(), functor_of<F>());
  add_loops<kSet, kTraits, F>(kernel);
  return kernel;
}

/// An operator whose dimensions' names broadcast, and whose body is yet to be given.
Definition define_pointwise(std::string_view schema, std::string_view summary);

/// Makes `kernel` the body of an operator whose parameters are its inputs.
Definition with_kernel(Definition definition, const Kernel& kernel);

template <DTypes kSet, Traits kTraits = 0, class F>
Definition define_map(std::string_view schema, std::string_view summary, F functor) {
  const Definition definition = define_pointwise(schema, summary);
  return with_kernel(definition, kernel_of<kSet, kTraits>(definition.op().name, functor));
}

/// Whether any element, converted to `dtype`, is zero.
bool has_zero(const Tensor& tensor, DType dtype);

inline bool is_number(const Tensor& tensor) {
  return tensor.impl()->is_number;
}

// For derivatives.

/// A number stays one, and so keeps its precision.
Tensor conjugate(const Tensor& tensor);

/// `grad * conj(factor)` and `grad / conj(divisor)`: the chain rule for a holomorphic function.
Tensor chain(const Tensor& grad, const Tensor& factor);
Tensor chain(const Tensor& grad, const Scalar& factor);
Tensor chain_over(const Tensor& grad, const Tensor& divisor);

Tensor same_gradient(const Tensor& grad);
Tensor zero_gradient(const Tensor& grad);

}  // namespace hr::ops
