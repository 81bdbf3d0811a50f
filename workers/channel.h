/// Messages, with descriptors, over a Unix stream socket.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/unique_fd.h"
#include "value/value.h"

namespace hr {

/// What the processes of a pool say to each other, and what each message holds.
enum class Say : std::uint8_t {
  // The supervisor to the template.
  configure,  // [join timeout, workers]; the board
  spawn,      // [worker]; its socket and its stack file
  signal,     // [worker, signal]
  stop,       // [whether to kill busy workers at once]
  // The template to the supervisor.
  spawned,  // [worker, pid]
  ended,    // [worker, wait status]
  trouble,  // [why it cannot go on]
  goodbye,
  // The supervisor to a worker.
  give_back,  // [[lease, whether its slab may be used again], …]
  expect,     // hints about a task to come
  task,
  // A worker to the supervisor.
  ready,
  start_error,  // the captured error
  slab,         // [slab, size]; its file. With none, the slab is gone.
  attachments,  // where the large tensors of the next result are
  result,       // [result, error]
};

struct Message {
  Say what{};
  std::string body;
  std::vector<UniqueFd> files;

  /// The body, which holds no attachments, as a Value.
  Value value() const;
};

/// `flush` and `fill` never block, so a stopped or dead peer cannot hold up the other side.
class Channel {
 public:
  explicit Channel(UniqueFd socket) : socket_(std::move(socket)) {}

  static std::pair<UniqueFd, UniqueFd> socket_pair();

  int fd() const { return socket_.get(); }

  /// Queue a message of at most two files.
  void send_bytes(Say what, std::string_view body, std::vector<UniqueFd> files = {});
  void send(Say what, const Value& body = {}, std::vector<UniqueFd> files = {});

  /// Writes what it can, and says whether nothing is left. To a closed peer, nothing is.
  bool flush();

  /// Reads what has arrived, and says whether more can come.
  bool fill();

  /// The next message that has arrived whole.
  std::optional<Message> pop();

  /// The blocking forms, for a process with nothing else to watch. Nothing once the peer is gone.
  void flush_all();
  std::optional<Message> receive();

 private:
  struct Outgoing {
    std::string bytes;
    std::vector<UniqueFd> files;
    std::size_t sent = 0;
  };

  void wait_for(short events) const;

  UniqueFd socket_;
  std::deque<Outgoing> outgoing_;
  std::string incoming_;
  std::size_t popped_ = 0;  // bytes of `incoming_`
  std::deque<UniqueFd> files_;
};

/// Braces would copy.
template <class... Files>
std::vector<UniqueFd> files_of(Files... files) {
  std::vector<UniqueFd> all;
  (all.push_back(std::move(files)), ...);
  return all;
}

}  // namespace hr
