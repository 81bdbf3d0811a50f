/// What the fakes of cuBLAS, cuDNN, cuFFT and cuSOLVER share. See Note [The simulator].
///
/// A fake checks its arguments when it is called, and queues the work on its handle's stream. That
/// work reaches only device memory, and spoils all that the documentation says it may overwrite.
#pragma once

#include <library_types.h>

#include <complex>
#include <cstdint>
#include <vector>

#include "tests/cuda/simulator/machine.h"

namespace sim {

using Int = std::int64_t;
using Complex = std::complex<double>;

struct Handle {
  /// Refuses with `code` unless the device that it was made on is the current one.
  void queue(int code, std::function<void()> work) const;

  int device = current_device();
  cudaStream_t stream = nullptr;
};

/// `enter` for a library whose statuses are of that type.
template <class Status>
Status enter_as(const char* function, const std::function<void()>& body) {
  return static_cast<Status>(enter(function, body));
}

Int size_of(cudaDataType type);
bool is_complex(cudaDataType type);
cudaDataType real_type(cudaDataType type);

/// A factor on the host: of doubles for a type of them, and else of floats.
Complex coefficient(const void* number, cudaDataType type, bool complex);

/// For queued work: `count` elements of device memory, which must be aligned.
class Elements {
 public:
  Elements(const void* data, cudaDataType type, Int count);

  Complex operator[](Int i) const;
  void set(Int i, Complex value) const;

  /// `alpha * value + beta * old`, where the old value is not read if `beta` is 0.
  void blend(Int i, double alpha, double value, double beta) const;
  std::vector<double> reals() const;

 private:
  std::byte* data_;
  cudaDataType type_;
  Int count_;
};

template <class T>
T* reached(T* data, Int count) {
  reach(static_cast<const void*>(data), static_cast<std::size_t>(count) * sizeof(T));
  return data;
}

/// For queued work: checks that the memory is the device's, and leaves garbage in it.
void spoil(void* data, std::size_t size);

/// What tensor cores keep of a float32.
double as_tf32(double value);

}  // namespace sim
