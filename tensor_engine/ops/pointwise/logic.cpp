/// Operators on bits and on truth values.
#include "tensor_engine/ops/pointwise/elements.h"
#include "tensor_engine/ops/pointwise/kernel.h"

namespace hr::ops {
namespace {

using namespace element;

constexpr DTypes kBits = kBool | kIntegers;
constexpr auto kAnd = []<class T>(T a, T b) -> T { return static_cast<T>(a & b); };
constexpr auto kOr = []<class T>(T a, T b) -> T { return static_cast<T>(a | b); };
constexpr auto kXor = []<class T>(T a, T b) -> T { return static_cast<T>(a ^ b); };
constexpr auto kNot = []<class T>(T x) -> T {
  if constexpr (std::is_same_v<T, bool>) {
    return !x;
  } else {
    return static_cast<T>(~x);
  }
};

/// A negative distance shifts everything out, as one past the width does.
template <class T>
bool is_within(T distance) {
  return static_cast<Bits<T>>(distance) < 8 * sizeof(T);
}

const Definitions kDefinitions([] {
  define_map<kBits>("bitwise_not[_](Tensor self)", "`~self`.", kNot).constant();
  define_map<kBits>("bitwise_and[_](Operand self, Operand other)", "The bits that are set in both.",
                    kAnd)
      .constant();
  define_map<kBits>("bitwise_or[_](Operand self, Operand other)",
                    "The bits that are set in either.", kOr)
      .constant();
  define_map<kBits>("bitwise_xor[_](Operand self, Operand other)",
                    "The bits that are set in just one.", kXor)
      .constant();

  define_map<kIntegers>("bitwise_left_shift[_](Operand self, Operand other)", "`self << other`.",
                        []<class T>(T a, T b) -> T {
                          return is_within(b) ? static_cast<T>(static_cast<Bits<T>>(a) << b) : T();
                        })
      .constant();

  define_map<kIntegers>(
      "bitwise_right_shift[_](Operand self, Operand other)",
      "`self >> other`, which keeps the sign.",
      []<class T>(T a, T b) -> T {
        return static_cast<T>(is_within(b) ? a >> b : -static_cast<int>(is_negative(a)));
      })
      .constant();

  define_map<kBool, kLogical>("logical_not[_](Tensor self)", "Whether an element is zero.", kNot)
      .constant();
  define_map<kBool, kLogical>("logical_and[_](Tensor self, Tensor other)",
                              "Whether both are other than zero.", kAnd)
      .constant();
  define_map<kBool, kLogical>("logical_or[_](Tensor self, Tensor other)",
                              "Whether either is other than zero.", kOr)
      .constant();
  define_map<kBool, kLogical>("logical_xor[_](Tensor self, Tensor other)",
                              "Whether just one is other than zero.", kXor)
      .constant();
});

}  // namespace
}  // namespace hr::ops
