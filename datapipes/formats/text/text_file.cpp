#include "datapipes/formats/text/text_file.h"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <utility>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "datapipes/codecs/plain_text.h"
#include "datapipes/scans/scan_cache.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/path.h"
#include "datapipes/streams/compression.h"

namespace hr {
namespace {

constexpr std::size_t kTellingBytes = 4096;
constexpr std::size_t kBlockBytes = std::size_t{64} << 10;

/// Text in another encoding is converted in memory for random access, up to this size.
constexpr std::uint64_t kLargestConverted = std::uint64_t{256} << 20;

/// The encoding to convert from, or "" for UTF-8.
std::string foreign_encoding(std::string_view head, const std::string& stated) {
  const std::string shown = unicode_encoding_of(head.substr(0, kTellingBytes));
  const std::string& name = shown.empty() ? stated : shown;
  std::string plain = lower_case(name);
  std::erase_if(plain, [](char c) { return c == '-' || c == '_'; });
  if (plain == "utf8" || plain == "utf8sig") {
    return "";
  }
  return plain == "latin1" ? plain : plain == "macroman" ? "macintosh" : name;
}

/// Bytes that were read ahead, and then the rest, if there is one.
class Rejoined final : public Stream {
 public:
  Rejoined(Buffer head, std::unique_ptr<Stream> rest)
      : head_(std::move(head)), rest_(std::move(rest)) {}

  std::size_t read(std::span<std::uint8_t> target) override {
    const std::size_t count = std::min(target.size(), head_.size() - given_);
    std::copy_n(head_.data() + given_, count, target.data());
    given_ += count;
    return count + (rest_ && count < target.size() ? rest_->read(target.subspan(count)) : 0);
  }

 private:
  Buffer head_;
  std::size_t given_ = 0;
  std::unique_ptr<Stream> rest_;
};

class Converted final : public Stream {
 public:
  /// With `cut`, the input may end inside a character.
  Converted(std::unique_ptr<Stream> input, std::string encoding, std::string subject, bool cut)
      : input_(std::move(input)),
        encoding_(std::move(encoding)),
        subject_(std::move(subject)),
        cut_(cut),
        converter_(::iconv_open("UTF-8", encoding_.c_str())) {
    if (!is_open()) {
      std::string hyphened = encoding_;
      std::ranges::replace(hyphened, '_', '-');
      converter_ = ::iconv_open("UTF-8", hyphened.c_str());
    }
    if (!is_open()) {
      throw std::invalid_argument("there is no encoding named " + quote(encoding_));
    }
  }
  Converted(const Converted&) = delete;
  Converted& operator=(const Converted&) = delete;
  ~Converted() override { ::iconv_close(converter_); }

  std::size_t read(std::span<std::uint8_t> target) override {
    std::size_t done = 0;
    while (done < target.size() && (given_ < text_.size() || !ended_)) {
      if (given_ == text_.size()) {
        convert_block();
      }
      const std::size_t count = std::min(target.size() - done, text_.size() - given_);
      std::copy_n(text_.data() + given_, count, target.data() + done);
      given_ += count;
      done += count;
    }
    return done;
  }

 private:
  bool is_open() const { return reinterpret_cast<std::intptr_t>(converter_) != -1; }

  void convert_block() {
    const std::size_t kept = raw_.size();
    raw_.resize(kept + kBlockBytes);
    const std::size_t count =
        input_->read({reinterpret_cast<std::uint8_t*>(raw_.data()) + kept, kBlockBytes});
    ended_ = count < kBlockBytes;
    raw_.resize(kept + count);
    text_.resize(4 * raw_.size() + 16);
    char* from = raw_.data();
    char* to = text_.data();
    std::size_t left = raw_.size();
    std::size_t room = text_.size();
    const bool failed = ::iconv(converter_, &from, &left, &to, &room) == SIZE_MAX;
    offset_ += raw_.size() - left;
    if (failed && (errno != EINVAL || (ended_ && !cut_))) {
      throw DataError(fmt::format("{} is not {} text, or is damaged, at byte {}.", subject_,
                                  printable(encoding_), with_commas(offset_)));
    }
    if (ended_) {
      // Some encodings hold a letter back, in case an accent follows.
      ::iconv(converter_, nullptr, nullptr, &to, &room);
    }
    raw_.erase(0, raw_.size() - left);
    text_.resize(text_.size() - room);
    given_ = 0;
  }

  std::unique_ptr<Stream> input_;
  std::string encoding_;
  std::string subject_;
  bool cut_;
  iconv_t converter_;
  std::string raw_;
  std::string text_;
  std::size_t given_ = 0;
  std::uint64_t offset_ = 0;
  bool ended_ = false;
};

Buffer all_of(Stream& stream, const File& file) {
  auto bytes = std::make_shared<std::vector<std::uint8_t>>();
  for (std::size_t count = kBlockBytes; count == kBlockBytes;) {
    check_cancelled();
    const std::size_t before = bytes->size();
    check_member_size(file, before);
    bytes->resize(before + kBlockBytes);
    count = stream.read(std::span(*bytes).subspan(before));
    bytes->resize(before + count);
  }
  return {bytes, *bytes};
}

TextHead head_from(Buffer raw, bool whole, const File& file, const std::string& stated) {
  if (std::string encoding = foreign_encoding(raw.view(), stated); !encoding.empty()) {
    Converted text(std::make_unique<Rejoined>(raw, nullptr), std::move(encoding), file.subject(),
                   !whole);
    raw = all_of(text, file);
  }
  const std::size_t mark = raw.view().starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  return {raw.slice(mark, raw.size() - mark), whole};
}

void skip(Stream& stream, std::uint64_t offset, const File& file) {
  std::vector<std::uint8_t> block(std::min<std::uint64_t>(offset, kBlockBytes));
  for (std::uint64_t left = offset; left > 0;) {
    check_cancelled();
    const std::size_t count = std::min<std::uint64_t>(left, block.size());
    if (stream.read(std::span(block).first(count)) < count) {
      throw DataError(fmt::format("{} ends before byte {}, where the saved state stands.",
                                  file.subject(), with_commas(offset)));
    }
    left -= count;
  }
}

}  // namespace

std::unique_ptr<Stream> open_text(const File& file, const std::string& encoding,
                                  std::uint64_t offset) {
  if (offset > 0 && can_seek(file)) {
    const Buffer head = head_of(file, kTellingBytes);
    if (compression_of(head.view()) == Compression::none &&
        foreign_encoding(head.view(), encoding).empty()) {
      // From one byte before, which shows that the file is that long.
      std::unique_ptr<Stream> stream = open_stream(file, offset - 1);
      std::uint8_t before = 0;
      if (stream->read({&before, 1}) == 1) {
        return stream;
      }
    }
  }
  std::unique_ptr<Stream> stream = open_content(file);
  const auto [block, data] = Buffer::allocate(kTellingBytes);
  const Buffer head = block.slice(0, stream->read({data, kTellingBytes}));
  stream = std::make_unique<Rejoined>(head, std::move(stream));
  if (std::string name = foreign_encoding(head.view(), encoding); !name.empty()) {
    stream = std::make_unique<Converted>(std::move(stream), std::move(name), file.subject(), false);
  }
  skip(*stream, offset, file);
  return stream;
}

std::optional<File> text_in_place(const std::string& path, const std::string& encoding) {
  if (is_url(path) || is_pipe(path)) {
    return std::nullopt;
  }
  File file = File::at(path);
  const Buffer head = head_of(file, kTellingBytes);
  if (compression_of(head.view()) != Compression::none) {
    return std::nullopt;
  }
  const std::uint64_t size = status_of(path).size;
  const std::string name = foreign_encoding(head.view(), encoding);
  if (name.empty()) {
    file.size = size;
    return file;
  }
  if (size > kLargestConverted) {
    return std::nullopt;
  }
  return File::holding(
      cached_scan("utf8-1-" + name, file, [&] { return whole_text(file, encoding).carried; }),
      path);
}

File whole_text(const File& file, const std::string& encoding) {
  return File::holding(all_of(*open_text(file, encoding), file), file.name);
}

TextHead head_of_text(const Source& source, std::size_t file, std::size_t count) {
  const File place = File::at(source.paths[file]);
  const Buffer raw = file == 0 && is_pipe(place.path)
                         ? source.head.slice(0, std::min(count, source.head.size()))
                         : head_of_content(place, count);
  return head_from(raw, raw.size() < count, place, source.options.encoding);
}

std::optional<TextHead> text_in(std::string_view head) {
  try {
    TextHead text = head_from(Buffer::copy_of(head), head.size() < kHeadBytes, {}, "");
    const auto controls = std::ranges::count_if(text.bytes.span(), [](std::uint8_t c) {
      return c < '\t' || (c > '\r' && c < ' ' && c != '\x1b');
    });
    const bool binary = static_cast<std::size_t>(controls) > 1 + text.bytes.size() / 32;
    return binary ? std::nullopt : std::optional(std::move(text));
  } catch (const DataError&) {
    return std::nullopt;
  }
}

}  // namespace hr
