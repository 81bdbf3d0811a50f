// The kernels that reduce, sort, multiply and draw, against plain loops, at sizes around their
// pieces and vectors.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <thread>
#include <vector>

#include "base/error.h"
#include "tensor_engine/api/arithmetic.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/cpu/reduce/random_kernels.h"

namespace hr {
namespace {

using Int = std::int64_t;

Tensor small_numbers(const Dims& shape, DType dtype) {
  return randint(0, 20, shape, Generator(7), {.dtype = dtype});
}

std::vector<double> values_of(const Tensor& tensor) {
  const Tensor packed = contiguous(to(tensor, DType::float64));
  return {packed.data<double>(), packed.data<double>() + packed.numel()};
}

void check_rows(const Tensor& x, Int dim) {
  const std::vector<double> all = values_of(dim == 1 ? x : t(x));
  const Int length = x.size(dim);
  std::vector<double> sums;
  std::vector<double> places;
  std::vector<double> running(all.size());
  for (Int start = 0; start < x.numel(); start += length) {
    const auto row = all.begin() + start;
    sums.push_back(std::accumulate(row, row + length, 0.0));
    places.push_back(static_cast<double>(std::max_element(row, row + length) - row));
    std::partial_sum(row, row + length, running.begin() + start);
  }
  CHECK(values_of(sum(x, dim)) == sums);
  CHECK(values_of(argmax(x, dim)) == places);
  CHECK(values_of(movedim(cumsum(x, dim), dim, 1)) == running);
  CHECK(sum(x).item().to_double() == std::accumulate(all.begin(), all.end(), 0.0));
}

TEST_CASE("reductions and scans agree with plain loops for every layout") {
  for (const DType dtype : {DType::uint8, DType::int16, DType::float32, DType::float64}) {
    for (const Dims& shape : {Dims{1, 1}, Dims{3, 67}, Dims{131, 1030}, Dims{5, 4100}}) {
      const Tensor x = small_numbers(shape, dtype);
      for (const Tensor& view :
           {x, t(x), slice(x, 1, 0, {}, 3), expand(slice(x, 0, 0, 1), shape)}) {
        check_rows(view, 0);
        check_rows(view, 1);
      }
    }
  }
}

TEST_CASE("dimensions that are apart are reduced together") {
  const Tensor x = small_numbers({130, 3, 2, 2100}, DType::int32);
  CHECK(identical(sum(x, {0, 3}), sum(sum(x, 3), 0)));
  CHECK(identical(amin(permute(x, {2, 0, 3, 1}), {0, 1}), contiguous(t(amin(amin(x, 2), 0)))));
}

TEST_CASE("softmax rows of any length sum to one") {
  for (const Int length : {1, 3, 8, 19, 2100}) {
    for (const double total : values_of(sum(softmax(randn({3, length}), 1), 1))) {
      CHECK(total == doctest::Approx(1));
    }
  }
}

TEST_CASE("sorting is stable, and selection agrees with it") {
  for (const DType dtype : {DType::int8, DType::int64, DType::float32, DType::float64}) {
    for (const Int length : {1, 8, 9, 300, 5000}) {
      const Tensor x = small_numbers({length}, dtype);
      const std::vector<double> values = values_of(x);
      std::vector<double> order(values.size());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, [&](double i) { return values[static_cast<Int>(i)]; });
      CHECK(values_of(argsort(x)) == order);
      CHECK(std::get<1>(median(x, 0)).item().to_double() == order[(length - 1) / 2]);
      CHECK(std::get<1>(topk(x, 1, 0, false)).item().to_double() == order[0]);
      CHECK(searchsorted(msort(x), 10).item().to_int() == sum(x < 10).item().to_int());
      CHECK(identical(unique(x)[0],
                      reshape(unique(reshape(x, {-1, 1}), true, false, false, 0)[0], -1)));
    }
  }
}

TEST_CASE("products agree with sums of products, from several threads at once") {
  const auto agrees = [](Int m, Int n, Int k, DType dtype) {
    const Tensor a = small_numbers({m, k}, dtype);
    const Tensor b = t(small_numbers({n, k}, dtype));
    const Tensor expected = sum(unsqueeze(a, 2) * b, 1);
    return identical(matmul(a, b), expected) &&
           identical(addmm(expected, a, contiguous(b), 3, -2), expected);
  };
  std::array<bool, 3> results{};
  {
    const std::jthread first([&] { results[0] = agrees(131, 70, 150, DType::float32); });
    const std::jthread second([&] { results[1] = agrees(37, 200, 190, DType::float64); });
    results[2] = agrees(9, 131, 7, DType::int64) && agrees(1, 90, 33, DType::float32) &&
                 agrees(90, 1, 33, DType::float32) && agrees(2, 3, 4, DType::float32);
  }
  CHECK(results == std::array{true, true, true});
  CHECK_THROWS_AS(einsum("ij,jk", {ones({2, 3}), ones({2, 3})}), Error);
}

TEST_CASE("the vector form of Philox gives the words of the scalar one") {
  const Key key(0xfedcba9876543210);
  std::array<std::uint64_t, 3 * cpu::kWordGroup> words{};
  cpu::philox_words(words.data(), key, 0, std::ssize(words));
  Rng rng(key);
  for (const std::uint64_t word : words) {
    CHECK(word == rng.bits());
  }
  cpu::philox_words(words.data(), key, Int{5} << 33, cpu::kWordGroup);
  CHECK(static_cast<std::uint32_t>(words[2]) == philox({1, 5, 0, 0}, key.bits())[0]);
}

TEST_CASE("a shorter draw is the start of a longer one") {
  for (const DType dtype : {DType::float16, DType::float32, DType::float64}) {
    const Tensor normal = randn(70001, Generator(1), {.dtype = dtype});
    const Tensor uniform = rand(70001, Generator(1), {.dtype = dtype});
    for (const Int count : {1, 33, 1025}) {
      CHECK(identical(randn(count, Generator(1), {.dtype = dtype}), slice(normal, 0, 0, count)));
      CHECK(identical(rand(count, Generator(1), {.dtype = dtype}), slice(uniform, 0, 0, count)));
    }
  }
  CHECK(identical(msort(randperm(1100)), arange(1100)));
  CHECK(sum(histc(poisson(full({999}, 30.0)), 7)).item().to_double() == 999);
  CHECK(mean(bernoulli_(empty(9999), 0.25)).item().to_double() ==
        doctest::Approx(0.25).epsilon(0.02));
}

}  // namespace
}  // namespace hr
