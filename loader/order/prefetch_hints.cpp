#include "loader/order/prefetch_hints.h"

#include <algorithm>
#include <utility>

#include "base/recycling.h"
#include "datapipes/model/ticket.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/lazy_file.h"
#include "datapipes/storage/prefetch.h"

namespace hr {
namespace {

constexpr std::uint64_t kTasksPerLook = 16;
constexpr std::size_t kSamplesPerLook = 4;

/// The files that a sample holds unread.
void prefetch_in(const Value& value) {
  if (value.kind() == Value::Kind::dict) {
    for (const auto& [name, field] : value.fields()) {
      prefetch_in(field);
    }
  } else if (value.is_sequence()) {
    std::ranges::for_each(value.items(), prefetch_in);
  } else if (const File* file = file_behind(value)) {
    prefetch(*file);
  }
}

void expect_one(const BatchTask& task, std::size_t item, const Stage& pipe,
                const std::vector<const Stage*>& stages) {
  const Value& packed = task.items[item];
  if (task.kind != BatchTask::Kind::keys) {
    Ticket ticket = unpack_ticket(packed, stages);
    expect_ticket(ticket, task.epoch);
    recycle(ticket.steps);
    prefetch_in(packed);
    return;
  }
  const auto& map = static_cast<const MapPipe&>(pipe);
  if (packed.kind() == Value::Kind::integer && packed.as_int() >= 0 &&
      std::cmp_less(packed.as_int(), map.size())) {
    map.expect(static_cast<std::uint64_t>(packed.as_int()), task.epoch);
  }
}

}  // namespace

void expect_all(const BatchTask& task, const Stage& pipe, const std::vector<const Stage*>& stages) {
  for (std::size_t i = 0; i < task.items.size(); ++i) {
    expect_one(task, i, pipe, stages);
  }
}

Hints::Hints(const Plan& plan, std::weak_ptr<Pool> pool)
    : pipe_(plan.work->pipe),
      stages_(pipe_ ? stages_of(*pipe_) : std::vector<const Stage*>()),
      pool_(std::move(pool)),
      apart_(plan.processes || plan.make_pool) {}

bool Hints::needed_for(const BatchTask& task) {
  if (!remote_ && pipe_ != nullptr && shown_++ % kTasksPerLook == 0) {
    PrefetchGroup group;
    const std::size_t count = std::min(task.items.size(), kSamplesPerLook);
    for (std::size_t i = 0; i < count; ++i) {
      expect_one(task, i * task.items.size() / count, *pipe_, stages_);
    }
    remote_ = group.remote();
    group.discard();
  }
  return remote_;
}

void Hints::give(const std::vector<BatchTask*>& tasks) const {
  for (BatchTask* task : tasks) {
    task->hinted = true;
  }
  if (!apart_) {
    // Neighbours are joined across tasks too.
    const PrefetchGroup group;
    for (const BatchTask* task : tasks) {
      expect_all(*task, *pipe_, stages_);
    }
  } else if (const std::shared_ptr<Pool> pool = pool_.lock()) {
    for (BatchTask* task : tasks) {
      task->expected_by = pool->expect(BatchTask(*task).pack()).value_or(kAnyWorker);
    }
  }
}

}  // namespace hr
