/// Operators on bits and on truth values.
#include "tensor_engine/elements/comparisons.h"
#include "tensor_engine/ops/pointwise/kernel.h"

namespace hr::ops {
namespace {

constexpr DTypes kBits = kBool | kIntegers;

const Definitions kDefinitions([] {
  define_map<kBits>("bitwise_not[_](Tensor self)", "`~self`.", element::Not()).constant();
  define_map<kBits>("bitwise_and[_](Operand self, Operand other)", "The bits that are set in both.",
                    element::And())
      .constant();
  define_map<kBits>("bitwise_or[_](Operand self, Operand other)",
                    "The bits that are set in either.", element::Or())
      .constant();
  define_map<kBits>("bitwise_xor[_](Operand self, Operand other)",
                    "The bits that are set in just one.", element::Xor())
      .constant();

  define_map<kIntegers>("bitwise_left_shift[_](Operand self, Operand other)", "`self << other`.",
                        element::ShiftLeft())
      .constant();

  define_map<kIntegers>("bitwise_right_shift[_](Operand self, Operand other)",
                        "`self >> other`, which keeps the sign.", element::ShiftRight())
      .constant();

  define_map<kBool, kLogical>("logical_not[_](Tensor self)", "Whether an element is zero.",
                              element::Not())
      .constant();
  define_map<kBool, kLogical>("logical_and[_](Tensor self, Tensor other)",
                              "Whether both are other than zero.", element::And())
      .constant();
  define_map<kBool, kLogical>("logical_or[_](Tensor self, Tensor other)",
                              "Whether either is other than zero.", element::Or())
      .constant();
  define_map<kBool, kLogical>("logical_xor[_](Tensor self, Tensor other)",
                              "Whether just one is other than zero.", element::Xor())
      .constant();
});

}  // namespace
}  // namespace hr::ops
