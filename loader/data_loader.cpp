#include "loader/data_loader.h"

#include <utility>

#include "datapipes/model/transform.h"
#include "loader/driver.h"

namespace hr {

struct DataLoader::State {
  explicit State(Plan made) : plan(std::move(made)) {}

  Plan plan;
  Driver driver;
  std::atomic<std::uint64_t> next_epoch = 0;
};

DataLoader::Iterator& DataLoader::Iterator::operator++() {
  // First, so that its memory can be used for the batch that is being made.
  batch_.reset();
  batch_ = epoch_->next();
  ended_ = !batch_;
  return *this;
}

DataLoader::DataLoader(const Pipe& pipe, LoaderOptions options)
    : state_(share_in_this_process(
          std::make_unique<State>(make_plan(pipe.stage(), std::move(options))))) {}

DataLoader::Iterator DataLoader::begin() {
  const Key epoch = epoch_key(state_->plan.options.seed, state_->next_epoch++);
  Iterator iterator(state_->driver.start(state_->plan, epoch));
  return ++iterator;
}

void DataLoader::set_epoch(std::uint64_t epoch) {
  state_->next_epoch = epoch;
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

std::vector<int> DataLoader::worker_pids() const {
  return state_->driver.worker_pids();
}

void DataLoader::close() {
  state_->driver.close();
}

}  // namespace hr
