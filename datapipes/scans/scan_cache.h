/// Keeps what a scan of a file found, so that a second start need not read the file again.
#pragma once

#include <functional>
#include <string_view>

#include "base/buffer.h"
#include "datapipes/storage/file.h"

namespace hr {

/// What `scan` returns, or returned for the same file while that had the same size and mtime or
/// ETag. `kind` names the scan, its format's version and the options that shape it: "lines-1".
/// The result is aligned to 8 bytes, and is memory-mapped from a cache on a local disk. A cache
/// that is damaged or cannot be written costs only time. A quick scan of a local file under 1 MiB
/// is not kept.
Buffer cached_scan(std::string_view kind, const File& file, const std::function<Buffer()>& scan);

struct Scanned {
  Buffer bytes;
  /// Whether they are in the cache, so that they may be dropped and asked for again.
  bool kept = false;
};

Scanned scan_through_cache(std::string_view kind, const File& file,
                           const std::function<Buffer()>& scan);

}  // namespace hr
