/// Copies that repeat, turn or pad a tensor.
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("Tensor.repeat(Tensor self, int[] repeats)",
         "Copies of the whole tensor along each dimension.");
  define("tile(Tensor self, int[] dims)", "Copies of the whole tensor along the last dimensions.");
  define("repeat_interleave(Tensor self, Tensor repeats, int? dim=None, *, int? output_size=None)",
         "Each part along a dimension, as many times as `repeats` says for it.");
  define("repeat_interleave(Tensor self, int repeats, int? dim=None, *, int? output_size=None)",
         "Each part along a dimension, `repeats` times.");
  define("repeat_interleave(Tensor repeats, *, int? output_size=None)",
         "Each number from 0 on, as many times as `repeats` says for it.");
  define("flip(Tensor self, int[] dims)", "Reversed along the given dimensions.");
  define("fliplr(Tensor self)", "With the columns reversed.");
  define("flipud(Tensor self)", "With the rows reversed.");
  define("roll(Tensor self, int[] shifts, int[] dims=[])",
         "Shifted along dimensions, so that what leaves one end enters the other.");
  define("rot90(Tensor self, int k=1, int[] dims=[0, 1])",
         "Turned by `k` quarters in the plane of two dimensions.");
  define("constant_pad_nd(Tensor input, int[] pad, Scalar value=0)",
         "Padded with one value, from the last dimension back; a negative width cuts.");
  define("pad(Tensor input, int[] pad, str mode='constant', float? value=None)",
         "Padded from the last dimension back: constant, reflect, replicate or circular.");
});

}  // namespace
}  // namespace hr::ops
