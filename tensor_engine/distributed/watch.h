/// Keeps the deadlines of a group's calls, and finds out which rank is to blame.
///
/// Note [Blame]
/// A transport only knows that a neighbour's connection broke or is silent, and that neighbour may
/// be another victim. So when a call breaks or is late, its rank asks all members, through the hub,
/// how far they are; the hub also tells of each process that ends. The first rank with a verdict
/// sends it to all, and the group has then failed for good, with the same message everywhere.
/// Ranks that disagree about a collective use different tags, so they wait and exchange nothing;
/// a rank that waits for long compares its call with the next rank's.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>

#include "tensor_engine/distributed/job.h"
#include "tensor_engine/distributed/transport.h"

namespace hr::distributed {

/// Any thread may use it. Messages name ranks as the job numbers them.
class Watch final : public Job::Listener, public Courier {
 public:
  struct Ticket {
    std::uint64_t serial = 0;

    /// What `Call::tag` is to be, for a collective.
    std::uint32_t tag = 0;
  };

  /// `members` are ranks of the job. `abort` is called once, under a lock, when the group fails.
  Watch(std::shared_ptr<Job> job, std::uint64_t group, std::vector<int> members,
        std::function<void()> abort);

  /// The call's time runs from now. Throws DistError if the group has failed or is closed.
  Ticket open(const Signature& signature, Seconds timeout);
  void finish(const Ticket& ticket);

  /// The transport has thrown. Fails the group, and gives the reason, within a few seconds.
  std::string explain(const Ticket& ticket, const std::string& symptom);
  std::string explain(const Ticket& ticket, const WrongMessage& message);

  /// Gives open calls a moment, fails the rest, and tells the others how far this rank came.
  void close();

  void hear(const Note& note) override;
  void tick() override;
  void post(int to, const std::string& bytes) override;
  std::string collect(int from) override;

 private:
  struct Entry {
    Signature signature;

    /// Collectives count from 1. A message has 0.
    std::uint64_t number = 0;
    Seconds timeout{};
    Clock::time_point opened;
  };

  struct Inquiry {
    std::uint64_t serial = 0;
    std::string symptom;
    Deadline ends;
    std::map<int, std::string> answers;
  };

  struct Departure {
    Clock::time_point when;

    /// How many collectives it had finished, if it said farewell.
    std::optional<std::uint64_t> finished;
  };

  std::string describe(const Signature& signature) const;
  std::string progress_at(std::uint64_t number) const;
  std::vector<int> partners(const Entry& entry) const;
  std::string departures(const Entry& entry, Seconds grace) const;
  std::string verdict(const Entry& entry, const Inquiry& inquiry) const;
  void tell(Note::Kind kind, int to, std::uint64_t number, std::string text = {});
  void inquire(std::uint64_t serial, std::string symptom);
  void review();
  void fail(const Entry& entry, const std::string& cause);
  void adopt(std::string failure);

  std::shared_ptr<Job> job_;
  std::uint64_t group_;
  std::vector<int> members_;
  std::function<void()> abort_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string failure_;
  bool is_closed_ = false;
  bool has_hub_ = true;
  std::uint64_t serial_ = 0;
  std::uint64_t collectives_ = 0;
  std::size_t messages_open_ = 0;
  std::map<std::uint64_t, Entry> open_;

  /// The signatures of the last collectives.
  std::deque<Signature> recent_;
  Clock::time_point last_compared_;
  std::optional<Inquiry> inquiry_;
  std::map<int, Departure> departed_;
  std::map<int, std::deque<std::string>> parcels_;
};

}  // namespace hr::distributed
