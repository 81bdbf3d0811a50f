/// An operator's signature.
///
/// Note [Schemas]
///   "add[_](Operand self, Operand other, *, Scalar alpha=1)"
///   "max(Tensor self, int dim, bool keepdim=False) -> (values, indices)"
///   "Tensor.view(Tensor self, int[] size) -> View"
///
/// `[_]` adds the in-place form, and a name that ends in `_` has only that form. In Python an
/// operator is a function, and also a method if its first parameter is `self`; "Tensor." makes it
/// a method alone. A name that starts with `_` is private. `?` after a type admits None.
///
/// "fft.", "linalg.", "sparse." or "nn." before a name makes it a function of that module alone,
/// and in C++ of that namespace. "nn." stands for nn.functional.
///
/// The result is a Tensor unless it says `View`, `Tensor[]`, `View[]`, `bool`, or the names of a
/// tuple's tensors. A `View` may share the memory of the first argument.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace hr::dispatch {

/// Each with its name in a schema, and the C++ type that holds it.
enum class Type : std::uint8_t {
  tensor,         // Tensor: Tensor
  operand,        // Operand: Tensor, which may be a `number_tensor`
  tensors,        // Tensor[]: std::vector<Tensor>; in Tensor?[] some may be undefined
  scalar,         // Scalar: Scalar
  integer,        // int: std::int64_t
  real,           // float: double
  boolean,        // bool: bool
  integers,       // int[]: Dims
  dtype,          // DType: DType
  device,         // Device: Device
  memory_format,  // MemoryFormat: MemoryFormat
  text,           // str: std::string
  texts,          // str[]: std::vector<std::string>, where "" is None
  generator,      // Generator: Generator
  options,        // Options: TensorOptions; in Python the keywords dtype, device and requires_grad
  shapes,         // in derivatives only: std::vector<Dims>
};

/// One pointer for each parameter, to a value of its C++ type. Null is None.
using Arguments = const void* const*;

inline constexpr std::size_t kMaxParameters = 16;

struct Parameter {
  std::string name;
  Type type{};

  /// For `tensors` this is about the elements.
  bool optional = false;
  bool keyword_only = false;

  /// As it is written, or empty if there is none. The value of None is null.
  std::string default_text;
  std::shared_ptr<const void> default_value;

  bool is_tensor() const { return type == Type::tensor || type == Type::operand; }
};

enum class Returns : std::uint8_t { tensor, tensors, tuple, boolean };

struct Schema {
  std::string text;

  /// With its module, if it has one, and without the underscore of the in-place form.
  std::string name;
  bool functional = true;
  bool in_place = false;
  bool function = true;
  bool method = false;
  std::vector<Parameter> parameters;
  Returns returns = Returns::tensor;
  bool returns_view = false;
  std::vector<std::string> result_names;

  /// The number of the parameter, or -1.
  int find(std::string_view parameter) const;
};

/// Throws std::logic_error.
Schema parse_schema(std::string_view text);

/// An owned copy of an argument. Null stays null.
std::shared_ptr<const void> copy_of(Type type, const void* value);

}  // namespace hr::dispatch
