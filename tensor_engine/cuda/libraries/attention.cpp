#include "tensor_engine/cuda/libraries/attention.h"

#include "tensor_engine/cuda/folds/grids.h"
#include "tensor_engine/cuda/kernels/attention.h"
#include "tensor_engine/cuda/libraries/products.h"
#include "tensor_engine/cuda/maps/copy.h"

namespace hr::cuda {
namespace {

using Int = std::int64_t;

constexpr Int kMostScores = Int{1} << 26;

/// A causal block leaves out the keys after its last query, so shorter blocks do less work.
constexpr Int kMostQueries = 512;

Tensor transposed(const Tensor& matrices) {
  return matrices.permute({0, 2, 1});
}

/// The queries from `first` on that are taken together. Its matrices are one for each head of
/// keys, with the rows of all the heads of queries that share it.
class Block {
 public:
  Block(const cpu::Attention& of, Int first)
      : of_(of), work_(cpu::compute_dtype(of.query.dtype())), first_(first) {
    const Int per_query = of.query.size(0) * of.query.size(1) * of.key.size(2);
    queries_ = std::min(std::clamp<Int>(kMostScores / per_query, 1, kMostQueries),
                        of.query.size(2) - first);
    keys_ = of.causal ? std::min(of.key.size(2), end()) : of.key.size(2);
  }

  Int end() const { return first_ + queries_; }

  /// Of a tensor with a row for each query.
  Tensor rows_of(const Tensor& tensor) const {
    return as_matrices(packed(tensor.narrow(2, first_, queries_), tensor.dtype()));
  }

  /// Of a contiguous tensor with a row for each key.
  Tensor keys_of(const Tensor& tensor) const { return as_matrices(tensor).narrow(1, 0, keys_); }

  /// Sets these rows of `target` to `scale * a * b`.
  void set_rows(const Tensor& target, const Tensor& a, const Tensor& b, double scale) const {
    const Tensor rows = target.narrow(2, first_, queries_);
    const Tensor made = rows.is_contiguous() ? rows : allocate(rows.shape(), rows.dtype());
    gemm(as_matrices(made), a, b, scale, 0);
    if (!made.is_same(rows)) {
      copy(rows, made);
    }
  }

  /// Each of `rows` times each of these keys' rows, in the compute dtype.
  Tensor pair_up(const Tensor& rows, const Tensor& side) const {
    Tensor products = allocate({rows.size(0), rows.size(1), keys_}, work_);
    gemm(products, rows, transposed(keys_of(side)), 1, 0);
    return products;
  }

  /// The weights after dropout, and if `to_weights` is defined the gradient of the scaled scores.
  /// It overwrites its arguments.
  std::tuple<Tensor, Tensor> weigh(const Tensor& scores, const Tensor& to_weights) const {
    static Kernels kernels("tensor_engine/cuda/kernels/attention.h");
    const DType dtype = of_.query.dtype();
    const auto result_for = [&](const Tensor& given) {
      return dtype == work_ || !given.defined() ? given : allocate(given.shape(), dtype);
    };
    const Tensor weights = result_for(scores);
    const Tensor to_scores = result_for(to_weights);
    gpu::AttentionArguments p{
        .scores = scores.raw_data(),
        .to_weights = address_of(to_weights),
        .weights = weights.raw_data(),
        .to_scores = address_of(to_scores),
        .rows = scores.numel() / keys_,
        .heads = of_.query.size(1),
        .queries = queries_,
        .keys = keys_,
        .first_query = first_,
        .scale = of_.scale,
        .causal = of_.causal,
        .mask = address_of(of_.mask),
        .mask_is_bool = of_.mask.defined() && of_.mask.dtype() == DType::boolean,
        .dropout_key = of_.dropout.key.bits(),
        .least = of_.dropout.least(),
        .kept_scale = of_.dropout.scale(),
        .all_keys = of_.key.size(2),
        .draws_per_key = cpu::draws_per_key(of_.query.size(2))};
    if (of_.mask.defined()) {
      std::ranges::copy(of_.mask.strides(), p.mask_strides);
    }
    launch_typed(kernels, "weigh_scores", dtype,
                 row_grid(p.rows, power_for(keys_ / 4, 1, gpu::kFoldThreads)), p);
    return {weights, to_scores};
  }

 private:
  Tensor as_matrices(const Tensor& contiguous) const {
    return contiguous.reshape({of_.key.size(0) * of_.key.size(1), -1, contiguous.size(3)});
  }

  const cpu::Attention& of_;
  DType work_;
  Int first_;
  Int queries_;
  Int keys_;
};

}  // namespace

Tensor attend(const cpu::Attention& attention) {
  const Tensor& query = attention.query;
  const Tensor key = packed(attention.key, query.dtype());
  const Tensor value = packed(attention.value, query.dtype());
  Tensor output = cpu::rows_like(query, value.size(3));
  for (Int first = 0; first < query.size(2);) {
    const Block block(attention, first);
    const Tensor weights = std::get<0>(block.weigh(block.pair_up(block.rows_of(query), key), {}));
    block.set_rows(output, weights, block.keys_of(value), 1);
    first = block.end();
  }
  return output;
}

std::tuple<Tensor, Tensor, Tensor> attend_backward(const cpu::Attention& attention,
                                                   const Tensor& grad) {
  const Tensor& query = attention.query;
  const DType work = cpu::compute_dtype(query.dtype());
  const Tensor key = packed(attention.key, query.dtype());
  const Tensor value = packed(attention.value, query.dtype());
  const Tensor to_query = allocate(query.shape(), work);
  const Tensor to_key = allocate(key.shape(), work);
  const Tensor to_value = allocate(value.shape(), work);
  fill(to_key, 0);
  fill(to_value, 0);
  for (Int first = 0; first < query.size(2);) {
    const Block block(attention, first);
    const Tensor queries = block.rows_of(query);
    const Tensor grads = converted(block.rows_of(grad), query.dtype());
    const auto [weights, to_scores] =
        block.weigh(block.pair_up(queries, key), block.pair_up(grads, value));
    block.set_rows(to_query, to_scores, block.keys_of(key), attention.scale);
    gemm(block.keys_of(to_key), transposed(to_scores), queries, attention.scale, 1);
    gemm(block.keys_of(to_value), transposed(weights), grads, 1, 1);
    first = block.end();
  }
  return {to_query, to_key, to_value};
}

}  // namespace hr::cuda
