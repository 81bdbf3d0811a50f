#include "loader/data_loader.h"

#include <mutex>
#include <utility>

#include "datapipes/codecs/json.h"
#include "datapipes/model/transform.h"
#include "datapipes/sharding/job.h"
#include "loader/epoch/driver.h"
#include "loader/resume/state.h"
#include "loader/resume/state_text.h"

namespace hr {

struct DataLoader::State {
  explicit State(Plan made) : plan(std::move(made)), next{.seed = plan.options.seed} {}

  bool is_running() const { return bookmark && bookmark->phase() != Bookmark::Phase::finished; }

  Plan plan;
  Driver driver;
  std::mutex mutex;  // guards the rest
  /// Where `begin` starts.
  SavedState next;
  /// The epoch that it started last, unless another has been chosen since.
  std::shared_ptr<Bookmark> bookmark;
  std::uint64_t epoch = 0;
  Value terms;
};

DataLoader::Iterator& DataLoader::Iterator::operator++() {
  // First, so that its memory can be used for the batch that is being made.
  batch_.reset();
  EpochTimer::Call call(epoch_->timer());
  batch_ = epoch_->next();
  ended_ = !batch_;
  if (ended_) {
    call.is_last();
  }
  return *this;
}

DataLoader::DataLoader(const Pipe& pipe, LoaderOptions options)
    : state_(share_in_this_process(
          std::make_unique<State>(make_plan(pipe.stage(), std::move(options))))) {
  const LoaderOptions& given = state_->plan.options;
  const std::string warning = unsharded_warning(*pipe.stage(), ranks_in_job());
  if (!warning.empty() && !given.sampler && !given.batch_sampler) {
    given.warn(warning);
  }
}

DataLoader::Iterator DataLoader::begin() {
  State& state = *state_;
  std::unique_lock lock(state.mutex);
  const SavedState from = state.next;
  Iterator iterator(state.driver.start(state.plan, epoch_key(from.seed, from.epoch),
                                       from.position.value_or(Position())));
  state.next = {.seed = from.seed, .epoch = from.epoch + 1};
  state.bookmark = iterator.epoch_->bookmark();
  state.epoch = from.epoch;
  lock.unlock();
  return ++iterator;
}

void DataLoader::set_epoch(std::uint64_t epoch) {
  const std::scoped_lock lock(state_->mutex);
  if (epoch != state_->next.epoch) {
    state_->next = {.seed = state_->next.seed, .epoch = epoch};
  }
  if (epoch != state_->epoch) {
    state_->bookmark = nullptr;
  }
}

std::string DataLoader::state_dict() const {
  State& state = *state_;
  const std::scoped_lock lock(state.mutex);
  if (state.terms.is_none()) {
    state.terms = terms_of(state.plan);
  }
  SavedState now = state.next;
  if (state.is_running()) {
    now = {now.seed, state.epoch, state.bookmark->position()};
  }
  return state_text(write_state(state.terms, now));
}

void DataLoader::load_state_dict(std::string_view state) {
  SavedState saved = read_state(state_->plan, decode_json(state, "the state"));
  saved.host = {};
  close();
  const std::scoped_lock lock(state_->mutex);
  state_->next = std::move(saved);
  state_->bookmark = nullptr;
}

std::optional<std::uint64_t> DataLoader::size() const {
  return state_->plan.batch_count();
}

std::string DataLoader::explain() const {
  return state_->plan.explain();
}

LoaderStats DataLoader::stats() const {
  return state_->driver.stats();
}

void DataLoader::trace(const std::string& path) const {
  state_->driver.trace(path);
}

std::vector<int> DataLoader::worker_pids() const {
  return state_->driver.worker_pids();
}

void DataLoader::close() {
  state_->driver.close();
}

}  // namespace hr
