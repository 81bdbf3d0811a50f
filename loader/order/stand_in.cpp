#include "loader/order/stand_in.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "loader/order/order.h"
#include "sampler/permutation.h"

namespace hr {
namespace {

constexpr std::size_t kSpares = 256;

}  // namespace

void StandIns::fill(BatchResult& emptied, std::uint64_t number, const Perform& perform) {
  gather();
  const std::size_t size = emptied.bad.size();
  const Permutation choice(spares_.items.size(), epoch_.fold(number).fold(UINT64_MAX - 1));
  for (std::size_t tried = 0; tried < spares_.items.size();) {
    BatchTask task{spares_.kind, epoch_, number, number * size};
    while (task.items.size() < size && tried < spares_.items.size()) {
      task.items.push_back(spares_.items[choice[tried++]]);
    }
    if (BatchResult result = perform(std::move(task)); result.batch) {
      emptied.batch = std::move(result.batch);
      emptied.samples = result.samples;
      emptied.replaced = result.samples;
      return;
    }
  }
  throw DataError(fmt::format(
      "no sample of a batch could be loaded, nor any to stand in for it, and shard() must give "
      "every rank as many batches. The last was {}: {}",
      emptied.bad.back().sample, emptied.bad.back().error));
}

void StandIns::gather() {
  if (!spares_.items.empty() ||
      !std::ranges::all_of(stages_of(*plan_->work->pipe), &Stage::replayable)) {
    return;
  }
  const std::unique_ptr<Order> order = make_order(*plan_, epoch_, {}, {}, nullptr, 0);
  while (spares_.items.size() < kSpares) {
    std::optional<BatchTask> task = order->next();
    if (!task) {
      break;
    }
    spares_.kind = task->kind;
    std::ranges::move(task->items, std::back_inserter(spares_.items));
  }
}

}  // namespace hr
