#include "base/buffer.h"

#include <doctest/doctest.h>

#include <stdexcept>
#include <string>

TEST_CASE("a slice shares its buffer's bytes and keeps their owner alive") {
  auto text = std::make_shared<std::string>("headrace");
  const std::weak_ptr<std::string> watch = text;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text->data());
  hr::Buffer part = hr::Buffer(std::move(text), {bytes, 8}).slice(4, 3);
  CHECK(part.data() == bytes + 4);
  CHECK(!watch.expired());
  part = {};
  CHECK(watch.expired());
}

TEST_CASE("a slice past the end is refused, even when its end wraps around") {
  const auto buffer = hr::Buffer::copy_of("abc");
  CHECK(buffer.slice(3, 0).empty());
  CHECK_THROWS_AS(buffer.slice(4, 0), std::out_of_range);
  CHECK_THROWS_AS(buffer.slice(1, 3), std::out_of_range);
  CHECK_THROWS_AS(buffer.slice(2, SIZE_MAX), std::out_of_range);
}

TEST_CASE("a copied buffer is its own, and compares by content") {
  std::string text("a\0b", 3);
  const auto buffer = hr::Buffer::copy_of(text);
  CHECK((buffer == hr::Buffer::copy_of(text)));
  text[2] = 'c';
  CHECK((buffer != hr::Buffer::copy_of(text)));
  CHECK((hr::Buffer::copy_of("") == hr::Buffer()));
}
