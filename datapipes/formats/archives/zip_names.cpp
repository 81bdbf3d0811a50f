#include "datapipes/formats/archives/zip_names.h"

#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <utility>

#include "base/text.h"

namespace hr {
namespace {

iconv_t open_converter(const std::string& encoding) {
  // Python's "euc_kr" and "latin-1" are iconv's "euc-kr" and "latin1".
  std::string dashed = encoding;
  std::ranges::replace(dashed, '_', '-');
  std::string bare = dashed;
  std::erase(bare, '-');
  for (const std::string& name : {encoding, dashed, bare}) {
    // An empty name would mean the locale's encoding.
    iconv_t converter = ::iconv_open("UTF-8", name.empty() ? "?" : name.c_str());
    if (reinterpret_cast<std::intptr_t>(converter) != -1) {
      return converter;
    }
  }
  throw std::invalid_argument("the encoding " + quote(encoding) +
                              " is unknown; `iconv -l` lists those that there are");
}

std::optional<std::string> convert(iconv_t converter, std::string raw) {
  std::string text(4 * raw.size() + 16, '\0');
  char* from = raw.data();
  char* to = text.data();
  std::size_t left = raw.size();
  std::size_t room = text.size();
  ::iconv(converter, &from, &left, &to, &room);
  // This gives a letter that was held back for its accents, and resets the state.
  ::iconv(converter, nullptr, nullptr, &to, &room);
  text.resize(text.size() - room);
  return left == 0 ? std::optional(std::move(text)) : std::nullopt;
}

}  // namespace

ZipNames::ZipNames(std::string encoding)
    : encoding_(std::move(encoding)),
      converter_(encoding_.empty() ? nullptr : open_converter(encoding_), ::iconv_close) {}

std::string ZipNames::decode(std::string_view raw) {
  // macOS and Info-ZIP write UTF-8 without saying so.
  if (encoding_.empty() && is_utf8(raw)) {
    return std::string(raw);
  }
  if (converter_ == nullptr) {
    converter_.reset(open_converter("CP437"));
  }
  std::string name = convert(converter_.get(), std::string(raw)).value_or(std::string(raw));
  // iconv reads these two as a yen sign and an overline in Shift JIS, which no file system does.
  for (const char* ascii : {"\\", "~"}) {
    if (raw.find(ascii) == std::string_view::npos) {
      continue;
    }
    const std::string read_as = convert(converter_.get(), ascii).value_or("");
    for (std::size_t at = 0; read_as.size() > 1 && (at = name.find(read_as, at)) < name.size();) {
      name.replace(at++, read_as.size(), ascii);
    }
  }
  return name;
}

}  // namespace hr
