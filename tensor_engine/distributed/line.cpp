#include "tensor_engine/distributed/line.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/cancellation.h"
#include "base/text.h"
#include "tensor_engine/distributed/open_sockets.h"

namespace hr::distributed {
namespace {

struct Header {
  /// "hrj" and the version of the protocol.
  std::uint32_t magic = 0x016a7268;
  std::uint32_t kind = 0;
  std::int32_t from = 0;
  std::int32_t to = 0;
  std::uint64_t group = 0;
  std::uint64_t number = 0;
  std::uint64_t length = 0;
};

constexpr std::size_t kLongestText = 1 << 16;

struct Address {
  sockaddr_storage bytes{};
  socklen_t size = sizeof(sockaddr_storage);

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&bytes); }
};

std::vector<Address> resolve(const Endpoint& endpoint, std::string& why) {
  std::vector<Address> found;
  if (endpoint.is_local) {
    // A name that starts with a zero is no file, and goes with its socket.
    const std::string name = fmt::format("{}headrace-job-{}", '\0', endpoint.port);
    Address& address = found.emplace_back();
    address.bytes.ss_family = AF_UNIX;
    std::memcpy(reinterpret_cast<sockaddr_un*>(address.get())->sun_path, name.data(), name.size());
    address.size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size());
    return found;
  }
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* list = nullptr;
  if (const int code = ::getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(),
                                     &hints, &list)) {
    why = ::gai_strerror(code);
    return found;
  }
  for (const addrinfo* each = list; each != nullptr; each = each->ai_next) {
    Address& address = found.emplace_back();
    std::memcpy(address.get(), each->ai_addr, each->ai_addrlen);
    address.size = each->ai_addrlen;
  }
  ::freeaddrinfo(list);
  return found;
}

UniqueFd socket_for(const Address& address) {
  UniqueFd made(::socket(address.bytes.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  // So that what lingers of one job's connections does not keep the next from listening.
  const int on = 1;
  ::setsockopt(made.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  return made;
}

Endpoint end_of(int socket, decltype(::getsockname) ask = ::getsockname) {
  Address address;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (ask(socket, address.get(), &address.size) != 0 || address.bytes.ss_family == AF_UNIX ||
      ::getnameinfo(address.get(), address.size, host.data(), host.size(), port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return {"127.0.0.1"};
  }
  return {host.data(), static_cast<std::uint16_t>(std::stoi(port.data()))};
}

/// 0, or the errno of a `connect` that was in progress.
int outcome_of_connect(int socket, Deadline deadline) {
  pollfd writable{socket, POLLOUT, 0};
  while (::poll(&writable, 1, 50) <= 0) {
    check_cancelled();
    if (Clock::now() >= deadline) {
      return ETIMEDOUT;
    }
  }
  int code = 0;
  socklen_t size = sizeof code;
  ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &code, &size);
  // A socket that is given the very port that it dials connects to itself.
  return code == 0 && to_string(end_of(socket)) == to_string(end_of(socket, ::getpeername))
             ? ECONNREFUSED
             : code;
}

}  // namespace

Line::Line(UniqueFd socket) : socket_(std::move(socket)) {
  if (is_open()) {
    open_sockets::add(socket_.get());
    const int on = 1;
    ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }
}

void Line::close() {
  if (is_open()) {
    open_sockets::close(socket_.get(), [this] { socket_.reset(); });
  }
}

void Line::send(const Note& note) {
  if (!is_open()) {
    return;
  }
  const Header header{.kind = static_cast<std::uint32_t>(note.kind),
                      .from = note.from,
                      .to = note.to,
                      .group = note.group,
                      .number = note.number,
                      .length = std::min(note.text.size(), kLongestText)};
  unsent_.append(reinterpret_cast<const char*>(&header), sizeof header);
  unsent_.append(note.text, 0, header.length);
  flush();
}

void Line::flush() {
  if (!has_unsent()) {
    return;
  }
  const ssize_t sent = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (sent >= 0) {
    unsent_.erase(0, static_cast<std::size_t>(sent));
  } else if (errno != EAGAIN && errno != EINTR) {
    // The line stays open until the other end's last notes are read.
    unsent_.clear();
  }
}

std::vector<Note> Line::exchange() {
  flush();
  std::array<char, 1 << 14> bytes{};
  const ssize_t count = ::recv(socket_.get(), bytes.data(), bytes.size(), 0);
  if (count > 0) {
    unread_.append(bytes.data(), static_cast<std::size_t>(count));
  } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
    close();
  }
  std::vector<Note> notes;
  for (Header header; unread_.size() >= sizeof header;) {
    std::memcpy(&header, unread_.data(), sizeof header);
    if (header.magic != Header().magic || header.length > kLongestText ||
        header.kind > static_cast<std::uint32_t>(Note::Kind::farewell)) {
      close();
      break;
    }
    if (unread_.size() < sizeof header + header.length) {
      break;
    }
    notes.push_back({static_cast<Note::Kind>(header.kind), header.from, header.to, header.group,
                     header.number, unread_.substr(sizeof header, header.length)});
    unread_.erase(0, sizeof header + header.length);
  }
  return notes;
}

void Line::hang_up() {
  ::shutdown(socket_.get(), SHUT_RDWR);
}

pollfd Line::interest() const {
  return {socket_.get(), static_cast<short>(has_unsent() ? POLLIN | POLLOUT : POLLIN), 0};
}

std::string Line::local_host() const {
  return end_of(socket_.get()).host;
}

std::string to_string(const Endpoint& endpoint) {
  return endpoint.is_local ? fmt::format("the Unix socket @headrace-job-{}", endpoint.port)
                           : fmt::format("{}:{}", printable(endpoint.host), endpoint.port);
}

UniqueFd listen_at(Endpoint& endpoint) {
  std::string why;
  for (Address& address : resolve(endpoint, why)) {
    UniqueFd socket = socket_for(address);
    if (::bind(socket.get(), address.get(), address.size) == 0 &&
        ::listen(socket.get(), SOMAXCONN) == 0) {
      endpoint = endpoint.is_local ? endpoint : end_of(socket.get());
      return socket;
    }
    why = std::strerror(errno);
  }
  throw DistError(fmt::format("rank 0 cannot listen on {}: {}", to_string(endpoint), why));
}

UniqueFd dial(const Endpoint& endpoint, Deadline deadline, std::string& why) {
  for (Address& address : resolve(endpoint, why)) {
    UniqueFd socket = socket_for(address);
    int code = ::connect(socket.get(), address.get(), address.size) == 0 ? 0 : errno;
    if (code == EINPROGRESS) {
      code = outcome_of_connect(socket.get(), std::min(deadline, deadline_in(Seconds(10))));
    }
    if (code == 0) {
      return socket;
    }
    why = std::strerror(code);
  }
  return {};
}

void start_thread(std::function<void()> body) {
  std::thread([body = std::move(body)] {
    ::pthread_setname_np(::pthread_self(), "headrace-dist");
    sigset_t broken_pipe;
    ::sigemptyset(&broken_pipe);
    ::sigaddset(&broken_pipe, SIGPIPE);
    ::pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    body();
  }).detach();
}

}  // namespace hr::distributed
