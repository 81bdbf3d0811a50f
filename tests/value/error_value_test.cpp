#include "value/error_value.h"

#include <doctest/doctest.h>

#include <cerrno>
#include <typeinfo>

#include "value/wire.h"

namespace {

/// `error` as another process would catch it.
template <class Caught, class Thrown>
Caught sent(const Thrown& error, const std::string& note = "") {
  hr::Value captured = hr::capture_error(std::make_exception_ptr(error));
  if (!note.empty()) {
    hr::add_note(captured, note);
  }
  try {
    hr::throw_captured(hr::from_wire(hr::to_wire(captured)));
  } catch (const Caught& caught) {
    CHECK((typeid(caught) == typeid(Caught)));
    return caught;
  }
}

template <class... Errors>
std::vector<std::string> messages_after_sending() {
  return {sent<Errors>(Errors("it broke"), "in sample 7").what()...};
}

}  // namespace

TEST_CASE("an error keeps its exact type and its message, and gains its note") {
  const auto messages =
      messages_after_sending<hr::Error, hr::DataError, hr::CollateError, hr::WorkerTimeout,
                             hr::WorkerDied, hr::TypeError, std::invalid_argument,
                             std::out_of_range, std::logic_error, std::runtime_error>();
  CHECK(messages == std::vector<std::string>(10, "it broke (in sample 7)"));
  CHECK(std::string(sent<std::bad_alloc>(std::bad_alloc()).what()) == std::bad_alloc().what());
}

TEST_CASE("a file error keeps its code and the bytes of its path") {
  const auto error = sent<hr::FileError>(hr::FileError(ENOENT, "caf\xe9"));
  CHECK(error.code() == ENOENT);
  CHECK(error.path() == "caf\xe9");
  CHECK(std::string(error.what()) == R"('caf\xe9': No such file or directory)");
}

TEST_CASE("a foreign error keeps its exception, and its note apart from its message") {
  const auto error = sent<hr::ForeignError>(hr::ForeignError("KeyError", 42, true), "in sample 7");
  CHECK(std::string(error.what()) == "KeyError");
  CHECK(error.exception().as_int() == 42);
  CHECK(error.interrupt());
  CHECK(error.note() == "in sample 7");
}

TEST_CASE("whatever else is thrown becomes an Error") {
  CHECK(std::string(sent<hr::Error>(std::bad_cast()).what()) == std::bad_cast().what());
  CHECK(std::string(sent<hr::Error>(7).what()).ends_with("not a std::exception"));
}

TEST_CASE("only a cancellation or an interrupt is not a sample's fault") {
  const auto interrupts = [](const auto& error) {
    return hr::is_interruption(std::make_exception_ptr(error));
  };
  CHECK(interrupts(sent<hr::Cancelled>(hr::Cancelled())));
  CHECK(interrupts(hr::ForeignError("", {}, true)));
  CHECK(!interrupts(hr::ForeignError("", {}, false)));
  CHECK(!interrupts(hr::DataError("")));
}
