#include "python/bindings/python_source.h"

#include "base/error.h"
#include "python/bindings/convert.h"

namespace hr::python {
namespace {

std::string describe_source(const char* wrapper, py::handle source) {
  return std::string(wrapper) + "(<" + Py_TYPE(source.ptr())->tp_name + ">)";
}

class Sequence final : public MapPipe {
 public:
  explicit Sequence(py::handle sequence)
      : sequence_(sequence),
        size_(py::len(sequence)),
        description_(describe_source("SequenceWrapper", sequence)) {}

  std::string describe() const override { return description_; }
  bool foreign() const override { return true; }
  std::uint64_t size() const override { return size_; }

  Value get(std::uint64_t index, const Place& /*place*/) const override {
    return with_python([&] { return from_python(py::object(sequence_.get()[py::int_(index)])); });
  }

 private:
  Ref sequence_;
  std::uint64_t size_;
  std::string description_;
};

class IterableCursor final : public Cursor {
 public:
  explicit IterableCursor(py::handle iterable) : iterable_(iterable) {}

  std::optional<Ticket> next() override {
    if (ended_) {
      return std::nullopt;
    }
    return with_python([&]() -> std::optional<Ticket> {
      if (!iterator_) {
        iterator_ = Ref(py::iter(iterable_));
      }
      const auto item = py::reinterpret_steal<py::object>(PyIter_Next(iterator_.get().ptr()));
      if (PyErr_Occurred() != nullptr) {
        throw py::error_already_set();
      }
      if (!item) {
        ended_ = true;
        return std::nullopt;
      }
      ++given_;
      return Ticket(from_python(item));
    });
  }

  Value save() const override { return given_; }

  void restore(const Value& state) override {
    while (given_ < state.as_int()) {
      check_cancelled();
      if (!next()) {
        throw DataError("the iterable has fewer items than when the state was saved");
      }
    }
  }

 private:
  py::handle iterable_;
  Ref iterator_;
  std::int64_t given_ = 0;
  bool ended_ = false;
};

class Iterable final : public IterPipe {
 public:
  Iterable(py::handle iterable, std::optional<std::uint64_t> length)
      : iterable_(iterable),
        length_(length),
        description_(describe_source("IterableWrapper", iterable)) {}

  std::string describe() const override { return description_; }
  bool foreign() const override { return true; }
  std::optional<std::uint64_t> length() const override { return length_; }

  std::unique_ptr<Cursor> open(const Run& /*run*/) const override {
    return std::make_unique<IterableCursor>(iterable_.get());
  }

 private:
  Ref iterable_;
  std::optional<std::uint64_t> length_;
  std::string description_;
};

}  // namespace

StagePtr sequence_stage(py::handle sequence) {
  return std::make_shared<Sequence>(sequence);
}

StagePtr iterable_stage(py::handle iterable, std::optional<std::uint64_t> length) {
  return std::make_shared<Iterable>(iterable, length);
}

}  // namespace hr::python
