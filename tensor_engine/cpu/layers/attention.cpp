#include "tensor_engine/cpu/layers/attention.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>
#include <vector>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/reduce/gemm_provider.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/simd.h"
#include "tensor_engine/elements/layer_math.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;
using math::pick;

/// The most that a tile has.
constexpr Int kQueries = 64;
constexpr Int kKeys = 128;

template <class T>
constexpr T kNever = -std::numeric_limits<T>::infinity();

template <class T>
struct Rows {
  T* data;
  Int pitch;

  T* operator[](Int row) const { return data + row * pitch; }
  GemmMatrix from(Int row) const { return {(*this)[row], pitch, 1}; }
};

template <class T>
Rows<T> rows_of(const Tensor& tensor, Int batch, Int head, Int first = 0) {
  const Dims& strides = tensor.strides();
  return {tensor.data<T>() + batch * strides[0] + head * strides[1] + first * strides[2],
          tensor.size(2) == 1 ? tensor.size(3) : strides[2]};
}

/// `tensor`, or a copy if its matrices do not lie row by row.
Tensor in_rows(const Tensor& tensor) {
  const bool fits = (tensor.size(3) == 1 || tensor.stride(3) == 1) &&
                    (tensor.size(2) == 1 || tensor.stride(2) >= tensor.size(3));
  return fits ? tensor : packed(tensor, tensor.dtype());
}

// The passes over a tile of `keys` rows and `n` columns.

template <class T>
void raise_to_largest(T* __restrict largest, const T* tile, Int keys, Int n) {
  for (Int j = 0; j < keys; ++j) {
    for (Int i = 0; i < n; ++i) {
      largest[i] = tile[j * n + i] > largest[i] ? tile[j * n + i] : largest[i];
    }
  }
}

template <class T>
void exponentiate(T* __restrict tile, T* __restrict sums, const T* shifts, Int keys, Int n) {
  for (Int j = 0; j < keys; ++j) {
    for (Int i = 0; i < n; ++i) {
      const T weight = math::decay(tile[j * n + i] - shifts[i]);
      tile[j * n + i] = weight;
      sums[i] += weight;
    }
  }
}

/// Turns scores into weights, and the weights' gradients into those of the unscaled scores.
template <class T>
void differentiate(T* __restrict tile, T* __restrict grads, const T* shifts, const T* factors,
                   const T* means, T scale, Int keys, Int n) {
  for (Int j = 0; j < keys; ++j) {
    for (Int i = 0; i < n; ++i) {
      const T weight = math::decay(tile[j * n + i] - shifts[i]) * factors[i];
      tile[j * n + i] = weight;
      grads[j * n + i] = weight * (grads[j * n + i] - means[i]) * scale;
    }
  }
}

template <class T>
void scale_rows(Rows<T> rows, const T* factors, Int count, Int width) {
  for (Int i = 0; i < count; ++i) {
    const T factor = factors[i];
    T* row = rows[i];
    for (Int k = 0; k < width; ++k) {
      row[k] *= factor;
    }
  }
}

template <class T>
void transpose_scaled(T* __restrict target, Rows<T> rows, T scale, Int count, Int width) {
  for (Int k = 0; k < width; ++k) {
    for (Int i = 0; i < count; ++i) {
      target[k * count + i] = rows[i][k] * scale;
    }
  }
}

/// Works through the tiles of one block of queries after another, on one thread.
template <class T>
class Tiles {
 public:
  explicit Tiles(const Attention& attention)
      : of_(attention),
        width_(attention.query.size(3)),
        value_width_(attention.value.size(3)),
        queries_(static_cast<std::size_t>(width_ * block_of(attention))),
        tile_(static_cast<std::size_t>(std::min(kKeys, attention.key.size(2)) *
                                       block_of(attention))) {}

  /// Narrow blocks follow the diagonal more closely, and wide ones read the keys less often.
  static Int block_of(const Attention& attention) {
    const Int length = attention.query.size(2);
    return std::min(length, attention.causal && length <= 256 ? kQueries / 2 : kQueries);
  }

  void start(Int batch, Int head, Int first) {
    batch_ = batch;
    head_ = head;
    first_ = first;
    n_ = std::min(block_of(of_), of_.query.size(2) - first);
    end_ = of_.causal ? std::min(of_.key.size(2), first + n_) : of_.key.size(2);
    transpose_scaled(queries_.data(), own(of_.query), static_cast<T>(of_.scale), n_, width_);
  }

  void forward(const Tensor& output, const Tensor& statistics) {
    const Rows<T> out = own(output);
    T* shifts = rows_of<T>(statistics, batch_, head_)[0] + first_;
    T* sums = rows_of<T>(statistics, batch_, head_)[1] + first_;
    std::array<T, kQueries> largest;
    std::array<T, kQueries> factors;
    largest.fill(kNever<T>);
    std::fill_n(sums, n_, T{});
    for (Int key = 0; key < end_; key += kKeys) {
      const Int keys = score(key);
      factors = largest;
      at_best_level<raise_to_largest<T>>()(largest.data(), tile_.data(), keys, n_);
      for (Int i = 0; i < n_; ++i) {
        shifts[i] = pick(largest[i] == kNever<T>, T{}, largest[i]);
        factors[i] = math::decay(factors[i] - shifts[i]);
        sums[i] *= factors[i];
      }
      at_best_level<exponentiate<T>>()(tile_.data(), sums, shifts, keys, n_);
      drop(tile_, key, keys);
      if (key > 0) {
        at_best_level<scale_rows<T>>()(out, factors.data(), n_, value_width_);
      }
      multiply(out.from(0), across(tile_), shared(of_.value).from(key), n_, value_width_, keys,
               key > 0);
    }
    for (Int i = 0; i < n_; ++i) {
      sums[i] = sums[i] == 0 ? 0 : 1 / sums[i];
    }
    at_best_level<scale_rows<T>>()(out, sums, n_, value_width_);
  }

  /// Writes the block's part of `to_query`, and adds to the other two.
  void backward(const Tensor& grad, const Tensor& output, const Tensor& statistics,
                const Tensor& to_query, const Tensor& to_key, const Tensor& to_value) {
    const Rows<T> grads = own(grad);
    const Rows<T> out = own(output);
    const Rows<T> kept = rows_of<T>(statistics, batch_, head_);
    grads_.resize(static_cast<std::size_t>(value_width_ * block_of(of_)));
    second_tile_.resize(tile_.size());
    transpose_scaled(grads_.data(), grads, T{1}, n_, value_width_);
    // The mean of the weights' gradients under the weights is `grad · output`.
    std::array<T, kQueries> means{};
    for (Int k = 0; k < value_width_; ++k) {
      for (Int i = 0; i < n_; ++i) {
        means[i] += grads_[k * n_ + i] * out[i][k];
      }
    }
    for (Int key = 0; key < end_; key += kKeys) {
      const Int keys = score(key);
      multiply(down(second_tile_), shared(of_.value).from(key), down(grads_), keys, n_,
               value_width_, false);
      drop(second_tile_, key, keys);
      at_best_level<differentiate<T>>()(tile_.data(), second_tile_.data(), kept[0] + first_,
                                        kept[1] + first_, means.data(), static_cast<T>(of_.scale),
                                        keys, n_);
      drop(tile_, key, keys);
      multiply(shared(to_value).from(key), down(tile_), grads.from(0), keys, value_width_, n_,
               true);
      multiply(shared(to_key).from(key), down(second_tile_), own(of_.query).from(0), keys, width_,
               n_, true);
      multiply(own(to_query).from(0), across(second_tile_), shared(of_.key).from(key), n_, width_,
               keys, key > 0);
    }
  }

 private:
  /// The rows of the block's queries, and those of the keys that its head uses.
  Rows<T> own(const Tensor& tensor) const { return rows_of<T>(tensor, batch_, head_, first_); }
  Rows<T> shared(const Tensor& tensor) const {
    return rows_of<T>(tensor, batch_, head_ / (of_.query.size(1) / of_.key.size(1)));
  }

  /// A buffer with a column for each query, and its transpose.
  GemmMatrix down(std::vector<T>& buffer) const { return {buffer.data(), n_, 1}; }
  GemmMatrix across(std::vector<T>& buffer) const { return {buffer.data(), 1, n_}; }

  static void multiply(GemmMatrix c, GemmMatrix a, GemmMatrix b, Int m, Int n, Int k, bool adds) {
    const T one = 1;
    const T beta = adds ? 1 : 0;
    gemm_provider().multiply[sizeof(T) == 4 ? 0 : 1]({m, n, k, &one, &beta, a, b, c, false});
  }

  /// Fills the tile that starts at `key`, and returns its number of keys.
  Int score(Int key) {
    const Int keys = std::min(kKeys, end_ - key);
    multiply(down(tile_), shared(of_.key).from(key), down(queries_), keys, n_, width_, false);
    if (of_.mask.defined() && of_.mask.dtype() == DType::boolean) {
      add_mask<std::uint8_t>(key, keys, [](bool kept) { return pick(kept, T{}, kNever<T>); });
    } else if (of_.mask.defined()) {
      add_mask<T>(key, keys, [](T number) { return number; });
    }
    for (Int j = std::max<Int>(first_ - key, 0); of_.causal && j < keys; ++j) {
      std::fill_n(tile_.data() + j * n_, key + j - first_, kNever<T>);
    }
    return keys;
  }

  template <class M, class Number>
  void add_mask(Int key, Int keys, Number number) {
    const Dims& strides = of_.mask.strides();
    const Int step = strides[2];
    const M* mask = reinterpret_cast<const M*>(of_.mask.raw_data()) + batch_ * strides[0] +
                    head_ * strides[1] + first_ * step;
    for (Int j = 0; j < keys; ++j) {
      const M* column = mask + (key + j) * strides[3];
      T* __restrict row = tile_.data() + j * n_;
      for (Int i = 0, n = n_; i < n; ++i) {
        row[i] += number(column[i * step]);
      }
    }
  }

  void drop(std::vector<T>& tile, Int key, Int keys) const {
    const Int line = (batch_ * of_.query.size(1) + head_) * of_.key.size(2) + key;
    for (Int j = 0; of_.dropout.probability > 0 && j < keys; ++j) {
      T* row = tile.data() + j * n_;
      of_.dropout.apply(row, row, (line + j) * draws_per_key(of_.query.size(2)) + first_, n_);
    }
  }

  const Attention& of_;
  Int width_;
  Int value_width_;

  /// Transposed: the block's scaled queries, and the gradients of its output.
  std::vector<T> queries_;
  std::vector<T> grads_;
  std::vector<T> tile_;
  std::vector<T> second_tile_;

  /// The block: where its queries start, how many they are, and the end of the keys that they see.
  Int batch_ = 0;
  Int head_ = 0;
  Int first_ = 0;
  Int n_ = 0;
  Int end_ = 0;
};

void lay_in_rows(Attention& attention) {
  for (Tensor* tensor : {&attention.query, &attention.key, &attention.value}) {
    *tensor = in_rows(*tensor);
  }
}

}  // namespace

Tensor rows_like(const Tensor& model, Int width) {
  const auto rank = [&](Int dim) {
    const Int stride = model.stride(dim);
    return std::pair(stride > 0 ? stride : std::numeric_limits<Int>::max(), -dim);
  };
  std::array<Int, 3> order{0, 1, 2};
  std::ranges::sort(order, {}, rank);
  const Dims shape{model.size(0), model.size(1), model.size(2), width};
  element_count(shape);
  Dims strides{0, 0, 0, 1};
  for (const Int dim : order) {
    strides[dim] = std::exchange(width, width * shape[dim]);
  }
  return allocate(shape, strides, model.dtype());
}

std::tuple<Tensor, Tensor> attend(Attention attention) {
  lay_in_rows(attention);
  const Tensor& query = attention.query;
  const Int heads = query.size(1);
  const Tensor output = rows_like(query, attention.value.size(3));
  // For each query, what is taken from its scores, and what their exponentials are multiplied by.
  const Tensor statistics = allocate({query.size(0), heads, 2, query.size(2)}, query.dtype());
  switch_dtype<kFloats>("attention", query.dtype(), [&]<class T>(T) {
    const Int block = Tiles<T>::block_of(attention);
    const Int blocks = pieces_of(query.size(2), block);
    const Int grain = grain_for(4 * block * attention.key.size(2));
    parallel_for(query.size(0) * heads * blocks, grain, [&](Int begin, Int end) {
      Tiles<T> tiles(attention);
      for (Int task = begin; task < end; ++task) {
        tiles.start(task / blocks / heads, task / blocks % heads, task % blocks * block);
        tiles.forward(output, statistics);
      }
    });
  });
  return {output, statistics};
}

std::tuple<Tensor, Tensor, Tensor> attend_backward(Attention attention, const Tensor& grad,
                                                   const Tensor& output, const Tensor& statistics) {
  lay_in_rows(attention);
  const Tensor& query = attention.query;
  const Tensor grads = in_rows(grad);
  const Tensor outputs = in_rows(output);
  const Tensor to_query = rows_like(query, query.size(3));
  const Tensor to_key = rows_like(attention.key, query.size(3));
  const Tensor to_value = rows_like(attention.value, attention.value.size(3));
  fill(to_key, 0);
  fill(to_value, 0);
  const Int key_heads = attention.key.size(1);
  const Int group = query.size(1) / key_heads;
  switch_dtype<kFloats>("attention", query.dtype(), [&]<class T>(T) {
    // All that adds to one head of keys is one task, so the order of its sums is fixed.
    const Int grain = grain_for(8 * query.size(2) * attention.key.size(2));
    parallel_for(query.size(0) * key_heads, grain, [&](Int begin, Int end) {
      Tiles<T> tiles(attention);
      for (Int head = begin * group; head < end * group; ++head) {
        for (Int first = 0; first < query.size(2); first += Tiles<T>::block_of(attention)) {
          tiles.start(head / query.size(1), head % query.size(1), first);
          tiles.backward(grads, outputs, statistics, to_query, to_key, to_value);
        }
      }
    });
  });
  return {to_query, to_key, to_value};
}

}  // namespace hr::cpu
