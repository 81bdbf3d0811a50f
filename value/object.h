/// The open end of Value: files not yet read, images not yet decoded, and Python's own objects.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "value/value.h"

namespace hr {

/// Immutable, and safe to share between threads.
class Object {
 public:
  virtual ~Object() = default;

  /// What it is, for messages: "a PIL.Image.Image".
  virtual std::string describe() const = 0;

  /// Which one it is, for messages that name a key.
  virtual std::string text() const { return describe(); }

  /// About how many bytes it holds in memory. Must not call into Python.
  virtual std::size_t footprint() const { return 0; }

  /// Whether it only stands in for `lower()`, which is what a user is given.
  virtual bool is_lazy() const { return false; }

  /// The plain value that native code may use in its place, if there is one: a file's bytes, an
  /// array's tensor, a dataclass's dict. It may read and decode.
  virtual std::optional<Value> lower() const { return std::nullopt; }

  /// Puts this object's own type back around `parts`, a container shaped like `lower()`.
  virtual Value rebuild(Value parts) const { return parts; }

  /// Whether a column that starts with this object is batched by `collate`, rather than through
  /// `lower()`; and whether `other` may stand in that column.
  virtual bool collates_itself() const { return false; }
  virtual bool collates_with(const Value& /*other*/) const { return false; }
  virtual Value collate(const List& column) const { return column; }

  /// To cross to another process, it sends `to_wire()`, and the reviver registered under
  /// `wire_name()` makes a value of that.
  virtual std::string_view wire_name() const = 0;
  virtual Value to_wire() const = 0;
};

/// A tensor that is computed on demand, so that collation can have it written straight into
/// the batch. Every method may throw DataError.
class LazyTensor : public Object {
 public:
  virtual Dims shape() const = 0;
  virtual DType dtype() const = 0;

  /// Fills `target`, which is contiguous and has this shape and dtype.
  virtual void render(const Tensor& target) const = 0;

  bool is_lazy() const final { return true; }
  std::optional<Value> lower() const final;
};

/// `value.as_object()->lower()` where there is one, else `value`. One level only.
Value lowered(Value value);

/// About how many bytes `value` holds in memory.
std::size_t footprint(const Value& value);

/// `value` with every lazy object in it, at any depth, read or computed.
Value materialized(Value value);

}  // namespace hr
