#include "value/error_value.h"

#include <array>
#include <new>
#include <string_view>
#include <utility>

namespace hr {
namespace {

/// An error that is wholly described by its type and message.
struct PlainError {
  std::string_view name;
  bool (*matches)(const std::exception&);
  void (*raise)(const std::string&);
};

template <class E>
constexpr PlainError plain(std::string_view name) {
  return {name, [](const std::exception& e) { return dynamic_cast<const E*>(&e) != nullptr; },
          [](const std::string& message) { throw E(message); }};
}

// Derived types stand before their bases.
constexpr std::array kPlainErrors = {
    plain<NetworkError>("network"),
    plain<DataError>("data"),
    plain<CollateError>("collate"),
    plain<WorkerTimeout>("timeout"),
    plain<WorkerDied>("died"),
    plain<Error>("error"),
    plain<TypeError>("type"),
    plain<std::invalid_argument>("argument"),
    plain<std::out_of_range>("range"),
    plain<std::logic_error>("logic"),
    plain<std::runtime_error>("runtime"),
};

}  // namespace

ForeignError::ForeignError(const std::string& message, Value exception, bool interrupt,
                           std::string note)
    : Error(message),
      details_(
          std::make_shared<Details>(Details{std::move(exception), interrupt, std::move(note)})) {}

Value capture_error(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const ForeignError& e) {
    return list_of("foreign", e.what(), e.exception(), e.interrupt(), e.note());
  } catch (const FileError& e) {
    return list_of("file", e.what(), e.code(), e.path());
  } catch (const Cancelled& e) {
    return list_of("cancelled", e.what());
  } catch (const std::bad_alloc&) {
    return list_of("memory", "out of memory");
  } catch (const std::exception& e) {
    for (const PlainError& candidate : kPlainErrors) {
      if (candidate.matches(e)) {
        return list_of(std::string(candidate.name), e.what());
      }
    }
    return list_of("error", e.what());
  } catch (...) {
    return list_of("error", "something was thrown that is not a std::exception");
  }
}

void throw_captured(const Value& captured) {
  const std::string& name = captured[0].as_string();
  const std::string& message = captured_message(captured);
  if (name == "foreign") {
    throw ForeignError(message, captured[2], captured[3].as_bool(), captured[4].as_string());
  }
  if (name == "file") {
    throw FileError(static_cast<int>(captured[2].as_int()), captured[3].as_string());
  }
  if (name == "cancelled") {
    throw Cancelled();
  }
  if (name == "memory") {
    throw std::bad_alloc();
  }
  for (const PlainError& candidate : kPlainErrors) {
    if (candidate.name == name) {
      candidate.raise(message);
    }
  }
  throw Error(message);
}

const std::string& captured_message(const Value& captured) {
  return captured[1].as_string();
}

void add_note(Value& captured, const std::string& note) {
  if (captured[0].as_string() == "foreign") {
    captured[4] = note;
  } else {
    captured[1] = captured_message(captured) + " (" + note + ")";
  }
}

bool is_interruption(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const ForeignError& e) {
    return e.interrupt();
  } catch (const Cancelled&) {
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace hr
