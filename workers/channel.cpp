#include "workers/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "value/wire.h"

namespace hr {
namespace {

struct Header {
  std::uint64_t size;
  std::uint32_t what;
  std::uint32_t files;
};

/// The arguments of sendmsg and recvmsg, with room for two descriptors.
struct Parcel {
  Parcel(char* data, std::size_t size) : bytes{data, size} {
    header.msg_iov = &bytes;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
  iovec bytes;
  msghdr header{};
};

void attach(Parcel& parcel, const std::vector<UniqueFd>& files) {
  cmsghdr* control = CMSG_FIRSTHDR(&parcel.header);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  control->cmsg_len = CMSG_LEN(files.size() * sizeof(int));
  for (std::size_t i = 0; i < files.size(); ++i) {
    const int fd = files[i].get();
    std::memcpy(CMSG_DATA(control) + i * sizeof fd, &fd, sizeof fd);
  }
  parcel.header.msg_controllen = files.empty() ? 0 : CMSG_SPACE(files.size() * sizeof(int));
}

void detach(Parcel& parcel, std::deque<UniqueFd>& files) {
  if (cmsghdr* control = CMSG_FIRSTHDR(&parcel.header)) {
    for (std::size_t at = 0; CMSG_LEN(at) < control->cmsg_len; at += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(control) + at, sizeof fd);
      files.emplace_back(fd);
    }
  }
  if ((parcel.header.msg_flags & MSG_CTRUNC) != 0) {
    throw Error("cannot receive shared memory: too many files are open (see ulimit -n)");
  }
}

}  // namespace

Value Message::value() const {
  return from_wire(body);
}

std::pair<UniqueFd, UniqueFd> Channel::socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("create a socket for a worker");
  }
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

void Channel::send_bytes(Say what, std::string_view body, std::vector<UniqueFd> files) {
  const Header header{body.size(), static_cast<std::uint32_t>(what),
                      static_cast<std::uint32_t>(files.size())};
  // Messages without files share one write.
  if (outgoing_.empty() || !files.empty()) {
    outgoing_.push_back({{}, std::move(files)});
  }
  outgoing_.back().bytes.append(reinterpret_cast<const char*>(&header), sizeof header).append(body);
}

void Channel::send(Say what, const Value& body, std::vector<UniqueFd> files) {
  send_bytes(what, to_wire(body), std::move(files));
}

bool Channel::flush() {
  while (!outgoing_.empty()) {
    Outgoing& next = outgoing_.front();
    Parcel parcel(next.bytes.data() + next.sent, next.bytes.size() - next.sent);
    attach(parcel, next.files);
    const ssize_t count = sendmsg(fd(), &parcel.header, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      next.files.clear();
      next.sent += static_cast<std::size_t>(count);
      if (next.sent == next.bytes.size()) {
        outgoing_.pop_front();
      }
    } else if (errno == EAGAIN || errno == ETOOMANYREFS) {
      return false;
    } else if (errno == EPIPE || errno == ECONNRESET) {
      outgoing_.clear();
    } else if (errno != EINTR) {
      throw_errno("write to another process");
    }
  }
  return true;
}

bool Channel::fill() {
  incoming_.erase(0, std::exchange(popped_, 0));
  std::array<char, 65536> block;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  while (true) {
    Parcel parcel(block.data(), block.size());
    const ssize_t count = recvmsg(fd(), &parcel.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (count > 0) {
      detach(parcel, files_);
      incoming_.append(block.data(), static_cast<std::size_t>(count));
    } else if (count == 0 || errno == ECONNRESET) {
      return false;
    } else if (errno == EAGAIN) {
      return true;
    } else if (errno != EINTR) {
      throw_errno("read from another process");
    }
  }
}

std::optional<Message> Channel::pop() {
  const std::string_view rest = std::string_view(incoming_).substr(popped_);
  Header header{};
  if (rest.size() < sizeof header) {
    return std::nullopt;
  }
  std::memcpy(&header, rest.data(), sizeof header);
  if (header.what > static_cast<std::uint32_t>(Say::result) || header.files > files_.size()) {
    throw Error("something else has written to the socket of a worker");
  }
  if (rest.size() - sizeof header < header.size) {
    return std::nullopt;
  }
  Message message{
      static_cast<Say>(header.what), std::string(rest.substr(sizeof header, header.size)), {}};
  for (std::uint32_t i = 0; i < header.files; ++i) {
    message.files.push_back(std::move(files_.front()));
    files_.pop_front();
  }
  popped_ += sizeof header + header.size;
  return message;
}

void Channel::flush_all() {
  while (!flush()) {
    wait_for(POLLOUT);
  }
}

std::optional<Message> Channel::receive() {
  for (bool open = true;; open = fill()) {
    std::optional<Message> message = pop();
    if (message || !open) {
      return message;
    }
    wait_for(POLLIN);
  }
}

void Channel::wait_for(short events) const {
  pollfd watched{fd(), events, 0};
  poll(&watched, 1, -1);
}

}  // namespace hr
