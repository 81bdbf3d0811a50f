#include "value/wire.h"

#include <doctest/doctest.h>

#include "base/error.h"
#include "base/philox.h"
#include "value/object.h"

using hr::Tensor;
using hr::Value;

namespace {

struct Box final : hr::Object {
  explicit Box(Value held) : inside(std::move(held)) {}

  std::string describe() const override { return "a box"; }
  std::string_view wire_name() const override { return "test.box"; }
  Value to_wire() const override { return inside; }

  Value inside;
};

const hr::WireReviver kReviver("test.box", [](const Value& inside) -> Value {
  return std::make_shared<Box>(inside);
});

std::string random_bytes(hr::Rng& rng, std::size_t size) {
  std::string bytes(size, ' ');
  std::ranges::generate(bytes, [&] { return static_cast<char>(rng.bits()); });
  return bytes;
}

Tensor random_tensor(hr::Rng& rng) {
  hr::Dims shape;
  for (auto count = rng.below(4); count > 0; --count) {
    shape.push_back(static_cast<std::int64_t>(rng.below(4)));
  }
  Tensor tensor = Tensor::empty(shape, static_cast<hr::DType>(rng.below(hr::kDTypeCount)));
  random_bytes(rng, tensor.nbytes()).copy(reinterpret_cast<char*>(tensor.raw_data()), SIZE_MAX);
  tensor = tensor.dim() == 3 ? tensor.permute({2, 0, 1}) : tensor;
  return tensor.dim() > 0 && rng.below(2) == 0 ? tensor.slice(-1, 0, 4, 2) : tensor;
}

Value random_value(hr::Rng& rng, int depth) {
  switch (depth == 0 ? 7 + rng.below(4) : rng.below(depth < 3 ? 11 : 7)) {
    case 0:
      return {};
    case 1:
      return rng.below(2) == 0;
    case 2:
      return rng.bits();
    case 3:
      return rng.uniform(-1e300, 1e300);
    case 4:
      return random_bytes(rng, rng.below(9));
    case 5:
      return hr::Buffer::copy_of(random_bytes(rng, rng.below(9)));
    case 6:
      return random_tensor(rng);
    case 7:
      return std::make_shared<Box>(random_value(rng, depth + 1));
    case 8:
      return hr::tuple_of(random_value(rng, depth + 1), random_tensor(rng));
    case 9:
      return hr::Dict{{"", random_value(rng, depth + 1)}, {"b", random_value(rng, depth + 1)}};
    default:
      hr::List items(rng.below(4));
      std::ranges::generate(items, [&] { return random_value(rng, depth + 1); });
      return items;
  }
}

}  // namespace

TEST_CASE("random values cross the wire unchanged") {
  hr::Rng rng(hr::Key(4));
  for (int i = 0; i < 3000; ++i) {
    const Value value = random_value(rng, 0);
    REQUIRE((hr::from_wire(hr::to_wire(value)) == value));
  }
}

TEST_CASE("a message that is cut short or runs on is a DataError") {
  hr::Rng rng(hr::Key(5));
  for (int i = 0; i < 40; ++i) {
    const std::string bytes = hr::to_wire(random_value(rng, 0));
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      REQUIRE_THROWS_AS(hr::from_wire(bytes.substr(0, size)), hr::DataError);
    }
    REQUIRE_THROWS_AS(hr::from_wire(bytes + '\0'), hr::DataError);
  }
}

TEST_CASE("a damaged message is a DataError, or a value of the size that was sent") {
  hr::Rng rng(hr::Key(6));
  int refused = 0;
  for (int i = 0; i < 8000; ++i) {
    std::string bytes = hr::to_wire(random_value(rng, 0));
    bytes[rng.below(bytes.size())] = static_cast<char>(rng.below(2) == 0 ? 0 : rng.bits());
    try {
      const std::size_t size = hr::to_wire(hr::from_wire(bytes)).size();
      REQUIRE(size == bytes.size());
    } catch (const hr::DataError&) {
      ++refused;
    }
  }
  CHECK(refused > 2000);
}

TEST_CASE("large tensors travel beside the message, without a copy") {
  const Tensor large = Tensor::empty({hr::kAttachmentBytes}, hr::DType::uint8);
  std::vector<Tensor> attachments;
  const std::string bytes = hr::to_wire(hr::list_of(large.narrow(0, 0, 0), large), &attachments);
  CHECK(bytes.size() < 100);
  CHECK(attachments.size() == 1);
  CHECK(hr::from_wire(bytes, attachments)[1].as_tensor().raw_data() == large.raw_data());
  CHECK_THROWS_AS(hr::from_wire(bytes), hr::DataError);
}

TEST_CASE("nesting past the limit is refused at both ends") {
  Value deep;
  for (int i = 0; i < 300; ++i) {
    deep = hr::list_of(std::move(deep));
  }
  CHECK_THROWS_AS(hr::to_wire(deep), hr::TypeError);

  std::string opening = hr::to_wire(hr::list_of(Value()));
  opening.pop_back();
  std::string bytes;
  for (int i = 0; i < 100000; ++i) {
    bytes += opening;
  }
  CHECK_THROWS_AS(hr::from_wire(bytes + hr::to_wire({})), hr::DataError);
}
