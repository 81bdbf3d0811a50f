/// The CUDA back end, as the core and the data side see it.
#include "tensor_engine/core/accelerator.h"

#include <array>
#include <limits>
#include <mutex>
#include <utility>
#include <vector>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cuda/kernels/look_up.h"
#include "tensor_engine/cuda/launch.h"
#include "tensor_engine/cuda/memory/allocator.h"
#include "tensor_engine/cuda/memory/pinned.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/ops/devices/across.h"

namespace hr::ops {
namespace {

cuda::Stream shipping_stream(int device) {
  static std::mutex mutex;
  static std::array<std::optional<cuda::Stream>, cuda::kMaxDevices> streams;
  const std::scoped_lock lock(mutex);
  std::optional<cuda::Stream>& stream = streams.at(static_cast<std::size_t>(device));
  if (!stream) {
    stream = cuda::Stream::reserved(device);
  }
  return *stream;
}

Tensor copied_to(Device device, const Tensor& tensor, bool non_blocking) {
  Tensor copy = allocate(tensor.shape(), strides_like(tensor), tensor.dtype(), device);
  copy_across(copy, tensor, non_blocking);
  return copy;
}

Tensor pinned_plainly(const Tensor& tensor) {
  const dispatch::Scoped inside(dispatch::modes().in_kernel, true);
  return pin_memory(tensor);
}

class CudaShipment final : public Shipment {
 public:
  explicit CudaShipment(Device device) : device_(device), stream_(shipping_stream(device.index)) {}

  Tensor send(const Tensor& tensor) override {
    const cuda::StreamGuard aside(stream_);
    return kept(arriving(tensor));
  }

  Tensor look_up(const Tensor& levels, const Tensor& table) override {
    const cuda::StreamGuard aside(stream_);
    const Tensor sent = arriving(levels);
    const Tensor numbers = arriving(table.contiguous());
    const dispatch::Scoped here(working_device(), device_);
    const Tensor result = allocate(sent.shape(), sent.strides(), table.dtype());
    const bool wide = item_size(table.dtype()) == 4;
    const bool far = sent.numel() > std::numeric_limits<std::int32_t>::max();
    static cuda::Kernels kernels("tensor_engine/cuda/kernels/look_up.h");
    const cuda::Kernel kernel = kernels.get(cuda::variant(wide, far), [&] {
      return std::string("look_up<") + (wide ? "unsigned" : "unsigned short") +
             (far ? ", long>" : ", unsigned>");
    });
    cuda::launch(
        kernel, cuda::grid_for(sent.numel()),
        gpu::LookUp{result.raw_data(), sent.data<std::uint8_t>(), numbers.raw_data(), sent.numel(),
                    sent.size(-3), std::max<std::int64_t>(sent.stride(-3), 1)});
    return kept(result);
  }

  void seal() override { arrived_.record(stream_); }

  void hand_over(std::optional<void*> stream) override {
    const cuda::Stream user = stream ? cuda::Stream(cuda::RawStream{device_.index, *stream})
                                     : cuda::current_stream(device_.index);
    if (std::exchange(user_, user) == user) {
      return;
    }
    user.wait_event(arrived_);
    for (const std::shared_ptr<Storage>& storage : storages_) {
      cuda::record_stream(*storage, user);
    }
  }

 private:
  /// From other memory than pinned, CUDA would wait for the copies before this one.
  Tensor arriving(const Tensor& tensor) const {
    return copied_to(device_, pinned_plainly(tensor), true);
  }

  Tensor kept(const Tensor& tensor) {
    storages_.push_back(tensor.storage());
    return tensor;
  }

  Device device_;
  cuda::Stream stream_;
  cuda::Event arrived_;
  std::optional<cuda::Stream> user_;
  std::vector<std::shared_ptr<Storage>> storages_;
};

class CudaAccelerator final : public Accelerator {
 public:
  bool is_available() const override { return cuda::is_available(); }
  Device resolve(Device device) const override { return resolved(device); }

  std::shared_ptr<Storage> allocate(std::size_t size, Device device) const override {
    return cuda::allocate_storage(size, device.index);
  }

  Tensor to_host(const Tensor& tensor) const override {
    return copied_to(Device::cpu(), tensor, false);
  }

  Tensor pinned(const Tensor& tensor) const override { return pinned_plainly(tensor); }

  std::shared_ptr<void> pin(void* data, std::size_t size) const override {
    return cuda::pin_in_place(data, size);
  }

  std::unique_ptr<Shipment> ship_to(Device device) const override {
    return std::make_unique<CudaShipment>(device);
  }

  void release_copied(std::optional<Device> wait_for) const override {
    if (wait_for) {
      cuda::check(cuda::runtime().synchronize_stream(shipping_stream(wait_for->index).raw()));
    }
    cuda::release_finished();
  }
};

// Never destroyed, since a loader may be closed while the process exits.
[[maybe_unused]] const bool kInstalled = (install(*new CudaAccelerator()), true);

}  // namespace
}  // namespace hr::ops
