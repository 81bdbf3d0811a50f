#include "tensor_engine/core/tensor.h"

#include <doctest/doctest.h>

#include <cstring>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/philox.h"

using hr::Dims;
using hr::DType;
using hr::Tensor;
using Numbers = std::vector<std::int64_t>;

namespace {

Tensor counting(const Dims& shape) {
  Tensor tensor = Tensor::empty(shape, DType::int64);
  std::iota(tensor.data<std::int64_t>(), tensor.data<std::int64_t>() + tensor.numel(), 0);
  return tensor;
}

Numbers numbers_of(const Tensor& tensor) {
  const Tensor flat = tensor.contiguous();
  return {flat.data<std::int64_t>(), flat.data<std::int64_t>() + flat.numel()};
}

/// An array that knows no strides: every operation gathers a new list of numbers.
struct Naive {
  Numbers shape;
  Numbers numbers;

  Naive gather(const Numbers& new_shape, const std::function<Numbers(Numbers)>& source_of) const {
    Naive result{new_shape, {}};
    const auto count = std::accumulate(new_shape.begin(), new_shape.end(), 1L, std::multiplies());
    for (std::int64_t flat = 0; flat < count; ++flat) {
      Numbers index(new_shape.size());
      std::int64_t rest = flat;
      for (std::size_t i = index.size(); i-- > 0; rest /= new_shape[i]) {
        index[i] = rest % new_shape[i];
      }
      const Numbers source = source_of(index);
      std::int64_t at = 0;
      for (std::size_t i = 0; i < shape.size(); ++i) {
        at = at * shape[i] + source[i];
      }
      result.numbers.push_back(numbers.at(at));
    }
    return result;
  }
};

void take_random_view(hr::Rng& rng, Tensor& tensor, Naive& naive) {
  const auto below = [&](std::int64_t bound) {
    return static_cast<std::int64_t>(rng.below(bound));
  };
  const std::int64_t dim = below(tensor.dim());
  const std::int64_t length = naive.shape[dim];
  Numbers shape = naive.shape;
  if (const std::int64_t choice = below(3); choice == 0 && length > 0) {
    const std::int64_t at = below(length);
    tensor = tensor.select(dim - tensor.dim(), below(2) == 0 ? at : at - length);
    shape.erase(shape.begin() + dim);
    naive = naive.gather(shape, [&](Numbers index) {
      index.insert(index.begin() + dim, at);
      return index;
    });
  } else if (choice == 1) {
    const std::int64_t start = below(2);
    const std::int64_t stop = length + 1 - below(std::min<std::int64_t>(length, 2) + 1);
    const std::int64_t step = below(3) + 1;
    tensor = tensor.slice(dim, start, stop, step);
    shape[dim] = 0;
    for (std::int64_t i = start; i < std::min(stop, length); i += step) {
      ++shape[dim];
    }
    naive = naive.gather(shape, [&](Numbers index) {
      index[dim] = start + index[dim] * step;
      return index;
    });
  } else {
    const std::int64_t other = below(tensor.dim());
    Numbers order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[dim], order[other]);
    std::swap(shape[dim], shape[other]);
    tensor = tensor.permute(Dims(order));
    naive = naive.gather(shape, [&](Numbers index) {
      std::swap(index[dim], index[other]);
      return index;
    });
  }
}

}  // namespace

TEST_CASE("chains of views hold what naive index arithmetic gathers") {
  hr::Rng rng(hr::Key(3));
  for (int trial = 0; trial < 300; ++trial) {
    Numbers shape(rng.below(8) + 1);
    for (std::int64_t& size : shape) {
      size = static_cast<std::int64_t>(rng.below(shape.size() > 4 ? 3 : 6)) + 1;
    }
    const Tensor base = counting(Dims(shape));
    Tensor view = base;
    Naive naive{shape, numbers_of(base)};
    for (int step = 0; step < 4 && view.dim() > 0; ++step) {
      take_random_view(rng, view, naive);
      REQUIRE((view.shape() == Dims(naive.shape)));
      REQUIRE(view.storage() == base.storage());
      REQUIRE(numbers_of(view) == naive.numbers);
      REQUIRE(numbers_of(view.clone()) == naive.numbers);
      REQUIRE(numbers_of(view.reshape({-1})) == naive.numbers);

      // Each number is its own address, so the numbers show how the view lies in memory.
      Numbers run(naive.numbers.size());
      std::iota(run.begin(), run.end(), view.storage_offset());
      REQUIRE(view.is_contiguous() == (naive.numbers == run));
      Numbers sorted = naive.numbers;
      std::ranges::sort(sorted);
      REQUIRE(view.is_dense() == (sorted == run));
    }
  }
}

TEST_CASE("a transposed copy moves whole elements of every dtype") {
  for (int code = 0; code < hr::kDTypeCount; ++code) {
    const auto dtype = static_cast<DType>(code);
    const std::size_t size = hr::item_size(dtype);
    CHECK(hr::find_dtype(hr::kind_of(dtype), size) == dtype);
    const Tensor source = Tensor::empty({2, 3}, dtype);
    auto* bytes = reinterpret_cast<std::uint8_t*>(source.raw_data());
    std::iota(bytes, bytes + source.nbytes(), 0);
    const Tensor copy = source.permute({1, 0}).contiguous();
    for (std::size_t i = 0; i < 6; ++i) {
      CHECK(std::memcmp(copy.raw_data() + i * size, bytes + (i % 2 * 3 + i / 2) * size, size) == 0);
    }
  }
}

TEST_CASE("a copy between overlapping views reads the old values") {
  const Tensor row = counting({5});
  row.narrow(0, 1, 4).copy_(row.narrow(0, 0, 4));
  CHECK(numbers_of(row) == Numbers{0, 0, 1, 2, 3});

  const Tensor square = counting({2, 2});
  square.copy_(square.permute({1, 0}));
  CHECK(numbers_of(square) == Numbers{0, 2, 1, 3});

  const Tensor forward = counting({4});
  forward.copy_(Tensor::from_blob(forward.data<std::int64_t>() + 3, DType::int64, {4}, {-1}));
  CHECK(numbers_of(forward) == Numbers{3, 2, 1, 0});
}

TEST_CASE("a layout that overflows or leaves its storage is refused") {
  const auto storage = counting({6}).storage();
  const auto view = [&](const Dims& shape, const Dims& strides, std::int64_t offset) {
    return Tensor(storage, DType::int64, shape, strides, offset);
  };
  CHECK(numbers_of(view({2, 3}, {-3, 1}, 3)) == Numbers{3, 4, 5, 0, 1, 2});
  CHECK_THROWS_AS(view({2, 3}, {-3, 1}, 2), std::invalid_argument);
  CHECK_THROWS_AS(view({2, 3}, {3, 1}, 1), std::invalid_argument);
  CHECK_THROWS_AS(view({2, 3}, {3}, 0), std::invalid_argument);
  for (const std::int64_t extreme : {INT64_MIN, INT64_MAX}) {
    CHECK_THROWS_AS(view({1}, {1}, extreme), std::invalid_argument);
    CHECK_THROWS_AS(view({3}, {extreme}, 0), std::invalid_argument);
    CHECK_THROWS_AS(view({1}, {extreme}, 1), std::invalid_argument);
    CHECK_THROWS_AS(view({0, 9}, {1, extreme}, 0), std::invalid_argument);
    CHECK_THROWS_AS(Tensor::empty({extreme}, DType::uint8), std::invalid_argument);
  }
  CHECK_THROWS_AS(Tensor::empty({1L << 32, 1L << 32}, DType::uint8), std::invalid_argument);
  CHECK_THROWS_AS(Tensor::empty({0, 1L << 32, 1L << 32}, DType::uint8), std::invalid_argument);
}

TEST_CASE("a bad index, order, shape or dtype is refused") {
  const Tensor tensor = counting({2, 3});
  CHECK_THROWS_AS(tensor.select(2, 0), std::out_of_range);
  CHECK_THROWS_AS(tensor.select(1, -4), std::out_of_range);
  CHECK_THROWS_AS(tensor.narrow(1, 1, INT64_MAX), hr::Error);
  CHECK_THROWS_AS(tensor.slice(0, 0, 2, 0), std::invalid_argument);
  CHECK_THROWS_AS(tensor.permute({0, 0}), hr::Error);
  CHECK_THROWS_AS(tensor.reshape({-1, -1}), hr::Error);
  CHECK_THROWS_AS(tensor.reshape({4, -1}), hr::Error);
  CHECK_THROWS_AS(tensor.copy_(counting({3, 2})), std::invalid_argument);
  CHECK_THROWS_AS(tensor.copy_(Tensor::empty({2, 3}, DType::float64)), hr::TypeError);
  CHECK_THROWS_AS(tensor.data<float>(), hr::TypeError);
  CHECK(numbers_of(tensor.slice(1, INT64_MIN, INT64_MAX, INT64_MAX)) == Numbers{0, 3});
}

TEST_CASE("read-only memory is never written, and the host never reads a device's") {
  std::int64_t number = 7;
  const Tensor fixed = Tensor::from_blob(&number, DType::int64, {}, {}, {}, {.read_only = true});
  CHECK_THROWS_AS(fixed.copy_(counting({})), std::invalid_argument);
  CHECK(number == 7);
  CHECK(!fixed.clone().storage()->read_only());

  const hr::Device gpu{hr::Device::Type::cuda, 1};
  const Tensor far = Tensor::from_blob(&number, DType::int64, {}, {}, {}, {.device = gpu});
  CHECK_THROWS_WITH(identical(far, far), doctest::Contains("cuda:1"));
}

TEST_CASE("foreign memory is released once, by the last view, and not if wrapping it fails") {
  std::array<float, 4> memory{};
  int released = 0;
  const auto release = [&] { ++released; };
  CHECK_THROWS(Tensor::from_blob(memory.data(), DType::float32, {-4}, {1}, release));
  Tensor view = Tensor::from_blob(memory.data(), DType::float32, {4}, {1}, release).select(0, 2);
  CHECK(released == 0);
  view = {};
  CHECK(released == 1);
}

TEST_CASE("a deferred release waits for everyone who deferred it") {
  float number = 0;
  int released = 0;
  std::vector<hr::Storage::Release> waiting;
  Tensor tensor = Tensor::from_blob(&number, DType::float32, {}, {}, [&] { ++released; });
  for (int i = 0; i < 2; ++i) {
    tensor.storage()->defer_release([&](auto release) { waiting.push_back(std::move(release)); });
  }
  CHECK(waiting.empty());
  tensor = {};
  for (std::size_t i = 0; i < 2; ++i) {
    REQUIRE(waiting.size() == i + 1);
    CHECK(released == 0);
    std::exchange(waiting[i], nullptr)();
  }
  CHECK(released == 1);
}

TEST_CASE("a write through any view advances the version that all of them see") {
  const Tensor tensor = counting({2, 2});
  const Tensor source = counting({2});
  const std::uint64_t before = tensor.storage()->version();
  tensor.select(0, 1).copy_(source);
  CHECK(tensor.storage()->version() == before + 1);
  CHECK(source.storage()->version() == 0);
}

TEST_CASE("handles share the autograd slot, and a view has its own") {
  Tensor tensor = counting({2});
  const Tensor handle = tensor;
  const auto state = std::make_shared<int>();
  // AutogradState is only declared so far, so the slot holds an owner without a pointer.
  tensor.impl()->autograd = std::shared_ptr<hr::AutogradState>(state, nullptr);
  tensor = {};
  CHECK(handle.impl()->autograd.use_count() == 2);
  CHECK(handle.select(0, 0).impl()->autograd.use_count() == 0);
}
