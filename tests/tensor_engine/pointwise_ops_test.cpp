#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "base/error.h"
#include "tensor_engine/api/arithmetic.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/parallel.h"
#include "tensor_engine/cpu/plan.h"
#include "tensor_engine/dispatch/op.h"

namespace hr {
namespace {

/// Element `number` in row-major order, found without the planner.
std::byte* place_of(const Tensor& tensor, const Dims& shape, std::int64_t number) {
  std::int64_t offset = 0;
  for (std::size_t i = shape.size(); i-- > 0;) {
    offset += number % shape[i] % tensor.shape()[i] * tensor.strides()[i];
    number /= shape[i];
  }
  return tensor.raw_data() + offset * static_cast<std::int64_t>(item_size(tensor.dtype()));
}

double value_of(const Tensor& tensor, const Dims& shape, std::int64_t number) {
  return cpu::load_scalar(place_of(tensor, shape, number), tensor.dtype()).to_double();
}

/// Small numbers, in any order of the dimensions, with gaps and backwards.
Tensor scrambled(std::mt19937& random, const Dims& shape, DType dtype) {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  Dims strides = shape;
  std::int64_t step = 1;
  for (const std::size_t dim : order) {
    strides[dim] = step * (random() % 4 == 0 ? 2 + static_cast<std::int64_t>(random() % 2) : 1);
    step = strides[dim] * shape[dim];
  }
  Tensor tensor = allocate(shape, strides, dtype);
  if (random() % 4 == 0) {
    const std::int64_t last = (shape[order[0]] - 1) * strides[order[0]];
    strides[order[0]] *= -1;
    tensor = view_of(tensor, shape, strides, last);
  }
  for (std::int64_t i = 0; i < tensor.numel(); ++i) {
    cpu::store_scalar(place_of(tensor, shape, i), dtype, random() % 8);
  }
  return tensor;
}

struct Threads {
  explicit Threads(int count) { set_num_threads(count); }
  ~Threads() { set_num_threads(before); }

  int before = get_num_threads();
};

TEST_CASE("tiles of any layout and dtype reach each element once") {
  std::mt19937 random(1);
  const std::vector<Dims> shapes{{1},       {1024},    {1025},        {70, 67},
                                 {3, 1500}, {1500, 3}, {2, 3, 17, 9}, {2, 2, 2, 2, 2, 2, 2}};
  const std::vector dtypes{DType::uint8,   DType::float16, DType::bfloat16,
                           DType::float32, DType::int64,   DType::complex128};
  for (std::size_t round = 0; round < 160; ++round) {
    const Dims& shape = shapes[round % shapes.size()];
    Dims narrow = shape;
    narrow[random() % shape.size()] = 1;
    const DType dtype = dtypes[random() % dtypes.size()];
    const DType other = random() % 2 == 0 ? dtype : dtypes[random() % dtypes.size()];
    const Tensor a = scrambled(random, shape, dtype);
    const Tensor b = scrambled(random, random() % 2 == 0 ? shape : narrow, other);
    const Tensor copied = copy_(scrambled(random, shape, dtype), b);
    const Tensor product = a * b;
    const Tensor written = scrambled(random, shape, product.dtype());
    add_out(written, a, b);
    std::int64_t wrong = 0;
    for (std::int64_t i = 0; i < a.numel(); ++i) {
      const double x = value_of(a, shape, i);
      const double y = value_of(b, shape, i);
      wrong += static_cast<int>(value_of(copied, shape, i) != y ||
                                value_of(product, shape, i) != x * y ||
                                value_of(written, shape, i) != x + y);
    }
    CAPTURE(round);
    CHECK(wrong == 0);
  }
}

TEST_CASE("a plan's rows cover any range of its elements") {
  std::mt19937 random(2);
  const Tensor tensor = fill_(scrambled(random, {3, 4, 5}, DType::uint8), 0);
  const cpu::Plan plan(tensor.shape(), {&tensor});
  for (std::int64_t begin = 0; begin < 60; begin += 7) {
    plan.for_each_row(begin, std::min<std::int64_t>(begin + 7, 60),
                      [](const auto& pointers, const auto& steps, std::int64_t length) {
                        for (std::int64_t i = 0; i < length; ++i) {
                          ++*reinterpret_cast<std::uint8_t*>(pointers[0] + i * steps[0]);
                        }
                      });
  }
  CHECK(equal(tensor, fill(tensor, 1)));
}

TEST_CASE("arithmetic is defined at the extremes of every dtype") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::vector<Scalar> values{0,
                                   -1,
                                   1,
                                   -128,
                                   std::numeric_limits<std::int32_t>::min(),
                                   std::numeric_limits<std::int64_t>::min(),
                                   std::numeric_limits<std::int64_t>::max(),
                                   -1e300,
                                   kInfinity,
                                   -kInfinity,
                                   std::nan(""),
                                   1e-320};
  const auto count = static_cast<std::int64_t>(values.size());
  int answered = 0;
  for (int number = 0; number < kDTypeCount; ++number) {
    const Tensor row = allocate({count}, static_cast<DType>(number));
    for (std::int64_t i = 0; i < count; ++i) {
      cpu::fill(row.select(0, i), values[i]);
    }
    const Tensor column = row.reshape({count, 1});
    const Tensor nonzero = masked_fill(row, logical_not(row), 3);
    const std::array<const void*, 2> arguments{&column, &nonzero};
    for (const char* name : {"mul",
                             "neg",
                             "abs",
                             "square",
                             "div",
                             "floor_divide",
                             "fmod",
                             "remainder",
                             "gcd",
                             "lcm",
                             "pow",
                             "bitwise_left_shift",
                             "bitwise_right_shift",
                             "nextafter",
                             "exp",
                             "sqrt",
                             "sigmoid",
                             "erfinv",
                             "erfcx",
                             "digamma",
                             "zeta",
                             "i1e",
                             "frexp",
                             "sign",
                             "ndtri"}) {
      try {
        auto results = dispatch::call(dispatch::find_operator(name), arguments.data());
        answered += static_cast<int>(results.all()[0].size(0) == count);
      } catch (const Error& error) {
        CHECK(std::strstr(error.what(), "does not support") != nullptr);
      }
    }
    for (int other = 0; other < kDTypeCount; ++other) {
      CHECK(to(row, static_cast<DType>(other)).select(0, 2).item() == 1);
    }
  }
  CHECK(answered == 260);
}

TEST_CASE("a parallel loop covers its range once, nests, and hands on an exception") {
  const Threads threads(4);
  std::vector<int> visits(10007);
  cpu::parallel_for(10007, 10, [&](std::int64_t begin, std::int64_t end) {
    cpu::parallel_for(end - begin, 1, [&](std::int64_t from, std::int64_t to) {
      std::for_each(visits.begin() + begin + from, visits.begin() + begin + to,
                    [](int& n) { ++n; });
    });
  });
  CHECK(std::ranges::count(visits, 1) == 10007);
  CHECK_THROWS_AS(cpu::parallel_for(100, 1,
                                    [](std::int64_t, std::int64_t end) {
                                      if (end == 100) {
                                        throw Error("the last range");
                                      }
                                    }),
                  Error);
}

TEST_CASE("threads that share the cache of large blocks never share a block") {
  std::atomic<int> wrong = 0;
  std::vector<std::thread> threads;
  threads.reserve(3);
  for (int number = 0; number < 3; ++number) {
    threads.emplace_back([&wrong, number] {
      for (int round = 0; round < 20; ++round) {
        const Tensor x = fill_(allocate({round % 2 == 0 ? 40'000 : 600'000}, DType::int32), number);
        wrong += static_cast<int>(!equal(x + x, x * 2) || x.select(0, -1).item() != number);
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  CHECK(wrong == 0);
}

TEST_CASE("memory is aligned, and outlives its storage until a deferred release has run") {
  for (const std::int64_t size : {1, 100, 1 << 22}) {
    Tensor tensor = fill_(allocate({size}, DType::uint8), 7);
    const std::uint8_t* data = tensor.data<std::uint8_t>();
    CHECK(reinterpret_cast<std::uintptr_t>(data) % 64 == 0);
    Storage::Release later;
    tensor.storage()->defer_release([&](Storage::Release release) { later = std::move(release); });
    tensor = {};
    const Tensor next = fill_(allocate({size}, DType::uint8), 9);
    CHECK(data[size - 1] == 7);
    later();
  }
}

}  // namespace
}  // namespace hr
