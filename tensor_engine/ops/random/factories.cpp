#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("rand(int[] size, *, Generator? generator=None, Options options)",
         "Uniform numbers from [0, 1).");
  define("randn(int[] size, *, Generator? generator=None, Options options)",
         "Standard normal numbers.");
  define("randint(int high, int[] size, *, Generator? generator=None, Options options)",
         "Uniform integers from [0, high).");
  define("randint(int low, int high, int[] size, *, Generator? generator=None, Options options)",
         "Uniform integers from [low, high).");
  define("randperm(int n, *, Generator? generator=None, Options options)",
         "The integers below `n` in a random order.");
  define(
      "rand_like(Tensor input, *, Generator? generator=None, MemoryFormat? memory_format=None, "
      "Options options)",
      "`rand` in the shape, dtype and layout of `input`.");
  define(
      "randn_like(Tensor input, *, Generator? generator=None, MemoryFormat? memory_format=None, "
      "Options options)",
      "`randn` in the shape, dtype and layout of `input`.");
  define(
      "randint_like(Tensor input, int high, *, Generator? generator=None, MemoryFormat? "
      "memory_format=None, Options options)",
      "`randint` in the shape, dtype and layout of `input`.");
  define(
      "randint_like(Tensor input, int low, int high, *, Generator? generator=None, MemoryFormat? "
      "memory_format=None, Options options)",
      "The same, from [low, high).");
});

}  // namespace
}  // namespace hr::ops
