#include "datapipes/streams/compression.h"

#include <utility>
#include <vector>

#include "base/error.h"
#include "datapipes/streams/inflate.h"

namespace hr {
namespace {

class Gzip final : public Stream {
 public:
  Gzip(std::unique_ptr<Stream> packed, std::string subject)
      : packed_(std::move(packed)),
        inflater_(
            Inflater::Framing::gzip,
            [this] { return std::span(block_).first(packed_->read(block_)); }, std::move(subject)) {
  }

  std::size_t read(std::span<std::uint8_t> target) override { return inflater_.read(target); }

 private:
  std::unique_ptr<Stream> packed_;
  std::vector<std::uint8_t> block_ = std::vector<std::uint8_t>(1 << 16);
  Inflater inflater_;
};

}  // namespace

Compression compression_of(std::string_view head) {
  return head.starts_with("\x1f\x8b\x08") ? Compression::gzip : Compression::none;
}

std::unique_ptr<Stream> decompressed(std::unique_ptr<Stream> packed, Compression compression,
                                     std::string subject) {
  if (compression == Compression::none) {
    return packed;
  }
  return std::make_unique<Gzip>(std::move(packed), std::move(subject));
}

}  // namespace hr
