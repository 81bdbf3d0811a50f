#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/philox.h"
#include "tensor_engine/api/arithmetic.h"
#include "tensor_engine/api/index.h"
#include "tensor_engine/api/literal.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/cpu/parallel.h"

using hr::Dims;
using hr::DType;
using hr::Ellipsis;
using hr::None;
using hr::Slice;
using hr::Tensor;

namespace {

bool holds(const Tensor& tensor, const hr::Literal& numbers) {
  return hr::identical(tensor, hr::tensor(numbers, {.dtype = tensor.dtype()}));
}

Tensor drawn(hr::Rng& rng, const Dims& shape, std::int64_t bound) {
  Tensor tensor = Tensor::empty(shape, DType::int64);
  for (std::int64_t i = 0; i < tensor.numel(); ++i) {
    tensor.data<std::int64_t>()[i] = static_cast<std::int64_t>(rng.below(bound));
  }
  return tensor;
}

}  // namespace

TEST_CASE("a literal has the shape of its braces and the dtype of its numbers") {
  CHECK(hr::tensor(3).shape() == Dims());
  CHECK(hr::tensor({3}).shape() == Dims{1});
  CHECK(hr::tensor({}).shape() == Dims{0});
  CHECK(hr::tensor({{1}, {2}}).shape() == Dims{2, 1});
  CHECK(hr::tensor({true, false}).dtype() == DType::boolean);
  CHECK(hr::tensor({true, 2}).dtype() == DType::int64);
  CHECK(hr::tensor({{1, 2}, {3.5, 4}}).data<float>()[2] == 3.5F);
  CHECK(hr::tensor(std::vector<std::vector<int>>{{1, 2, 3}}).shape() == Dims{1, 3});
  CHECK_THROWS_AS(hr::tensor({{1, 2}, {3}}), std::invalid_argument);
  CHECK_THROWS_AS(hr::tensor({300}, {.dtype = DType::uint8}), hr::Error);
}

TEST_CASE("indices read and write as Python's do") {
  const Tensor x = hr::view(hr::arange(12), {3, 4});
  CHECK(holds(x[-1], {8, 9, 10, 11}));
  CHECK(holds(x.index({Slice(1), Slice(None, None, 3)}), {{4, 7}, {8, 11}}));
  CHECK(holds(x.index({Ellipsis, None, 1}), {{1}, {5}, {9}}));
  CHECK(holds(x.index({hr::tensor({2, 0}), hr::tensor({-1, 1})}), {11, 1}));
  CHECK(holds(x[x > 9], {10, 11}));
  CHECK(x[true].shape() == Dims{1, 3, 4});
  x.index_put_({0}, -1);
  x.index_put_({hr::tensor({false, true, true}), Slice(2)}, hr::tensor({20, 30}));
  CHECK(holds(x, {{-1, -1, -1, -1}, {4, 5, 20, 30}, {8, 9, 20, 30}}));
  CHECK_THROWS_AS(x.index({0, 0, 0}), std::out_of_range);
  CHECK_THROWS_AS(x[Tensor()], hr::TypeError);
}

TEST_CASE("the members of Tensor carry gradients and names") {
  const Tensor x = hr::tensor({{1.0, 2.0, 3.0}, {4.0, 5.0, 6.0}}, {.requires_grad = true});
  const Tensor y = hr::zeros({3});
  y.narrow(0, 1, 2).copy_(x.permute({1, 0}).reshape({-1}).slice(0, 1, 6, 3).clone());
  hr::sum(y * y * x.select(0, 0)[0]).backward();
  CHECK(holds(x.grad(), {{25, 0, 6}, {8, 0, 0}}));
  const Tensor named = hr::rename(hr::zeros({2, 3}), std::vector<std::string>{"N", "C"});
  CHECK(*named.select(0, 1).impl()->names == std::vector<std::string>{"C"});
}

TEST_CASE("threads that share out indexed writes leave what one loop does") {
  hr::Rng rng(hr::Key(8));
  const int before = hr::get_num_threads();
  hr::set_num_threads(3);
  for (const std::int64_t width : {1, 3, 40, 3000}) {
    const std::int64_t count = 60000 / width;
    const Tensor rows = drawn(rng, {count}, 99);
    const Tensor values = drawn(rng, {count, width}, 100);
    const Tensor sums = Tensor::empty({99, width}, DType::int64);
    auto* data = sums.data<std::int64_t>();
    std::fill_n(data, sums.numel(), 0);
    for (std::int64_t i = 0; i < values.numel(); ++i) {
      data[rows.data<std::int64_t>()[i / width] * width + i % width] +=
          values.data<std::int64_t>()[i];
    }
    const Tensor zeros = hr::zeros_like(sums);
    const Tensor column = hr::unsqueeze(rows, 1);
    CHECK(hr::identical(hr::index_add(zeros, 0, rows, values), sums));
    CHECK(hr::identical(hr::scatter_add(zeros, 0, hr::repeat(column, {1, width}), values), sums));
    CHECK(hr::identical(hr::index_put(zeros, {column, hr::arange(width)}, values, true), sums));
    const Tensor high = values > 70;
    const Tensor places = hr::nonzero(high);
    const Tensor picked = hr::index(values, hr::unbind(places, 1));
    CHECK(hr::identical(picked, hr::masked_select(values, high)));
    CHECK(hr::identical(hr::masked_scatter(values * ~high, high, picked), values));
    CHECK(hr::identical(hr::cat(hr::tensor_split(values, 7, 1), 1), values));
  }
  hr::set_num_threads(before);
}

TEST_CASE("elements of every size are moved whole") {
  for (int code = 1; code < hr::kDTypeCount; ++code) {
    const Tensor x = hr::tensor({{1, 2}, {3, 4}}, {.dtype = static_cast<DType>(code)});
    CHECK(holds(hr::gather(x, 1, hr::tensor({{1}, {0}})), {{2}, {3}}));
    CHECK(holds(hr::index_fill(x, 1, hr::tensor({-1}), 9), {{1, 9}, {3, 9}}));
    CHECK(holds(hr::masked_select(x, hr::tensor({false, true})), {2, 4}));
    CHECK(holds(hr::tril(x), {{1, 0}, {3, 4}}));
    CHECK(holds(hr::pad(hr::flip(x, 0), {1, -1}), {{0, 3}, {0, 1}}));
  }
}

TEST_CASE("extreme numbers are refused or clamped, and never overflow") {
  const Tensor x = hr::ones({2, 3});
  for (const std::int64_t far : {INT64_MIN, INT64_MAX}) {
    CHECK(hr::diagonal(x, far).numel() == 0);
    CHECK(hr::sum(hr::tril(x, far) + hr::triu(x, far)).item() == hr::Scalar(6.0));
    CHECK(hr::tril_indices(2, 3, far).size(1) + hr::triu_indices(2, 3, far).size(1) == 6);
    CHECK(hr::identical(hr::roll(x, far, 1), x));
    CHECK(hr::tensor_split(x, Dims{far}).size() == 2);
    CHECK_THROWS_AS(hr::diag_embed(x, far), hr::Error);
    CHECK_THROWS_AS(hr::pad(x, {far, far}), hr::Error);
    CHECK_THROWS_AS(hr::repeat(x, {far, far}), hr::Error);
    CHECK_THROWS_AS(hr::repeat_interleave(x, far), hr::Error);
    CHECK_THROWS_AS(hr::as_strided(x, {2}, {1}, far), hr::Error);
    CHECK_THROWS_AS(hr::resize_(x, {far}), hr::Error);
    CHECK_THROWS_AS(hr::split_with_sizes(x, {far, far}), hr::Error);
    CHECK_THROWS_AS(hr::one_hot(hr::tensor({far})), hr::Error);
    CHECK_THROWS_AS(hr::take(x, hr::tensor({far})), std::out_of_range);
    CHECK_THROWS_AS(x.index({hr::tensor({0}), hr::tensor({far})}), std::out_of_range);
  }
  CHECK(holds(hr::arange(INT64_MIN, INT64_MAX, INT64_MAX), {INT64_MIN, -1, INT64_MAX - 1}));
}
