/// The start and the end of a worker.
///
/// Note [Coming to rest]
/// A worker in `shutdown` asks each of the living what it does, and how many tasks it has ever had.
/// Every message that makes work is some worker's pending request. So if all are idle in two
/// rounds, and no count has changed between them, there was a moment at which nothing ran or was
/// under way, and nothing can start again. Whoever finds that out tells the others, and each tells
/// all again before it closes, so that nobody takes the end of a connection for a death. No worker
/// leads, so any may die.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tensor_engine/distributed/rpc/core.h"

namespace hr::distributed::rpc {
namespace {

constexpr std::chrono::milliseconds kShortestPause(1);
constexpr std::chrono::milliseconds kLongestPause(200);

void keep_for_ever(std::shared_ptr<Core> core) {
  static auto& kept = *new std::vector<std::shared_ptr<Core>>();
  kept.push_back(std::move(core));
}

}  // namespace

List Core::status() {
  // In this order, since a task may make a request and end.
  const Pool::Load load = pool.load();
  const std::lock_guard lock(mutex_);
  const bool asks = std::ranges::any_of(
      pending_, [](const auto& each) { return each.second.kind != Kind::status; });
  const Activity activity = !leaving_ || asks ? Activity::working
                            : load.busy       ? Activity::running_unasked
                                              : Activity::idle;
  return {static_cast<int>(activity), load.posted};
}

/// Nothing for a worker that is gone.
std::optional<List> Core::poll(int rank, Deadline deadline) {
  if (rank == options.rank) {
    return status();
  }
  const Future<List> answer =
      request(rank, {Kind::status}, {.what = "shutdown", .is_private = true});
  if (!answer.wait_until(deadline)) {
    throw DistError(fmt::format("shutdown timed out: {} did not answer", mesh.describe(rank)));
  }
  const std::lock_guard lock(mutex_);
  if (answer.error() && (losses_.contains(rank) || finished_.future().done())) {
    return std::nullopt;
  }
  return answer.value();
}

void Core::await_rest(Deadline deadline) {
  const Future<std::string> finished = finished_.future();
  std::optional<List> before;
  Deadline unasked_until = kNever;
  for (auto pause = kShortestPause; !finished.done(); pause = std::min(2 * pause, kLongestPause)) {
    List round;
    Activity most = Activity::idle;
    int busiest = 0;
    for (int rank = 0; rank < options.world_size && most != Activity::working; ++rank) {
      std::optional<List> status = poll(rank, deadline);
      if (status && status->at(0).as_int() < static_cast<int>(most)) {
        most = status->at(0).as_int() > 0 ? Activity::running_unasked : Activity::working;
        busiest = rank;
      }
      round.emplace_back(std::move(status).value_or(List()));
    }
    if (most == Activity::idle) {
      if (std::exchange(before, round) == round) {
        return;
      }
      continue;
    }
    before.reset();
    // A call that has outlived its deadline gets one more timeout, and no more.
    unasked_until =
        most == Activity::working ? kNever : std::min(unasked_until, deadline_in(options.timeout));
    const Deadline end = std::min(deadline, unasked_until);
    if (!finished.wait_until(std::min(end, Clock::now() + pause)) && Clock::now() >= end) {
      throw DistError(fmt::format("shutdown timed out: {} {}", mesh.describe(busiest),
                                  most == Activity::working
                                      ? "has not called shutdown, or waits for a call"
                                      : "still runs a call that nobody waits for"));
    }
  }
}

void Core::finish(const std::string& trouble) {
  std::string all = trouble;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [rank, why] : losses_) {
      const std::string worker = mesh.describe(rank);
      if (all.find(worker) == std::string::npos) {
        all += fmt::format("{}{} was lost: {}", all.empty() ? "" : "; ", worker, why);
      }
    }
  }
  finished_.set_value(std::move(all));
}

void Core::shutdown(Timeout timeout) {
  check_open();
  if (pool.owns_this_thread()) {
    throw Error(
        "shutdown cannot be called by a remote call or a callback: it would wait for itself");
  }
  const Deadline deadline = timeout ? deadline_in(checked(timeout)) : kNever;
  leaving_ = true;
  std::string trouble;
  try {
    await_rest(deadline);
    finish("");
    trouble = finished_.future().wait();
    for (int rank = 0; rank < options.world_size; ++rank) {
      note(rank, Kind::finished, {trouble});
    }
  } catch (...) {
    close();
    throw;
  }
  close();
  if (!trouble.empty()) {
    throw DistError("the job has ended, but " + trouble);
  }
}

Agent::Agent(Options options) : Worker(std::make_shared<Core>(std::move(options))) {}

Agent::~Agent() {
  if (core()->is_inherited()) {
    // Its threads are not here to be joined.
    keep_for_ever(core());
  }
  close();
}

void Agent::join() const {
  core()->check_open();
  try {
    core()->mesh.join();
  } catch (...) {
    close();
    throw;
  }
}

void Agent::shutdown(Timeout timeout) const {
  core()->shutdown(timeout);
}

void Agent::close() const {
  core()->close();
}

bool Agent::is_closed() const {
  return core()->is_closed();
}

}  // namespace hr::distributed::rpc
