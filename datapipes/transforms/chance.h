/// Where a step gets its random numbers, and the steps that can be told where.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "datapipes/model/transform.h"

namespace hr::image {

/// Which version of torchvision's transforms a step follows. They differ in what they take, and in
/// the order of some draws.
enum class Dialect : std::uint8_t { v1, v2 };

/// A caller's own generator. It is given the name of a method of Chance, and its arguments.
using Generator = std::function<Value(const char* distribution, List arguments)>;

/// One step's Philox stream, or else `generator`, which must outlive this.
class Chance {
 public:
  explicit Chance(const Draws& draws, const Generator* generator = nullptr)
      : draws_(draws), generator_(generator) {}

  const Draws& draws() const { return draws_; }
  Chance after(int steps) const { return Chance(draws_.after(steps), generator_); }

  double uniform(double low = 0, double high = 1);
  std::int64_t below(std::int64_t bound);

  /// The symmetric Beta distribution.
  double beta(double alpha);

  /// Standard normal float32.
  Tensor normals(const Dims& shape);

  /// An index, as likely as its weight. The dialects use different generators for these two.
  std::size_t choice(const std::vector<double>& weights, Dialect dialect);
  std::vector<std::size_t> order(std::size_t count, Dialect dialect);

 private:
  Rng& rng();

  Draws draws_;
  const Generator* generator_;
  std::optional<Rng> rng_;
};

class Augmentation : public Transform {
 public:
  virtual Value run(Value sample, Chance chance, Dialect dialect) const = 0;

  /// Whether `map` with several keys gives it those fields together, rather than one by one.
  virtual bool joint() const { return false; }

  Value apply(Value input, const Draws& draws) const final;
};

/// `run`, or for any other transform `apply`.
Value run_step(const Transform& step, Value sample, const Chance& chance,
               Dialect dialect = Dialect::v1);

bool is_joint(const Transform& step);

}  // namespace hr::image
