/// The errors that headrace throws. A bad argument is a std::invalid_argument (ValueError in
/// Python) and a bad index a std::out_of_range (IndexError).
#pragma once

#include <stdexcept>
#include <string>

namespace hr {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Input that is damaged, unsupported or past a limit. The message names the file and the cause.
class DataError : public Error {
 public:
  using Error::Error;
};

/// A server that could not be reached, or that refused. `on_error` never skips it, since the
/// sample is not at fault and another run would not skip it.
class NetworkError : public DataError {
 public:
  using DataError::DataError;
};

/// Samples that cannot be stacked without dropping, cutting or casting something.
class CollateError : public Error {
 public:
  using Error::Error;
};

class WorkerTimeout : public Error {
 public:
  using Error::Error;
};

class WorkerDied : public Error {
 public:
  using Error::Error;
};

/// Work stopped because nobody wants its result any more.
class Cancelled : public Error {
 public:
  Cancelled() : Error("the work was cancelled") {}
};

/// The operating system refused an operation on `path`. Python sees the matching OSError.
class FileError : public Error {
 public:
  FileError(int code, std::string path);

  int code() const { return code_; }
  const std::string& path() const { return path_; }

 private:
  int code_;
  std::string path_;
};

/// A value of the wrong kind, such as text where an image was expected.
class TypeError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// Throws an Error that joins `action` ("create a socket") to the text of errno.
[[noreturn]] void throw_errno(const char* action);

}  // namespace hr
