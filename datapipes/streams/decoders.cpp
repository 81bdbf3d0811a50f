#include "datapipes/streams/decoders.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <new>
#include <utility>

#include "base/limits.h"

namespace hr {
namespace {

using Input = std::span<const std::uint8_t>;
using Output = std::span<std::uint8_t>;

constexpr const char* kHugeDictionary =
    "it needs a dictionary larger than the limit member_bytes, which set_limits() can raise";

/// A dictionary takes memory only as it fills, so the limit on expansion guards it too. The floor
/// keeps every preset of xz and zstd readable.
std::uint64_t largest_dictionary() {
  return std::max(limits().member_bytes, std::uint64_t{128} << 20);
}

void check_started(bool started) {
  if (!started) {
    throw std::bad_alloc();
  }
}

class Deflate final : public StreamDecoder {
 public:
  /// zlib tells the wrapper, its own or gzip's, from `window_bits`.
  explicit Deflate(int window_bits) { check_started(inflateInit2(&stream_, window_bits) == Z_OK); }
  ~Deflate() override { inflateEnd(&stream_); }

  Step decode(Input input, Output output) override {
    stream_.next_in = input.data();
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = output.data();
    stream_.avail_out = static_cast<uInt>(output.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    Step step{input.size() - stream_.avail_in, output.size() - stream_.avail_out,
              status == Z_STREAM_END};
    if (step.ended) {
      inflateReset(&stream_);
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
      step.fault = stream_.msg == nullptr ? zError(status) : stream_.msg;
    }
    return step;
  }

 private:
  z_stream stream_{};
};

class Zstd final : public StreamDecoder {
 public:
  Zstd() : context_(ZSTD_createDCtx()) {
    check_started(context_ != nullptr);
    const int log = static_cast<int>(std::bit_width(largest_dictionary())) - 1;
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax,
                           std::min(log, ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound));
  }
  ~Zstd() override { ZSTD_freeDCtx(context_); }

  Step decode(Input input, Output output) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context_, &to, &from);
    Step step{from.pos, to.pos, status == 0};
    if (ZSTD_isError(status) != 0) {
      const bool huge = ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge;
      step.fault = huge ? kHugeDictionary : ZSTD_getErrorName(status);
    }
    return step;
  }

 private:
  ZSTD_DCtx* context_;
};

class Lzma final : public StreamDecoder {
 public:
  /// The xz format.
  Lzma() = default;

  Lzma(Input properties, std::uint64_t size) : fresh_(false) {
    std::array<lzma_filter, 2> filters{{{LZMA_FILTER_LZMA1, nullptr}, {LZMA_VLI_UNKNOWN, nullptr}}};
    status_ = lzma_properties_decode(filters.data(), nullptr, properties.data(), properties.size());
    if (status_ == LZMA_OK) {
      std::uint32_t& dictionary = static_cast<lzma_options_lzma*>(filters[0].options)->dict_size;
      dictionary = static_cast<std::uint32_t>(std::min<std::uint64_t>(dictionary, size + 4096));
      status_ = lzma_raw_decoder(&stream_, filters.data());
      std::free(filters[0].options);
    }
  }

  ~Lzma() override { lzma_end(&stream_); }

  Step decode(Input input, Output output) override {
    if (std::exchange(fresh_, false)) {
      status_ = lzma_stream_decoder(&stream_, largest_dictionary() + (1 << 20), 0);
    }
    stream_.next_in = input.data();
    stream_.avail_in = input.size();
    stream_.next_out = output.data();
    stream_.avail_out = output.size();
    if (status_ == LZMA_OK) {
      status_ = lzma_code(&stream_, LZMA_RUN);
    }
    check_started(status_ != LZMA_MEM_ERROR);
    fresh_ = status_ == LZMA_STREAM_END;
    return {input.size() - stream_.avail_in, output.size() - stream_.avail_out, fresh_, fault()};
  }

 private:
  const char* fault() const {
    switch (status_) {
      case LZMA_OK:
      case LZMA_STREAM_END:
      case LZMA_BUF_ERROR:
        return nullptr;
      case LZMA_MEMLIMIT_ERROR:
        return kHugeDictionary;
      case LZMA_FORMAT_ERROR:
        return "no xz stream starts there";
      case LZMA_OPTIONS_ERROR:
        return "its options are not supported";
      default:
        return "the data or its checksum is wrong";
    }
  }

  lzma_stream stream_{};
  lzma_ret status_ = LZMA_OK;
  bool fresh_ = true;
};

class Bzip2 final : public StreamDecoder {
 public:
  ~Bzip2() override { BZ2_bzDecompressEnd(&stream_); }

  Step decode(Input input, Output output) override {
    if (stream_.state == nullptr) {
      check_started(BZ2_bzDecompressInit(&stream_, 0, 0) == BZ_OK);
    }
    stream_.next_in = const_cast<char*>(reinterpret_cast<const char*>(input.data()));
    stream_.avail_in = static_cast<unsigned>(input.size());
    stream_.next_out = reinterpret_cast<char*>(output.data());
    stream_.avail_out = static_cast<unsigned>(output.size());
    const int status = BZ2_bzDecompress(&stream_);
    check_started(status != BZ_MEM_ERROR);
    Step step{input.size() - stream_.avail_in, output.size() - stream_.avail_out,
              status == BZ_STREAM_END};
    if (step.ended) {
      BZ2_bzDecompressEnd(&stream_);
    } else if (status != BZ_OK) {
      step.fault = status == BZ_DATA_ERROR_MAGIC ? "no bzip2 stream starts there"
                                                 : "the data or its checksum is wrong";
    }
    return step;
  }

 private:
  bz_stream stream_{};
};

}  // namespace

std::unique_ptr<StreamDecoder> decoder_for(Compression compression) {
  switch (compression) {
    case Compression::zstd:
      return std::make_unique<Zstd>();
    case Compression::xz:
      return std::make_unique<Lzma>();
    case Compression::bzip2:
      return std::make_unique<Bzip2>();
    default:
      return std::make_unique<Deflate>(16 + MAX_WBITS);
  }
}

std::unique_ptr<StreamDecoder> zlib_decoder() {
  return std::make_unique<Deflate>(MAX_WBITS);
}

std::unique_ptr<StreamDecoder> lzma_decoder(Input properties, std::uint64_t size) {
  return std::make_unique<Lzma>(properties, size);
}

}  // namespace hr
