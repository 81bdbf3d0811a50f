/// C++'s operators on tensors, with Python's meaning. One side may be a number.
#pragma once

#include "tensor_engine/core/arguments.h"

namespace hr {

Tensor operator-(const Tensor& a);
Tensor operator~(const Tensor& a);

Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
Tensor operator/(const Operand& a, const Operand& b);
Tensor operator%(const Operand& a, const Operand& b);
Tensor operator&(const Operand& a, const Operand& b);
Tensor operator|(const Operand& a, const Operand& b);
Tensor operator^(const Operand& a, const Operand& b);
Tensor operator==(const Operand& a, const Operand& b);
Tensor operator!=(const Operand& a, const Operand& b);
Tensor operator<(const Operand& a, const Operand& b);
Tensor operator<=(const Operand& a, const Operand& b);
Tensor operator>(const Operand& a, const Operand& b);
Tensor operator>=(const Operand& a, const Operand& b);

Tensor operator+=(const Tensor& a, const Operand& b);
Tensor operator-=(const Tensor& a, const Operand& b);
Tensor operator*=(const Tensor& a, const Operand& b);
Tensor operator/=(const Tensor& a, const Operand& b);
Tensor operator%=(const Tensor& a, const Operand& b);
Tensor operator&=(const Tensor& a, const Operand& b);
Tensor operator|=(const Tensor& a, const Operand& b);
Tensor operator^=(const Tensor& a, const Operand& b);

}  // namespace hr
