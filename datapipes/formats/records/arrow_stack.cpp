#include "datapipes/formats/records/arrow_stack.h"

#include <cstring>
#include <utility>

#include "datapipes/formats/records/arrow_values.h"

namespace hr {

using Layout = ArrowType::Layout;

bool ArrowStack::takes(const ArrowType& type) {
  return type.layout == Layout::boolean || type.layout == Layout::number ||
         (type.is_tensor && type.shape.empty() && type.children[0].layout == Layout::number);
}

ArrowStack::ArrowStack(std::string name, std::int64_t rows, Allocator& allocator)
    : name_(std::move(name)), rows_(rows), allocator_(&allocator) {}

template <class T>
bool ArrowStack::put_number(T number) {
  return put_bytes({reinterpret_cast<const char*>(&number), sizeof number}, kDTypeOf<T>, false);
}

bool ArrowStack::put(const ArrowType& type, const ArrowArray& array, std::int64_t index) {
  if (type.name != name_ || !takes(type)) {
    return false;
  }
  if (type.is_tensor) {
    const std::optional<std::string_view> numbers = arrow_numbers(type, array, index);
    return numbers && put_bytes(*numbers, type.children[0].dtype, true);
  }
  std::uint64_t no_room = 0;
  const Value item = arrow_value(type, array, index, {}, no_room);
  switch (item.kind()) {
    case Value::Kind::boolean:
      return put_number(item.as_bool());
    case Value::Kind::integer:
      return put_number(item.as_int());
    case Value::Kind::real:
      return put_number(item.as_double());
    default:
      return false;
  }
}

bool ArrowStack::put_bytes(std::string_view bytes, DType dtype, bool is_list) {
  if (!tensor_.defined()) {
    const auto length = static_cast<std::int64_t>(bytes.size() / item_size(dtype));
    tensor_ = Tensor::empty(is_list ? Dims{rows_, length} : Dims{rows_}, dtype, *allocator_);
    row_bytes_ = bytes.size();
  }
  if (dtype != tensor_.dtype() || bytes.size() != row_bytes_ || is_list != (tensor_.dim() == 2)) {
    return false;
  }
  if (!bytes.empty()) {
    std::memcpy(tensor_.raw_data() + filled_, bytes.data(), bytes.size());
    filled_ += bytes.size();
  }
  return true;
}

}  // namespace hr
