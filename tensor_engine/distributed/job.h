/// This process's membership of a job: how the ranks find each other, and their news afterwards.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "tensor_engine/distributed/line.h"

namespace hr::distributed {

/// "rank 2", or "ranks 1, 2 and 5". A long list is cut short.
std::string name_ranks(const std::vector<int>& ranks);

/// Any thread may use it.
class Job : public std::enable_shared_from_this<Job> {
 public:
  /// Called on the job's thread, and must not block.
  class Listener {
   public:
    virtual ~Listener() = default;

    /// A note for its group, or that a rank is gone. When rank 0 is, no more notes come.
    virtual void hear(const Note& note) = 0;

    /// Several times a second, and after notes.
    virtual void tick() = 0;
  };

  /// Waits until all ranks have come. A `rank` or `world_size` of -1 is the launcher's. Throws
  /// std::invalid_argument, or DistError, which names who is missing.
  Job(const std::string& init_method, int rank, int world_size, Seconds timeout);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// Starts the thread that serves listeners, which keeps the job until `leave`.
  void start();

  /// Returns when the last notes are sent, or after a few seconds.
  void leave();

  int rank() const { return rank_; }
  int world_size() const { return world_size_; }

  /// The address of this machine on the way to rank 0.
  const std::string& host() const { return host_; }

  /// The same on each of `ranks`, if they have made as many groups of just these ranks.
  std::uint64_t next_group(const std::vector<int>& ranks);

  /// `listener` also gets the notes that came before it, for as long as it lives.
  void listen(std::uint64_t group, const std::shared_ptr<Listener>& listener);

  void send(const Note& note);

 private:
  void meet(const std::function<std::optional<Endpoint>()>& find, const std::string& where,
            Seconds timeout);
  void serve();

  int rank_;
  int world_size_;
  std::string host_;
  Future<Done> hub_ended_;
  Promise<Done> ended_;

  /// Guards the line and `leaves_by_`. It is the innermost lock.
  std::mutex line_mutex_;
  std::optional<Line> line_;
  Deadline leaves_by_ = kNever;

  /// Guards what follows, and is held while listeners hear.
  std::mutex mutex_;
  std::map<std::uint64_t, std::weak_ptr<Listener>> listeners_;
  std::vector<Note> early_;
  std::map<std::vector<int>, std::uint64_t> groups_made_;
};

}  // namespace hr::distributed
