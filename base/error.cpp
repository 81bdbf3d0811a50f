#include "base/error.h"

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/text.h"

namespace hr {

FileError::FileError(int code, std::string path)
    : Error(quote(path) + ": " + std::generic_category().message(code)),
      code_(code),
      path_(std::move(path)) {}

void throw_errno(const char* action) {
  const int code = errno;
  throw Error(std::string("cannot ") + action + ": " + std::generic_category().message(code));
}

}  // namespace hr
