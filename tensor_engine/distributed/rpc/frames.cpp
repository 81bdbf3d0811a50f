#include "tensor_engine/distributed/rpc/frames.h"

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <sys/random.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/core/memory.h"

namespace hr::distributed::rpc {
namespace {

static_assert(std::endian::native == std::endian::little);

// The last character is the version of the protocol.
constexpr std::string_view kMagic = "headrace-rpc-001";
constexpr std::size_t kNonceBytes = 32;
constexpr std::size_t kProofBytes = 32;
constexpr std::string_view kOfDialler = "dialler";
constexpr std::string_view kOfListener = "listener";

constexpr std::size_t kLeastRoom = std::size_t{16} << 10;
constexpr std::size_t kMostKept = std::size_t{1} << 20;

bool same_proof(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace

Handshake::Handshake(std::string secret, bool dialled)
    : secret_(std::move(secret)), dialled_(dialled), own_nonce_(kNonceBytes, '\0') {
  if (getentropy(own_nonce_.data(), own_nonce_.size()) != 0) {
    throw_errno("draw random bytes");
  }
}

std::string Handshake::opening() const {
  return dialled_ ? "" : std::string(kMagic) + own_nonce_;
}

std::size_t Handshake::wanted() const {
  if (!dialled_) {
    return kNonceBytes + kProofBytes;
  }
  return other_nonce_.empty() ? kMagic.size() + kNonceBytes : kProofBytes;
}

std::string Handshake::take(std::string_view bytes) {
  if (!dialled_) {
    other_nonce_ = bytes.substr(0, kNonceBytes);
    const bool proven = same_proof(bytes.substr(kNonceBytes), proof(kOfDialler));
    state_ = proven ? State::proven : State::refused;
    return proven ? proof(kOfListener) : std::string(kProofBytes, '\0');
  }
  if (!other_nonce_.empty()) {
    state_ = same_proof(bytes, proof(kOfListener)) ? State::proven : State::refused;
    return "";
  }
  if (!bytes.starts_with(kMagic)) {
    state_ = State::foreign;
    return "";
  }
  other_nonce_ = bytes.substr(kMagic.size());
  return own_nonce_ + proof(kOfDialler);
}

std::string Handshake::proof(std::string_view label) const {
  const std::string text =
      fmt::format("{}{}{}{}", kMagic, label, dialled_ ? other_nonce_ : own_nonce_,
                  dialled_ ? own_nonce_ : other_nonce_);
  std::string code(kProofBytes, '\0');
  if (HMAC(EVP_sha256(), secret_.data(), static_cast<int>(secret_.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(),
           reinterpret_cast<unsigned char*>(code.data()), nullptr) == nullptr) {
    throw Error("libcrypto cannot compute an HMAC with SHA-256");
  }
  return code;
}

std::span<char> FrameReader::room() {
  const std::size_t wanted = std::max(kLeastRoom, needed_);
  const std::shared_ptr<Storage> before = bytes_;
  if (!before || before->size() < wanted || before->size() > std::max(wanted, kMostKept)) {
    bytes_ = engine_memory(wanted);
  }
  if (before && (begin_ > 0 || bytes_ != before)) {
    std::memmove(data(), before->data() + begin_, end_ - begin_);
  }
  end_ -= std::exchange(begin_, 0);
  return {data() + end_, bytes_->size() - end_};
}

std::optional<std::string_view> FrameReader::next() {
  FrameSize size = 0;
  if (end_ - begin_ < sizeof size) {
    return std::nullopt;
  }
  std::memcpy(&size, data() + begin_, sizeof size);
  if (size > limit_) {
    throw DataError(fmt::format("a message of {} bytes is past max_message_bytes, which is {}",
                                with_commas(size), with_commas(limit_)));
  }
  needed_ = sizeof size + size;
  if (end_ - begin_ < needed_) {
    return std::nullopt;
  }
  const std::string_view body(data() + begin_ + sizeof size, size);
  begin_ += std::exchange(needed_, 0);
  return body;
}

}  // namespace hr::distributed::rpc
