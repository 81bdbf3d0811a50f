#include "tensor_engine/cpu/reduce/random_kernels.h"

#include <array>
#include <cstring>
#include <numbers>

#include "tensor_engine/cpu/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor_engine/cpu/reduce/random_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hr::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET == HWY_SCALAR

void fill_words(std::uint64_t* words, std::uint64_t key, std::int64_t first, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += 2) {
    const auto number = static_cast<std::uint64_t>(first + i) / 2;
    const auto block = philox(
        {static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(number >> 32), 0, 0}, key);
    words[i] = std::uint64_t{block[1]} << 32 | block[0];
    words[i + 1] = std::uint64_t{block[3]} << 32 | block[2];
  }
}

#else

/// Each 32-bit word of Philox is the low half of a lane. The high half is never looked at.
void fill_words(std::uint64_t* words, std::uint64_t key, std::int64_t first, std::int64_t count) {
  const hn::CappedTag<std::uint64_t, kWordGroup / 2> d;
  const hn::Repartition<std::uint32_t, decltype(d)> halves;
  const auto low = hn::Set(d, 0xffffffff);
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  auto counter = hn::Iota(d, static_cast<std::uint64_t>(first / 2));
  for (std::int64_t i = 0; i < count; i += 2 * lanes) {
    auto w0 = counter;
    auto w1 = hn::ShiftRight<32>(counter);
    auto w2 = hn::Zero(d);
    auto w3 = hn::Zero(d);
    HWY_UNROLL(10)
    for (std::uint64_t round = 0; round < 10; ++round) {
      const auto p0 = hn::MulEven(hn::BitCast(halves, w0), hn::Set(halves, 0xD2511F53));
      const auto p2 = hn::MulEven(hn::BitCast(halves, w2), hn::Set(halves, 0xCD9E8D57));
      w0 = hn::Xor(hn::ShiftRight<32>(p2), hn::Xor(w1, hn::Set(d, key + round * 0x9E3779B9)));
      w2 = hn::Xor(hn::ShiftRight<32>(p0),
                   hn::Xor(w3, hn::Set(d, (key >> 32) + round * 0xBB67AE85)));
      w1 = p2;
      w3 = p0;
    }
    hn::StoreInterleaved2(hn::Or(hn::ShiftLeft<32>(w1), hn::And(w0, low)),
                          hn::Or(hn::ShiftLeft<32>(w3), hn::And(w2, low)), d, words + i);
    counter = hn::Add(counter, hn::Set(d, static_cast<std::uint64_t>(lanes)));
  }
}

#endif

// Highway's own logarithm and sine fuse their multiplications where the processor can, and would
// give a seed other numbers on another machine.

using Floats = hn::CappedTag<float, kWordGroup>;
using Integers = hn::Rebind<std::int32_t, Floats>;

template <class... Rest>
HWY_INLINE hn::Vec<Floats> polynomial([[maybe_unused]] hn::Vec<Floats> x, float first,
                                      Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return hn::Set(Floats(), first);
  } else {
    return hn::Add(hn::Set(Floats(), first), hn::Mul(x, polynomial(x, rest...)));
  }
}

/// `sqrt(-2 log(u))` for the u in (0, 1] that 31 bits stand for.
HWY_INLINE hn::Vec<Floats> radius_of(hn::Vec<Integers> bits) {
  const Floats d;
  const Integers di;
  const auto whole = hn::ConvertTo(d, hn::And(bits, hn::Set(di, 0x7fffffff)));
  const auto u = hn::BitCast(di, hn::Mul(hn::Add(whole, hn::Set(d, 0.5F)), hn::Set(d, 0x1p-31F)));
  // u = m * 2^e with m near 1, and log(m) = 2 atanh((m - 1) / (m + 1)).
  const auto root_of_half = hn::Set(di, 0x3f3504f3);
  const auto shifted = hn::Sub(u, root_of_half);
  const auto e = hn::ConvertTo(d, hn::ShiftRight<23>(shifted));
  const auto m = hn::BitCast(d, hn::Add(hn::And(shifted, hn::Set(di, 0x7fffff)), root_of_half));
  const auto s = hn::Div(hn::Sub(m, hn::Set(d, 1.0F)), hn::Add(m, hn::Set(d, 1.0F)));
  const auto series = polynomial(hn::Mul(s, s), -4.0F, -4.0F / 3, -4.0F / 5, -4.0F / 7, -4.0F / 9);
  return hn::Sqrt(
      hn::Add(hn::Mul(s, series), hn::Mul(e, hn::Set(d, -2 * std::numbers::ln2_v<float>))));
}

void fill_normal(float* numbers, const std::uint64_t* words, std::int64_t count) {
  const Floats d;
  const Integers di;
  for (std::int64_t i = 0; i < count; i += static_cast<std::int64_t>(hn::Lanes(d))) {
    std::array<std::int32_t, 2 * hn::MaxLanes(Floats())> parts;
    std::memcpy(parts.data(), words + i, sizeof(parts));
    auto low = hn::Zero(di);
    auto high = hn::Zero(di);
    hn::LoadInterleaved2(di, parts.data(), low, high);
    const auto radius = radius_of(low);
    // The angle covers a half circle, and the bit that the radius left picks which.
    const auto x =
        hn::Mul(hn::ConvertTo(d, high), hn::Set(d, std::numbers::pi_v<float> * 0x1p-32F));
    const auto xx = hn::Mul(x, x);
    const auto sine = hn::Mul(x, polynomial(xx, 1.0F, -1.0F / 6, 1.0F / 120, -1.0F / 5040,
                                            1.0F / 362880, -1.0F / 39916800));
    const auto cosine = polynomial(xx, 1.0F, -0.5F, 1.0F / 24, -1.0F / 720, 1.0F / 40320,
                                   -1.0F / 3628800, 1.0F / 479001600.0F);
    const auto side = hn::And(hn::BitCast(d, low), hn::SignBit(d));
    hn::StoreInterleaved2(hn::Xor(hn::Mul(radius, cosine), side), hn::Mul(radius, sine), d,
                          numbers + 2 * i);
  }
}

}  // namespace
}  // namespace hr::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hr::cpu {

HWY_EXPORT(fill_words);
HWY_EXPORT(fill_normal);

void philox_words(std::uint64_t* words, Key key, std::int64_t first, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(fill_words)(words, key.bits(), first, count);
}

void normal_pairs(float* numbers, const std::uint64_t* words, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(fill_normal)(numbers, words, count);
}

}  // namespace hr::cpu
#endif
