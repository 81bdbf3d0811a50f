/// The names of a zip's members, which may be in any encoding.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace hr {

/// It does not depend on the locale. Used by one thread at a time.
class ZipNames {
 public:
  /// With no `encoding`, a name is UTF-8 if it can be, and else CP437. Throws
  /// std::invalid_argument for an encoding that iconv does not know.
  explicit ZipNames(std::string encoding);

  /// A name that the zip does not mark as UTF-8, in UTF-8. If it is not valid, its own bytes.
  std::string decode(std::string_view raw);

 private:
  std::string encoding_;
  std::unique_ptr<void, int (*)(void*)> converter_;
};

}  // namespace hr
