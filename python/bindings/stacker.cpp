#include "python/bindings/stacker.h"

#include <bit>
#include <cstring>

#include "base/limits.h"
#include "python/bindings/exchange.h"
#include "python/bindings/python_object.h"

namespace hr::python {

/// One field of the samples. `put` is given only objects of the first sample's exact type.
class Stacker::Part {
 public:
  explicit Part(py::handle first) : type_(py::type::of(first)) {}
  virtual ~Part() = default;

  bool take(std::size_t row, PyObject* object) {
    return reinterpret_cast<PyObject*>(Py_TYPE(object)) == type_.ptr() && put(row, object);
  }
  virtual Value batch() const = 0;
  virtual Value sample(std::size_t row) const = 0;

 private:
  virtual bool put(std::size_t row, PyObject* object) = 0;

  py::object type_;
};

namespace {

using Part = Stacker::Part;

struct Shop {
  std::int64_t capacity;
  Allocator& allocator;
};

std::unique_ptr<Part> make_part(const Shop& shop, py::handle first, int depth, bool in_sequence);

/// A part whose rows are those of one tensor.
class Rows : public Part {
 public:
  Rows(const Shop& shop, py::handle first, const Dims& shape, DType dtype, bool numbers)
      : Part(first),
        batch_(Tensor::empty(shape.prepended(shop.capacity), dtype, shop.allocator)),
        data_(batch_.raw_data()),
        row_size_(batch_.nbytes() / static_cast<std::size_t>(shop.capacity)),
        numbers_(numbers) {}

  Value batch() const final { return batch_; }

  Value sample(std::size_t row) const final {
    const Tensor tensor = batch_.select(0, static_cast<std::int64_t>(row));
    return !numbers_                          ? Value(tensor)
           : tensor.dtype() == DType::int64   ? Value(*tensor.data<std::int64_t>())
           : tensor.dtype() == DType::float64 ? Value(*tensor.data<double>())
                                              : Value(*tensor.data<bool>());
  }

 protected:
  void write(std::size_t row, const void* bytes) const {
    // A call to memcpy would cost a number several times what all the rest does.
    if (row_size_ == 8) {
      std::memcpy(data_ + row * 8, bytes, 8);
    } else if (row_size_ > 0) {
      std::memcpy(data_ + row * row_size_, bytes, row_size_);
    }
  }

  Tensor batch_;

 private:
  std::byte* data_;
  std::size_t row_size_;
  bool numbers_;
};

/// Python's int and bool.
class Integers final : public Rows {
 public:
  Integers(const Shop& shop, py::handle first, DType dtype) : Rows(shop, first, {}, dtype, true) {}

 private:
  bool put(std::size_t row, PyObject* object) override {
    static_assert(std::endian::native == std::endian::little);
    int overflow = 0;
    const std::int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
    write(row, &number);
    return overflow == 0;
  }
};

/// Python's float and NumPy's scalars, whose public layout is the object's head, then the number.
class Boxed final : public Rows {
 public:
  Boxed(const Shop& shop, py::handle first, DType dtype, bool numbers)
      : Rows(shop, first, {}, dtype, numbers) {}

 private:
  bool put(std::size_t row, PyObject* object) override {
    write(row, object + 1);
    return true;
  }
};

class Arrays final : public Rows {
 public:
  Arrays(const Shop& shop, py::handle first, const Tensor& model)
      : Rows(shop, first, model.shape(), model.dtype(), false),
        shape_(model.shape()),
        peek_(peeker_for(first)) {}

 private:
  bool put(std::size_t row, PyObject* object) override {
    if (const void* data = peek_(object, batch_.dtype(), shape_)) {
      write(row, data);
      return true;
    }
    const Value array = plain_array(object).value_or(Value());
    const bool fits = array.kind() == Value::Kind::tensor && array.as_tensor().shape() == shape_ &&
                      array.as_tensor().dtype() == batch_.dtype();
    if (fits) {
      sample(row).as_tensor().copy_(array.as_tensor());
    }
    return fits;
  }

  Dims shape_;
  Peeker peek_;
};

/// str and bytes, which stay the objects that they are.
class Texts final : public Part {
 public:
  Texts(py::handle first, bool as_tuple) : Part(first), as_tuple_(as_tuple) {}

  Value batch() const override {
    return opaque(as_tuple_ ? py::object(py::tuple(rows_)) : py::object(rows_));
  }
  Value sample(std::size_t row) const override { return from_python(rows_[row]); }

 private:
  bool put(std::size_t /*row*/, PyObject* object) override {
    rows_.append(py::handle(object));
    return true;
  }

  py::list rows_;
  bool as_tuple_;
};

class Items final : public Part {
 public:
  Items(py::handle first, std::vector<std::unique_ptr<Part>> parts)
      : Part(first), parts_(std::move(parts)), is_tuple_(PyTuple_CheckExact(first.ptr())) {}

  Value batch() const override {
    List items;
    for (const auto& part : parts_) {
      items.push_back(part->batch());
    }
    return items;
  }

  Value sample(std::size_t row) const override {
    List items;
    for (const auto& part : parts_) {
      items.push_back(part->sample(row));
    }
    return is_tuple_ ? Value(Tuple{std::move(items)}) : Value(std::move(items));
  }

 private:
  bool put(std::size_t row, PyObject* object) override {
    // The length is read each time, since a part may let another thread run.
    for (Py_ssize_t i = 0; PySequence_Fast_GET_SIZE(object) == std::ssize(parts_); ++i) {
      if (i == std::ssize(parts_)) {
        return true;
      }
      if (!parts_[static_cast<std::size_t>(i)]->take(row, PySequence_Fast_GET_ITEM(object, i))) {
        break;
      }
    }
    return false;
  }

  std::vector<std::unique_ptr<Part>> parts_;
  bool is_tuple_;
};

class Fields final : public Part {
 public:
  struct Field {
    py::object key;
    std::string name;
    std::unique_ptr<Part> part;
  };

  Fields(py::handle first, std::vector<Field> fields) : Part(first), fields_(std::move(fields)) {}

  Value batch() const override {
    Dict fields;
    for (const Field& field : fields_) {
      fields.emplace_back(field.name, field.part->batch());
    }
    return fields;
  }

  Value sample(std::size_t row) const override {
    Dict fields;
    for (const Field& field : fields_) {
      fields.emplace_back(field.name, field.part->sample(row));
    }
    return fields;
  }

 private:
  bool put(std::size_t row, PyObject* object) override {
    Py_ssize_t at = 0;
    return PyDict_GET_SIZE(object) == std::ssize(fields_) &&
           std::ranges::all_of(fields_, [&](const Field& field) {
             PyObject* key = nullptr;
             PyObject* value = nullptr;
             return PyDict_Next(object, &at, &key, &value) != 0 &&
                    same_text(key, field.key.ptr()) && field.part->take(row, value);
           });
  }

  static bool same_text(PyObject* key, PyObject* expected) {
    return key == expected || (PyUnicode_CheckExact(key) && PyUnicode_Compare(key, expected) == 0);
  }

  std::vector<Field> fields_;
};

std::unique_ptr<Part> make_items(const Shop& shop, py::handle first, int depth) {
  std::vector<std::unique_ptr<Part>> parts;
  for (const py::handle item : first) {
    if (parts.emplace_back(make_part(shop, item, depth + 1, true)) == nullptr) {
      return nullptr;
    }
  }
  return std::make_unique<Items>(first, std::move(parts));
}

std::unique_ptr<Part> make_fields(const Shop& shop, py::handle first, int depth) {
  std::vector<Fields::Field> fields;
  for (const auto& [key, value] : py::reinterpret_borrow<py::dict>(first)) {
    const Value name = from_python(key);
    std::unique_ptr<Part> part = make_part(shop, value, depth + 1, false);
    if (name.kind() != Value::Kind::string || part == nullptr) {
      return nullptr;
    }
    fields.push_back({py::reinterpret_borrow<py::object>(key), name.as_string(), std::move(part)});
  }
  return std::make_unique<Fields>(first, std::move(fields));
}

/// Null if `first` holds anything that is not done here.
std::unique_ptr<Part> make_part(const Shop& shop, py::handle first, int depth, bool in_sequence) {
  PyObject* object = first.ptr();
  if (depth >= kDeepestNesting) {
    return nullptr;
  }
  if (PyDict_CheckExact(object)) {
    return make_fields(shop, first, depth);
  }
  if (PyTuple_CheckExact(object) || PyList_CheckExact(object)) {
    return make_items(shop, first, depth);
  }
  if (PyUnicode_CheckExact(object) || PyBytes_CheckExact(object)) {
    return std::make_unique<Texts>(first, in_sequence);
  }
  if (PyLong_CheckExact(object) || PyBool_Check(object)) {
    const DType dtype = PyBool_Check(object) ? DType::boolean : DType::int64;
    return std::make_unique<Integers>(shop, first, dtype);
  }
  const Value plain = PyFloat_CheckExact(object) ? 0.0 : lower_array(first).value_or(Value());
  if (plain.is_none()) {
    return nullptr;
  }
  if (plain.kind() != Value::Kind::tensor) {
    const DType dtype = plain.kind() == Value::Kind::integer ? DType::int64
                        : plain.kind() == Value::Kind::real  ? DType::float64
                                                             : DType::boolean;
    return std::make_unique<Boxed>(shop, first, dtype, true);
  }
  if (peeker_for(first) == nullptr) {
    return std::make_unique<Boxed>(shop, first, plain.as_tensor().dtype(), false);
  }
  return std::make_unique<Arrays>(shop, first, plain.as_tensor());
}

}  // namespace

Stacker::Stacker(std::size_t capacity, Allocator& allocator)
    : capacity_(capacity), allocator_(allocator) {}

Stacker::~Stacker() = default;

bool Stacker::add(py::handle sample) {
  if (rows_ == 0) {
    root_ = make_part({static_cast<std::int64_t>(capacity_), allocator_}, sample, 0, false);
  }
  const bool taken = root_ != nullptr && rows_ < capacity_ && root_->take(rows_, sample.ptr());
  rows_ += taken ? 1 : 0;
  return taken;
}

Value Stacker::finish() const {
  return root_->batch();
}

List Stacker::samples() const {
  List samples;
  for (std::size_t row = 0; row < rows_; ++row) {
    samples.push_back(root_->sample(row));
  }
  return samples;
}

}  // namespace hr::python
