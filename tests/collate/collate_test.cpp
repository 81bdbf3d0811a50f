/// What only C++ can reach. test_collation.py covers the rules, against PyTorch.
#include "collate/collate.h"

#include <doctest/doctest.h>

#include "base/error.h"
#include "collate/padded.h"
#include "value/wire.h"

using hr::Dict;
using hr::list_of;
using hr::Tensor;
using hr::Value;
using Numbers = std::vector<std::int64_t>;

namespace {

Numbers numbers_of(const Value& value) {
  const Tensor flat = value.as_tensor().contiguous();
  return {flat.data<std::int64_t>(), flat.data<std::int64_t>() + flat.numel()};
}

/// Two copies of a number, or a DataError for a negative one. It records where it was written.
struct LazyPair final : hr::LazyTensor {
  explicit LazyPair(std::int64_t held) : number(held) {}

  std::string describe() const override { return "a pair"; }
  std::string_view wire_name() const override { return "test.pair"; }
  Value to_wire() const override { return number; }
  hr::Dims shape() const override { return {2}; }
  hr::DType dtype() const override { return hr::DType::int64; }

  void render(const Tensor& target) const override {
    targets.push_back(target.raw_data());
    std::fill_n(target.data<std::int64_t>(), 2, number);
    if (number < 0) {
      throw hr::DataError("damaged");
    }
  }

  std::int64_t number;
  mutable std::vector<void*> targets;
};

struct CountingAllocator final : hr::Allocator {
  std::shared_ptr<hr::Storage> allocate(std::size_t size) override {
    sizes.push_back(static_cast<std::int64_t>(size));
    return hr::heap_allocator().allocate(size);
  }

  Numbers sizes;
};

}  // namespace

TEST_CASE("a lazy tensor is rendered once, straight into the allocator's batch") {
  const auto second = std::make_shared<LazyPair>(8);
  CountingAllocator allocator;
  const Value batch = hr::collate({std::make_shared<LazyPair>(7), second}, {}, allocator);
  CHECK(numbers_of(batch) == Numbers{7, 7, 8, 8});
  CHECK(second->targets == std::vector<void*>{batch.as_tensor().select(0, 1).raw_data()});
  CHECK(allocator.sizes == Numbers{32});
}

TEST_CASE("a sample that fails halfway leaves no trace, wherever it stands") {
  const hr::Collate options{.pad = {{"tokens"}}, .keep = {"kept"}, .optional = {"maybe"}};
  const auto sample = [](std::int64_t n) -> Value {
    return Dict{{"number", n < 0 ? Value(0.5) : Value(n)},
                {"name", std::to_string(n)},
                {"tokens", hr::List(n < 0 ? 9 : n, n)},
                {"kept", n},
                {"maybe", n},
                {"image", std::make_shared<LazyPair>(n)}};
  };
  const Value expected = hr::collate({sample(1), sample(2)}, options);
  for (const Numbers& order : {Numbers{-1, 1, 2}, {1, -1, 2}, {1, 2, -1}}) {
    hr::Collator collator(3, options, hr::heap_allocator());
    for (const std::int64_t n : order) {
      if (n < 0) {
        CHECK_THROWS_AS(collator.add(sample(n), 0), hr::DataError);
      } else {
        collator.add(sample(n), 0);
      }
    }
    CHECK(collator.size() == 2);
    CHECK((collator.finish() == expected));
  }
}

TEST_CASE("an error names samples as the caller does") {
  const hr::Collate strict;
  hr::Collator collator(2, strict, hr::heap_allocator(),
                        [](std::size_t number) { return "key " + std::to_string(number); });
  collator.add(Dict{{"tokens", Tensor::empty({0, 37}, hr::DType::int64)}}, 812);
  CHECK_THROWS_WITH_AS(
      collator.add(Dict{{"tokens", Tensor::empty({52}, hr::DType::int64)}}, 40),
      "field 'tokens' differs within a batch: key 812 has shape [0, 37], key 40 has shape [52].\n"
      "Keep it as a list with Collate(keep=\"tokens\").",
      hr::CollateError);
}

TEST_CASE("a batch is neither empty nor over its capacity") {
  const hr::Collate strict;
  hr::Collator collator(1, strict, hr::heap_allocator());
  CHECK_THROWS_AS(collator.finish(), hr::CollateError);
  collator.add(1, 0);
  CHECK_THROWS_AS(collator.add(2, 1), std::out_of_range);
}

TEST_CASE("a padded field crosses the wire with its lengths, and its mask if it has one") {
  for (const bool mask : {false, true}) {
    const hr::Collate options{.pad = {{.field = "", .value = -1, .left = true, .mask = mask}}};
    const Value batch =
        hr::from_wire(hr::to_wire(hr::collate({list_of(1, 2), list_of(3)}, options)));
    const auto* padded = batch.object_if<hr::Padded>();
    REQUIRE(padded != nullptr);
    CHECK(numbers_of(padded->data) == Numbers{1, 2, -1, 3});
    CHECK(numbers_of(padded->lengths) == Numbers{2, 1});
    CHECK(padded->mask.defined() == mask);
  }
  CHECK_THROWS_AS(hr::collate({list_of(1)}, {.pad = {{.multiple = 0}}}), std::invalid_argument);
}
