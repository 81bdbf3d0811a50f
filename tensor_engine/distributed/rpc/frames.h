/// The bytes of a connection: the proof of the secret, and then frames.
///
/// Note [Proving the secret]
/// The side that listens sends a greeting with a fresh nonce. The side that dialled answers with a
/// nonce of its own and an HMAC of both, and gets another HMAC of both, or zeros as a refusal. Each
/// of the three has a fixed size, so a stranger can make nobody parse or allocate anything. The two
/// HMACs have different labels, so that neither can be sent back as the other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tensor_engine/core/storage.h"

namespace hr::distributed::rpc {

/// One side of that exchange.
class Handshake {
 public:
  enum class State : std::uint8_t { going, proven, refused, foreign };

  Handshake(std::string secret, bool dialled);

  /// What to send before anything has come.
  std::string opening() const;

  /// How many bytes `take` needs next.
  std::size_t wanted() const;

  /// Gives what to send in return.
  std::string take(std::string_view bytes);

  State state() const { return state_; }

 private:
  std::string proof(std::string_view label) const;

  std::string secret_;
  bool dialled_;
  std::string own_nonce_;
  std::string other_nonce_;
  State state_ = State::going;
};

/// A frame is its size, as these eight little-endian bytes, and then its body.
using FrameSize = std::uint64_t;

/// Cuts a stream into frames.
class FrameReader {
 public:
  explicit FrameReader(std::uint64_t limit) : limit_(limit) {}

  /// Where to put more bytes once `next` has no frame; never empty. Earlier frames end with it.
  std::span<char> room();
  void filled(std::size_t count) { end_ += count; }

  /// The body of the next whole frame. Throws DataError for one past the limit.
  std::optional<std::string_view> next();

 private:
  char* data() const { return reinterpret_cast<char*>(bytes_->data()); }

  std::uint64_t limit_;
  std::shared_ptr<Storage> bytes_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  /// The bytes of the unfinished frame, once its size is known.
  std::size_t needed_ = 0;
};

}  // namespace hr::distributed::rpc
