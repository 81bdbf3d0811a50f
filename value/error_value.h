/// Exceptions as values, so that one can wait for its batch's turn or cross to another process.
#pragma once

#include <exception>
#include <memory>
#include <string>

#include "base/error.h"
#include "value/value.h"

namespace hr {

/// An exception of the host language, on its way through C++.
class ForeignError : public Error {
 public:
  /// `interrupt` marks one that is about the program rather than a sample: KeyboardInterrupt.
  ForeignError(const std::string& message, Value exception, bool interrupt, std::string note = {});

  const Value& exception() const { return details_->exception; }
  bool interrupt() const { return details_->interrupt; }

  /// Where it happened, to be shown with it. May be empty.
  const std::string& note() const { return details_->note; }

 private:
  struct Details {
    Value exception;
    bool interrupt;
    std::string note;
  };
  std::shared_ptr<const Details> details_;
};

/// Keeps the type of headrace's errors and the usual standard ones; others become an Error.
Value capture_error(const std::exception_ptr& error);

[[noreturn]] void throw_captured(const Value& captured);

const std::string& captured_message(const Value& captured);

/// Adds where the error happened, "in sample 7", and keeps its type.
void add_note(Value& captured, const std::string& note);

/// Whether `error` asks the work to stop, and so must not be blamed on a sample.
bool is_interruption(const std::exception_ptr& error);

}  // namespace hr
