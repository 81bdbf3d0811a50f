/// The one argument parser: from Python's arguments to those of an operator.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "python/bindings/engine/form.h"

namespace hr::python {

/// The arguments of a vectorcall.
struct Call {
  std::span<PyObject* const> positional;

  /// A tuple or null. Their values follow the positional ones.
  PyObject* keywords = nullptr;
};

/// The values of one call. They point into it and into the call's objects, so that parsing
/// allocates only for lists of tensors and for text.
class Frame {
 public:
  Frame() = default;
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame() { reset(); }

  /// False if the call does not fit. A tensor of one element is taken for a number only if
  /// `lenient`, so that an overload for tensors gets the first chance.
  bool parse(const Form& form, const Call& call, bool lenient);

  const Values& values() const { return values_; }

  /// Whether one of the tensors is a subclass's.
  bool has_subclass() const { return has_subclass_; }

  /// After a failure, the slot whose argument was of the wrong type, or null, and that argument.
  const Slot* wrong_slot() const { return wrong_slot_; }
  PyObject* wrong_object() const { return wrong_object_; }

 private:
  struct Cell {
    alignas(Dims) std::array<std::byte, sizeof(Dims)> bytes;
    void (*destroy)(void* value);
  };

  template <class T, class... Parts>
  T* make(Parts&&... parts);
  template <class T>
  const void* keep(const std::optional<T>& value);
  void reset();

  bool take(const Slot& slot, PyObject* object);
  bool take_keywords(const Call& call, std::uint32_t& given);
  void gather_options();

  // These give null, or nothing, for an object that does not fit.
  const void* convert(const Slot& slot, PyObject* object);
  const void* convert_list(const Slot& slot, std::span<PyObject* const> items);
  const Tensor* tensor(PyObject* object);
  std::optional<Scalar> number(PyObject* object);
  std::optional<std::int64_t> integer(const Slot& slot, PyObject* object);
  std::optional<std::int64_t> dim_named(PyObject* name) const;

  const Form* form_ = nullptr;
  bool lenient_ = false;
  bool has_subclass_ = false;
  const Slot* wrong_slot_ = nullptr;
  PyObject* wrong_object_ = nullptr;
  std::size_t used_ = 0;
  Values values_;
  std::array<Cell, kValueCount> cells_;
};

/// `number_tensor`, but most often without an allocation.
Tensor recycled_number(const Scalar& value);

}  // namespace hr::python
