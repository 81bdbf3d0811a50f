#include "datapipes/streams/inflate.h"

#define ZLIB_CONST
#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <new>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

namespace hr {
namespace {

// zlib counts in 32 bits, and a call should end soon enough to notice a cancellation.
constexpr std::size_t kStep = std::size_t{16} << 20;

}  // namespace

struct Inflater::State {
  Framing framing;
  Source source;
  std::string subject;
  z_stream stream{};
  std::span<const std::uint8_t> input;
  std::uint64_t consumed = 0;
  bool stream_ended = false;

  bool has_input() {
    if (input.empty()) {
      input = source();
    }
    return !input.empty();
  }

  bool start_next_stream() {
    // Zeros may pad a gzip file to a block.
    while (framing == Framing::gzip && has_input()) {
      if (input.front() != 0) {
        stream_ended = false;
        return inflateReset(&stream) == Z_OK;
      }
      input = input.subspan(1);
      ++consumed;
    }
    return false;
  }
};

Inflater::Inflater(Framing framing, Source source, std::string subject)
    : state_(std::make_unique<State>(State{framing, std::move(source), std::move(subject)})) {
  if (inflateInit2(&state_->stream, framing == Framing::raw ? -MAX_WBITS : 16 + MAX_WBITS) !=
      Z_OK) {
    throw std::bad_alloc();
  }
}

Inflater::Inflater(Framing framing, const Buffer& compressed, std::string subject)
    : Inflater(
          framing,
          [compressed, rest = compressed.span()]() mutable { return std::exchange(rest, {}); },
          std::move(subject)) {}

Inflater::~Inflater() {
  inflateEnd(&state_->stream);
}

std::size_t Inflater::read(std::span<std::uint8_t> target) {
  State& state = *state_;
  z_stream& stream = state.stream;
  std::size_t filled = 0;
  while (filled < target.size() && (!state.stream_ended || state.start_next_stream())) {
    check_cancelled();
    const std::size_t offered = state.has_input() ? std::min(state.input.size(), kStep) : 0;
    stream.next_in = state.input.data();
    stream.avail_in = static_cast<uInt>(offered);
    stream.next_out = target.data() + filled;
    stream.avail_out = static_cast<uInt>(std::min(target.size() - filled, kStep));
    const int status = inflate(&stream, Z_NO_FLUSH);
    state.input = state.input.subspan(offered - stream.avail_in);
    state.consumed += offered - stream.avail_in;
    filled = static_cast<std::size_t>(stream.next_out - target.data());
    state.stream_ended = status == Z_STREAM_END;
    if (status == Z_BUF_ERROR) {
      // What came before the cut is good, and the next call gets here again.
      if (filled > 0) {
        break;
      }
      throw DataError(fmt::format("{} is cut short: its compressed data ends early, at byte {}.",
                                  state.subject, with_commas(state.consumed)));
    }
    if (status != Z_OK && status != Z_STREAM_END) {
      throw DataError(fmt::format("{} is damaged near byte {} of its compressed data: {}.",
                                  state.subject, with_commas(state.consumed),
                                  stream.msg == nullptr ? zError(status) : stream.msg));
    }
  }
  return filled;
}

Buffer gunzip(const Buffer& compressed, const std::string& subject) {
  // Measured first, so that a bomb is refused before it takes any memory.
  std::size_t size = 0;
  const auto [owner, scratch] = Buffer::allocate(std::size_t{64} << 10);
  Inflater measure(Inflater::Framing::gzip, compressed, subject);
  while (const std::size_t count = measure.read({scratch, owner.size()})) {
    size += count;
    if (size > limits().member_bytes) {
      throw DataError(fmt::format("{} unpacks to more than the limit of {} bytes.", subject,
                                  with_commas(limits().member_bytes)));
    }
  }
  const auto [content, data] = Buffer::allocate(size);
  Inflater(Inflater::Framing::gzip, compressed, subject).read({data, size});
  return content;
}

std::uint32_t crc32_of(std::span<const std::uint8_t> bytes) {
  return static_cast<std::uint32_t>(crc32_z(0, bytes.data(), bytes.size()));
}

}  // namespace hr
