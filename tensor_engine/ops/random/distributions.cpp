#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("Tensor.uniform_(Tensor self, float from_=0, float to=1, *, Generator? generator=None)",
         "Fills with uniform numbers from [from_, to).");
  define("normal(Operand mean, Operand std=1.0, *, Generator? generator=None)",
         "A normal number for each mean and standard deviation.");
  define("normal(float mean, float std, int[] size, *, Generator? generator=None, Options options)",
         "Normal numbers of one mean and standard deviation.");
  define("Tensor.normal_(Tensor self, float mean=0, float std=1, *, Generator? generator=None)",
         "Fills with normal numbers.");
  define("Tensor.log_normal_(Tensor self, float mean=1, float std=2, *, Generator? generator=None)",
         "Fills with the exponentials of normal numbers.");
  define("Tensor.exponential_(Tensor self, float lambd=1, *, Generator? generator=None)",
         "Fills with exponential numbers of rate `lambd`.");
  define("Tensor.cauchy_(Tensor self, float median=0, float sigma=1, *, Generator? generator=None)",
         "Fills with Cauchy numbers.");
  define("Tensor.geometric_(Tensor self, float p, *, Generator? generator=None)",
         "Fills with the numbers of trials up to a first success of probability `p`.");
  define("Tensor.random_(Tensor self, *, Generator? generator=None)",
         "Fills with uniform integers from 0 to the largest that the dtype holds exactly.");
  define("Tensor.random_(Tensor self, int to, *, Generator? generator=None)",
         "Fills with uniform integers from [0, to).");
  define("Tensor.random_(Tensor self, int from_, int? to, *, Generator? generator=None)",
         "Fills with uniform integers from [from_, to).");
  define("bernoulli(Tensor self, *, Generator? generator=None)",
         "Ones with the probabilities in `self`, and otherwise zeros.");
  define("bernoulli(Tensor self, float p, *, Generator? generator=None)",
         "Ones with probability `p`, in the shape and dtype of `self`.");
  define("Tensor.bernoulli_(Tensor self, Operand p=0.5, *, Generator? generator=None)",
         "Fills with ones with probability `p`, and otherwise zeros.");
  define("poisson(Tensor input, Generator? generator=None)", "A Poisson count for each rate.");
  define(
      "multinomial(Tensor self, int num_samples, bool replacement=False, *, Generator? "
      "generator=None)",
      "Draws indices from each row of weights.");
});

}  // namespace
}  // namespace hr::ops
