#include "tensor_engine/cuda/memory/transfer.h"

#include <array>
#include <atomic>
#include <cstring>

#include "tensor_engine/cuda/memory/pinned.h"
#include "tensor_engine/cuda/streams.h"

namespace hr::cuda {
namespace {

void try_peer_access(int device, int peer) {
  static std::array<std::array<std::atomic<bool>, kMaxDevices>, kMaxDevices> tried{};
  if (!tried.at(device).at(peer).exchange(true)) {
    bool enabled = false;
    check(runtime().enable_peer_access(device, peer, enabled));
  }
}

/// It is ordered with the current streams of both GPUs.
void copy_between(void* to, int to_device, const void* from, int from_device, std::size_t size) {
  const Stream sender = current_stream(from_device);
  const Stream receiver = current_stream(to_device);
  try_peer_access(from_device, to_device);
  sender.wait_stream(receiver);
  check(runtime().copy_peer(to, to_device, from, from_device, size, sender.raw()));
  receiver.wait_stream(sender);
}

/// One side is the host. Returns the stream.
Stream enqueue(void* to, Device to_device, const void* from, Device from_device, std::size_t size) {
  const bool sends = to_device.is_cuda();
  const Stream stream = current_stream(sends ? to_device.index : from_device.index);
  check(runtime().copy(to, from, size, sends ? Direction::to_device : Direction::to_host,
                       stream.raw()));
  return stream;
}

}  // namespace

void copy_bytes(void* to, Device to_device, const void* from, Device from_device,
                std::size_t size) {
  if (size == 0) {
    return;
  }
  if (to_device.is_cpu() || from_device.is_cpu()) {
    enqueue(to, to_device, from, from_device, size).synchronize();
  } else if (to_device == from_device) {
    check(runtime().copy(to, from, size, Direction::within_device,
                         current_raw_stream(to_device.index)));
  } else {
    copy_between(to, to_device.index, from, from_device.index, size);
  }
}

void upload(void* to, int device, const void* from, std::size_t size) {
  if (size > 0) {
    const std::shared_ptr<Storage> staged = pinned_allocator().allocate(size);
    std::memcpy(staged->data(), from, size);
    hold_until_done(staged, enqueue(to, Device::cuda(device), staged->data(), Device::cpu(), size));
  }
}

void start_copy(void* to, const std::shared_ptr<Storage>& to_storage, const void* from,
                const std::shared_ptr<Storage>& from_storage, std::size_t size) {
  if (size == 0) {
    return;
  }
  release_finished();
  const std::shared_ptr<Storage>& host = to_storage->device().is_cpu() ? to_storage : from_storage;
  const bool pinned = is_pinned(*host);
  // CUDA is done with other host memory when this returns.
  const Stream stream = enqueue(to, to_storage->device(), from, from_storage->device(), size);
  if (pinned) {
    hold_until_done(host, stream);
  }
}

}  // namespace hr::cuda
