/// The quick way to collate Python's commonest samples: straight from the objects, with no Value
/// in between. It takes only samples that are exactly like the first, and judges nothing: what it
/// declines goes to the Collator, which alone defines collation and its errors.
#pragma once

#include <memory>

#include "python/bindings/gil.h"
#include "value/value.h"

namespace hr::python {

/// Everything here needs the GIL.
class Stacker {
 public:
  class Part;

  Stacker(std::size_t capacity, Allocator& allocator);
  ~Stacker();

  /// Whether `sample` was taken. After one that was not, only `samples` may be called.
  bool add(py::handle sample);

  /// The batch, once `capacity` samples are in.
  Value finish() const;

  /// The samples taken so far, as values that collate as they would have.
  List samples() const;

 private:
  std::size_t capacity_;
  Allocator& allocator_;
  std::unique_ptr<Part> root_;
  std::size_t rows_ = 0;
};

}  // namespace hr::python
