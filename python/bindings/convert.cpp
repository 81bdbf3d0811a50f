#include "python/bindings/convert.h"

#include <array>
#include <map>

#include "base/limits.h"
#include "base/text.h"
#include "python/bindings/exchange.h"
#include "python/bindings/python_object.h"

namespace hr::python {
namespace {

auto& python_forms() {
  static std::map<std::string, py::object (*)(const Value&, Flavor), std::less<>> forms;
  return forms;
}

/// Thrown by a container that holds itself, or is nested past the limit.
struct TooDeep {};

/// False for a str with lone surrogates that stand for no byte, or whose bytes spell other text.
bool read_text(PyObject* text, std::string& bytes) {
  Py_ssize_t size = 0;
  if (const char* data = PyUnicode_AsUTF8AndSize(text, &size)) {
    bytes.assign(data, static_cast<std::size_t>(size));
    return true;
  }
  PyErr_Clear();
  PyObject* escaped = PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape");
  if (escaped == nullptr) {
    PyErr_Clear();
    return false;
  }
  bytes = py::reinterpret_steal<py::bytes>(escaped);
  return to_text(bytes).equal(py::handle(text));
}

Buffer share_bytes(PyObject* bytes) {
  const std::string_view view(PyBytes_AS_STRING(bytes),
                              static_cast<std::size_t>(PyBytes_GET_SIZE(bytes)));
  // Sharing means taking the GIL later, to let go.
  if (view.size() < 4096) {
    return Buffer::copy_of(view);
  }
  return {std::make_shared<Ref>(bytes),
          {reinterpret_cast<const std::uint8_t*>(view.data()), view.size()}};
}

Value read(PyObject* object, bool stacking, int depth);

List read_items(PyObject* sequence, bool stacking, int depth) {
  List items;
  items.reserve(static_cast<std::size_t>(PySequence_Fast_GET_SIZE(sequence)));
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(sequence); ++i) {
    items.push_back(read(PySequence_Fast_GET_ITEM(sequence, i), stacking, depth + 1));
  }
  return items;
}

Value read_dict(PyObject* dict, bool stacking, int depth) {
  Dict fields;
  fields.reserve(static_cast<std::size_t>(PyDict_GET_SIZE(dict)));
  PyObject* key = nullptr;
  PyObject* field = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &field) != 0;) {
    auto& [name, value] = fields.emplace_back();
    if (!PyUnicode_CheckExact(key) || !read_text(key, name)) {
      return opaque(dict);
    }
    value = read(field, stacking, depth + 1);
  }
  return fields;
}

Value read_other(py::handle object, bool stacking) {
  if (py::type::handle_of(object).is(tensor_type())) {
    // Native code would drop its history, and cannot read a sparse one or one on a GPU.
    const Tensor& tensor = *tensor_in(object);
    return tensor.requires_grad() || tensor.is_sparse() || tensor.device().is_cuda()
               ? opaque(object)
               : Value(tensor);
  }
  if (stacking) {
    if (std::optional<Value> plain = lower_array(object)) {
      return std::move(*plain);
    }
  }
  static PyObject* const marker = PyUnicode_InternFromString("_headrace_object");
  // Asked of the type, so that no __getattr__ of the user's runs.
  if (_PyType_Lookup(Py_TYPE(object.ptr()), marker) != nullptr) {
    return object.attr(marker).cast<const ObjectHandle&>().value();
  }
  return opaque(object);
}

Value read(PyObject* object, bool stacking, int depth) {
  if (PyLong_CheckExact(object)) {
    int overflow = 0;
    const std::int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow == 0 ? Value(number) : opaque(object);
  }
  if (PyFloat_CheckExact(object)) {
    return PyFloat_AS_DOUBLE(object);
  }
  if (PyUnicode_CheckExact(object)) {
    std::string text;
    return read_text(object, text) ? Value(std::move(text)) : opaque(object);
  }
  if (object == Py_None) {
    return {};
  }
  if (PyBool_Check(object)) {
    return object == Py_True;
  }
  if (PyBytes_CheckExact(object)) {
    return share_bytes(object);
  }
  if (depth > kDeepestNesting) {
    throw TooDeep();
  }
  if (PyDict_CheckExact(object)) {
    return read_dict(object, stacking, depth);
  }
  if (PyTuple_CheckExact(object)) {
    return Tuple{read_items(object, stacking, depth)};
  }
  if (PyList_CheckExact(object)) {
    return read_items(object, stacking, depth);
  }
  return read_other(object, stacking);
}

Value read_whole(py::handle object, bool stacking) {
  try {
    return read(object.ptr(), stacking, 0);
  } catch (const TooDeep&) {
    return opaque(object);
  }
}

template <class Sequence>
py::object write_items(const List& items, Flavor flavor) {
  Sequence sequence(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    PySequence_Fast_ITEMS(sequence.ptr())[i] = to_python(items[i], flavor).release().ptr();
  }
  return sequence;
}

/// The same few keys come in every sample, and a str that is kept has its hash ready.
py::object key_for(const std::string& name) {
  constexpr std::size_t kLongest = 64;
  struct Kept {
    std::string name;
    PyObject* text = nullptr;
  };
  static auto& kept = *new std::array<Kept, 512>();
  if (name.size() > kLongest) {
    return to_text(name);
  }
  std::size_t hash = 0;
  for (const char c : name) {
    hash = hash * 31 + static_cast<unsigned char>(c);
  }
  Kept& entry = kept[hash % kept.size()];
  if (entry.text == nullptr || entry.name != name) {
    py::str text = to_text(name);
    entry.name = name;
    Py_XSETREF(entry.text, text.release().ptr());
  }
  return py::reinterpret_borrow<py::object>(entry.text);
}

py::object write_dict(const Dict& fields, Flavor flavor) {
  py::dict dict;
  for (const auto& [name, field] : fields) {
    if (PyDict_SetItem(dict.ptr(), key_for(name).ptr(), to_python(field, flavor).ptr()) != 0) {
      throw py::error_already_set();
    }
  }
  return dict;
}

py::object write_object(const Value& value, Flavor flavor) {
  const Object& object = *value.as_object();
  if (const auto* own = dynamic_cast<const HasPythonForm*>(&object)) {
    return own->to_python(flavor);
  }
  if (const auto form = python_forms().find(object.wire_name()); form != python_forms().end()) {
    return form->second(value, flavor);
  }
  return object.is_lazy() ? to_python(lowered(value), flavor) : py::cast(ObjectHandle(value));
}

}  // namespace

Flavor parse_flavor(const std::string& name) {
  if (name == "headrace") {
    return Flavor::headrace;
  }
  if (name == "numpy") {
    return Flavor::numpy;
  }
  if (name == "torch") {
    return Flavor::torch;
  }
  throw std::invalid_argument("output must be 'headrace', 'numpy' or 'torch', not " + quote(name));
}

Value from_python(py::handle object) {
  return read_whole(object, false);
}

Value from_python_for_stacking(py::handle object) {
  return read_whole(object, true);
}

py::object to_python(const Value& value, Flavor flavor) {
  switch (value.kind()) {
    case Value::Kind::none:
      return py::none();
    case Value::Kind::boolean:
      return py::bool_(value.as_bool());
    case Value::Kind::integer:
      return py::int_(value.as_int());
    case Value::Kind::real:
      return py::float_(value.as_double());
    case Value::Kind::string:
      return to_text(value.as_string());
    case Value::Kind::bytes:
      return py::bytes(value.as_bytes().view());
    case Value::Kind::tensor:
      return flavor == Flavor::torch   ? to_torch(value.as_tensor())
             : flavor == Flavor::numpy ? to_numpy(value.as_tensor())
                                       : py::cast(value.as_tensor());
    case Value::Kind::list:
      return write_items<py::list>(value.items(), flavor);
    case Value::Kind::tuple:
      return write_items<py::tuple>(value.items(), flavor);
    case Value::Kind::dict:
      return write_dict(value.fields(), flavor);
    case Value::Kind::object:
      break;
  }
  return write_object(value, flavor);
}

py::str to_text(std::string_view bytes) {
  PyObject* text =
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "surrogateescape");
  if (text == nullptr) {
    throw py::error_already_set();
  }
  return py::reinterpret_steal<py::str>(text);
}

std::string to_path(py::handle path) {
  PyObject* bytes = nullptr;
  if (PyUnicode_FSConverter(path.ptr(), static_cast<void*>(&bytes)) == 0) {
    throw py::error_already_set();
  }
  return py::reinterpret_steal<py::bytes>(bytes);
}

py::object next_of(py::handle iterator) {
  PyObject* item = PyIter_Next(iterator.ptr());
  if (item == nullptr && PyErr_Occurred() != nullptr) {
    throw py::error_already_set();
  }
  return py::reinterpret_steal<py::object>(item);
}

void register_python_form(std::string_view wire_name, py::object (*wrap)(const Value&, Flavor)) {
  python_forms().emplace(wire_name, wrap);
}

}  // namespace hr::python
