/// Draws into a tensor, and draws whose parameters are tensors. A draw has a gradient of zero.
#include <cmath>
#include <numbers>

#include "tensor_engine/ops/random/draws.h"

namespace hr::ops {
namespace {

/// Fills `self` with a function, made in place, of doubles between 0 and 1.
void draw_by_inverse(const Tensor& self, const MaybeGenerator& generator,
                     const std::function<void(const Tensor&)>& inverse) {
  fill_through(self, DType::float64, [&](const Tensor& numbers) {
    sampler().fill_open_unit(numbers, key_from(generator));
    inverse(numbers);
  });
}

bool holds(const Tensor& conditions) {
  return all(conditions).item().to_bool();
}

Tensor normal_around(const Tensor& mean, const Tensor& deviation, const MaybeGenerator& generator) {
  require(!is_complex(deviation.dtype()) && holds(deviation >= 0),
          "normal: every std must be real and not negative");
  const DType dtype = result_type({&mean, &deviation});
  cpu::require_dtype("normal", dtype, cpu::kInexact);
  const Tensor numbers =
      allocate(broadcast_shapes(mean.shape(), deviation.shape()), cpu::compute_dtype(dtype));
  draw_normal("normal", numbers, 0, 1, generator);
  return device::converted(add_(mul_(numbers, deviation), mean), dtype);
}

void draw_bernoulli(const Tensor& self, const Tensor& p, const MaybeGenerator& generator) {
  cpu::require_dtype("bernoulli", self.dtype(), cpu::kOrdered);
  cpu::require_dtype("bernoulli", p.dtype(), p.impl()->is_number ? cpu::kOrdered : cpu::kReals);
  require(holds((p >= 0) & (p <= 1)), "bernoulli: every probability must be from 0 to 1");
  require(broadcast_shapes(self.shape(), p.shape()) == self.shape(),
          "bernoulli: probabilities of shape {} do not fit the shape {}", to_string(p.shape()),
          to_string(self.shape()));
  if (p.dim() == 0) {
    const double probability = p.item().to_double();
    fill_through(self, DType::boolean, [&](const Tensor& flags) {
      sampler().fill_bernoulli(flags, key_from(generator), probability);
    });
    return;
  }
  const Tensor numbers = allocate(self.shape(), cpu::compute_dtype(p.dtype()));
  draw_uniform("bernoulli", numbers, 0, 1, generator);
  device::copy(self, numbers < p);
}

Tensor bernoulli_like(const Tensor& self, const Tensor& p, const MaybeGenerator& generator) {
  Tensor result = empty_like(self);
  draw_bernoulli(result, p, generator);
  return result;
}

Tensor poisson_counts(const Tensor& rates, const MaybeGenerator& generator) {
  cpu::require_dtype("poisson", rates.dtype(), cpu::kReals);
  require(holds(rates >= 0), "poisson: no rate may be negative or NaN");
  const Tensor numbers = allocate(rates.shape(), DType::float64);
  device::copy(numbers, rates);
  sampler().replace_by_poisson(numbers, key_from(generator));
  return device::converted(numbers, rates.dtype());
}

Tensor choose(const Tensor& self, std::int64_t count, bool replacement,
              const MaybeGenerator& generator) {
  cpu::require_dtype("multinomial", self.dtype(), cpu::kReals);
  require((self.dim() == 1 || self.dim() == 2) && self.size(-1) > 0,
          "multinomial needs one row of weights or several, not the shape {}",
          to_string(self.shape()));
  require(count > 0, "multinomial: num_samples must be positive, but is {}", count);
  require(replacement || count <= self.size(-1),
          "multinomial: cannot draw {} of {} without replacement", count, self.size(-1));
  const Tensor largest = amax(self, -1, true);
  require(holds(self >= 0) && holds(isfinite(largest) & (largest > 0)),
          "multinomial: weights must be finite and not negative, and some in each row positive");
  const Tensor weights = device::converted(self, DType::float64) / largest;
  const bool independent = replacement || count == 1;
  Dims shape = self.shape();
  shape[shape.size() - 1] = independent ? count : self.size(-1);
  const Tensor units = allocate(shape, DType::float64);
  sampler().fill_open_unit(units, key_from(generator));
  if (independent) {
    const Tensor totals = cumsum(weights, -1);
    return searchsorted(totals, mul_(units, slice(totals, -1, -1)), false, true);
  }
  // Each index arrives after an exponential time whose rate is its weight, and the first win.
  return std::get<1>(topk(div_(neg_(log_(units)), abs(weights)), count, -1, false));
}

const Definitions kDefinitions([] {
  define("Tensor.uniform_(Tensor self, float from_=0, float to=1, *, Generator? generator=None)",
         "Fills with uniform numbers from [from_, to).")
      .mutation([](const Tensor& self, double low, double high, const MaybeGenerator& generator) {
        draw_uniform("uniform_", self, low, high, generator);
      })
      .anywhere()
      .constant("self")
      .names(names::same);

  define("normal(Operand mean, Operand std=1.0, *, Generator? generator=None)",
         "A normal number for each mean and standard deviation.")
      .kernel(normal_around)
      .anywhere()
      .constant("mean")
      .constant("std")
      .names(names::broadcast);

  define("normal(float mean, float std, int[] size, *, Generator? generator=None, Options options)",
         "Normal numbers of one mean and standard deviation.")
      .kernel([](double mean, double deviation, const Dims& size, const MaybeGenerator& generator,
                 const TensorOptions& options) {
        Tensor result = allocate(size, options.dtype.value_or(get_default_dtype()));
        draw_normal("normal", result, mean, deviation, generator);
        return result;
      })
      .anywhere()
      .constant();

  define("Tensor.normal_(Tensor self, float mean=0, float std=1, *, Generator? generator=None)",
         "Fills with normal numbers.")
      .mutation(
          [](const Tensor& self, double mean, double deviation, const MaybeGenerator& generator) {
            draw_normal("normal_", self, mean, deviation, generator);
          })
      .anywhere()
      .constant("self")
      .names(names::same);

  define("Tensor.log_normal_(Tensor self, float mean=1, float std=2, *, Generator? generator=None)",
         "Fills with the exponentials of normal numbers.")
      .mutation(
          [](const Tensor& self, double mean, double deviation, const MaybeGenerator& generator) {
            cpu::require_dtype("log_normal_", self.dtype(), cpu::kReals);
            require(deviation > 0, "log_normal_: std must be positive, but is {}", deviation);
            fill_through(self, cpu::compute_dtype(self.dtype()), [&](const Tensor& numbers) {
              sampler().fill_normal(numbers, key_from(generator), mean, deviation);
              exp_(numbers);
            });
          })
      .anywhere()
      .constant("self")
      .names(names::same);

  define("Tensor.exponential_(Tensor self, float lambd=1, *, Generator? generator=None)",
         "Fills with exponential numbers of rate `lambd`.")
      .mutation([](const Tensor& self, double rate, const MaybeGenerator& generator) {
        cpu::require_dtype("exponential_", self.dtype(), cpu::kReals);
        require(rate > 0, "exponential_: lambd must be positive, but is {}", rate);
        draw_by_inverse(self, generator, [&](const Tensor& u) { mul_(log_(u), -1 / rate); });
      })
      .anywhere()
      .constant("self")
      .names(names::same);

  define("Tensor.cauchy_(Tensor self, float median=0, float sigma=1, *, Generator? generator=None)",
         "Fills with Cauchy numbers.")
      .mutation(
          [](const Tensor& self, double median, double sigma, const MaybeGenerator& generator) {
            cpu::require_dtype("cauchy_", self.dtype(), cpu::kReals);
            require(sigma > 0, "cauchy_: sigma must be positive, but is {}", sigma);
            draw_by_inverse(self, generator, [&](const Tensor& u) {
              tan_(mul_(sub_(u, 0.5), std::numbers::pi));
              add_(mul_(u, sigma), median);
            });
          })
      .anywhere()
      .constant("self")
      .names(names::same);

  define("Tensor.geometric_(Tensor self, float p, *, Generator? generator=None)",
         "Fills with the numbers of trials up to a first success of probability `p`.")
      .mutation([](const Tensor& self, double p, const MaybeGenerator& generator) {
        cpu::require_dtype("geometric_", self.dtype(), cpu::kIntegers | cpu::kReals);
        require(p > 0 && p < 1, "geometric_: p must be between 0 and 1, but is {}", p);
        draw_by_inverse(self, generator,
                        [&](const Tensor& u) { ceil_(div_(log_(u), std::log1p(-p))); });
      })
      .anywhere()
      .constant("self")
      .names(names::same);

  define("Tensor.random_(Tensor self, *, Generator? generator=None)",
         "Fills with uniform integers from 0 to the largest that the dtype holds exactly.")
      .mutation([](const Tensor& self, const MaybeGenerator& generator) {
        draw_integers("random_", self, 0, {}, generator);
      })
      .anywhere()
      .constant("self")
      .names(names::same);

  define("Tensor.random_(Tensor self, int to, *, Generator? generator=None)",
         "Fills with uniform integers from [0, to).")
      .mutation([](const Tensor& self, std::int64_t end, const MaybeGenerator& generator) {
        draw_integers("random_", self, 0, end, generator);
      })
      .anywhere()
      .constant("self")
      .names(names::same);

  define("Tensor.random_(Tensor self, int from_, int? to, *, Generator? generator=None)",
         "Fills with uniform integers from [from_, to).")
      .mutation([](const Tensor& self, std::int64_t low, std::optional<std::int64_t> end,
                   const MaybeGenerator& generator) {
        draw_integers("random_", self, low, end, generator);
      })
      .anywhere()
      .constant("self")
      .names(names::same);

  define("bernoulli(Tensor self, *, Generator? generator=None)",
         "Ones with the probabilities in `self`, and otherwise zeros.")
      .kernel([](const Tensor& self, const MaybeGenerator& generator) {
        return bernoulli_like(self, self, generator);
      })
      .anywhere()
      .constant("self")
      .names(names::same);

  define("bernoulli(Tensor self, float p, *, Generator? generator=None)",
         "Ones with probability `p`, in the shape and dtype of `self`.")
      .kernel([](const Tensor& self, double p, const MaybeGenerator& generator) {
        return bernoulli_like(self, number_tensor(p), generator);
      })
      .anywhere()
      .constant("self")
      .names(names::same);

  define("Tensor.bernoulli_(Tensor self, Operand p=0.5, *, Generator? generator=None)",
         "Fills with ones with probability `p`, and otherwise zeros.")
      .mutation(draw_bernoulli)
      .anywhere()
      .constant("self")
      .constant("p")
      .names(names::same);

  define("poisson(Tensor input, Generator? generator=None)", "A Poisson count for each rate.")
      .kernel(poisson_counts)
      .anywhere()
      .constant("input")
      .names(names::same);

  define(
      "multinomial(Tensor self, int num_samples, bool replacement=False, *, Generator? "
      "generator=None)",
      "Draws indices from each row of weights.")
      .kernel(choose)
      .anywhere()
      .constant();
});

}  // namespace
}  // namespace hr::ops
