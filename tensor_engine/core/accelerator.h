/// What the core and the data side ask of a GPU. A program without the CUDA back end has none.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "tensor_engine/core/tensor.h"

namespace hr {

/// Tensors on their way to one GPU, on a stream that is kept for that. No call waits for the GPU.
class Shipment {
 public:
  virtual ~Shipment() = default;

  /// The copy of a CPU tensor. If that is pinned, its memory is held until the copy is done.
  virtual Tensor send(const Tensor& tensor) = 0;

  /// `table[c][levels[..., c, y, x]]`, computed there from the copies of two CPU tensors: `levels`
  /// is uint8 [..., C, H, W], and `table` is [C, 256] with elements of two or four bytes.
  virtual Tensor look_up(const Tensor& levels, const Tensor& table) = 0;

  /// Says that nothing more will be sent.
  virtual void seal() = 0;

  /// After `seal`, has a cudaStream_t, or else this thread's current stream, wait for the tensors,
  /// which may then be used on it.
  virtual void hand_over(std::optional<void*> stream) = 0;
};

class Accelerator {
 public:
  virtual ~Accelerator() = default;

  virtual bool is_available() const = 0;

  /// `device` with its index filled in. Throws Error, which says why, if there is no such GPU.
  virtual Device resolve(Device device) const = 0;

  /// Uninitialised memory for work on the current stream of that GPU.
  virtual std::shared_ptr<Storage> allocate(std::size_t size, Device device) const = 0;

  /// See `on_host`.
  virtual Tensor to_host(const Tensor& tensor) const = 0;

  /// A CPU tensor in pinned memory: itself, if it is there already.
  virtual Tensor pinned(const Tensor& tensor) const = 0;

  /// Pins memory where it is, until the result is dropped.
  virtual std::shared_ptr<void> pin(void* data, std::size_t size) const = 0;

  /// `device` is resolved.
  virtual std::unique_ptr<Shipment> ship_to(Device device) const = 0;

  /// Lets go of the host memory of the copies that are done. It may first wait for the shipments
  /// to one GPU.
  virtual void release_copied(std::optional<Device> wait_for) const = 0;
};

void install(const Accelerator& accelerator);

/// Whether one is installed, and has a GPU.
bool is_accelerator_available();

/// Throws Error if none was installed.
const Accelerator& accelerator();

/// The elements of a dense tensor, for the host to read: itself, or a copy that nothing records.
inline Tensor on_host(const Tensor& tensor) {
  return tensor.device().is_cpu() ? tensor : accelerator().to_host(tensor);
}

}  // namespace hr
