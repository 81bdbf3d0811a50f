/// The types of a graph's inputs and output, such as `Dict[str, List[Tensor]]`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tensor_engine/graph/term.h"

namespace hr::graph {

struct Signature {
  /// Written Any, None, bool, int, float, str, Tensor, Optional[T], List[T], Tuple[T, ...] with
  /// each item's type or Tuple[()], and Dict[K, T], whose K is str or int.
  enum class Kind : std::uint8_t {
    any,
    none,
    boolean,
    integer,
    real,
    text,
    tensor,
    optional,
    list,
    tuple,
    dict,
  };

  Kind kind = Kind::any;
  std::vector<Signature> parts;

  /// Throws std::invalid_argument, with the column, for bad text or a depth above kMaxDepth.
  static Signature parse(std::string_view text);

  /// The narrowest that fits `value`.
  static Signature of(const Term& value);

  /// Throws TypeError unless `value` fits. The message names the place, as in `what['a'][2]`.
  /// Lists and tuples stand for each other, and an int for a float.
  void check(const Term& value, std::string_view what) const;

  friend bool operator==(const Signature&, const Signature&) = default;
};

std::string to_string(const Signature& signature);

}  // namespace hr::graph
