/// What workers say to each other, and its bytes.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "value/object.h"

namespace hr::distributed::rpc {

/// Of a request, a remote reference, a context or a pass. It is unique in the job, and never 0.
using Id = std::int64_t;
inline constexpr int kMostWorkers = 1 << 16;

inline int maker_of(Id id) {
  return static_cast<int>(id & (kMostWorkers - 1));
}

/// The numbers are part of the protocol. Beside each are its parts.
enum class Kind : std::uint8_t {
  // Requests, each of which is answered once.
  call,    // function, args, kwargs, what to profile
  remote,  // the same, and the id under which to keep the result
  fetch,   // id
  survey,  // pass, sends, seconds
  status,
  run,  // pass, whether to retain the graph
  // Answers.
  value,  // the value, and for a profiled call its events
  error,  // kind, message, details
  // Notes. See Note [Counting references] and Note [A distributed pass].
  lent,       // id, to whom
  got,        // id, from whom
  dropped,    // id, 0
  lost,       // 0, who
  gradients,  // pass, send, gradients
  abandon,    // pass
  release,    // context
  finished,   // what went wrong, or ""
};

/// Whether a request of this kind takes its sender's autograd context along.
inline bool carries_context(Kind kind) {
  return kind <= Kind::survey;
}

struct Message {
  Kind kind{};
  List parts;

  /// The request that this is, or answers.
  Id request = 0;

  /// How many calls are waiting for this one.
  int depth = 0;

  /// The autograd context in which it was sent, and the send that recorded its tensors.
  Id context = 0;
  Id send = 0;

  /// Those in `parts` that require grad on the sending side, in order. `pack` and `read` fill it.
  std::vector<Tensor> tracked;
};

/// One worker's hold on a value that `owner` keeps.
class Reference : public Object {
 public:
  static constexpr std::string_view kWireName = "rpc.reference";

  Reference(int owner, Id id) : owner(owner), id(id) {}

  std::string describe() const override { return "a remote reference"; }
  std::string_view wire_name() const override { return kWireName; }
  Value to_wire() const override { return list_of(owner, id); }

  const int owner;
  const Id id;
};

using ReferenceList = std::vector<std::shared_ptr<const Reference>>;

/// Leaves in the parts only what can be sent, and gives the references among them. Throws TypeError
/// for an object that is not made of plain values, and std::invalid_argument past `limit` bytes.
ReferenceList pack(Message& message, std::uint64_t limit);

/// Of a packed message. Throws std::invalid_argument past `limit` bytes.
Buffer write(Message message, std::uint64_t limit);

/// `adopt` makes each reference. No other code runs: see `from_wire_with`. Throws DataError.
Message read(std::string_view frame, const std::function<Value(std::int64_t owner, Id)>& adopt);

}  // namespace hr::distributed::rpc
