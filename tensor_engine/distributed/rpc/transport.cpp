#include "tensor_engine/distributed/rpc/transport.h"

// Asio 1.74 uses std::exchange without including this.
#include <utility>
//
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <deque>
#include <list>
#include <thread>

#include "base/text.h"
#include "tensor_engine/distributed/open_sockets.h"
#include "tensor_engine/distributed/rpc/frames.h"

namespace hr::distributed::rpc {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using Code = boost::system::error_code;

constexpr std::chrono::milliseconds kRetryTime(50);
constexpr std::chrono::seconds kLingerTime(2);

// See Note [Staying awake].
constexpr std::chrono::microseconds kAwakeTime(200);
constexpr std::chrono::microseconds kLongYield(500);
constexpr std::chrono::milliseconds kCrowdedTime(50);

template <class Socket>
void close_socket(Socket& socket) {
  open_sockets::close(socket.native_handle(), [&] {
    Code ignored;
    socket.close(ignored);  // NOLINT(bugprone-unused-return-value)
  });
}

Tcp::endpoint asio_endpoint(const Endpoint& endpoint) {
  return {asio::ip::make_address(endpoint.host), endpoint.port};
}

void tune(int fd) {
  const auto set = [fd](int level, int name, int value) {
    setsockopt(fd, level, name, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  // A machine that vanishes sends no end of file.
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 15);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 6);
}

std::string text_of(const Code& code) {
  return code == asio::error::eof ? "its connection was closed" : code.message();
}

}  // namespace

/// What belongs to the thread.
class Transport::Loop {
 public:
  Loop(Options options, Events& events) : options(std::move(options)), events(events) {}

  void run();
  void accept();
  void dial(const Endpoint& endpoint);
  void linger();

  void later(std::function<void()> task) {
    const auto timer = std::make_shared<asio::steady_timer>(context, kRetryTime);
    timer->async_wait([this, timer, task = std::move(task)](const Code&) {
      if (!stopping) {
        task();
      }
    });
  }

  const Options options;
  Events& events;
  asio::io_context context{1};
  Tcp::acceptor acceptor{context};
  asio::steady_timer alarm{context};
  Deadline alarm_time = kNever;
  /// The oldest first.
  std::list<std::shared_ptr<Connection>> connections;
  bool stopping = false;
  std::thread thread;
};

class Transport::Connection final : public Link, public std::enable_shared_from_this<Connection> {
 public:
  Connection(Loop& loop, Tcp::socket socket, bool is_dialled)
      : loop_(loop),
        socket_(std::move(socket)),
        timer_(loop.context),
        handshake_(loop.options.secret, is_dialled),
        reader_(loop.options.frame_limit) {
    dialled = is_dialled;
  }

  bool is_proven() const { return handshake_.state() == Handshake::State::proven; }

  void start() {
    fd_ = socket_.native_handle();
    open_sockets::add(fd_);
    tune(fd_);
    loop_.connections.push_back(shared_from_this());
    timer_.expires_at(deadline_in(loop_.options.proof_time));
    timer_.async_wait([self = shared_from_this()](const Code& code) {
      if (!code && !self->is_proven()) {
        self->close("it did not answer in time");
      }
    });
    if (!dialled) {
      greet({});
      return;
    }
    socket_.async_connect(asio_endpoint(remote),
                          [self = shared_from_this()](const Code& code) { self->greet(code); });
  }

  void send(Buffer frame) override {
    const FrameSize size = frame.size();
    write({std::string(reinterpret_cast<const char*>(&size), sizeof size), std::move(frame)});
  }

  /// Ends the sending side, once all has left. The peer then closes, which ends the reading.
  void finish() {
    const std::lock_guard lock(mutex_);
    finishing_ = true;
    flush();
  }

  void close(const std::string& why) {
    const auto self = shared_from_this();
    {
      const std::lock_guard lock(mutex_);
      if (std::exchange(fd_, -1) < 0) {
        return;
      }
      unsent_.clear();
    }
    close_socket(socket_);
    timer_.cancel();
    loop_.connections.remove(self);
    if (loop_.stopping) {
      if (loop_.connections.empty()) {
        loop_.context.stop();
      }
    } else if (is_proven()) {
      loop_.events.closed(*this, why);
    } else if (dialled) {
      const bool final = handshake_.state() != Handshake::State::going;
      loop_.events.dial_failed(remote, why, final);
      if (!final) {
        loop_.later([&loop = loop_, to = remote] { loop.dial(to); });
      }
    } else if (handshake_.state() == Handshake::State::refused) {
      loop_.events.turned_away(remote);
    }
  }

 private:
  struct Unsent {
    std::string head;
    Buffer body;
    std::size_t sent = 0;
  };

  void greet(Code code) {
    const Tcp::endpoint here = code ? Tcp::endpoint() : socket_.local_endpoint(code);
    const Tcp::endpoint there = code ? Tcp::endpoint() : socket_.remote_endpoint(code);
    // Dialling a free port of this machine can connect a socket to itself.
    if (code || here == there) {
      close(code ? text_of(code) : "nobody listens there");
      return;
    }
    local_host = here.address().to_string();
    remote = {there.address().to_string(), there.port()};
    write({handshake_.opening()});
    read_proof();
  }

  void read_proof() {
    proof_.resize(handshake_.wanted());
    asio::async_read(socket_, asio::buffer(proof_),
                     [self = shared_from_this()](const Code& code, std::size_t) {
                       self->step(code, [&] { self->take_proof(); });
                     });
  }

  void take_proof() {
    write({handshake_.take(proof_)});
    switch (handshake_.state()) {
      case Handshake::State::going:
        read_proof();
        break;
      case Handshake::State::refused:
        close("it has another secret");
        break;
      case Handshake::State::foreign:
        close("it does not speak this version of headrace's RPC");
        break;
      case Handshake::State::proven:
        timer_.cancel();
        loop_.events.opened(shared_from_this());
        read_frames();
        break;
    }
  }

  void read_frames() {
    const std::span<char> room = reader_.room();
    socket_.async_read_some(asio::buffer(room.data(), room.size()),
                            [self = shared_from_this()](const Code& code, std::size_t count) {
                              self->step(code, [&] { self->take_frames(count); });
                            });
  }

  void take_frames(std::size_t count) {
    reader_.filled(count);
    while (const std::optional<std::string_view> frame = reader_.next()) {
      if (!loop_.stopping) {
        loop_.events.received(shared_from_this(), *frame);
      }
    }
    read_frames();
  }

  /// Goes on after a read. Whatever fails closes the connection.
  template <class Body>
  void step(const Code& code, const Body& body) {
    if (code || !socket_.is_open()) {
      close(text_of(code));
      return;
    }
    try {
      body();
    } catch (const std::exception& error) {
      close(error.what());
    }
  }

  /// The sender's own thread writes what fits, which spares a small message a change of threads.
  void write(Unsent unsent) {
    const std::lock_guard lock(mutex_);
    if (fd_ < 0 || finishing_ || unsent.head.empty()) {
      return;
    }
    unsent_.push_back(std::move(unsent));
    if (unsent_.size() == 1 && !flush()) {
      asio::post(loop_.context, [self = shared_from_this()] { self->await_room(); });
    }
  }

  void await_room() {
    socket_.async_wait(Tcp::socket::wait_write, [self = shared_from_this()](const Code& code) {
      const std::lock_guard lock(self->mutex_);
      if (!code && !self->flush()) {
        self->await_room();
      }
    });
  }

  /// False if the socket is full. Needs the lock.
  bool flush() {
    while (!unsent_.empty()) {
      auto& [head, body, sent] = unsent_.front();
      const std::size_t of_head = std::min(sent, head.size());
      const std::string_view rest = body.view().substr(sent - of_head);
      std::array<iovec, 2> pieces{{{head.data() + of_head, head.size() - of_head},
                                   {const_cast<char*>(rest.data()), rest.size()}}};
      const msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
      const ssize_t count = sendmsg(fd_, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
      if (count >= 0) {
        sent += static_cast<std::size_t>(count);
        if (sent == head.size() + body.size()) {
          unsent_.pop_front();
        }
      } else if (errno == EAGAIN) {
        return false;
      } else if (errno != EINTR) {
        // The reader takes what has come, and then reports the end.
        unsent_.clear();
        finishing_ = true;
      }
    }
    if (finishing_ && fd_ >= 0) {
      shutdown(fd_, SHUT_WR);
    }
    return true;
  }

  Loop& loop_;
  Tcp::socket socket_;
  asio::steady_timer timer_;
  Handshake handshake_;
  std::string proof_;
  FrameReader reader_;

  /// Guards what follows.
  std::mutex mutex_;
  int fd_ = -1;
  std::deque<Unsent> unsent_;
  bool finishing_ = false;
};

/// Note [Staying awake]
/// Waking an idle core can take longer than a whole small call, and one message is often followed
/// by another. So after each event the thread polls for a moment, and yields to any other that
/// wants its core. If that one keeps the core for long, a sleeper would get it back sooner than a
/// thread that has yielded, and so the polling stops for a while.
void Transport::Loop::run() {
  const auto running = asio::make_work_guard(context);
  Deadline crowded_until;
  while (context.run_one() > 0) {
    Deadline now = Clock::now();
    for (Deadline until = now + kAwakeTime; now < until && now >= crowded_until;) {
      const bool has_worked = context.poll() > 0;
      const Deadline polled = Clock::now();
      std::this_thread::yield();
      now = Clock::now();
      until = has_worked ? polled + kAwakeTime : until;
      crowded_until = now - polled > kLongYield ? now + kCrowdedTime : crowded_until;
    }
  }
}

void Transport::Loop::accept() {
  acceptor.async_accept([this](const Code& code, Tcp::socket socket) {
    if (!acceptor.is_open()) {
      return;
    }
    if (code) {
      later([this] { accept(); });
      return;
    }
    // The oldest stranger makes way, so that idle connections cannot keep a worker out.
    const auto is_stranger = [](const auto& each) { return !each->dialled && !each->is_proven(); };
    if (std::cmp_greater_equal(std::ranges::count_if(connections, is_stranger),
                               options.most_unproven)) {
      (*std::ranges::find_if(connections, is_stranger))->close("too many are waiting");
    }
    std::make_shared<Connection>(*this, std::move(socket), false)->start();
    accept();
  });
}

void Transport::Loop::dial(const Endpoint& endpoint) {
  try {
    const auto connection = std::make_shared<Connection>(
        *this, Tcp::socket(context, asio_endpoint(endpoint).protocol()), true);
    connection->remote = endpoint;
    connection->start();
  } catch (const std::exception& error) {
    events.dial_failed(endpoint, error.what(), true);
  }
}

void Transport::Loop::linger() {
  stopping = true;
  close_socket(acceptor);
  for (const auto& connection : std::list(connections)) {
    connection->is_proven() ? connection->finish() : connection->close("");
  }
  alarm.expires_after(connections.empty() ? std::chrono::seconds(0) : kLingerTime);
  alarm.async_wait([this](const Code&) {
    for (const auto& connection : std::list(connections)) {
      connection->close("");
    }
    context.stop();
  });
}

std::string to_string(const Endpoint& endpoint) {
  return endpoint.host.find(':') == std::string::npos
             ? fmt::format("{}:{}", endpoint.host, endpoint.port)
             : fmt::format("[{}]:{}", endpoint.host, endpoint.port);
}

Endpoint resolve(const std::string& host, std::uint16_t port) {
  asio::io_context context;
  Code code;
  const auto found = Tcp::resolver(context).resolve(host, "0", Tcp::resolver::flags(), code);
  if (code || found.empty() || host.empty()) {
    throw DistError(fmt::format("cannot find the address of {}: {}", quote(host), code.message()));
  }
  const auto is_v4 = [](const auto& entry) { return entry.endpoint().address().is_v4(); };
  const auto v4 = std::find_if(found.begin(), found.end(), is_v4);
  return {(v4 == found.end() ? found.begin() : v4)->endpoint().address().to_string(), port};
}

Transport::Transport(Options options, Events& events)
    : loop_(std::make_unique<Loop>(std::move(options), events)),
      generation_(open_sockets::generation()) {
  loop_->thread = std::thread([&loop = *loop_] {
    pthread_setname_np(pthread_self(), "headrace-rpc-io");
    loop.run();
  });
}

Transport::~Transport() {
  stop();
}

std::uint16_t Transport::listen(const Endpoint& endpoint) {
  Tcp::acceptor& acceptor = loop_->acceptor;
  try {
    acceptor.open(asio_endpoint(endpoint).protocol());
    open_sockets::add(acceptor.native_handle());
    acceptor.set_option(Tcp::acceptor::reuse_address(true));
    acceptor.bind(asio_endpoint(endpoint));
    acceptor.listen();
    loop_->accept();
    return acceptor.local_endpoint().port();
  } catch (const boost::system::system_error& error) {
    throw DistError(
        fmt::format("cannot listen on {}: {}", to_string(endpoint), error.code().message()));
  }
}

void Transport::stop_listening() {
  close_socket(loop_->acceptor);
}

void Transport::dial(const Endpoint& endpoint) {
  loop_->dial(endpoint);
}

void Transport::post(std::function<void()> task) {
  asio::post(loop_->context, [&loop = *loop_, task = std::move(task)] {
    if (!loop.stopping) {
      task();
    }
  });
}

void Transport::wake_at(Deadline time) {
  post([&loop = *loop_, time] {
    if (time >= loop.alarm_time) {
      return;
    }
    loop.alarm_time = time;
    loop.alarm.expires_at(time);
    loop.alarm.async_wait([&loop](const Code& code) {
      if (!code && !loop.stopping) {
        loop.alarm_time = kNever;
        loop.events.woken();
      }
    });
  });
}

void Transport::stop() {
  if (loop_->thread.joinable()) {
    post([&loop = *loop_] { loop.linger(); });
    loop_->thread.join();
  }
}

bool Transport::is_inherited() const {
  return generation_ != open_sockets::generation();
}

}  // namespace hr::distributed::rpc
