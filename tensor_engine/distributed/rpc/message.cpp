#include "tensor_engine/distributed/rpc/message.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "tensor_engine/api/sparse_operators.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/core/sparse.h"
#include "tensor_engine/saving/structure.h"
#include "value/wire_objects.h"

namespace hr::distributed::rpc {
namespace {

using saving::Tagged;

constexpr std::string_view kSparse = "rpc.sparse";
constexpr std::string_view kTracked = "rpc.tracked";
constexpr std::int64_t kDeepestCall = 1 << 20;

/// A tensor, with what the wire form alone would not tell of it.
class Wrapped final : public Object {
 public:
  Wrapped(std::string_view name, Value parts) : name_(name), parts_(std::move(parts)) {}

  std::string describe() const override { return "a tensor"; }
  std::string_view wire_name() const override { return name_; }
  Value to_wire() const override { return parts_; }

 private:
  std::string_view name_;
  Value parts_;
};

void check_size(std::uint64_t size, std::uint64_t limit) {
  if (size > limit) {
    throw std::invalid_argument(
        fmt::format("a message of {} bytes or more is past max_message_bytes, which is {}",
                    with_commas(size), with_commas(limit)));
  }
}

class Packer {
 public:
  Packer(std::vector<Tensor>& tracked, std::uint64_t limit) : tracked_(tracked), limit_(limit) {}

  void pack(Value& value, int depth) {
    if (depth > kDeepestNesting) {
      throw TypeError(fmt::format("cannot send a value nested more than {} deep", kDeepestNesting));
    }
    if (value.is_sequence()) {
      for (Value& item : value.items()) {
        pack(item, depth + 1);
      }
    } else if (value.kind() == Value::Kind::dict) {
      for (auto& field : value.fields()) {
        pack(field.second, depth + 1);
      }
    } else if (value.kind() == Value::Kind::tensor) {
      value = of_tensor(value.as_tensor());
    } else if (value.kind() == Value::Kind::object) {
      value = of_object(value, depth);
    }
  }

  ReferenceList references;

 private:
  Value of_tensor(const Tensor& tensor) {
    if (!tensor.defined()) {
      return {};
    }
    if (!tensor.device().is_cpu()) {
      throw TypeError(fmt::format("cannot send a tensor on {}. Move it to the CPU first.",
                                  to_string(tensor.device())));
    }
    const SparseParts* sparse = tensor.impl()->sparse.get();
    // Counted here, so that a vast view is refused before it is copied.
    bytes_ += sparse != nullptr ? sparse->values.nbytes() : tensor.nbytes();
    check_size(bytes_, limit_);
    Value packed = tensor;
    if (sparse != nullptr) {
      const List shape(tensor.shape().begin(), tensor.shape().end());
      packed = std::make_shared<Wrapped>(
          kSparse, list_of(sparse->indices, sparse->values, shape, sparse->coalesced));
    }
    if (!tensor.requires_grad()) {
      return packed;
    }
    tracked_.push_back(tensor);
    return std::make_shared<Wrapped>(kTracked, std::move(packed));
  }

  Value of_object(const Value& value, int depth) {
    if (auto reference = std::dynamic_pointer_cast<const Reference>(value.as_object())) {
      references.push_back(std::move(reference));
      return value;
    }
    if (const auto* tagged = value.object_if<Tagged>()) {
      Value parts = tagged->parts();
      // On the wire they stand three levels down.
      pack(parts, depth + 2);
      return std::make_shared<Tagged>(tagged->tag(), std::move(parts.items()));
    }
    std::optional<Value> plain = value.as_object()->lower();
    if (!plain) {
      throw TypeError(fmt::format("cannot send {}. Send an RRef to it.", value.describe()));
    }
    pack(*plain, depth + 1);
    return std::move(*plain);
  }

  std::vector<Tensor>& tracked_;
  std::uint64_t limit_;
  std::uint64_t bytes_ = 0;
};

Tensor read_sparse(const Value& parts) {
  Dims shape;
  for (const Value& size : parts[2].items()) {
    shape.push_back(size.as_int());
  }
  const Tensor& indices = parts[0].as_tensor();
  const Tensor& values = parts[1].as_tensor();
  // Without elements, indices could state any number of rows or columns for the checks to walk.
  if (indices.is_sparse() || values.is_sparse() || indices.dtype() != DType::int64 ||
      indices.dim() != 2 || indices.size(0) > std::ssize(shape)) {
    throw DataError("the parts of a sparse tensor do not fit");
  }
  return sparse_coo_tensor(indices, values, shape, {}, parts[3].as_bool() && indices.size(0) > 0);
}

}  // namespace

ReferenceList pack(Message& message, std::uint64_t limit) {
  Packer packer(message.tracked, limit);
  for (Value& part : message.parts) {
    packer.pack(part, 0);
  }
  return std::move(packer.references);
}

Buffer write(Message message, std::uint64_t limit) {
  Buffer frame =
      to_wire_buffer(list_of(static_cast<int>(message.kind), message.request, message.depth,
                             message.context, message.send, std::move(message.parts)));
  check_size(frame.size(), limit);
  return frame;
}

Message read(std::string_view frame, const std::function<Value(std::int64_t owner, Id)>& adopt) {
  Message message;
  const auto revive = [&](std::string_view name, Value parts) -> Value {
    if (name == Reference::kWireName) {
      return adopt(parts[0].as_int(), parts[1].as_int());
    }
    if (name == Tagged::kWireName) {
      return std::make_shared<Tagged>(parts[0].as_string(), std::move(parts[1].items()));
    }
    if (name == kSparse) {
      return read_sparse(parts);
    }
    if (name == kTracked && !is_integral(parts.as_tensor().dtype())) {
      message.tracked.push_back(parts.as_tensor());
      return parts;
    }
    throw DataError("it holds an object of the type " + quote(name));
  };
  try {
    Value whole = from_wire_with(frame, revive);
    const std::int64_t kind = whole[0].as_int();
    if (kind < 0 || kind > static_cast<std::int64_t>(Kind::finished)) {
      throw DataError("it is of no known kind");
    }
    message.kind = static_cast<Kind>(kind);
    message.request = whole[1].as_int();
    message.depth = static_cast<int>(std::clamp<std::int64_t>(whole[2].as_int(), 0, kDeepestCall));
    message.context = whole[3].as_int();
    message.send = whole[4].as_int();
    message.parts = std::move(whole[5].items());
  } catch (const std::exception& error) {
    throw DataError(std::string("a message was refused: ") + error.what());
  }
  return message;
}

}  // namespace hr::distributed::rpc
