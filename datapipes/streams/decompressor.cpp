#include "datapipes/streams/decompressor.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "datapipes/streams/expansion.h"

namespace hr {
namespace {

constexpr std::size_t kInputBytes = std::size_t{128} << 10;

// Between two looks at the limit and at a cancellation.
constexpr std::size_t kStepBytes = std::size_t{1} << 20;

}  // namespace

Decompressor::Decompressor(std::unique_ptr<Stream> packed, std::unique_ptr<StreamDecoder> decoder,
                           std::string subject, std::uint64_t offset)
    : packed_(std::move(packed)),
      decoder_(std::move(decoder)),
      subject_(std::move(subject)),
      block_(Buffer::allocate(kInputBytes)),
      consumed_(offset) {}

std::size_t Decompressor::read(std::span<std::uint8_t> target) {
  std::size_t filled = 0;
  while (filled < target.size()) {
    const std::size_t count = read_some(target.subspan(filled));
    if (count == 0) {
      break;
    }
    filled += count;
  }
  return filled;
}

std::size_t Decompressor::read_some(std::span<std::uint8_t> target) {
  target = target.first(std::min(target.size(), kStepBytes));
  while (fault_.empty()) {
    check_cancelled();
    if (between_streams_ && !has_another_stream()) {
      return 0;
    }
    const bool had_input = has_input();
    const StreamDecoder::Step step = decoder_->decode(input_, target);
    input_ = input_.subspan(step.consumed);
    consumed_ += step.consumed;
    produced_ += step.produced;
    between_streams_ = step.ended;
    if (step.fault != nullptr) {
      fault_ = fmt::format("{} is damaged near byte {} of its compressed data: {}.", subject_,
                           with_commas(consumed_), step.fault);
    } else if (expands_too_far(consumed_, produced_)) {
      fault_ = expansion_message(subject_, consumed_, produced_);
    } else if (!had_input && !step.ended && step.produced == 0) {
      fault_ = fmt::format("{} is cut short: its compressed data ends early, at byte {}.", subject_,
                           with_commas(consumed_));
    }
    if (step.produced > 0) {
      return step.produced;
    }
  }
  throw DataError(fault_);
}

bool Decompressor::has_input() {
  if (input_.empty() && !input_ended_) {
    input_ = block_.first.span().first(packed_->read({block_.second, kInputBytes}));
    input_ended_ = input_.size() < kInputBytes;
  }
  return !input_.empty();
}

bool Decompressor::has_another_stream() {
  // xz may pad its streams with zeros, and tar pads any that it writes to a device.
  constexpr std::uint64_t kMostPadding = std::uint64_t{2} << 20;
  for (const std::uint64_t start = consumed_; has_input() && input_.front() == 0; ++consumed_) {
    if (consumed_ - start > kMostPadding) {
      fault_ = fmt::format(
          "{} holds only zeros from byte {} on, as an unfinished download does, so data may be "
          "missing.",
          subject_, with_commas(start));
      throw DataError(fault_);
    }
    input_ = input_.subspan(1);
  }
  return !input_.empty();
}

}  // namespace hr
