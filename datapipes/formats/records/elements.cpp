#include "datapipes/formats/records/elements.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "datapipes/codecs/json.h"
#include "datapipes/formats/records/bytes.h"

namespace hr {
namespace {

double from_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  double size = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31) {
    size = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  }
  return (bits & 0x8000) != 0 ? -size : size;
}

}  // namespace

Value element_at(const void* address, DType dtype) {
  switch (dtype) {
    case DType::boolean:
      return load<std::uint8_t>(address) != 0;
    case DType::uint8:
      return load<std::uint8_t>(address);
    case DType::int8:
      return load<std::int8_t>(address);
    case DType::uint16:
      return load<std::uint16_t>(address);
    case DType::int16:
      return load<std::int16_t>(address);
    case DType::uint32:
      return load<std::uint32_t>(address);
    case DType::int32:
      return load<std::int32_t>(address);
    case DType::int64:
      return load<std::int64_t>(address);
    case DType::uint64: {
      // An int has 63 bits, and JSON's integers have any number.
      const auto number = load<std::uint64_t>(address);
      return number <= INT64_MAX ? Value(number) : decode_json(std::to_string(number), "a uint64");
    }
    case DType::float16:
      return from_half(load<std::uint16_t>(address));
    case DType::bfloat16:
      return std::bit_cast<float>(std::uint32_t{load<std::uint16_t>(address)} << 16);
    case DType::float32:
      return load<float>(address);
    case DType::float64:
      return load<double>(address);
    case DType::complex64:
    case DType::complex128:
      break;
  }
  throw TypeError("a complex number can only be part of a tensor");
}

Tensor copied_tensor(const void* address, const Dims& shape, DType dtype) {
  Tensor tensor = Tensor::empty(shape, dtype);
  if (tensor.nbytes() > 0) {
    std::memcpy(tensor.raw_data(), address, tensor.nbytes());
  }
  return tensor;
}

}  // namespace hr
