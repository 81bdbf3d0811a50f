#include "python/bindings/engine/tensor_type.h"

#include <structmember.h>

#include <array>
#include <cstddef>

#include "base/error.h"
#include "python/bindings/engine/objects.h"
#include "python/bindings/engine/traced.h"
#include "python/bindings/exchange.h"
#include "tensor_engine/core/layout.h"

namespace hr::python {
namespace {

TensorObject* fields_of(PyObject* object) {
  return reinterpret_cast<TensorObject*>(object);
}

/// A subclass's object may be dying, and running its finalizers, while the tensor still knows it.
PyObject* living_wrapper(const Tensor& tensor) {
  auto* wrapper = static_cast<PyObject*>(tensor.impl()->wrapper);
  return wrapper != nullptr && Py_REFCNT(wrapper) > 0 ? wrapper : nullptr;
}

py::object adopt(py::object object, Tensor tensor) {
  tensor.impl()->wrapper = object.ptr();
  new (&fields_of(object.ptr())->tensor) Tensor(std::move(tensor));
  return object;
}

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(fields_of(self)->dict);
  return 0;
}

int clear(PyObject* self) {
  Py_CLEAR(fields_of(self)->dict);
  return 0;
}

void destroy(PyObject* self) {
  PyObject_GC_UnTrack(self);
  TensorObject* fields = fields_of(self);
  if (void*& wrapper = fields->tensor.impl()->wrapper; wrapper == self) {
    wrapper = nullptr;
  }
  if (fields->weak_references != nullptr) {
    PyObject_ClearWeakRefs(self);
  }
  clear(self);
  fields->tensor.~Tensor();
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

PyObject* create(PyTypeObject* type, PyObject* args, PyObject* keywords) {
  return guarded([&] {
    const py::object made =
        owned(PyObject_Call(helper("_creation", "construct").ptr(), args, keywords));
    return wrap_as(made.cast<Tensor>(), reinterpret_cast<PyObject*>(type));
  });
}

/// The buffer holds the memory itself, since the tensor may be given another.
struct Export {
  std::shared_ptr<Storage> storage;
  py::buffer_info info;
};

int get_buffer(PyObject* self, Py_buffer* view, int flags) {
  view->obj = nullptr;
  return guarded(-1, [&] {
    const Tensor& tensor = tensor_of(self);
    if (tensor.requires_grad()) {
      throw py::buffer_error("a tensor that requires grad has no buffer; detach() it first");
    }
    note_value_read(tensor);
    auto kept = std::make_unique<Export>(Export{tensor.storage(), buffer_of(tensor)});
    py::buffer_info& info = kept->info;
    const auto asks = [flags](int wish) { return (flags & wish) == wish; };
    if (asks(PyBUF_WRITABLE) && info.readonly) {
      throw py::buffer_error("the tensor is read-only");
    }
    *view = {.buf = info.ptr,
             .len = static_cast<Py_ssize_t>(tensor.nbytes()),
             .itemsize = info.itemsize,
             .readonly = static_cast<int>(info.readonly),
             .ndim = static_cast<int>(info.ndim),
             .format = asks(PyBUF_FORMAT) ? info.format.data() : nullptr,
             .shape = info.shape.data(),
             .strides = info.strides.data()};
    const char order = asks(PyBUF_F_CONTIGUOUS)                           ? 'F'
                       : asks(PyBUF_ANY_CONTIGUOUS)                       ? 'A'
                       : asks(PyBUF_C_CONTIGUOUS) || !asks(PyBUF_STRIDES) ? 'C'
                                                                          : '\0';
    if (order != '\0' && PyBuffer_IsContiguous(view, order) == 0) {
      throw py::buffer_error("the tensor is not contiguous");
    }
    view->strides = asks(PyBUF_STRIDES) ? view->strides : nullptr;
    view->shape = asks(PyBUF_ND) ? view->shape : nullptr;
    view->ndim = asks(PyBUF_ND) ? view->ndim : 1;
    view->internal = kept.release();
    view->obj = Py_NewRef(self);
    return 0;
  });
}

void release_buffer(PyObject* /*self*/, Py_buffer* view) {
  delete static_cast<Export*>(view->internal);
}

}  // namespace

PyTypeObject* plain_tensor_type = nullptr;

py::handle tensor_type() {
  return reinterpret_cast<PyObject*>(plain_tensor_type);
}

const Tensor* tensor_in(py::handle object) {
  return PyObject_TypeCheck(object.ptr(), plain_tensor_type) ? &tensor_of(object.ptr()) : nullptr;
}

py::object wrap(Tensor tensor) {
  if (!tensor.defined()) {
    return py::none();
  }
  if (PyObject* wrapper = living_wrapper(tensor)) {
    return py::reinterpret_borrow<py::object>(wrapper);
  }
  auto* fields = PyObject_GC_New(TensorObject, plain_tensor_type);
  py::object object = owned(reinterpret_cast<PyObject*>(fields));
  fields->dict = nullptr;
  fields->weak_references = nullptr;
  PyObject_GC_Track(fields);
  return adopt(std::move(object), std::move(tensor));
}

py::object wrap_as(Tensor tensor, py::handle type) {
  auto* kind = reinterpret_cast<PyTypeObject*>(type.ptr());
  if (!PyType_Check(type.ptr()) || PyType_IsSubtype(kind, plain_tensor_type) == 0) {
    throw TypeError("expected a subclass of headrace.Tensor");
  }
  return adopt(owned(kind->tp_alloc(kind, 0)), std::move(tensor));
}

void bind_tensor_type(py::module_& module, std::vector<PyType_Slot> slots) {
  // The tensor is a shared_ptr, whose layout the standard leaves open.
  constexpr auto kDict = static_cast<Py_ssize_t>(sizeof(PyObject) + sizeof(Tensor));
  static_assert(sizeof(TensorObject) == kDict + 2 * sizeof(PyObject*));
  static std::array<PyMemberDef, 3> members{
      {{"__dictoffset__", T_PYSSIZET, kDict, READONLY},
       {"__weaklistoffset__", T_PYSSIZET, kDict + sizeof(PyObject*), READONLY}}};
  const char* doc = "A strided view of memory, with PyTorch's methods.";
  slots.insert(slots.end(), {slot(Py_tp_new, create),
                             slot(Py_tp_dealloc, destroy),
                             slot(Py_tp_traverse, traverse),
                             slot(Py_tp_clear, clear),
                             slot(Py_bf_getbuffer, get_buffer),
                             slot(Py_bf_releasebuffer, release_buffer),
                             {Py_tp_members, members.data()},
                             {Py_tp_doc, const_cast<char*>(doc)},
                             {}});
  PyType_Spec spec{"headrace.Tensor", sizeof(TensorObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots.data()};
  py::object type = owned(PyType_FromSpec(&spec));
  module.attr("Tensor") = type;
  plain_tensor_type = reinterpret_cast<PyTypeObject*>(type.release().ptr());
}

}  // namespace hr::python
