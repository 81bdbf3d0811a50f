/// A text file as UTF-8, however it is compressed or encoded. Offsets count the bytes of that.
/// An `encoding` is a name of iconv's or Python's. A byte order mark overrules it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "datapipes/formats/format.h"
#include "datapipes/storage/file.h"
#include "datapipes/streams/stream.h"

namespace hr {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// The text from `offset` on. It seeks there if the file allows it.
std::unique_ptr<Stream> open_text(const File& file, const std::string& encoding,
                                  std::uint64_t offset = 0);

/// The text as a file of known size that is quick to read at any offset. Nothing if `path` is
/// remote, a pipe or compressed, or is very large and not UTF-8.
std::optional<File> text_in_place(const std::string& path, const std::string& encoding);

/// All of the text, in memory. Throws DataError past the limit on a member's size.
File whole_text(const File& file, const std::string& encoding);

/// The start of a text, without a byte order mark.
struct TextHead {
  Buffer bytes;
  bool whole = false;

  std::string_view text() const { return bytes.view(); }
};

/// Of the first `count` bytes of one of the files. A pipe's is taken from `source.head`.
TextHead head_of_text(const Source& source, std::size_t file, std::size_t count);

/// Of what `Format::recognises` is given. Nothing if that is not text.
std::optional<TextHead> text_in(std::string_view head);

}  // namespace hr
