/// What the reader of each format gives.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "datapipes/storage/file.h"

namespace hr {

/// The files of one archive, litter included.
class Members {
 public:
  virtual ~Members() = default;

  /// After it has thrown, it must not be called again.
  virtual std::optional<File> next() = 0;

  /// From where to open the archive again, to go on with the next member. It starts at 0.
  virtual std::uint64_t place() const = 0;

  virtual bool in_place() const = 0;
};

/// A member of `archive` that throws a DataError with `message` when it is read.
inline File faulty_member(std::string archive, std::string name, std::string message) {
  return {.archive = std::move(archive),
          .name = std::move(name),
          .packing = Packing{.method = Packing::Method::fault, .fault = std::move(message)}};
}

}  // namespace hr
