#include "datapipes/pixels/levels.h"

#include "datapipes/pixels/targets.h"
#include "tensor_engine/core/half.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "datapipes/pixels/levels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "datapipes/pixels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hr::pixels::HWY_NAMESPACE {
namespace {

template <DType kType>
HWY_INLINE void store_as(Floats values, std::byte* target, Whole /*count*/) {
  auto* halves = reinterpret_cast<std::uint16_t*>(target);
  if constexpr (kType == DType::float32) {
    store(values, reinterpret_cast<float*>(target));
  } else if constexpr (kType == DType::bfloat16) {
    const hn::Rebind<std::uint16_t, FloatTag> narrow;
    const hn::Rebind<std::uint32_t, FloatTag> wide;
    const auto bits = hn::BitCast(wide, hn::IfThenElse(hn::IsNaN(values), all(NAN), values));
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(wide, 1));
    const auto upper = hn::ShiftRight<16>(bits + odd + hn::Set(wide, 0x7fff));
    hn::StoreU(hn::DemoteTo(narrow, hn::BitCast(IntTag(), upper)), narrow, halves);
  } else {
    // Where the processor lacks the conversion, Highway's does not round.
#if HWY_TARGET == HWY_AVX2 && !defined(HWY_DISABLE_F16C)
    const hn::Rebind<std::uint16_t, FloatTag> narrow;
    const hn::Rebind<hwy::float16_t, FloatTag> half;
    hn::StoreU(hn::BitCast(narrow, hn::DemoteTo(half, values)), narrow, halves);
#else
    std::array<float, kLanes> lanes{};
    store(values, lanes.data());
    std::ranges::transform(lanes, halves, [](float value) { return Float16(value).bits; });
#endif
  }
}

template <DType kType>
constexpr std::size_t kItemSize = kType == DType::float32 ? 4 : 2;

template <DType kType>
HWY_INLINE void store_as(Floats values, std::byte* target, std::size_t count) {
  alignas(float) std::array<std::byte, kLanes * sizeof(float)> padded{};
  store_as<kType>(values, padded.data(), Whole());
  std::copy_n(padded.begin(), count * kItemSize<kType>, target);
}

/// i % 3 of the vector after the one with this.
constexpr std::size_t next_phase(std::size_t phase) {
  phase += kLanes % 3;
  return phase >= 3 ? phase - 3 : phase;
}

HWY_INLINE void stream_line(const std::array<std::byte, 64>& line, std::byte* target) {
  const hn::CappedTag<std::uint8_t, 16> bytes;
  for (std::size_t i = 0; i < line.size(); i += hn::Lanes(bytes)) {
    hn::Stream(hn::Load(bytes, reinterpret_cast<const std::uint8_t*>(&line[i])), bytes,
               reinterpret_cast<std::uint8_t*>(target + i));
  }
}

template <DType kType>
void write_levels_as(const std::uint8_t* levels, std::size_t size, const LevelMap& map,
                     std::byte* target, Writing writing) {
  constexpr std::size_t kLine = 64;
  constexpr std::size_t kPerLine = kLine / kItemSize<kType>;
  // The numbers of the vector at any index i start at i % 3.
  std::array<float, kLanes + 2> mean{};
  std::array<float, kLanes + 2> deviation{};
  for (std::size_t i = 0; i < mean.size(); ++i) {
    mean[i] = map.mean[i % 3];
    deviation[i] = map.deviation[i % 3];
  }
  const Floats factor = all(map.factor);
  const Floats remainder = all(map.remainder);
  const auto mapped = [&](std::size_t i, std::size_t phase, auto count) HWY_ATTR {
    const Floats level = load(levels + i, count);
    return (level * factor + level * remainder - load(&mean[phase])) / load(&deviation[phase]);
  };
  const auto write = [&](std::size_t first, std::size_t end) HWY_ATTR {
    std::size_t phase = first % 3;
    for_vectors(end - first, [&](std::size_t i, auto count) HWY_ATTR {
      store_as<kType>(mapped(first + i, phase, count), target + (first + i) * kItemSize<kType>,
                      count);
      phase = next_phase(phase);
    });
  };
  std::size_t done = 0;
  if (writing == Writing::streamed && kLanes >= 4) {
    const std::size_t before = -reinterpret_cast<std::uintptr_t>(target) % kLine;
    done = std::min(size, before / kItemSize<kType>);
    write(0, done);
    for (std::size_t phase = done % 3; done + kPerLine <= size; done += kPerLine) {
      alignas(kLine) std::array<std::byte, kLine> line;
      for (std::size_t i = 0; i < kPerLine; i += kLanes, phase = next_phase(phase)) {
        store_as<kType>(mapped(done + i, phase, Whole()), &line[i * kItemSize<kType>], Whole());
      }
      stream_line(line, target + done * kItemSize<kType>);
    }
  }
  write(done, size);
}

void levels_to_floats(const std::uint8_t* levels, std::size_t size, const LevelMap& map,
                      DType dtype, std::byte* target, Writing writing) {
  const auto write = dtype == DType::float32   ? write_levels_as<DType::float32>
                     : dtype == DType::float16 ? write_levels_as<DType::float16>
                                               : write_levels_as<DType::bfloat16>;
  write(levels, size, map, target, writing);
}

void floats_to_halves(const float* values, std::size_t size, DType dtype, std::byte* target) {
  for_vectors(size, [&](std::size_t i, auto count) HWY_ATTR {
    if (dtype == DType::float16) {
      store_as<DType::float16>(load(values + i, count), target + 2 * i, count);
    } else {
      store_as<DType::bfloat16>(load(values + i, count), target + 2 * i, count);
    }
  });
}

void planes_to_pixels(const std::array<const std::uint8_t*, 3>& planes, std::size_t size,
                      std::uint8_t* target) {
  const hn::CappedTag<std::uint8_t, 32> bytes;
  const auto [red, green, blue] = planes;
  std::size_t i = 0;
  for (; i + hn::Lanes(bytes) <= size; i += hn::Lanes(bytes)) {
    hn::StoreInterleaved3(hn::LoadU(bytes, red + i), hn::LoadU(bytes, green + i),
                          hn::LoadU(bytes, blue + i), bytes, target + 3 * i);
  }
  for (; i < size; ++i) {
    target[3 * i] = red[i];
    target[3 * i + 1] = green[i];
    target[3 * i + 2] = blue[i];
  }
}

}  // namespace
}  // namespace hr::pixels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hr::pixels {

HWY_EXPORT(levels_to_floats);
HWY_EXPORT(floats_to_halves);
HWY_EXPORT(planes_to_pixels);

void write_levels(const std::uint8_t* levels, std::size_t count, const LevelMap& map, DType dtype,
                  std::byte* target, Writing writing) {
  HWY_DYNAMIC_DISPATCH(levels_to_floats)(levels, count, map, dtype, target, writing);
}

void finish_streaming() {
  hwy::FlushStream();
}

void write_halves(const float* values, std::size_t count, DType dtype, std::byte* target) {
  HWY_DYNAMIC_DISPATCH(floats_to_halves)(values, count, dtype, target);
}

void interleave(const std::array<const std::uint8_t*, 3>& planes, std::size_t count,
                std::uint8_t* target) {
  HWY_DYNAMIC_DISPATCH(planes_to_pixels)(planes, count, target);
}

}  // namespace hr::pixels
#endif
