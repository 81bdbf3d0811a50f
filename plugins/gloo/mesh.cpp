#include "plugins/gloo/mesh.h"

#include <gloo/transport/context.h>
#include <gloo/transport/tcp/device.h>
#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <cstdlib>
#include <future>
#include <mutex>
#include <set>
#include <stdexcept>

namespace hr::gloo_plugin {
namespace {

namespace transport = gloo::transport;
using std::chrono::milliseconds;

constexpr std::chrono::hours kForEver(24 * 365);

std::shared_ptr<transport::Device> make_device(const std::string& host) {
  transport::tcp::attr where;
  if (const char* name = std::getenv("GLOO_SOCKET_IFNAME"); name != nullptr && *name != '\0') {
    where.iface = std::string_view(name).substr(0, std::string_view(name).find(','));
  } else {
    where.hostname = host;
  }
  // The device's thread inherits the policy, and so does not take the core of a thread that wakes
  // it. That thread may hold a connection's lock, on which the device's thread would spin.
  const auto create = [&] {
    const sched_param none{};
    ::pthread_setschedparam(::pthread_self(), SCHED_BATCH, &none);
    return transport::tcp::CreateDevice(where);
  };
  return std::async(std::launch::async, create).get();
}

}  // namespace

/// Stands before the TCP context, to wrap the buffers that it makes.
class Mesh::Buffers final : public transport::Context {
 public:
  using Context::Context;

  void adopt(std::shared_ptr<transport::Context> tcp) {
    const std::lock_guard lock(guard_);
    tcp_ = std::move(tcp);
  }

  std::unique_ptr<transport::Pair>& getPair(int peer) override { return tcp_->getPair(peer); }
  std::unique_ptr<transport::Pair>& createPair(int peer) override { return tcp_->createPair(peer); }

  std::unique_ptr<transport::UnboundBuffer> createUnboundBuffer(void* data,
                                                                std::size_t bytes) override {
    return std::make_unique<Buffer>(*this, data, bytes);
  }

  void abort() {
    const std::lock_guard lock(guard_);
    is_aborted_ = true;
    for (transport::UnboundBuffer* buffer : live_) {
      buffer->abortWaitRecv();
      buffer->abortWaitSend();
    }
  }

  /// Gloo's `close` resets the connections, which drops what is not delivered yet. A wait that
  /// times out closes them in order.
  void close() {
    std::unique_lock lock(guard_);
    const std::shared_ptr<transport::Context> tcp = tcp_;
    lock.unlock();
    try {
      if (tcp && size > 1) {
        tcp->createUnboundBuffer(nullptr, 0)->waitRecv(milliseconds(0));
      }
    } catch (const std::exception&) {
      // That is the timeout.
    }
  }

 private:
  class Buffer final : public transport::UnboundBuffer {
   public:
    Buffer(Buffers& owner, void* data, std::size_t bytes)
        : UnboundBuffer(data, bytes), owner_(owner) {
      const std::lock_guard lock(owner_.guard_);
      check(true);
      tcp_ = owner_.tcp_->createUnboundBuffer(data, bytes);
      owner_.live_.insert(tcp_.get());
    }

    ~Buffer() override {
      const std::lock_guard lock(owner_.guard_);
      owner_.live_.erase(tcp_.get());
    }

    bool waitRecv(int* peer, milliseconds /*timeout*/) override {
      return check(tcp_->waitRecv(peer, kForEver));
    }
    bool waitSend(int* peer, milliseconds /*timeout*/) override {
      return check(tcp_->waitSend(peer, kForEver));
    }
    void abortWaitRecv() override { tcp_->abortWaitRecv(); }
    void abortWaitSend() override { tcp_->abortWaitSend(); }
    void send(int to, std::uint64_t slot, std::size_t offset, std::size_t bytes) override {
      tcp_->send(to, slot, offset, bytes);
    }
    void recv(int from, std::uint64_t slot, std::size_t offset, std::size_t bytes) override {
      tcp_->recv(from, slot, offset, bytes);
    }
    void recv(std::vector<int> from, std::uint64_t slot, std::size_t offset,
              std::size_t bytes) override {
      tcp_->recv(std::move(from), slot, offset, bytes);
    }

   private:
    /// Gloo's algorithms would go on after a wait that was aborted.
    bool check(bool is_done) const {
      if (!is_done || owner_.is_aborted_) {
        throw std::runtime_error("the call was aborted");
      }
      return true;
    }

    Buffers& owner_;
    std::unique_ptr<transport::UnboundBuffer> tcp_;
  };

  std::mutex guard_;
  std::shared_ptr<transport::Context> tcp_;
  std::set<transport::UnboundBuffer*> live_;
  std::atomic<bool> is_aborted_ = false;
};

Mesh::Mesh(distributed::TransportOptions options)
    : Context(options.rank, options.size),
      options_(std::move(options)),
      buffers_(std::make_shared<Buffers>(rank, size)) {
  transportContext_ = buffers_;
}

Mesh::~Mesh() {
  close();
}

void Mesh::connect() {
  device_ = make_device(options_.host);
  const std::shared_ptr<transport::Context> tcp = device_->createContext(rank, size);
  // Gloo waits five times this long for a connection.
  tcp->setTimeout(milliseconds(static_cast<std::int64_t>(options_.connect_seconds * 200) + 1));
  for (int peer = 0; peer < size; ++peer) {
    if (peer != rank) {
      const std::vector<char> address = tcp->createPair(peer)->address().bytes();
      options_.courier->post(peer, {address.begin(), address.end()});
    }
  }
  // Nothing can end Gloo's wait for a connection, so it starts only when all ranks are there.
  std::vector<std::string> addresses;
  addresses.reserve(size);
  for (int peer = 0; peer < size; ++peer) {
    addresses.push_back(peer == rank ? "" : options_.courier->collect(peer));
  }
  for (int peer = 0; peer < size; ++peer) {
    if (peer != rank) {
      tcp->getPair(peer)->connect({addresses[peer].begin(), addresses[peer].end()});
    }
  }
  buffers_->adopt(tcp);
}

void Mesh::abort() {
  buffers_->abort();
}

void Mesh::close() {
  buffers_->close();
}

}  // namespace hr::gloo_plugin
