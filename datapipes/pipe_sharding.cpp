/// The methods of Pipe whose stages are in sharding/.
#include "datapipes/pipe.h"
#include "datapipes/sharding/block_shuffle.h"
#include "datapipes/sharding/fixed_length.h"
#include "datapipes/sharding/shard.h"

namespace hr {

Pipe Pipe::shuffle(const BlockOptions& options) const {
  return Pipe(block_shuffle_stage(stage_, options));
}

Pipe Pipe::shard(const ShardOptions& options) const {
  return Pipe(shard_stage(stage_, options));
}

Pipe Pipe::with_epoch(std::int64_t length) const {
  return Pipe(fixed_length_stage(stage_, length));
}

}  // namespace hr
