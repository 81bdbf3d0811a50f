/// What a tensor says about itself: its properties, and the functions that are no operators.
#include <array>

#include "base/error.h"
#include "python/bindings/convert.h"
#include "python/bindings/engine/engine.h"
#include "python/bindings/engine/function.h"
#include "python/bindings/engine/objects.h"
#include "python/bindings/engine/running.h"
#include "python/bindings/engine/tensor_type.h"
#include "python/bindings/engine/traced.h"
#include "python/bindings/exchange.h"
#include "tensor_engine/core/accelerator.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/dispatch/dim_names.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::python {
namespace {

using dispatch::Arguments;
using dispatch::names::argument;
using Getter = py::object (*)(const Tensor& self);

template <class T>
py::object object(const T& value) {
  return py::cast(value);
}

const Tensor& self_of(Arguments arguments) {
  return argument<Tensor>(arguments, 0);
}

PyObject* get(PyObject* self, void* getter) {
  return guarded([&] { return reinterpret_cast<Getter>(getter)(tensor_of(self)); });
}

PyGetSetDef property(const char* name, const char* doc, Getter getter, setter set = nullptr) {
  return {name, get, set, doc, reinterpret_cast<void*>(getter)};
}

py::object names_of(const Tensor& self) {
  py::list names;
  for (const std::string& name : dispatch::names::of(self)) {
    names.append(name.empty() ? py::object(py::none()) : to_text(name));
  }
  return py::tuple(names);
}

int set_names(PyObject* self, PyObject* names, void* /*closure*/) {
  return guarded(-1, [&] {
    method_named("rename_")({self, names == nullptr ? Py_None : names});
    return 0;
  });
}

/// Its Storage is another, so that writes through it do not count as versions of `self`.
py::object data_of(const Tensor& self) {
  struct Holder {
    std::shared_ptr<Storage> real;
    void operator()(Storage* alias) const { delete alias; }
  };
  if (is_tracing()) {
    return method_named("detach")({wrap(self).ptr()});
  }
  // An alias of an alias holds the real one, so that no chain of them grows.
  const auto* holder = std::get_deleter<Holder>(self.storage());
  const std::shared_ptr<Storage>& real = holder != nullptr ? holder->real : self.storage();
  const StorageOptions options{real->device(), real->read_only(), real->foreign()};
  Tensor alias = detached(self);
  alias.impl()->storage = {new Storage(real->data(), real->size(), {}, options), Holder{real}};
  alias.impl()->names = self.impl()->names;
  return wrap(std::move(alias));
}

int set_data(PyObject* object, PyObject* given, void* /*closure*/) {
  return guarded(-1, [&] {
    if (given == nullptr || tensor_in(given) == nullptr) {
      throw TypeError("a tensor's data must be a tensor");
    }
    const Tensor& self = tensor_of(object);
    if (self.requires_grad() && is_integral(tensor_of(given).dtype())) {
      throw Error("the data of a tensor that requires grad must be floating or complex");
    }
    note_value_read(tensor_of(given));
    wait_until_unused(self);
    const Tensor source = detached(tensor_of(given));
    // After `t.data += 1` this is its own alias, and it must keep the version that its views have.
    if (source.storage()->data() == self.storage()->data() &&
        source.storage()->size() == self.storage()->size() &&
        source.storage()->read_only() == self.storage()->read_only()) {
      source.impl()->storage = self.storage();
    }
    rebind(self, source);
    self.impl()->dtype = source.dtype();
    return 0;
  });
}

py::object reversed_dims(const Tensor& self) {
  static const Function& permute = method_named("permute");
  Dims order;
  for (std::int64_t dim = self.dim(); dim-- > 0;) {
    order.push_back(dim);
  }
  return permute({wrap(self).ptr(), plain_tuple(order).ptr()});
}

template <DType kDType>
py::object converted(Arguments arguments) {
  static const Function& to = method_named("to");
  const py::object self = wrap(self_of(arguments));
  if (arguments[1] == nullptr) {
    // A graph may be given another dtype than its example had.
    const bool idle = self_of(arguments).dtype() == kDType && !is_tracing();
    return idle ? self : to({self.ptr(), object_of(kDType).ptr()});
  }
  const py::object format = object_of(argument<MemoryFormat>(arguments, 1));
  return py::handle(to.object)(self, object_of(kDType), py::arg("memory_format") = format);
}

/// These are no operators, since their names are keywords of C++.
template <DType kDType>
void define_conversion(const std::string& name) {
  define_handler(
      "Tensor." + name + "(Tensor self, *, MemoryFormat? memory_format=None)", "Tensor",
      "The tensor as " + std::string(name_of(kDType)) + ": itself, if it is that already.",
      converted<kDType>);
}

void define_layout_handlers() {
  define_handler("Tensor.dim(Tensor self)", "int", "The number of dimensions.",
                 [](Arguments a) { return object(self_of(a).dim()); });
  define_handler("numel(Tensor self)", "int", "The number of elements.",
                 [](Arguments a) { return object(self_of(a).numel()); });
  define_handler("Tensor.size(Tensor self)", "Size", "The shape.",
                 [](Arguments a) { return size_of(self_of(a).shape()); });
  define_handler("Tensor.size(Tensor self, int dim)", "int", "The size of one dimension.",
                 [](Arguments a) { return object(self_of(a).size(argument<std::int64_t>(a, 1))); });
  define_handler("Tensor.stride(Tensor self)", "tuple[int, ...]", "The strides, in elements.",
                 [](Arguments a) { return plain_tuple(self_of(a).strides()); });
  define_handler(
      "Tensor.stride(Tensor self, int dim)", "int", "The stride of one dimension.",
      [](Arguments a) { return object(self_of(a).stride(argument<std::int64_t>(a, 1))); });
  define_handler("Tensor.storage_offset(Tensor self)", "int",
                 "How many elements into its memory the tensor starts.",
                 [](Arguments a) { return object(self_of(a).storage_offset()); });
  define_handler(
      "Tensor.data_ptr(Tensor self)", "int", "The address of the first element.",
      [](Arguments a) { return object(reinterpret_cast<std::uintptr_t>(self_of(a).raw_data())); });
  define_handler("Tensor.element_size(Tensor self)", "int", "The bytes of one element.",
                 [](Arguments a) { return object(item_size(self_of(a).dtype())); });
  define_handler(
      "Tensor.is_contiguous(Tensor self, MemoryFormat memory_format=contiguous_format)", "bool",
      "Whether the elements lie without gaps, in the order of `memory_format`.",
      [](Arguments a) { return object(is_contiguous(self_of(a), argument<MemoryFormat>(a, 1))); });
  define_handler("Tensor.owns_memory(Tensor self)", "bool",
                 "False if the memory is another library's, and so cannot grow.",
                 [](Arguments a) { return object(self_of(a).owns_memory()); });
  define_handler("Tensor.has_names(Tensor self)", "bool", "Whether a dimension has a name.",
                 [](Arguments a) { return object(self_of(a).impl()->names != nullptr); });
}

void define_dtype_handlers() {
  define_conversion<DType::boolean>("bool");
  define_conversion<DType::int8>("char");
  define_conversion<DType::int16>("short");
  define_conversion<DType::int32>("int");
  define_conversion<DType::int64>("long");
  define_conversion<DType::float32>("float");
  define_conversion<DType::float64>("double");
  define_handler(
      "is_signed(Tensor self)", "bool", "Whether the dtype has negative numbers.",
      [](Arguments a) { return py::getattr(object_of(self_of(a).dtype()), "is_signed"); });
  define_handler("is_floating_point(Tensor self)", "bool", "Whether the dtype is a real float.",
                 [](Arguments a) { return object(is_floating(self_of(a).dtype())); });
  define_handler("is_complex(Tensor self)", "bool", "Whether the dtype is complex.",
                 [](Arguments a) { return object(is_complex(self_of(a).dtype())); });
  define_handler("result_type(Operand tensor, Operand other)", "dtype",
                 "The dtype that arithmetic on the two gives.", [](Arguments a) {
                   return object_of(result_type({&self_of(a), &argument<Tensor>(a, 1)}));
                 });
  define_handler("promote_types(DType type1, DType type2)", "dtype",
                 "The smallest dtype that is of no lower kind or size than either.",
                 [](Arguments a) {
                   return object_of(promote_types(argument<DType>(a, 0), argument<DType>(a, 1)));
                 });
  define_handler("can_cast(DType from_, DType to)", "bool",
                 "Whether a result of one dtype may be written to the other.", [](Arguments a) {
                   return object(can_cast(argument<DType>(a, 0), argument<DType>(a, 1)));
                 });
}

}  // namespace

void add_properties(std::vector<PyType_Slot>& slots) {
  using Self = const Tensor&;
  static std::array properties{
      property("shape", "The size of each dimension.",
               [](Self t) { return is_tracing() ? traced_shape(t) : size_of(t.shape()); }),
      property("dtype", "The type of the elements.", [](Self t) { return object_of(t.dtype()); }),
      property("device", "Where the memory is.", [](Self t) { return object_of(t.device()); }),
      property("ndim", "The number of dimensions.", [](Self t) { return object(t.dim()); }),
      property("nbytes", "The bytes of all elements.",
               [](Self t) {
                 note_size_read(t);
                 return object(t.nbytes());
               }),
      property("itemsize", "The bytes of one element.",
               [](Self t) { return object(item_size(t.dtype())); }),
      property("is_cpu", "Whether it is in host memory.",
               [](Self t) { return object(t.device().is_cpu()); }),
      property("is_cuda", "Whether it is in a GPU's memory.",
               [](Self t) { return object(!t.device().is_cpu()); }),
      property("is_sparse", "Whether it stores only some of its elements.",
               [](Self t) { return object(t.is_sparse()); }),
      property("T", "A view with the dimensions in reverse.", reversed_dims),
      property("names", "The name of each dimension, or None.", names_of, set_names),
      property("data", "The same elements, unseen by autograd.", data_of, set_data),
      property("_base", "The tensor that this is a view of, or None.",
               [](Self t) { return wrap(Tensor(t.impl()->base)); }),
      property("_version", "How often its memory has been written to.",
               [](Self t) { return object(t.storage()->version()); }),
      PyGetSetDef{"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict},
      PyGetSetDef{}};
  slots.push_back({Py_tp_getset, properties.data()});
}

void define_handlers() {
  define_layout_handlers();
  define_dtype_handlers();
  define_handler("Tensor.item(Tensor self)", "Any", "The only element, as a Python number.",
                 [](Arguments a) { return item_of(self_of(a)); });
  define_handler("is_nonzero(Tensor self)", "bool", "Whether the only element is not zero.",
                 [](Arguments a) { return py::object(py::bool_(item_of(self_of(a)))); });
  define_handler("Tensor.tolist(Tensor self)", "Any",
                 "The elements, as nested lists of Python numbers.",
                 [](Arguments a) { return nested_lists(self_of(a)); });
  define_handler("Tensor.numpy(Tensor self, *, bool force=False)", "Any",
                 "The same memory as a NumPy array. With `force`, even if it requires grad.",
                 [](Arguments a) {
                   if (is_grad_enabled() && self_of(a).requires_grad() && !argument<bool>(a, 1)) {
                     throw Error("numpy: the tensor requires grad; use detach().numpy()");
                   }
                   return to_numpy(argument<bool>(a, 1) ? on_host(self_of(a)) : self_of(a));
                 });
}

}  // namespace hr::python
