/// Shards, block shuffles and epochs of a fixed length.
#include <pybind11/stl.h>

#include "datapipes/pipe.h"
#include "datapipes/sharding/shard.h"
#include "python/bindings/module.h"

namespace hr::python {

void bind_sharding(py::module_& module) {
  using Number = std::optional<std::int64_t>;
  module.def("shard_pipe", [](const Pipe& input, Number rank, Number world_size, int remainder,
                              std::string mark) {
    return input.shard({rank, world_size, static_cast<Remainder>(remainder), std::move(mark)});
  });
  module.def("block_shuffle_pipe", [](const Pipe& input, std::int64_t block, std::int64_t lanes) {
    return input.shuffle(BlockOptions{block, lanes});
  });
  module.def("fixed_length_pipe", &Pipe::with_epoch);
  module.def("last_share", [](const Pipe& sharded) {
    const Share part = deal_of(*sharded.stage())->part;
    return std::pair(part.rank, part.world_size);
  });
}

}  // namespace hr::python
