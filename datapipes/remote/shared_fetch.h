/// A range that is fetched once for several readers.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "datapipes/remote/backend.h"
#include "datapipes/remote/waiting.h"

namespace hr::remote {

/// Safe to share between threads. Making one does nothing yet.
class SharedFetch {
 public:
  using Starter = std::unique_ptr<Fetch> (*)(const Range&);

  SharedFetch(Range range, Starter starter) : range_(std::move(range)), starter_(starter) {}

  const Range& range() const { return range_; }

  /// Sends the request, unless that has been done. Only a cancellation is thrown here: any other
  /// error is met again by `get`.
  void start();

  /// After an error, the next call tries again.
  const Piece& get();

 private:
  const Range range_;
  const Starter starter_;
  PatientMutex mutex_;
  std::unique_ptr<Fetch> fetch_;
  std::optional<Piece> piece_;
};

}  // namespace hr::remote
