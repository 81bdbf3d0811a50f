/// The connections on which the ranks of a job tell each other small things. No tensor takes them.
#pragma once

#include <poll.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "tensor_engine/distributed/future.h"

namespace hr::distributed {

inline constexpr int kEveryone = -1;

/// Ranks are the job's.
struct Note {
  enum class Kind : std::uint8_t {
    // Between a rank and the hub.
    hello,
    refusal,
    joined,
    gone,
    // Between the members of a group.
    parcel,
    question,
    answer,
    failure,
    farewell,
  };

  Kind kind{};
  int from = 0;
  int to = 0;
  std::uint64_t group = 0;
  std::uint64_t number = 0;
  std::string text;
};

/// A connection that never blocks. One thread at a time may use it. In a forked child its socket is
/// closed, and it must be neither used nor destroyed.
class Line {
 public:
  explicit Line(UniqueFd socket);
  Line(Line&&) = default;
  ~Line() { close(); }

  /// False once the other end has gone, or has sent something that is no note.
  bool is_open() const { return static_cast<bool>(socket_); }

  /// What does not fit the socket waits for the next `exchange`.
  void send(const Note& note);
  bool has_unsent() const { return is_open() && !unsent_.empty(); }

  /// Sends what waits, and gives the notes that have come.
  std::vector<Note> exchange();

  /// Ends the connection, and wakes a thread that polls it.
  void hang_up();

  /// What to poll for, until it is worth calling `exchange`.
  pollfd interest() const;

  /// The numeric address of this end.
  std::string local_host() const;

 private:
  void flush();
  void close();

  UniqueFd socket_;
  std::string unsent_;
  std::string unread_;
};

struct Endpoint {
  std::string host;
  std::uint16_t port = 0;

  /// In place of the TCP port, a Unix socket that is named after it.
  bool is_local = false;
};

std::string to_string(const Endpoint& endpoint);

/// A socket that does not block. `endpoint` becomes numeric, and gets a port if it had none.
/// Throws DistError.
UniqueFd listen_at(Endpoint& endpoint);

/// One attempt. It gives no socket if that fails, and then sets `why`.
UniqueFd dial(const Endpoint& endpoint, Deadline deadline, std::string& why);

/// Runs `body` on a thread that nobody joins, and that a broken connection sends no signal.
void start_thread(std::function<void()> body);

}  // namespace hr::distributed
