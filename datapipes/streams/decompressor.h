/// Drives a decoder over joined streams, and refuses what is cut short, damaged or a bomb.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/buffer.h"
#include "datapipes/streams/decoders.h"
#include "datapipes/streams/stream.h"

namespace hr {

class Decompressor final : public Stream {
 public:
  /// `subject` is how messages name the data, of which `packed` starts at byte `offset`.
  Decompressor(std::unique_ptr<Stream> packed, std::unique_ptr<StreamDecoder> decoder,
               std::string subject, std::uint64_t offset = 0);

  std::size_t read(std::span<std::uint8_t> target) override;

  /// Gives 0 only at the end. What comes before a fault is given first, and the next call throws.
  std::size_t read_some(std::span<std::uint8_t> target);

 private:
  bool has_input();
  bool has_another_stream();

  std::unique_ptr<Stream> packed_;
  std::unique_ptr<StreamDecoder> decoder_;
  std::string subject_;
  std::pair<Buffer, std::uint8_t*> block_;
  std::span<const std::uint8_t> input_;
  std::uint64_t consumed_;
  std::uint64_t produced_ = 0;
  bool input_ended_ = false;
  bool between_streams_ = false;
  std::string fault_;
};

}  // namespace hr
