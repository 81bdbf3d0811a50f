/// One way to call a function from Python: a schema, laid out for the parser.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "python/bindings/gil.h"
#include "tensor_engine/dispatch/op.h"

namespace hr::python {

/// After the schema's parameters come the keywords that only Python has.
enum Extra : std::uint8_t {
  kDTypeValue = dispatch::kMaxParameters,
  kDeviceValue,
  kRequiresGradValue,
  kNamesValue,
  kOutValue,
  kValueCount,
};

using Values = std::array<const void*, kValueCount>;

/// A parameter as Python sees it.
struct Slot {
  dispatch::Type type{};

  /// Its place among the Values.
  std::uint8_t target = 0;
  bool takes_none = false;
  bool takes_none_items = false;

  /// A list may be given as its only item.
  bool takes_single = false;

  /// It is a dimension, or several, and so may be given by name.
  bool is_dim = false;

  /// Interned, and never freed. The alias may be null.
  PyObject* name = nullptr;
  PyObject* alias = nullptr;
  std::string default_text;
};

/// The body of a function that is not an operator.
using Handler = py::object (*)(dispatch::Arguments arguments);

struct Form {
  const dispatch::Op* op = nullptr;
  std::vector<Slot> slots;
  Values defaults{};

  /// How many slots take an argument by position, and a bit for each that needs one.
  std::size_t positional = 0;
  std::uint32_t required = 0;

  /// The last positional slot is a list, whose items may be given one by one.
  bool variadic = false;
  bool method = false;
  bool in_place = false;
  bool old = false;

  /// It changes the shape or the storage of `self`.
  bool rebinds = false;

  /// A list of one result is given as that result.
  bool unwraps = false;

  /// The type of a named tuple of results, or null.
  PyTypeObject* tuple_type = nullptr;

  /// Without one, the operator runs.
  Handler handler = nullptr;
  const char* handler_result = nullptr;
};

/// `order` is `op` itself, or one of its old forms.
Form make_form(const dispatch::Op& op, const dispatch::Schema& order, bool method, bool in_place);

/// "(input: Tensor, dim: int = 0) -> Tensor". A variadic form has two.
std::vector<std::string> signatures_of(const Form& form);

/// The name in headrace.return_types of an operator that returns a tuple.
std::string tuple_name(const dispatch::Op& op);

}  // namespace hr::python
