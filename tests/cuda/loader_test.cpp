/// What only C++ can ask of the loader and the allocator on a GPU.

#include <doctest/doctest.h>

#include <algorithm>
#include <array>

#include "loader/data_loader.h"
#include "tensor_engine/core/accelerator.h"
#include "tensor_engine/cuda/memory/allocator.h"
#include "tensor_engine/ops/devices/across.h"

namespace hr {
namespace {

constexpr std::int64_t kRow = 20'000;

class Rows final : public MapPipe {
 public:
  std::string describe() const override { return "Rows()"; }
  std::uint64_t size() const override { return 12; }
  Value get(std::uint64_t index, const Place& /*place*/) const override {
    Tensor row = Tensor::empty({kRow}, DType::int32);
    std::fill_n(row.data<std::int32_t>(), kRow, static_cast<std::int32_t>(index));
    return row;
  }
};

std::vector<Tensor> batches_of(LoaderOptions options) {
  options.batch_size = 2;
  std::vector<Tensor> batches;
  for (const Value& batch : DataLoader(Pipe(std::make_shared<Rows>()), options)) {
    batches.push_back(batch.as_tensor());
  }
  REQUIRE(batches.size() == 6);
  return batches;
}

TEST_CASE("a loader delivers the CPU's batches in pinned memory, or on a GPU") {
  const std::vector<Tensor> plain = batches_of({});
  const std::vector<Tensor> pinned = batches_of({.num_workers = 2, .pin_memory = true});
  const cuda::StreamGuard aside{cuda::Stream(1)};
  const std::vector<Tensor> sent = batches_of({.num_workers = 2, .device = Device::cuda()});
  for (std::size_t i = 0; i < plain.size(); ++i) {
    CHECK((is_pinned(pinned[i]) && !is_pinned(plain[i]) && identical(pinned[i], plain[i])));
    CHECK((sent[i].device() == Device::cuda(1) && identical(on_host(sent[i]), plain[i])));
  }
  CHECK_THROWS_WITH_AS(batches_of({.device = Device::cuda(2)}),
                       doctest::Contains("no device cuda:2"), Error);
}

TEST_CASE("record_stream does nothing on memory that the allocator does not own") {
  // One on either side of the allocator's segment.
  std::array<void*, 2> foreign{};
  constexpr std::size_t kSize = std::size_t{64} << 20;
  cuda::check(cuda::runtime().allocate(0, kSize, foreign[0]));
  std::shared_ptr<Storage> own = cuda::allocate_storage(kSize, 0);
  cuda::check(cuda::runtime().allocate(0, kSize, foreign[1]));
  const std::byte* address = own->data();
  for (void* memory : foreign) {
    cuda::record_stream(Storage(memory, kSize, {}, {.device = Device::cuda(0)}), cuda::Stream(0));
    cuda::check(cuda::runtime().free(0, memory));
  }
  own = nullptr;
  CHECK(cuda::allocate_storage(kSize, 0)->data() == address);
}

}  // namespace
}  // namespace hr
