#include "tests/cuda/simulator/libraries/fakes.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "tensor_engine/core/half.h"

namespace sim {
namespace {

template <class T>
T& at(std::byte* data, Int i) {
  return reinterpret_cast<T*>(data)[i];
}

}  // namespace

void Handle::queue(int code, std::function<void()> work) const {
  require(device == current_device(), code, "the handle is another device's");
  enqueue(stream, std::move(work));
}

Int size_of(cudaDataType type) {
  const Int real = real_type(type) == CUDA_R_64F ? 8 : real_type(type) == CUDA_R_32F ? 4 : 2;
  return is_complex(type) ? 2 * real : real;
}

bool is_complex(cudaDataType type) {
  return type != real_type(type);
}

cudaDataType real_type(cudaDataType type) {
  return type == CUDA_C_32F ? CUDA_R_32F : type == CUDA_C_64F ? CUDA_R_64F : type;
}

Complex coefficient(const void* number, cudaDataType type, bool complex) {
  const auto part = [&](int i) -> double {
    return real_type(type) == CUDA_R_64F ? static_cast<const double*>(number)[i]
                                         : static_cast<const float*>(number)[i];
  };
  return {part(0), complex ? part(1) : 0};
}

Elements::Elements(const void* data, cudaDataType type, Int count)
    : data_(static_cast<std::byte*>(const_cast<void*>(data))), type_(type), count_(count) {
  if (count > 0) {
    require(reinterpret_cast<std::intptr_t>(data) % size_of(type) == 0, cudaErrorMisalignedAddress,
            "a library was given a misaligned address");
    reached(data_, count * size_of(type));
  }
}

Complex Elements::operator[](Int i) const {
  switch (type_) {
    case CUDA_R_16F:
      return static_cast<float>(at<hr::Float16>(data_, i));
    case CUDA_R_16BF:
      return static_cast<float>(at<hr::BFloat16>(data_, i));
    case CUDA_R_32F:
      return at<float>(data_, i);
    case CUDA_R_64F:
      return at<double>(data_, i);
    case CUDA_C_32F:
      return at<std::complex<float>>(data_, i);
    default:
      return at<Complex>(data_, i);
  }
}

void Elements::set(Int i, Complex value) const {
  const auto narrow = static_cast<float>(value.real());
  switch (type_) {
    case CUDA_R_16F:
      at<hr::Float16>(data_, i) = hr::Float16(narrow);
      break;
    case CUDA_R_16BF:
      at<hr::BFloat16>(data_, i) = hr::BFloat16(narrow);
      break;
    case CUDA_R_32F:
      at<float>(data_, i) = narrow;
      break;
    case CUDA_R_64F:
      at<double>(data_, i) = value.real();
      break;
    case CUDA_C_32F:
      at<std::complex<float>>(data_, i) = std::complex<float>(value);
      break;
    default:
      at<Complex>(data_, i) = value;
  }
}

void Elements::blend(Int i, double alpha, double value, double beta) const {
  set(i, alpha * value + (beta == 0 ? 0 : beta * (*this)[i].real()));
}

std::vector<double> Elements::reals() const {
  std::vector<double> all(count_);
  for (Int i = 0; i < count_; ++i) {
    all[i] = (*this)[i].real();
  }
  return all;
}

void spoil(void* data, std::size_t size) {
  if (size > 0) {
    // Only its ends, so that a large workspace stays cheap.
    const std::size_t part = std::min<std::size_t>(size, 32 << 10);
    auto* bytes = reached(static_cast<std::byte*>(data), static_cast<Int>(size));
    std::memset(bytes, 0xff, part);
    std::memset(bytes + size - part, 0xff, part);
  }
}

double as_tf32(double value) {
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(static_cast<float>(value)) & ~0x1fffU);
}

}  // namespace sim
