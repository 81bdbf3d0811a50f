/// New tensors of random numbers.
#include "tensor_engine/ops/random/draws.h"

namespace hr::ops {
namespace {

Tensor floats(const Dims& size, const TensorOptions& options) {
  return allocate(size, options.dtype.value_or(get_default_dtype()));
}

Tensor integers(const Dims& size, const TensorOptions& options) {
  return allocate(size, options.dtype.value_or(DType::int64));
}

Tensor permutation(std::int64_t n, const MaybeGenerator& generator, const TensorOptions& options) {
  const DType dtype = options.dtype.value_or(DType::int64);
  require(n >= 0, "randperm: n must not be negative, but is {}", n);
  require(n - 1 <= exact_integers("randperm", dtype).second,
          "randperm: the integers below {} do not all fit {}", n, name_of(dtype));
  const Tensor result = allocate({n}, DType::int64);
  sampler().fill_permutation(result, key_from(generator));
  return device::converted(result, dtype);
}

const Definitions kDefinitions([] {
  define("rand(int[] size, *, Generator? generator=None, Options options)",
         "Uniform numbers from [0, 1).")
      .kernel([](const Dims& size, const MaybeGenerator& generator, const TensorOptions& options) {
        Tensor result = floats(size, options);
        draw_uniform("rand", result, 0, 1, generator);
        return result;
      })
      .anywhere()
      .constant();

  define("randn(int[] size, *, Generator? generator=None, Options options)",
         "Standard normal numbers.")
      .kernel([](const Dims& size, const MaybeGenerator& generator, const TensorOptions& options) {
        Tensor result = floats(size, options);
        draw_normal("randn", result, 0, 1, generator);
        return result;
      })
      .anywhere()
      .constant();

  define("randint(int high, int[] size, *, Generator? generator=None, Options options)",
         "Uniform integers from [0, high).")
      .kernel([](std::int64_t high, const Dims& size, const MaybeGenerator& generator,
                 const TensorOptions& options) {
        Tensor result = integers(size, options);
        draw_integers("randint", result, 0, high, generator);
        return result;
      })
      .anywhere()
      .constant();

  define("randint(int low, int high, int[] size, *, Generator? generator=None, Options options)",
         "Uniform integers from [low, high).")
      .kernel([](std::int64_t low, std::int64_t high, const Dims& size,
                 const MaybeGenerator& generator, const TensorOptions& options) {
        Tensor result = integers(size, options);
        draw_integers("randint", result, low, high, generator);
        return result;
      })
      .anywhere()
      .constant();

  define("randperm(int n, *, Generator? generator=None, Options options)",
         "The integers below `n` in a random order.")
      .kernel(permutation)
      .anywhere()
      .constant();

  define(
      "rand_like(Tensor input, *, Generator? generator=None, MemoryFormat? memory_format=None, "
      "Options options)",
      "`rand` in the shape, dtype and layout of `input`.")
      .kernel([](const Tensor& input, const MaybeGenerator& generator,
                 std::optional<MemoryFormat> format, const TensorOptions& options) {
        Tensor result = empty_like(input, {options.dtype, options.device}, format);
        draw_uniform("rand_like", result, 0, 1, generator);
        return result;
      })
      .anywhere()
      .constant()
      .names(names::same);

  define(
      "randn_like(Tensor input, *, Generator? generator=None, MemoryFormat? memory_format=None, "
      "Options options)",
      "`randn` in the shape, dtype and layout of `input`.")
      .kernel([](const Tensor& input, const MaybeGenerator& generator,
                 std::optional<MemoryFormat> format, const TensorOptions& options) {
        Tensor result = empty_like(input, {options.dtype, options.device}, format);
        draw_normal("randn_like", result, 0, 1, generator);
        return result;
      })
      .anywhere()
      .constant()
      .names(names::same);

  define(
      "randint_like(Tensor input, int high, *, Generator? generator=None, MemoryFormat? "
      "memory_format=None, Options options)",
      "`randint` in the shape, dtype and layout of `input`.")
      .kernel([](const Tensor& input, std::int64_t high, const MaybeGenerator& generator,
                 std::optional<MemoryFormat> format, const TensorOptions& options) {
        Tensor result = empty_like(input, {options.dtype, options.device}, format);
        draw_integers("randint_like", result, 0, high, generator);
        return result;
      })
      .anywhere()
      .constant()
      .names(names::same);

  define(
      "randint_like(Tensor input, int low, int high, *, Generator? generator=None, MemoryFormat? "
      "memory_format=None, Options options)",
      "The same, from [low, high).")
      .kernel([](const Tensor& input, std::int64_t low, std::int64_t high,
                 const MaybeGenerator& generator, std::optional<MemoryFormat> format,
                 const TensorOptions& options) {
        Tensor result = empty_like(input, {options.dtype, options.device}, format);
        draw_integers("randint_like", result, low, high, generator);
        return result;
      })
      .anywhere()
      .constant()
      .names(names::same);
});

}  // namespace
}  // namespace hr::ops
