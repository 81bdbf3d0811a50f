#include "datapipes/codecs/image_reader.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"

namespace hr::image {

void Encoded::throw_truncated() const {
  throw DataError(
      fmt::format("{} is a truncated {}: it stops after {} bytes, before its end{}", quote(name),
                  name_of(format), with_commas(bytes.size()),
                  allow_truncated ? "" : ". allow_truncated takes whatever pixels there are."));
}

void Encoded::throw_undecodable(std::string_view cause) const {
  throw DataError(fmt::format("{} is a {} that cannot be decoded: {}", quote(name), name_of(format),
                              printable(cause)));
}

}  // namespace hr::image
