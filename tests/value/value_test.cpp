#include "value/value.h"

#include <doctest/doctest.h>

#include "base/error.h"

using hr::Value;

TEST_CASE("a value of the wrong kind says what it is") {
  CHECK_THROWS_WITH_AS(Value("7").as_int(), "expected an int, found a str", hr::TypeError);
  CHECK_THROWS_WITH_AS(Value(true).as_double(), "expected a float, found a bool", hr::TypeError);
  CHECK_THROWS_WITH_AS(Value(hr::Tensor::empty({3}, hr::DType::int8)).items(),
                       "expected a list or tuple, found an int8 tensor of shape [3]",
                       hr::TypeError);
}

TEST_CASE("a missing field or item lists what there is") {
  const Value sample = hr::Dict{{"jpg", 1}, {"cls", hr::list_of(1, 2)}};
  CHECK_THROWS_WITH_AS(sample["png"], "no field 'png'; there are 'jpg', 'cls'", std::out_of_range);
  CHECK_THROWS_WITH_AS(sample["cls"][2], "no item 2 in a list of 2", std::out_of_range);
}

TEST_CASE("a copy has its own containers and shares its tensors") {
  const Value original = hr::Dict{{"a", 1}, {"x", hr::Tensor::empty({2}, hr::DType::uint8)}};
  Value copy = original;
  copy.set("a", 2);
  copy.set("b", 3);
  CHECK(original["a"].as_int() == 1);
  CHECK(original.find("b") == nullptr);
  CHECK(copy.fields()[0].second.as_int() == 2);
  CHECK(copy["x"].as_tensor().raw_data() == original["x"].as_tensor().raw_data());
}

TEST_CASE("a value can be assigned a part of itself") {
  Value value = hr::list_of(hr::tuple_of(hr::list_of("a", "b"), 0), 0);
  value = value[0];
  value = std::move(value[0]);
  CHECK((value == hr::list_of("a", "b")));
}

TEST_CASE("equality tells kinds and contents apart") {
  const hr::List all = {Value(),
                        false,
                        0,
                        1,
                        0.0,
                        "",
                        "a",
                        hr::Buffer(),
                        hr::Buffer::copy_of("a"),
                        hr::Tensor::empty({0}, hr::DType::uint8),
                        hr::Tensor::empty({0}, hr::DType::int8),
                        hr::Tensor::empty({0, 1}, hr::DType::int8),
                        hr::List(),
                        hr::Tuple(),
                        hr::Dict(),
                        hr::list_of(0),
                        hr::list_of(1),
                        hr::Dict{{"a", 0}},
                        hr::Dict{{"b", 0}}};
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (std::size_t j = 0; j < all.size(); ++j) {
      REQUIRE((all[i] == all[j]) == (i == j));
    }
  }
}
