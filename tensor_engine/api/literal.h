/// Tensors from numbers that are written out: `hr::tensor({{1.0, 2.0}, {3.0, 4.0}})`.
#pragma once

#include <concepts>
#include <initializer_list>
#include <vector>

#include "tensor_engine/core/arguments.h"

namespace hr {

/// A number, or a list of literals of one shape. Throws std::invalid_argument if they differ.
class Literal {
 public:
  Literal() : shape_{0} {}
  Literal(std::initializer_list<Literal> items);
  template <std::convertible_to<Scalar> T>
  Literal(const T& number) : numbers_{Scalar(number)} {}
  template <class T>
  Literal(const std::vector<T>& items) : Literal() {
    for (const T& item : items) {
      append(Literal(item));
    }
  }

  const Dims& shape() const { return shape_; }
  const std::vector<Scalar>& numbers() const { return numbers_; }

 private:
  void append(const Literal& item);

  Dims shape_;
  std::vector<Scalar> numbers_;
};

/// Without a dtype, it is bool, int64, the default dtype or its complex one: the first that holds
/// every kind of number in `data`.
Tensor tensor(const Literal& data, const TensorOptions& options = {});

}  // namespace hr
