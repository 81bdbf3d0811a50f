#include "workers/transport.h"

#include <cstring>
#include <mutex>
#include <utility>

#include "value/wire.h"
#include "workers/origin.h"
#include "workers/slab_pins.h"

namespace hr {
namespace {

/// A user who keeps this many batches gets copies from then on, far from the kernel's limit.
constexpr int kMostMappings = 16384;

std::size_t aligned(std::size_t size) {
  return (size + 63) / 64 * 64;
}

Value to_list(const Dims& dims) {
  return List(dims.begin(), dims.end());
}

Dims to_dims(const Value& list) {
  Dims dims;
  for (const Value& item : list.items()) {
    dims.push_back(item.as_int());
  }
  return dims;
}

}  // namespace

void ResultSender::send(Channel& channel, const Value& result) {
  std::vector<Tensor> tensors;
  const std::string body = to_wire(result, &tensors);
  // Announced first, so that there is a descriptor to spare for one more slab.
  announce(channel);
  move_to_slab(tensors);
  announce(channel);

  std::map<std::uint64_t, std::int64_t> lease_of;
  List places;
  for (const Tensor& tensor : tensors) {
    const std::uint64_t slab = slabs_.slab_of(*tensor.storage());
    const auto [lease, is_new] = lease_of.emplace(slab, last_lease_ + 1);
    if (is_new) {
      leased_[++last_lease_] = tensor.storage();
    }
    places.push_back(list_of(lease->second, slab, tensor.storage()->size(),
                             static_cast<int>(tensor.dtype()), to_list(tensor.shape()),
                             to_list(tensor.strides()), tensor.storage_offset()));
  }
  if (!places.empty()) {
    channel.send(Say::attachments, places);
  }
  channel.send_bytes(Say::result, body);
}

void ResultSender::take_back(const Value& leases) {
  for (const Value& entry : leases.items()) {
    const auto lease = leased_.extract(entry[0].as_int());
    if (!entry[1].as_bool()) {
      slabs_.retire(*lease.mapped());
    }
  }
}

void ResultSender::announce(Channel& channel) {
  for (SlabAllocator::Change& change : slabs_.take_changes()) {
    channel.send(Say::slab, list_of(change.slab, change.size),
                 change.file ? files_of(std::move(change.file)) : files_of());
  }
}

/// Those that are not in a slab yet share one, however many they are.
void ResultSender::move_to_slab(std::vector<Tensor>& tensors) {
  std::vector<Tensor*> outside;
  std::size_t size = 0;
  for (Tensor& tensor : tensors) {
    if (slabs_.slab_of(*tensor.storage()) == 0) {
      outside.push_back(&tensor);
      size += aligned(tensor.nbytes());
    }
  }
  const std::shared_ptr<Storage> slab = outside.empty() ? nullptr : slabs_.allocate(size);
  std::size_t offset = 0;
  for (Tensor* tensor : outside) {
    const bool dense = tensor->is_dense();
    const Tensor copy(slab, tensor->dtype(), tensor->shape(),
                      dense ? tensor->strides() : contiguous_strides(tensor->shape()),
                      static_cast<std::int64_t>(offset / item_size(tensor->dtype())));
    if (dense) {
      std::memcpy(copy.raw_data(), tensor->raw_data(), tensor->nbytes());
    } else {
      copy.copy_(*tensor);
    }
    offset += aligned(tensor->nbytes());
    *tensor = copy;
  }
}

struct ResultReceiver::Returns {
  std::mutex mutex;
  List leases;
};

ResultReceiver::ResultReceiver() : returns_(std::make_shared<Returns>()) {}

void ResultReceiver::note(const Message& message) {
  const Value body = message.value();
  if (message.what == Say::slab && message.files.empty()) {
    slabs_.erase(body[0].as_int());
  } else if (message.what == Say::slab) {
    slabs_[body[0].as_int()] = std::make_shared<Mapping>(
        message.files[0].get(), static_cast<std::size_t>(body[1].as_int()));
  } else {
    std::map<std::int64_t, std::shared_ptr<Storage>> storages;
    for (const Value& place : body.items()) {
      std::shared_ptr<Storage>& storage = storages[place[0].as_int()];
      if (storage == nullptr) {
        storage = lease(place[0].as_int(), place[1].as_int(),
                        static_cast<std::size_t>(place[2].as_int()));
      }
      const Tensor tensor(storage, static_cast<DType>(place[3].as_int()), to_dims(place[4]),
                          to_dims(place[5]), place[6].as_int());
      attachments_.push_back(Mapping::count() > kMostMappings ? tensor.clone() : tensor);
    }
  }
}

Value ResultReceiver::result(const Message& message) {
  return from_wire(message.body, std::exchange(attachments_, {}));
}

void ResultReceiver::give_back(Channel& channel) {
  const std::scoped_lock lock(returns_->mutex);
  if (!returns_->leases.empty()) {
    channel.send(Say::give_back, std::exchange(returns_->leases, {}));
  }
}

std::shared_ptr<Storage> ResultReceiver::lease(std::int64_t number, std::int64_t slab,
                                               std::size_t size) {
  const std::shared_ptr<Mapping>& memory = slabs_.at(slab);
  auto release = [number, origin = Origin(), weak = std::weak_ptr(returns_)] {
    const std::shared_ptr<Returns> returns = origin.is_here() ? weak.lock() : nullptr;
    if (returns != nullptr) {
      // A child forked meanwhile still sees this batch, and must not see it change.
      const std::scoped_lock lock(returns->mutex);
      returns->leases.push_back(list_of(number, !origin.forked_since()));
    }
  };
  return slab_storage(memory, std::min(size, memory->size()), release);
}

}  // namespace hr
