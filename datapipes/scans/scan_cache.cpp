#include "datapipes/scans/scan_cache.h"

namespace hr {

Buffer cached_scan(std::string_view /*kind*/, const File& /*file*/,
                   const std::function<Buffer()>& scan) {
  return scan();
}

}  // namespace hr
