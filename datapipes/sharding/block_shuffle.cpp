#include "datapipes/sharding/block_shuffle.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "sampler/permutation.h"

namespace hr {
namespace {

// Note [Blocks and lanes]
// The samples are cut into blocks, from a point that moves each epoch, and the blocks are put in a
// random row. The row is cut into lanes of equal length, and position p is the next sample of lane
// p mod lanes. Rank r takes the positions r mod world_size, so where the world size divides the
// lanes it has whole lanes to itself, and reads each from start to end.
class BlockShuffle final : public MapPipe {
 public:
  BlockShuffle(StagePtr input, std::uint64_t block, std::uint64_t lanes)
      : MapPipe({std::move(input)}), block_(block), lanes_(lanes) {}

  std::string describe() const override {
    const bool usual = std::cmp_equal(lanes_, BlockOptions().lanes);
    return fmt::format("shuffle(block={}{})", block_,
                       usual ? "" : fmt::format(", lanes={}", lanes_));
  }
  int random_steps() const override { return 1; }
  std::uint64_t size() const override { return source().size(); }

  Value get(std::uint64_t index, const Place& place) const override {
    return source().get(shuffled(index, place.epoch), place);
  }
  void expect(std::uint64_t index, Key epoch) const override {
    source().expect(shuffled(index, epoch), epoch);
  }
  std::string name(std::uint64_t index, Key epoch) const override {
    return source().name(shuffled(index, epoch), epoch);
  }

 private:
  const MapPipe& source() const { return static_cast<const MapPipe&>(*inputs().front()); }

  std::uint64_t shuffled(std::uint64_t position, Key epoch) const {
    const std::uint64_t count = size();
    const std::uint64_t lane = position % lanes_;
    std::uint64_t at = lane * (count / lanes_) + std::min(lane, count % lanes_) + position / lanes_;

    const Key key = order_key(epoch);
    Rng rng(key.fold(0));
    const std::uint64_t blocks = count / block_;
    const std::uint64_t cut = rng.below(count);
    // The one short block, which stands between two others of the row.
    const std::uint64_t rest = count % block_;
    const std::uint64_t rest_at = rng.below(blocks + 1) * block_;
    if (at >= rest_at && at < rest_at + rest) {
      return (cut + blocks * block_ + at - rest_at) % count;
    }
    at -= at >= rest_at ? rest : 0;
    return (cut + Permutation(blocks, key.fold(1))[at / block_] * block_ + at % block_) % count;
  }

  std::uint64_t block_;
  std::uint64_t lanes_;
};

}  // namespace

StagePtr block_shuffle_stage(StagePtr input, const BlockOptions& options) {
  if (options.block < 1 || options.lanes < 1) {
    throw std::invalid_argument(fmt::format("block and lanes must be at least 1, not {} and {}",
                                            options.block, options.lanes));
  }
  if (as_map(*input) == nullptr) {
    throw TypeError("shuffle(block=n) needs random access, which " + input->describe() +
                    " does not give. Run `headrace index` on the data and open it with "
                    "hr.datasets.open, or shuffle through a buffer, as in shuffle(10000).");
  }
  return std::make_shared<BlockShuffle>(std::move(input), static_cast<std::uint64_t>(options.block),
                                        static_cast<std::uint64_t>(options.lanes));
}

}  // namespace hr
