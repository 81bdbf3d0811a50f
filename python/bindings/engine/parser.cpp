#include "python/bindings/engine/parser.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "python/bindings/engine/objects.h"
#include "python/bindings/engine/tensor_type.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/dispatch/dim_names.h"

namespace hr::python {
namespace {

using dispatch::Type;
using Tensors = std::vector<Tensor>;

std::string text_of(PyObject* text) {
  Py_ssize_t size = 0;
  const char* data = PyUnicode_AsUTF8AndSize(text, &size);
  if (data == nullptr) {
    throw py::error_already_set();
  }
  return {data, static_cast<std::size_t>(size)};
}

const Slot* slot_named(const Form& form, PyObject* name) {
  for (const Slot& slot : form.slots) {
    if (slot.name == name || slot.alias == name) {
      return &slot;
    }
  }
  // A name that was computed, and passed with **, is not interned.
  const auto spells = [name](PyObject* known) {
    return known != nullptr && PyUnicode_Compare(known, name) == 0;
  };
  const auto found = std::ranges::find_if(
      form.slots, [&](const Slot& slot) { return spells(slot.name) || spells(slot.alias); });
  return found == form.slots.end() ? nullptr : &*found;
}

bool is_whole_list(const Slot& slot, PyObject* object) {
  return is_list_or_tuple(object) || (object == Py_None && slot.takes_none);
}

template <class T>
const T* value_at(const Values& values, std::size_t place) {
  return static_cast<const T*>(values[place]);
}

}  // namespace

Tensor recycled_number(const Scalar& value) {
  static auto& kept = *new std::array<Tensor, kDTypeCount>();  // guarded by the GIL
  Tensor& tensor = kept[static_cast<std::size_t>(value.dtype())];
  const TensorImpl* impl = tensor.impl().get();
  if (impl != nullptr && tensor.impl().use_count() == 1 && impl->storage.use_count() == 1 &&
      impl->is_number && impl->shape.empty() && impl->dtype == value.dtype() && !impl->autograd &&
      !impl->storage->foreign()) {
    cpu::store_scalar(tensor.raw_data(), value.dtype(), value);
  } else {
    tensor = number_tensor(value);
  }
  return tensor;
}

template <class T, class... Parts>
T* Frame::make(Parts&&... parts) {
  static_assert(sizeof(T) <= sizeof(Dims));
  Cell& cell = cells_[used_];
  T* value = new (cell.bytes.data()) T(std::forward<Parts>(parts)...);
  cell.destroy = nullptr;
  if constexpr (!std::is_trivially_destructible_v<T>) {
    cell.destroy = [](void* kept) { static_cast<T*>(kept)->~T(); };
  }
  ++used_;
  return value;
}

template <class T>
const void* Frame::keep(const std::optional<T>& value) {
  return value ? make<T>(*value) : nullptr;
}

void Frame::reset() {
  while (used_ > 0) {
    Cell& cell = cells_[--used_];
    if (cell.destroy != nullptr) {
      cell.destroy(cell.bytes.data());
    }
  }
}

bool Frame::parse(const Form& form, const Call& call, bool lenient) {
  wrong_slot_ = nullptr;
  std::size_t count = call.positional.size();
  if (count > form.positional && !form.variadic) {
    return false;
  }
  reset();
  form_ = &form;
  lenient_ = lenient;
  has_subclass_ = false;
  values_ = form.defaults;
  const std::size_t last = form.positional - 1;
  const bool spread =
      form.variadic && count >= form.positional &&
      (count > form.positional || !is_whole_list(form.slots[last], call.positional[last]));
  count = spread ? last : count;
  for (std::size_t i = 0; i < count; ++i) {
    if (!take(form.slots[i], call.positional[i])) {
      return false;
    }
  }
  if (spread) {
    const Slot& slot = form.slots[count++];
    values_[slot.target] = convert_list(slot, call.positional.subspan(last));
    if (values_[slot.target] == nullptr) {
      return false;
    }
  }
  std::uint32_t given = (1U << count) - 1;
  if ((call.keywords != nullptr && !take_keywords(call, given)) ||
      (given & form.required) != form.required) {
    return false;
  }
  if (form.op->options_parameter >= 0 && call.keywords != nullptr) {
    gather_options();
  }
  return true;
}

bool Frame::take_keywords(const Call& call, std::uint32_t& given) {
  PyObject* const* value = call.positional.data() + call.positional.size();
  for (PyObject* name : items_of(call.keywords)) {
    const Slot* slot = slot_named(*form_, name);
    const std::uint32_t bit = slot == nullptr ? 0 : 1U << (slot - form_->slots.data());
    if (slot == nullptr || (given & bit) != 0 || !take(*slot, *value++)) {
      return false;
    }
    given |= bit;
  }
  return true;
}

void Frame::gather_options() {
  auto* options = make<TensorOptions>();
  if (const auto* dtype = value_at<DType>(values_, kDTypeValue)) {
    options->dtype = *dtype;
  } else if (const auto* out = value_at<Tensor>(values_, kOutValue)) {
    options->dtype = out->dtype();
  }
  if (const auto* device = value_at<Device>(values_, kDeviceValue)) {
    options->device = *device;
  }
  const auto* requires_grad = value_at<bool>(values_, kRequiresGradValue);
  options->requires_grad = requires_grad != nullptr && *requires_grad;
  values_[static_cast<std::size_t>(form_->op->options_parameter)] = options;
}

bool Frame::take(const Slot& slot, PyObject* object) {
  const void*& value = values_[slot.target];
  if (Py_IS_TYPE(object, plain_tensor_type) &&
      (slot.type == Type::tensor || slot.type == Type::operand)) [[likely]] {
    value = &tensor_of(object);
    return true;
  }
  if (object == Py_None && slot.takes_none) {
    value = nullptr;
    return true;
  }
  value = convert(slot, object);
  if (value == nullptr) {
    wrong_slot_ = &slot;
    wrong_object_ = object;
  }
  return value != nullptr;
}

const void* Frame::convert(const Slot& slot, PyObject* object) {
  switch (slot.type) {
    case Type::tensor:
      return tensor(object);
    case Type::operand:
      if (const std::optional<Scalar> value = number_in(object)) {
        return make<Tensor>(recycled_number(*value));
      }
      return tensor(object);
    case Type::scalar:
      return keep(number(object));
    case Type::integer:
      return keep(integer(slot, object));
    case Type::real: {
      const std::optional<Scalar> value = number(object);
      return value && !is_complex(value->dtype()) ? make<double>(value->to_double()) : nullptr;
    }
    case Type::boolean: {
      const std::optional<Scalar> value = number_in(object);
      return value && value->dtype() == DType::boolean ? make<bool>(value->to_bool()) : nullptr;
    }
    case Type::dtype:
      return keep(dtype_in(object));
    case Type::device:
      return keep(device_in(object));
    case Type::memory_format:
      return keep(memory_format_in(object));
    case Type::text:
      return PyUnicode_Check(object) ? make<std::string>(text_of(object)) : nullptr;
    case Type::generator:
      return py::isinstance<Generator>(object) ? py::handle(object).cast<const Generator*>()
                                               : nullptr;
    default:
      break;
  }
  if (PyTuple_Check(object)) {
    return convert_list(slot, items_of(object));
  }
  if (PyList_Check(object)) {
    // An item's __index__ could change the list.
    return convert_list(slot, items_of(owned(PyList_AsTuple(object)).ptr()));
  }
  return slot.takes_single ? convert_list(slot, {&object, 1}) : nullptr;
}

const void* Frame::convert_list(const Slot& slot, std::span<PyObject* const> items) {
  if (slot.type == Type::integers) {
    auto* values = make<Dims>();
    for (PyObject* item : items) {
      const std::optional<std::int64_t> value = integer(slot, item);
      if (!value) {
        return nullptr;
      }
      values->push_back(*value);
    }
    return values;
  }
  if (slot.type == Type::tensors) {
    auto* tensors = make<Tensors>();
    tensors->reserve(items.size());
    for (PyObject* item : items) {
      const Tensor* found = tensor(item);
      if (found == nullptr && !(item == Py_None && slot.takes_none_items)) {
        return nullptr;
      }
      tensors->push_back(found == nullptr ? Tensor() : *found);
    }
    return tensors;
  }
  auto* texts = make<std::vector<std::string>>();
  for (PyObject* item : items) {
    if (!PyUnicode_Check(item) && item != Py_None && item != Py_Ellipsis) {
      return nullptr;
    }
    texts->push_back(item == Py_None ? "" : item == Py_Ellipsis ? "..." : text_of(item));
  }
  return texts;
}

const Tensor* Frame::tensor(PyObject* object) {
  const Tensor* found = tensor_in(object);
  has_subclass_ = has_subclass_ || (found != nullptr && !Py_IS_TYPE(object, plain_tensor_type));
  return found;
}

std::optional<Scalar> Frame::number(PyObject* object) {
  if (std::optional<Scalar> value = number_in(object); value || !lenient_) {
    return value;
  }
  // As a number it would lose its gradient without a word.
  const Tensor* found = tensor_in(object);
  return found != nullptr && found->dim() == 0 && !found->requires_grad()
             ? std::optional(found->item())
             : std::nullopt;
}

std::optional<std::int64_t> Frame::integer(const Slot& slot, PyObject* object) {
  if (const std::optional<std::int64_t> value = integer_in(object)) [[likely]] {
    return value;
  }
  if (slot.is_dim && PyUnicode_Check(object)) {
    return dim_named(object);
  }
  const Tensor* found = lenient_ ? tensor_in(object) : nullptr;
  return found != nullptr && found->numel() == 1 && is_integral(found->dtype()) &&
                 found->dtype() != DType::boolean
             ? std::optional(found->item().to_int())
             : std::nullopt;
}

std::optional<std::int64_t> Frame::dim_named(PyObject* name) const {
  const dispatch::Op& op = *form_->op;
  const void* first = op.tensor_parameters.empty() ? nullptr : values_[op.tensor_parameters[0]];
  if (first != nullptr && !op.parameters[op.tensor_parameters[0]].is_tensor()) {
    const auto& list = *static_cast<const Tensors*>(first);
    first = list.empty() || !list[0].defined() ? nullptr : list.data();
  }
  if (first == nullptr) {
    return std::nullopt;
  }
  const auto names = dispatch::names::of(*static_cast<const Tensor*>(first));
  const std::string wanted = text_of(name);
  const auto found = std::ranges::find(names, wanted);
  if (found == names.end() || wanted.empty()) {
    throw Error(op.name + ": no dimension is named " + quote(wanted) + " among " +
                dispatch::names::to_string(names));
  }
  return found - names.begin();
}

}  // namespace hr::python
