/// A column of a batch, copied from Arrow's arrays without making the samples.
#pragma once

#include <cstdint>
#include <string>

#include "datapipes/formats/records/arrow_types.h"

namespace hr {

/// Gives what strict collation would make of the same items.
class ArrowStack {
 public:
  /// Whether it is a bool, a number or a flat list of numbers.
  static bool takes(const ArrowType& type);

  ArrowStack(std::string name, std::int64_t rows, Allocator& allocator);

  /// Adds the next row. False if the item is null or unlike the first, which is collation's to
  /// report. Throws Unreadable.
  bool put(const ArrowType& type, const ArrowArray& array, std::int64_t index);

  const std::string& name() const { return name_; }
  const Tensor& tensor() const { return tensor_; }

 private:
  template <class T>
  bool put_number(T number);
  bool put_bytes(std::string_view bytes, DType dtype, bool is_list);

  std::string name_;
  std::int64_t rows_;
  Allocator* allocator_;
  Tensor tensor_;
  std::size_t row_bytes_ = 0;
  std::size_t filled_ = 0;
};

}  // namespace hr
