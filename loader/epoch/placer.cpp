#include "loader/epoch/placer.h"

#include <utility>

#include "base/error.h"
#include "collate/levels.h"
#include "collate/padded.h"
#include "datapipes/transforms/targets.h"
#include "value/error_value.h"
#include "value/holds_tensors.h"

namespace hr {
namespace {

template <class Visit>
void for_each_leaf(Value& value, const Visit& visit) {
  if (value.is_sequence()) {
    for (Value& item : value.items()) {
      for_each_leaf(item, visit);
    }
  } else if (value.kind() == Value::Kind::dict) {
    for (auto& [name, field] : value.fields()) {
      for_each_leaf(field, visit);
    }
  } else {
    visit(value);
  }
}

/// The tensors of one batch, on their way. Without a shipment, that leads to pinned memory.
class TensorMover {
 public:
  TensorMover(Device device, SlabPins& pins, Shipment* shipment)
      : device_(device), pins_(pins), shipment_(shipment) {}

  Value moved(Value value) const {
    for_each_leaf(value, [this](Value& leaf) {
      if (leaf.kind() == Value::Kind::tensor) {
        leaf = moved(leaf.as_tensor());
      } else if (leaf.kind() == Value::Kind::object) {
        leaf = moved_object(leaf);
      }
    });
    return value;
  }

 private:
  Tensor moved(const Tensor& tensor) const {
    if (!tensor.defined() || tensor.device().is_cuda()) {
      return tensor;
    }
    pins_.pin(tensor.storage());
    return shipment_ != nullptr ? shipment_->send(tensor) : accelerator().pinned(tensor);
  }

  Value moved_object(const Value& value) const {
    if (const auto* images = value.object_if<Levels>()) {
      if (shipment_ == nullptr) {
        return moved(lowered(value));
      }
      pins_.pin(images->levels.storage());
      return shipment_->look_up(images->levels, images->table);
    }
    if (const auto* padded = value.object_if<Padded>()) {
      return std::make_shared<Padded>(moved(padded->data), moved(padded->lengths),
                                      moved(padded->mask));
    }
    if (const auto* boxes = value.object_if<transforms::BoundingBoxes>()) {
      return transforms::bounding_boxes(moved(boxes->data()), boxes->layout());
    }
    if (const auto* mask = value.object_if<transforms::Mask>()) {
      return transforms::mask(moved(mask->data()));
    }
    const auto* holder = value.object_if<HoldsTensors>();
    if (holder == nullptr) {
      return value;
    }
    return holder->moved({device_, [this](const Tensor& tensor) { return moved(tensor); },
                          [this](Value parts) { return moved(std::move(parts)); },
                          [this](const Value& memory) { pin_slabs_of(memory); }});
  }

  void pin_slabs_of(Value value) const {
    for_each_leaf(value, [this](const Value& leaf) {
      if (leaf.kind() == Value::Kind::tensor) {
        pins_.pin(leaf.as_tensor().storage());
      }
    });
  }

  Device device_;
  SlabPins& pins_;
  Shipment* shipment_;
};

}  // namespace

std::unique_ptr<Placer> Placer::of(const LoaderOptions& options, std::shared_ptr<SlabPins> pins) {
  if (options.device.is_cuda()) {
    return std::make_unique<Placer>(accelerator().resolve(options.device), std::move(pins));
  }
  if (!options.pin_memory) {
    return nullptr;
  }
  if (!is_accelerator_available()) {
    options.warn("pin_memory has no effect: there is no GPU");
    return nullptr;
  }
  return std::make_unique<Placer>(Device::cpu(), std::move(pins));
}

std::shared_ptr<SentBatch> Placer::send(Value batch) const {
  auto sent = std::make_shared<SentBatch>();
  try {
    sent->shipment = accelerator().ship_to(device_);
    sent->batch = TensorMover(device_, *pins_, sent->shipment.get()).moved(std::move(batch));
    sent->shipment->seal();
  } catch (const std::exception&) {
    if (is_interruption(std::current_exception())) {
      throw;
    }
    sent->error = std::current_exception();
  }
  return sent;
}

Value Placer::deliver(Value batch, std::shared_ptr<SentBatch> sent,
                      std::optional<void*> stream) const {
  accelerator().release_copied(std::nullopt);
  pins_->sweep();
  if (!sends()) {
    return TensorMover(device_, *pins_, nullptr).moved(std::move(batch));
  }
  if (sent == nullptr) {
    sent = send(std::move(batch));
  }
  if (sent->error) {
    std::rethrow_exception(sent->error);
  }
  sent->shipment->hand_over(std::nullopt);
  if (stream) {
    sent->shipment->hand_over(stream);
  }
  return std::move(sent->batch);
}

void Placer::finish() const noexcept {
  try {
    accelerator().release_copied(sends() ? std::optional(device_) : std::nullopt);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // A GPU that has failed says so at its next use. Until then the copies keep their memory.
  }
  pins_->sweep();
}

}  // namespace hr
