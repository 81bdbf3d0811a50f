#include "tensor_engine/cpu/pooling/pool.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/simd.h"
#include "tensor_engine/elements/types.h"

// Note [Lanes of a pooling]
// Every channel has the same windows, so a vector holds one pixel of several channels, whether they
// are adjacent in memory or a plane apart. The planes of a contiguous batch are then all lanes of
// one image.

// Unrolled early, a loop over lanes would not become vector instructions.
#define HR_OVER_LANES _Pragma("GCC unroll 1")

namespace hr::cpu {
namespace {

using Int = std::int64_t;
using Place = std::int32_t;

constexpr DTypes kPooled = set_of(DType::int64) | kFloats;
constexpr Int kLanes = 16;

/// Some lanes of one image and of its pooled form.
template <class T>
struct Part {
  T* image;
  T* pooled;
  Place* places;
  Int lanes;
};

struct Layout {
  Layout(const Tensor& pooled, const Tensor& images, bool channels_last)
      : planes(images.size(0) * images.size(1)),
        pixels(images.numel() / planes),
        windows(pooled.numel() / planes),
        last(channels_last && images.size(1) > 1),
        lanes(last ? images.size(1) : planes),
        // Threads should not have to share a batch by its images alone, if there are few.
        width(last && images.size(0) >= 8 ? lanes : kLanes) {}

  Int parts() const { return planes / lanes * pieces_of(lanes, width); }
  Int part_cost() const { return std::min(width, lanes) * std::max(pixels, windows); }

  template <class T>
  Part<T> part(Int number, T* image, T* pooled, Place* places) const {
    const Int first = number % pieces_of(lanes, width) * width;
    const Int before = number / pieces_of(lanes, width) * lanes;
    const auto start = [&](Int size) { return last ? before * size + first : first * size; };
    return {image + start(pixels), pooled + start(windows),
            places == nullptr ? nullptr : places + start(windows), std::min(width, lanes - first)};
  }

  Int planes;
  Int pixels;
  Int windows;
  bool last;
  Int lanes;

  /// The lanes of a part.
  Int width;
};

/// A window in all three axes.
struct Box {
  /// Calls `visit(place)` for each pixel, in order.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (Int d = 0; d < counts[0]; ++d) {
      for (Int h = 0; h < counts[1]; ++h) {
        for (Int w = 0; w < counts[2]; ++w) {
          visit(first + d * steps[0] + h * steps[1] + w * steps[2]);
        }
      }
    }
  }

  Int first;
  std::array<Int, 3> counts;
  std::array<Int, 3> steps;
  double share;
};

/// Strides that the compiler knows as far as it can.
template <bool kLast>
struct Steps {
  Int in_image(Int place, Int lane) const {
    return kLast ? place * lanes + lane : lane * pixels + place;
  }
  Int in_pooled(Int window, Int lane) const {
    return kLast ? window * lanes + lane : lane * windows + window;
  }

  Int lanes;
  Int pixels;
  Int windows;
};

// Each of these does one window for `kCount` lanes from `lane` on.

struct Largest {
  template <Int kCount, class T, class Strides>
  static void run(const Part<T>& part, Strides steps, const Box& box, Int window, Int lane) {
    using Limits = std::numeric_limits<T>;
    const bool empty = box.counts[0] * box.counts[1] * box.counts[2] == 0;
    std::array<T, kCount> best;
    std::array<Place, kCount> where;
    best.fill(Limits::has_infinity ? -Limits::infinity() : Limits::lowest());
    where.fill(empty ? -1 : static_cast<Place>(box.first));
    box.for_each([&](Int place) {
      HR_OVER_LANES
      for (Int i = 0; i < kCount; ++i) {
        const T value = part.image[steps.in_image(place, lane + i)];
        const bool wins = std::max(value > best[i], std::isnan(value));
        where[i] = wins ? static_cast<Place>(place) : where[i];
        best[i] = wins ? value : best[i];
      }
    });
    for (Int i = 0; i < kCount; ++i) {
      part.pooled[steps.in_pooled(window, lane + i)] = best[i];
    }
    for (Int i = 0; i < kCount; ++i) {
      part.places[steps.in_pooled(window, lane + i)] = where[i];
    }
  }
};

struct Mean {
  template <Int kCount, class T, class Strides>
  static void run(const Part<T>& part, Strides steps, const Box& box, Int window, Int lane) {
    // Integers wrap around, which only unsigned ones may do.
    using Sum = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
    std::array<Sum, kCount> sums{};
    box.for_each([&](Int place) {
      HR_OVER_LANES
      for (Int i = 0; i < kCount; ++i) {
        sums[i] += static_cast<Sum>(part.image[steps.in_image(place, lane + i)]);
      }
    });
    const T share = element::cast<T>(box.share);
    for (Int i = 0; i < kCount; ++i) {
      part.pooled[steps.in_pooled(window, lane + i)] =
          share == -1 ? static_cast<T>(-sums[i]) : static_cast<T>(sums[i]) / share;
    }
  }
};

struct Spread {
  template <Int kCount, class T, class Strides>
  static void run(const Part<T>& part, Strides steps, const Box& box, Int window, Int lane) {
    std::array<T, kCount> terms;
    for (Int i = 0; i < kCount; ++i) {
      terms[i] = part.pooled[steps.in_pooled(window, lane + i)] / static_cast<T>(box.share);
    }
    box.for_each([&](Int place) {
      HR_OVER_LANES
      for (Int i = 0; i < kCount; ++i) {
        part.image[steps.in_image(place, lane + i)] += terms[i];
      }
    });
  }
};

template <class Work, class T, bool kLast>
void visit_windows(Part<T> part, Steps<kLast> steps, const PooledAxes* all) {
  const auto& [depth, height, width] = *all;
  Box box{.steps = {depth.step * height.size * width.size, height.step * width.size, width.step}};
  Int window = 0;
  for (const Window& d : depth.windows) {
    for (const Window& h : height.windows) {
      const double share = static_cast<double>(d.share) * static_cast<double>(h.share);
      for (const Window& w : width.windows) {
        box.first = (d.first * height.size + h.first) * width.size + w.first;
        box.counts = {d.count, h.count, w.count};
        box.share = share * static_cast<double>(w.share);
        Int lane = 0;
        if constexpr (std::is_same_v<T, float>) {
          for (; lane + kLanes <= part.lanes; lane += kLanes) {
            Work::template run<kLanes>(part, steps, box, window, lane);
          }
        }
        for (; lane < part.lanes; ++lane) {
          Work::template run<1>(part, steps, box, window, lane);
        }
        ++window;
      }
    }
  }
}

template <class Work, class T, bool kLast>
void visit_part(const Part<T>& part, const Layout& layout, const PooledAxes& axes) {
  const Steps<kLast> steps{layout.lanes, layout.pixels, layout.windows};
  if constexpr (std::is_same_v<T, float>) {
    at_best_level<visit_windows<Work, T, kLast>>()(part, steps, &axes);
  } else {
    visit_windows<Work>(part, steps, &axes);
  }
}

template <class T>
void clear_image(const Part<T>& part, const Layout& layout) {
  const Int runs = layout.last && part.lanes < layout.lanes ? layout.pixels : 1;
  for (Int i = 0; i < runs; ++i) {
    std::fill_n(part.image + i * layout.lanes, layout.pixels * part.lanes / runs, T{0});
  }
}

/// Calls `body(part)` on the threads.
template <DTypes kTypes, class Body>
void for_each_part(const Layout& layout, const Tensor& pooled, const Tensor& places,
                   const Tensor& images, const Body& body) {
  switch_dtype<kTypes>("pooling", images.dtype(), [&]<class T>(T) {
    Place* const where = places.defined() ? places.data<Place>() : nullptr;
    parallel_for(layout.parts(), grain_for(layout.part_cost()), [&](Int begin, Int end) {
      for (Int i = begin; i < end; ++i) {
        body(layout.part(i, images.data<T>(), pooled.data<T>(), where));
      }
    });
  });
}

template <class Work, DTypes kTypes>
void pool(const Tensor& pooled, const Tensor& places, const Tensor& images, const PooledAxes& axes,
          bool channels_last) {
  const Layout layout(pooled, images, channels_last);
  for_each_part<kTypes>(layout, pooled, places, images, [&]<class T>(const Part<T>& part) {
    if constexpr (std::is_same_v<Work, Spread>) {
      clear_image(part, layout);
    }
    (layout.last ? visit_part<Work, T, true> : visit_part<Work, T, false>)(part, layout, axes);
  });
}

/// Calls `visit(pooled element, image element or null)` in the order of the memory.
template <class T, class Visit>
void visit_places(const Part<T>& part, const Layout& layout, const Visit& visit) {
  const Int outer = layout.last ? layout.windows : part.lanes;
  const Int inner = layout.last ? part.lanes : layout.windows;
  const Int pitch = layout.last ? layout.lanes : layout.windows;
  const Int pixel_step = layout.last ? layout.lanes : 1;
  const Int lane_step = layout.last ? 1 : 0;
  for (Int i = 0; i < outer; ++i) {
    T* const image = part.image + (layout.last ? 0 : i * layout.pixels);
    T* const pooled = part.pooled + i * pitch;
    const Place* const places = part.places + i * pitch;
    for (Int j = 0; j < inner; ++j) {
      const Int place = places[j];
      visit(pooled[j], place < 0 ? nullptr : image + place * pixel_step + j * lane_step);
    }
  }
}

}  // namespace

void pool_largest(const Tensor& result, const Tensor& places, const Tensor& input,
                  const PooledAxes& axes, bool channels_last) {
  pool<Largest, kPooled>(result, places, input, axes, channels_last);
}

void take_places(const Tensor& pooled, const Tensor& places, const Tensor& images,
                 bool channels_last) {
  const Layout layout(pooled, images, channels_last);
  for_each_part<kFloats>(layout, pooled, places, images, [&]<class T>(const Part<T>& part) {
    visit_places(part, layout, [](T& to, const T* from) { to = from == nullptr ? 0 : *from; });
  });
}

void put_places(const Tensor& pooled, const Tensor& places, const Tensor& images,
                bool channels_last) {
  const Layout layout(pooled, images, channels_last);
  for_each_part<kFloats>(layout, pooled, places, images, [&]<class T>(const Part<T>& part) {
    clear_image(part, layout);
    visit_places(part, layout, [](T from, T* to) {
      if (to != nullptr) {
        *to += from;
      }
    });
  });
}

void pool_means(const Tensor& pooled, const Tensor& images, const PooledAxes& axes,
                bool channels_last) {
  pool<Mean, kPooled>(pooled, {}, images, axes, channels_last);
}

void spread_means(const Tensor& pooled, const Tensor& images, const PooledAxes& axes,
                  bool channels_last) {
  pool<Spread, kFloats>(pooled, {}, images, axes, channels_last);
}

}  // namespace hr::cpu
