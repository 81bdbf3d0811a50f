/// A field that collation padded.
#pragma once

#include <utility>

#include "value/object.h"

namespace hr {

/// Get it with `batch["tokens"].object_if<hr::Padded>()`.
struct Padded final : Object {
  Padded(Tensor padded, Tensor sizes, Tensor real)
      : data(std::move(padded)), lengths(std::move(sizes)), mask(std::move(real)) {}

  std::string describe() const override { return "a Padded"; }
  std::size_t footprint() const override { return data.nbytes(); }
  std::string_view wire_name() const override { return "padded"; }
  Value to_wire() const override;

  Tensor data;
  /// int64, one for each sample.
  Tensor lengths;
  /// bool, [samples, padded length], true on real elements. Undefined unless it was asked for.
  Tensor mask;
};

}  // namespace hr
