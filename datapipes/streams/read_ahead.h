/// Opens and reads a stream on a thread of its own, so that waiting for it and decompressing it
/// overlap with other work.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "base/error.h"
#include "datapipes/streams/blocks.h"

namespace hr {

/// How far a stream gets ahead of its reader.
inline constexpr std::size_t kReadAheadBytes = std::size_t{16} << 20;

/// Thrown in a forked child, which lacks the thread. It has to open the stream again.
class Forked : public Error {
 public:
  Forked() : Error("a stream that was being read ahead cannot go on in a forked process") {}
};

/// Returns at once. What `open` or the stream throws comes after the bytes before it. `open` must
/// own all that it uses: dropping the result cancels the thread, but leaves one that is stuck.
std::unique_ptr<Blocks> read_ahead(std::function<std::unique_ptr<Stream>()> open,
                                   std::size_t block_bytes);

}  // namespace hr
