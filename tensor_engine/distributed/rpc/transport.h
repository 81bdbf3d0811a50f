/// TCP connections whose peers have proven the secret, and the thread that reads them. This is all
/// that uses Boost.Asio.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "tensor_engine/distributed/future.h"

namespace hr::distributed::rpc {

struct Endpoint {
  /// A numeric address.
  std::string host;
  std::uint16_t port = 0;
};

std::string to_string(const Endpoint& endpoint);

/// Throws DistError if `host` has no address.
Endpoint resolve(const std::string& host, std::uint16_t port);

/// One connection. It must not outlive its Transport.
class Link {
 public:
  virtual ~Link() = default;

  /// Any thread may send, and never waits. Frames keep their order; a closed link drops them.
  virtual void send(Buffer frame) = 0;

  /// Set before the link is announced.
  bool dialled = false;
  std::string local_host;
  Endpoint remote;

  /// For the user of the transport, on its thread.
  int rank = -1;
};

class Transport {
 public:
  /// All are called on the transport's thread. What `received` throws closes the link.
  class Events {
   public:
    virtual ~Events() = default;
    virtual void opened(const std::shared_ptr<Link>& link) = 0;
    virtual void received(const std::shared_ptr<Link>& link, std::string_view frame) = 0;
    virtual void closed(Link& link, const std::string& why) = 0;

    /// Dialling is tried again and again, unless the failure is `final`.
    virtual void dial_failed(const Endpoint& endpoint, const std::string& why, bool final) = 0;

    /// Whoever dialled from `remote` gave a wrong proof.
    virtual void turned_away(const Endpoint& remote) = 0;
    virtual void woken() = 0;
  };

  struct Options {
    std::string secret;
    std::uint64_t frame_limit = 0;
    /// How long a connection may take over its proof, and how many may be at it.
    Seconds proof_time{};
    std::size_t most_unproven = 0;
  };

  Transport(Options options, Events& events);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport();

  /// Gives the port, which 0 leaves to the system. Throws DistError. These three are for the
  /// transport's thread.
  std::uint16_t listen(const Endpoint& endpoint);
  void stop_listening();
  void dial(const Endpoint& endpoint);

  /// Runs `task`, which must not throw, on the transport's thread.
  void post(std::function<void()> task);

  /// Asks for `woken` no later than `time`. One call of it answers all who have asked.
  void wake_at(Deadline time);

  /// Gives what was sent a moment to leave, and ends the thread. There are no events after it.
  void stop();

  /// Whether this is a copy in a forked child, which has neither the thread nor the sockets.
  /// Nothing else may be called there, not even the destructor.
  bool is_inherited() const;

 private:
  class Connection;
  class Loop;

  std::unique_ptr<Loop> loop_;
  std::uint64_t generation_;
};

}  // namespace hr::distributed::rpc
