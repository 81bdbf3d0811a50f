/// The sets that parameters and values of distributions must lie in.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tensor_engine/core/arguments.h"

namespace hr::distributions {

struct Constraint {
  enum class Kind : std::uint8_t {
    // Of numbers.
    real,
    boolean,
    greater_than,
    greater_than_eq,
    less_than,
    interval,
    half_open_interval,
    integer_interval,
    integer_greater_than,
    // Of vectors.
    real_vector,
    simplex,
    one_hot,
    multinomial,
    // Of matrices.
    square,
    symmetric,
    lower_triangular,
    lower_cholesky,
    positive_definite,
  };

  /// From the enumerator's name. Throws std::invalid_argument for any other.
  static Kind kind_named(std::string_view name);

  Kind kind = Kind::real;

  /// For the kinds that have them. `upper` is the most trials of a `multinomial`.
  Operand lower = 0;
  Operand upper = 0;

  /// How many of a value's last dimensions make one event.
  std::int64_t event_dim() const;

  /// Whether each event of `value` lies in the set.
  Tensor check(const Tensor& value) const;

  /// What follows "must be" in an error.
  std::string describe() const;

  /// Throws std::invalid_argument, with the place of the first event that is outside.
  void enforce(std::string_view owner, std::string_view argument, const Tensor& value) const;
};

/// Throws as `enforce` does, unless all of `valid`, which is some check of `value`, is true.
void require_valid(std::string_view owner, std::string_view argument, const Tensor& value,
                   const Tensor& valid, std::string_view wanted);

}  // namespace hr::distributions
