#include "value/wire.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/recycling.h"
#include "base/text.h"
#include "tensor_engine/core/memory.h"
#include "value/object.h"
#include "value/wire_objects.h"

namespace hr {
namespace {

// Tasks and results wrap a sample in a few more levels.
constexpr int kDeepest = 2 * kDeepestNesting;
constexpr std::int64_t kInline = -1;

// A damaged message may state any count.
constexpr std::uint64_t kMostReserved = 1024;

auto& revivers() {
  static std::map<std::string, Value (*)(const Value&), std::less<>> table;
  return table;
}

/// A tensor whose bytes were left out, and belong at `offset`.
struct Gap {
  std::size_t offset;
  Tensor dense;
};

class Writer {
 public:
  explicit Writer(std::vector<Tensor>* attachments, std::vector<Gap>* gaps = nullptr)
      : attachments_(attachments), gaps_(gaps) {}

  std::string take() {
    bytes_.resize(used_);
    return std::move(bytes_);
  }

  void write(const Value& value, int depth) {
    if (depth > kDeepest) {
      throw TypeError("a value is nested too deeply to send to another process");
    }
    put(value.kind());
    switch (value.kind()) {
      case Value::Kind::none:
        break;
      case Value::Kind::boolean:
        put<std::uint8_t>(value.as_bool() ? 1 : 0);
        break;
      case Value::Kind::integer:
        put(value.as_int());
        break;
      case Value::Kind::real:
        put(value.as_double());
        break;
      case Value::Kind::string:
        put_text(value.as_string());
        break;
      case Value::Kind::bytes:
        put_text(value.as_bytes().view());
        break;
      case Value::Kind::tensor:
        put_tensor(value.as_tensor());
        break;
      case Value::Kind::list:
      case Value::Kind::tuple:
        put<std::uint64_t>(value.items().size());
        for (const Value& item : value.items()) {
          write(item, depth + 1);
        }
        break;
      case Value::Kind::dict:
        put<std::uint64_t>(value.fields().size());
        for (const auto& [name, field] : value.fields()) {
          put_text(name);
          write(field, depth + 1);
        }
        break;
      case Value::Kind::object:
        put_text(value.as_object()->wire_name());
        write(value.as_object()->to_wire(), depth + 1);
        break;
    }
  }

 private:
  template <class T>
  void put(T number) {
    std::memcpy(room_for(sizeof number), &number, sizeof number);
  }

  void put_text(std::string_view text) {
    put<std::uint64_t>(text.size());
    if (text.size() <= kStep) {
      text.copy(room_for(text.size()), text.size());
    } else {
      bytes_.resize(used_);
      used_ = bytes_.append(text).size();
    }
  }

  /// A task is thousands of small parts, and appending each to the string would be a call.
  char* room_for(std::size_t size) {
    if (bytes_.size() - used_ < size) {
      grow(size);
    }
    return bytes_.data() + std::exchange(used_, used_ + size);
  }

  /// Apart, so that `room_for` is small enough to be inlined.
  [[gnu::noinline]] void grow(std::size_t size) {
    bytes_.resize(used_ + std::max(size, std::clamp<std::size_t>(used_, 256, kStep)));
  }

  void put_tensor(const Tensor& tensor) {
    if (!tensor.device().is_cpu()) {
      throw TypeError("cannot send a tensor on " + to_string(tensor.device()) + " to a process");
    }
    if (attachments_ != nullptr && tensor.nbytes() >= kAttachmentBytes) {
      put<std::int64_t>(static_cast<std::int64_t>(attachments_->size()));
      attachments_->push_back(tensor);
      return;
    }
    const Tensor dense = tensor.is_dense() ? tensor : tensor.contiguous();
    put(kInline);
    put(dense.dtype());
    put<std::uint64_t>(dense.shape().size());
    for (std::size_t i = 0; i < dense.shape().size(); ++i) {
      put(dense.shape()[i]);
      put(dense.strides()[i]);
    }
    if (gaps_ != nullptr && dense.nbytes() >= kAttachmentBytes) {
      put<std::uint64_t>(dense.nbytes());
      gaps_->push_back({used_, dense});
    } else {
      put_text({reinterpret_cast<const char*>(dense.raw_data()), dense.nbytes()});
    }
  }

  static constexpr std::size_t kStep = 4096;

  std::string bytes_;
  std::size_t used_ = 0;
  std::vector<Tensor>* attachments_;
  std::vector<Gap>* gaps_;
};

void require(bool condition) {
  if (!condition) {
    throw DataError("a message between processes is damaged");
  }
}

class Reader {
 public:
  /// Without `revive`, objects go to the registered revivers.
  Reader(std::string_view bytes, const std::vector<Tensor>& attachments, const Revive* revive)
      : rest_(bytes), attachments_(attachments), revive_(revive) {}

  bool finished() const { return rest_.empty(); }

  Value read(int depth) {
    require(depth <= kDeepest);
    const auto kind = get<std::uint8_t>();
    require(kind <= static_cast<std::uint8_t>(Value::Kind::object));
    switch (static_cast<Value::Kind>(kind)) {
      case Value::Kind::none:
        return {};
      case Value::Kind::boolean:
        return get<std::uint8_t>() != 0;
      case Value::Kind::integer:
        return get<std::int64_t>();
      case Value::Kind::real:
        return get<double>();
      case Value::Kind::string:
        return spare_string(get_text());
      case Value::Kind::bytes:
        return Buffer::copy_of(get_text());
      case Value::Kind::tensor:
        return get_tensor();
      case Value::Kind::list:
        return get_items(depth);
      case Value::Kind::tuple:
        return Tuple{get_items(depth)};
      case Value::Kind::dict:
        return get_fields(depth);
      case Value::Kind::object:
        break;
    }
    const std::string_view name = get_text();
    if (revive_ != nullptr) {
      return (*revive_)(name, read(depth + 1));
    }
    const auto found = revivers().find(name);
    if (found == revivers().end()) {
      throw DataError("a message holds an object of the unknown type " + quote(name));
    }
    return found->second(read(depth + 1));
  }

 private:
  std::string_view take(std::uint64_t size) {
    require(size <= rest_.size());
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <class T>
  T get() {
    T number;
    take(sizeof number).copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  }

  std::string_view get_text() { return take(get<std::uint64_t>()); }

  List get_items(int depth) {
    auto count = get<std::uint64_t>();
    List items = spare_vector<Value>(std::min(count, kMostReserved));
    for (; count > 0; --count) {
      items.push_back(read(depth + 1));
    }
    return items;
  }

  Dict get_fields(int depth) {
    auto count = get<std::uint64_t>();
    Dict fields = spare_vector<Dict::value_type>(std::min(count, kMostReserved));
    for (; count > 0; --count) {
      const std::string_view name = get_text();
      fields.emplace_back(name, read(depth + 1));
    }
    return fields;
  }

  Tensor get_tensor() {
    if (const auto index = get<std::int64_t>(); index != kInline) {
      require(static_cast<std::size_t>(index) < attachments_.size());
      return attachments_[static_cast<std::size_t>(index)];
    }
    const auto dtype = get<std::uint8_t>();
    require(dtype < kDTypeCount);
    Dims shape;
    Dims strides;
    for (auto count = get<std::uint64_t>(); count > 0; --count) {
      shape.push_back(get<std::int64_t>());
      strides.push_back(get<std::int64_t>());
    }
    const std::string_view bytes = get_text();
    auto storage = bytes.size() < kAttachmentBytes ? heap_allocator().allocate(bytes.size())
                                                   : engine_memory(bytes.size());
    bytes.copy(reinterpret_cast<char*>(storage->data()), bytes.size());
    Tensor tensor(std::move(storage), static_cast<DType>(dtype), shape, strides);
    // Otherwise a stride of zero would let a few bytes stand for any number of elements.
    require(tensor.is_dense() && tensor.nbytes() == bytes.size());
    return tensor;
  }

  std::string_view rest_;
  const std::vector<Tensor>& attachments_;
  const Revive* revive_;
};

Value read_whole(std::string_view bytes, const std::vector<Tensor>& attachments,
                 const Revive* revive) {
  try {
    Reader reader(bytes, attachments, revive);
    Value value = reader.read(0);
    require(reader.finished());
    return value;
  } catch (const std::logic_error& error) {
    throw DataError(std::string("a message between processes is damaged: ") + error.what());
  }
}

}  // namespace

std::string to_wire(const Value& value, std::vector<Tensor>* attachments) {
  Writer writer(attachments);
  writer.write(value, 0);
  return writer.take();
}

Buffer to_wire_buffer(const Value& value) {
  std::vector<Gap> gaps;
  Writer writer(nullptr, &gaps);
  writer.write(value, 0);
  const std::string around = writer.take();
  std::size_t size = around.size();
  for (const Gap& gap : gaps) {
    size += gap.dense.nbytes();
  }
  const std::shared_ptr<Storage> storage = engine_memory(size);
  char* next = reinterpret_cast<char*>(storage->data());
  std::size_t done = 0;
  for (const auto& [offset, dense] : gaps) {
    next += around.copy(next, offset - done, done);
    next = std::copy_n(reinterpret_cast<const char*>(dense.raw_data()), dense.nbytes(), next);
    done = offset;
  }
  around.copy(next, around.size() - done, done);
  return {storage, {reinterpret_cast<const std::uint8_t*>(storage->data()), size}};
}

Value from_wire(std::string_view bytes, const std::vector<Tensor>& attachments) {
  return read_whole(bytes, attachments, nullptr);
}

Value from_wire_with(std::string_view bytes, const Revive& revive) {
  return read_whole(bytes, {}, &revive);
}

WireReviver::WireReviver(std::string_view name, Value (*revive)(const Value&)) noexcept {
  revivers().emplace(name, revive);
}

}  // namespace hr
