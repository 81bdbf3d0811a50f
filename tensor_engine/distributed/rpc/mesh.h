/// A connection between each two workers of a job.
///
/// Note [Joining]
/// Rank 0 listens at the job's address, and tells each newcomer where those before it listen. The
/// newcomer dials them all. The first frame in each direction says who is speaking. A worker that
/// has all its links stops listening, and sends an empty frame on each. Whoever has had that from
/// everyone knows that any worker can reach any other, and so may start calls that make more calls.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "tensor_engine/distributed/rpc/options.h"
#include "tensor_engine/distributed/rpc/transport.h"
#include "value/value.h"

namespace hr::distributed::rpc {

class Mesh final : private Transport::Events {
 public:
  /// All are called on the transport's thread. What `received` throws ends the link.
  class Events {
   public:
    virtual ~Events() = default;
    virtual void received(int from, std::string_view frame) = 0;

    /// Once for a worker, after its last frame.
    virtual void lost(int rank, const std::string& why) = 0;
    virtual void woken() = 0;
  };

  /// `options` are complete, and outlive it.
  Mesh(const Options& options, Events& events);
  ~Mesh() override;

  /// Waits for all workers. Throws DistError, which names those that are absent.
  void join();

  /// Any thread may send, also to its own rank. Frames to one worker keep their order.
  void send(int to, Buffer frame);

  /// Empty for a worker that has not joined.
  std::string name_of(int rank) const;

  /// -1 if there is none.
  int rank_of(std::string_view name) const;

  /// "worker 'trainer' (rank 2)".
  std::string describe(int rank) const;

  Transport& transport() { return transport_; }

 private:
  struct Peer {
    std::string name;
    std::shared_ptr<Link> link;
    std::uint16_t port = 0;
    bool ready = false;
  };

  void opened(const std::shared_ptr<Link>& link) override;
  void received(const std::shared_ptr<Link>& link, std::string_view frame) override;
  void closed(Link& link, const std::string& why) override;
  void dial_failed(const Endpoint& endpoint, const std::string& why, bool final) override;
  void turned_away(const Endpoint& remote) override;
  void woken() override { events_.woken(); }

  Value hello() const;
  std::string objection_to(const Value& hello) const;
  void meet(const std::shared_ptr<Link>& link, const Value& hello);
  void advance();
  std::string absentees() const;
  void fail(const std::string& why);

  const Options& options_;
  Events& events_;
  Transport transport_;
  Promise<Done> joined_;

  /// Only the transport's thread writes these, and so it reads them without the lock.
  mutable std::mutex mutex_;
  std::vector<Peer> peers_;
  std::string last_trouble_;

  std::uint16_t port_ = 0;
  bool complete_ = false;
};

}  // namespace hr::distributed::rpc
