/// zlib, zstd, liblzma and libbz2 behind one interface.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "datapipes/streams/compression.h"

namespace hr {

class StreamDecoder {
 public:
  struct Step {
    std::size_t consumed = 0;
    std::size_t produced = 0;
    /// A stream or frame is complete, and its checksum is right. Another may follow.
    bool ended = false;
    /// Why the data cannot be decoded, as static text, or null.
    const char* fault = nullptr;
  };

  StreamDecoder() = default;
  StreamDecoder(const StreamDecoder&) = delete;
  StreamDecoder& operator=(const StreamDecoder&) = delete;
  virtual ~StreamDecoder() = default;

  /// Both spans are below 4 GiB. After `ended`, it starts on a new stream.
  virtual Step decode(std::span<const std::uint8_t> input, std::span<std::uint8_t> output) = 0;
};

/// `compression` is not `none`.
std::unique_ptr<StreamDecoder> decoder_for(Compression compression);

/// Deflate in zlib's wrapper, which has too short a signature to be a `Compression`.
std::unique_ptr<StreamDecoder> zlib_decoder();

/// Bare LZMA with these five bytes of properties, of which `size` bytes will be read.
std::unique_ptr<StreamDecoder> lzma_decoder(std::span<const std::uint8_t> properties,
                                            std::uint64_t size);

}  // namespace hr
