#include "datapipes/pixels/mix.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "base/error.h"
#include "datapipes/pixels/convert.h"
#include "datapipes/pixels/operands.h"
#include "tensor_engine/core/strided_copy.h"

namespace hr::pixels {
namespace {

/// Whether each sample fills a block of its own, in whatever order.
bool is_in_blocks(const Tensor& batch) {
  return batch.is_dense() &&
         (batch.size(0) == 1 || batch.stride(0) * batch.size(0) == batch.numel());
}

/// Mixes blocks of `size` elements. Each is read before it is written, so the two may be the same.
template <class T>
void mix_blocks(const Tensor& batch, std::size_t size, double weight, const Tensor& result) {
  constexpr std::size_t kChunk = 16384 / sizeof(T);
  const DType dtype = batch.dtype();
  const bool native = dtype == kDTypeOf<T>;
  const std::size_t item = item_size(dtype);
  const auto samples = static_cast<std::size_t>(batch.size(0));
  const auto own = static_cast<T>(weight);
  const auto rest = static_cast<T>(1 - weight);
  std::array<T, kChunk> partner{};
  std::array<T, kChunk> buffer{};
  auto* buffered = reinterpret_cast<std::byte*>(buffer.data());
  for (std::size_t first = 0; first < size; first += kChunk) {
    const std::size_t count = std::min(kChunk, size - first);
    const auto read = [&](std::size_t sample) {
      const std::byte* source = batch.raw_data() + (sample * size + first) * item;
      if (!native) {
        cast_elements(source, dtype, count, kDTypeOf<T>, buffered);
      }
      return native ? reinterpret_cast<const T*>(source) : buffer.data();
    };
    std::copy_n(read(samples - 1), count, partner.begin());
    for (std::size_t sample = 0; sample < samples; ++sample) {
      const T* input = read(sample);
      std::byte* target = result.raw_data() + (sample * size + first) * item;
      T* output = native ? reinterpret_cast<T*>(target) : buffer.data();
      for (std::size_t i = 0; i < count; ++i) {
        const T value = input[i];
        output[i] = std::exchange(partner[i], value) * rest + value * own;
      }
      if (!native) {
        cast_elements(buffered, kDTypeOf<T>, count, dtype, target);
      }
    }
  }
}

}  // namespace

Tensor mix_up(Tensor batch, double weight) {
  if (batch.dim() < 1 || !is_float(batch.dtype()) || !batch.device().is_cpu()) {
    throw TypeError(fmt::format("MixUp needs a batch of floats in host memory, not {} of shape {}",
                                name_of(batch.dtype()), to_string(batch.shape())));
  }
  if (!(weight >= 0 && weight <= 1)) {
    throw std::invalid_argument(fmt::format("MixUp needs a weight from 0 to 1, not {}", weight));
  }
  if (batch.numel() == 0) {
    return batch;
  }
  if (!is_in_blocks(batch)) {
    batch = batch.contiguous();
  }
  Tensor result = is_spare(batch) ? batch
                                  : Tensor(heap_allocator().allocate(batch.nbytes()), batch.dtype(),
                                           batch.shape(), batch.strides());
  const auto mix = batch.dtype() == DType::float64 ? mix_blocks<double> : mix_blocks<float>;
  mix(batch, static_cast<std::size_t>(batch.numel() / batch.size(0)), weight, result);
  return result;
}

Tensor cut_mix(Tensor batch, const image::Rect& region) {
  check_planes(batch, "CutMix");
  if (batch.dim() < 3) {
    throw TypeError("CutMix needs a batch of shape [N, ..., H, W], not " +
                    to_string(batch.shape()));
  }
  check_region(batch, region, "CutMix");
  if (batch.numel() == 0 || region.height == 0 || region.width == 0) {
    return batch;
  }
  if (!is_spare(batch) || !batch.is_dense()) {
    batch = batch.clone();
  }
  Tensor patches =
      batch.narrow(-2, region.top, region.height).narrow(-1, region.left, region.width);
  if (batch.dim() == 4 && batch.stride(1) == 1) {
    // In the order of memory, so that whole rows are copied.
    patches = patches.permute({0, 2, 3, 1});
  }
  const auto copy = [](const Tensor& from, const Tensor& to) {
    strided_copy(to.raw_data(), to.strides(), from.raw_data(), from.strides(), to.shape(),
                 item_size(to.dtype()));
  };
  const Tensor last = Tensor::empty(patches.shape().without(0), batch.dtype());
  copy(patches.select(0, -1), last);
  for (std::int64_t sample = batch.size(0) - 1; sample >= 0; --sample) {
    copy(sample > 0 ? patches.select(0, sample - 1) : last, patches.select(0, sample));
  }
  return batch;
}

Tensor one_hot(const Tensor& labels, std::int64_t classes) {
  const DTypeKind kind = kind_of(labels.dtype());
  if (labels.dim() != 1 ||
      (kind != DTypeKind::signed_integer && kind != DTypeKind::unsigned_integer)) {
    throw TypeError(fmt::format("class labels are integers of shape [N], not {} of shape {}",
                                name_of(labels.dtype()), to_string(labels.shape())));
  }
  const Tensor indices = to_dtype(labels, DType::int64, false).contiguous();
  Tensor result = Tensor::empty({labels.size(0), classes}, DType::float32);
  std::fill_n(result.data<float>(), result.numel(), 0.0F);
  for (std::int64_t sample = 0; sample < labels.size(0); ++sample) {
    const std::int64_t label = indices.data<std::int64_t>()[sample];
    if (label < 0 || label >= classes) {
      throw DataError(fmt::format("sample {} of the batch has the label {}, but num_classes is {}",
                                  sample, label, classes));
    }
    result.data<float>()[sample * classes + label] = 1;
  }
  return result;
}

}  // namespace hr::pixels
