#include "datapipes/datasets/open.h"

#include "datapipes/datasets/sources.h"

namespace hr::datasets {

Pipe open(const Strings& paths, const OpenOptions& options) {
  return pipe_of(find_dataset(paths.list, options.split));
}

}  // namespace hr::datasets
