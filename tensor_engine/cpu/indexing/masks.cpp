#include "tensor_engine/cpu/indexing/masks.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/indexing/element.h"
#include "tensor_engine/cpu/parallel.h"

namespace hr::cpu {
namespace {

constexpr std::int64_t kBlock = 8192;

struct Block {
  const std::uint8_t* flags;
  std::int64_t length;

  /// The number of its first element, and of its first true one among the true ones.
  std::int64_t first;
  std::int64_t rank;
  std::int64_t count;
};

/// A bit for each of up to 64 flags.
std::uint64_t bits_of(const std::uint8_t* flags, std::int64_t length) {
  std::uint64_t bits = 0;
  if (length < 64 || std::endian::native != std::endian::little) {
    for (std::int64_t i = 0; i < std::min<std::int64_t>(length, 64); ++i) {
      bits |= static_cast<std::uint64_t>(flags[i] != 0) << i;
    }
    return bits;
  }
  for (int i = 0; i < 64; i += 8) {
    constexpr std::uint64_t kLow = 0x7f7f7f7f7f7f7f7f;
    std::uint64_t word = 0;
    std::memcpy(&word, flags + i, sizeof(word));
    // Sets the top bit of each byte that is not zero. The product moves the eight side by side.
    const std::uint64_t tops = (word | ((word & kLow) + kLow)) & ~kLow;
    bits |= (tops * 0x0002040810204081 >> 56) << i;
  }
  return bits;
}

/// Calls `visit(place, rank)` for each true place. Never more often than was counted, even if
/// another thread has changed the mask since.
template <class Visit>
void for_each_true(const Block& block, Visit visit) {
  const Block own = block;
  const std::int64_t end = own.rank + own.count;
  std::int64_t rank = own.rank;
  for (std::int64_t i = 0; i < own.length && rank < end; i += 64) {
    for (auto bits = bits_of(own.flags + i, own.length - i); bits != 0 && rank < end;
         bits &= bits - 1) {
      visit(own.first + i + std::countr_zero(bits), rank++);
    }
  }
}

void write_coordinates(const Block& block, const Dims& shape, std::int64_t* rows) {
  const std::int64_t last = std::ssize(shape) - 1;
  const std::int64_t width = shape[last];
  Dims coordinates = shape;
  std::ranges::fill(coordinates, 0);
  std::int64_t* leading = coordinates.begin();
  std::int64_t row_start = 0;
  for_each_true(block, [&](std::int64_t place, std::int64_t rank) {
    if (place - row_start >= width) {
      std::int64_t carry = (place - row_start) / width;
      row_start += carry * width;
      for (std::int64_t i = last; i-- > 0 && carry > 0;) {
        leading[i] += carry;
        carry = leading[i] < shape[i] ? 0 : leading[i] / shape[i];
        leading[i] -= carry * shape[i];
      }
    }
    std::int64_t* row = rows + rank * (last + 1);
    for (std::int64_t i = 0; i < last; ++i) {
      row[i] = leading[i];
    }
    row[last] = place - row_start;
  });
}

}  // namespace

template <class Body>
void CountedMask::for_each_block(const Body& body) const {
  const auto* flags = reinterpret_cast<const std::uint8_t*>(flags_.raw_data());
  parallel_for(std::ssize(before_) - 1, kGrain / kBlock, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const std::int64_t first = i * kBlock;
      body(Block{flags + first, std::min(kBlock, flags_.numel() - first), first, before_[i],
                 before_[i + 1] - before_[i]});
    }
  });
}

CountedMask::CountedMask(const Tensor& mask)
    : flags_(packed(mask, DType::boolean)),
      before_(static_cast<std::size_t>((mask.numel() + kBlock - 1) / kBlock + 1)) {
  const auto* flags = reinterpret_cast<const std::uint8_t*>(flags_.raw_data());
  parallel_for(std::ssize(before_) - 1, 4 * kGrain / kBlock,
               [&](std::int64_t begin, std::int64_t end) {
                 for (std::int64_t i = begin; i < end; ++i) {
                   const std::int64_t stop = std::min((i + 1) * kBlock, flags_.numel());
                   std::uint16_t count = 0;
                   for (std::int64_t j = i * kBlock; j < stop; ++j) {
                     count = static_cast<std::uint16_t>(count + (flags[j] != 0 ? 1 : 0));
                   }
                   before_[i + 1] = count;
                 }
               });
  std::partial_sum(before_.begin(), before_.end(), before_.begin());
}

Tensor CountedMask::select(const Tensor& source) const {
  const Tensor all = packed(source, source.dtype());
  Tensor result = allocate({count()}, source.dtype());
  switch_size(source.dtype(), [&]<class T>(T) {
    const auto* from = reinterpret_cast<const T*>(all.raw_data());
    auto* to = reinterpret_cast<T*>(result.raw_data());
    for_each_block([=](const Block& block) {
      for_each_true(block, [=](std::int64_t place, std::int64_t rank) { to[rank] = from[place]; });
    });
  });
  return result;
}

void CountedMask::scatter(const Tensor& target, const Tensor& values) const {
  switch_size(target.dtype(), [&]<class T>(T) {
    const auto* from = reinterpret_cast<const T*>(values.raw_data());
    auto* to = reinterpret_cast<T*>(target.raw_data());
    for_each_block([=](const Block& block) {
      for_each_true(block, [=](std::int64_t place, std::int64_t rank) { to[place] = from[rank]; });
    });
  });
}

Tensor CountedMask::coordinates() const {
  Tensor result = allocate({count(), flags_.dim()}, DType::int64);
  auto* rows = result.data<std::int64_t>();
  if (flags_.dim() == 1) {
    for_each_block([=](const Block& block) {
      for_each_true(block, [=](std::int64_t place, std::int64_t rank) { rows[rank] = place; });
    });
  } else if (result.numel() > 0) {
    for_each_block([&](const Block& block) { write_coordinates(block, flags_.shape(), rows); });
  }
  return result;
}

}  // namespace hr::cpu
