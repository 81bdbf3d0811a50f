/// Takes finished batches to pinned memory or to a GPU.
///
/// Note [Batches for a GPU]
/// Only the thread that asks for batches talks to CUDA. It pins each slab when it first sees it.
/// As it hands over one batch, it starts the copy of the next, if that has come, on a stream that
/// is kept for that. The loop's stream waits for a batch only from its turn on, so the copy runs
/// beside the step before. A copy holds its slab until it is done: see Note [Copies in flight].
#pragma once

#include <exception>
#include <memory>
#include <optional>

#include "loader/plan/options.h"
#include "tensor_engine/core/accelerator.h"
#include "workers/slab_pins.h"

namespace hr {

/// A batch on its way to a GPU.
struct SentBatch {
  Value batch;
  std::unique_ptr<Shipment> shipment;

  /// Why it could not be sent, which is for its own turn to say.
  std::exception_ptr error;
};

/// Safe between threads.
class Placer {
 public:
  /// Null if batches stay where they are made. Throws Error if there is no such GPU.
  static std::unique_ptr<Placer> of(const LoaderOptions& options, std::shared_ptr<SlabPins> pins);

  Placer(Device device, std::shared_ptr<SlabPins> pins) : device_(device), pins_(std::move(pins)) {}

  bool sends() const { return device_.is_cuda(); }
  std::shared_ptr<SentBatch> send(Value batch) const;

  /// `batch` in its place, ready for this thread's current stream, and for a cudaStream_t of
  /// another library's. `sent` is null, or what `send` has made of it.
  Value deliver(Value batch, std::shared_ptr<SentBatch> sent, std::optional<void*> stream) const;

  /// Waits for the copies, and lets go of their slabs.
  void finish() const noexcept;

 private:
  /// The CPU stands for its pinned memory.
  Device device_;
  std::shared_ptr<SlabPins> pins_;
};

}  // namespace hr
