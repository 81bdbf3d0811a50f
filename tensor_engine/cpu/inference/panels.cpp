#include "tensor_engine/cpu/inference/panels.h"

#include <pthread.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include "tensor_engine/core/memory.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/inference/tiling.h"
#include "tensor_engine/cpu/parallel.h"
#include "tensor_engine/cpu/reduce/lines.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

/// Packs one output channel after another.
template <class Packed, class Plain>
class Packer {
 public:
  Packer(const Tensor& weight, const Packing& packing)
      : packing_(packing),
        weight_(packed(weight, weight.dtype())),
        outputs_(weight.size(0)),
        channels_(weight.size(1)),
        places_(weight.numel() / outputs_ / channels_),
        run_(packing.run_places * channels_) {
    const bool winograd = packing.method == Method::winograd;
    if (packing.method == Method::depthwise) {
      panels_.count = 1;
      panels_.size = places_ * outputs_ * Int{sizeof(Packed)};
    } else {
      const Int columns = outputs_ / packing.groups;
      panels_.kernel = &microkernel_for(packing.word, columns);
      panels_.matrices = winograd ? (packing.tile + 2) * (packing.tile + 2) : packing.groups;
      panels_.count = pieces_of(columns, panels_.kernel->width);
      panels_.steps = pieces_of(run_, kPerWord);
      const Int runs = winograd ? 1 : places_ / packing.run_places;
      panels_.size = runs * panels_.steps * panels_.kernel->width * kWordSize;
    }
    const auto bytes = static_cast<std::size_t>(panels_.count * panels_.matrices * panels_.size);
    panels_.memory = engine_memory(bytes);
    std::memset(panels_.memory->data(), 0, bytes);
    panels_.totals.resize(std::is_integral_v<Packed> ? outputs_ : 0);
  }

  Panels pack() {
    parallel_for(outputs_, std::max<Int>(kGrain / (places_ * channels_), 16), [&](Int a, Int b) {
      std::vector<Packed> row(places_ * channels_);
      for (Int output = a; output < b; ++output) {
        read(row, output);
        write(row, output);
      }
    });
    return std::move(panels_);
  }

 private:
  static constexpr Int kPerWord = kWordSize / sizeof(Packed);

  /// With its channels last.
  void read(std::vector<Packed>& row, Int output) {
    const Plain* plain = weight_.data<Plain>() + output * channels_ * places_;
    const std::int32_t zero = packing_.zeros.empty() ? 0 : packing_.zeros[output];
    for (Int c = 0; c < channels_; ++c) {
      for (Int place = 0; place < places_; ++place) {
        Packed& value = row[place * channels_ + c];
        if constexpr (std::is_integral_v<Packed>) {
          value = static_cast<Packed>(*plain++ - zero);
          panels_.totals[output] += value;
        } else {
          value = *plain++;
        }
      }
    }
  }

  void write(const std::vector<Packed>& row, Int output) const {
    if (packing_.method == Method::depthwise) {
      for (Int place = 0; place < places_; ++place) {
        reinterpret_cast<Packed*>(panels_.memory->data())[place * outputs_ + output] = row[place];
      }
    } else if (packing_.method == Method::direct) {
      const Int columns = outputs_ / packing_.groups;
      write_column(row.data(), places_ / packing_.run_places, output / columns, output % columns);
    } else if constexpr (std::is_same_v<Packed, float>) {
      std::vector<float> mapped(panels_.matrices * channels_);
      tiling_of(packing_.tile)
          .weight({mapped.data(), (packing_.tile + 2) * channels_, channels_},
                  {row.data(), 3 * channels_, channels_}, channels_);
      for (Int i = 0; i < panels_.matrices; ++i) {
        write_column(&mapped[i * channels_], 1, i, output);
      }
    }
  }

  void write_column(const Packed* values, Int runs, Int matrix, Int column) const {
    const Int width = panels_.kernel->width;
    auto* to =
        reinterpret_cast<Packed*>(const_cast<std::byte*>(panels_.at(column / width, matrix)));
    to += column % width * kPerWord;
    for (Int run = 0; run < runs; ++run) {
      for (Int i = 0; i < run_; ++i) {
        const Int step = run * panels_.steps + i / kPerWord;
        to[step * width * kPerWord + i % kPerWord] = *values++;
      }
    }
  }

  const Packing& packing_;
  Tensor weight_;
  Int outputs_;
  Int channels_;
  Int places_;
  Int run_;
  Panels panels_;
};

Panels pack(const Tensor& weight, const Packing& packing) {
  return packing.word == Word::real     ? Packer<float, float>(weight, packing).pack()
         : packing.word == Word::shorts ? Packer<std::int16_t, std::int8_t>(weight, packing).pack()
                                        : Packer<std::int8_t, std::int8_t>(weight, packing).pack();
}

class Cache {
 public:
  /// Held across a fork too. Nothing is packed under it.
  std::mutex mutex;

  std::shared_ptr<const Panels> find(const Tensor& weight, const Packing& packing) {
    Entry entry{weight.storage()->version(), weight.storage_offset(), weight.shape(),
                weight.strides(), packing};
    {
      const std::scoped_lock lock(mutex);
      for (const Entry& known : entries_of(*weight.storage())) {
        if (known.version == entry.version && known.is_of_same_view(entry) &&
            known.packing == packing) {
          return known.panels;
        }
      }
    }
    entry.panels = std::make_shared<const Panels>(pack(weight, packing));
    const std::scoped_lock lock(mutex);
    std::vector<Entry>& entries = entries_of(*weight.storage());
    // A view keeps one form for each kind of image size.
    std::erase_if(entries, [&](const Entry& known) {
      return known.version != entry.version ||
             (known.is_of_same_view(entry) && known.packing.tile == packing.tile &&
              known.packing.run_places == packing.run_places);
    });
    return entries.emplace_back(std::move(entry)).panels;
  }

 private:
  struct Entry {
    bool is_of_same_view(const Entry& other) const {
      return offset == other.offset && shape == other.shape && strides == other.strides;
    }

    std::uint64_t version;
    Int offset;
    Dims shape;
    Dims strides;
    Packing packing;
    std::shared_ptr<const Panels> panels;
  };

  std::vector<Entry>& entries_of(Storage& storage) {
    const auto [found, is_new] = entries_.try_emplace(&storage);
    if (is_new) {
      storage.defer_release([this, key = &storage](const Storage::Release& release) {
        {
          const std::scoped_lock lock(mutex);
          entries_.erase(key);
        }
        release();
      });
    }
    return found->second;
  }

  std::unordered_map<const Storage*, std::vector<Entry>> entries_;
};

/// Never freed, since weights may die while the program ends.
Cache* const cache = new Cache;

[[maybe_unused]] const int kAtFork = pthread_atfork(
    [] { cache->mutex.lock(); }, [] { cache->mutex.unlock(); }, [] { cache->mutex.unlock(); });

}  // namespace

std::shared_ptr<const Panels> panels_of(const Tensor& weight, const Packing& packing) {
  return cache->find(weight, packing);
}

}  // namespace hr::cpu
