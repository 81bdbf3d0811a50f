/// Scaled dot-product attention.
#include "tensor_engine/cpu/layers/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/core/thread_generator.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cuda/libraries/attention.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using cpu::Attention;
using Int = std::int64_t;
using Gradients = std::tuple<Tensor, Tensor, Tensor>;

constexpr std::string_view kName = "scaled_dot_product_attention";
constexpr double kNever = -std::numeric_limits<double>::infinity();

/// The primitives' arguments. A mask of numbers gets the dtype of their arithmetic.
Attention gathered(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                   double scale, bool causal, double dropout, Int draws) {
  Tensor spread;
  if (mask.defined()) {
    const DType dtype =
        mask.dtype() == DType::boolean ? mask.dtype() : cpu::compute_dtype(query.dtype());
    // One without dimensions may be on the CPU.
    spread = expand(to(to(mask, dtype), query.device()),
                    {query.size(0), query.size(1), query.size(2), key.size(2)});
  }
  return {
      query, key, value, spread, scale, causal, {dropout, Key(static_cast<std::uint64_t>(draws))}};
}

/// The same, all in that dtype.
Attention widened(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                  double scale, bool causal, double dropout, Int draws) {
  const DType work = cpu::compute_dtype(query.dtype());
  return gathered(to(query, work), to(key, work), to(value, work), mask, scale, causal, dropout,
                  draws);
}

// The same in plain operators, which hold the whole matrix of scores, for the gradients that the
// tiles do not give: the mask's, and those of higher orders.

Tensor with_heads(const Tensor& tensor, Int heads) {
  const Int own = tensor.size(-3);
  return own == heads ? tensor : repeat_interleave(tensor, heads / own, -3);
}

Tensor plain_weights(const Attention& of) {
  Tensor scores = matmul(of.query * of.scale, adjoint(with_heads(of.key, of.query.size(1))));
  if (of.mask.defined()) {
    scores = of.mask.dtype() == DType::boolean ? where(of.mask, scores, kNever) : scores + of.mask;
  }
  if (of.causal) {
    const Tensor every = new_ones(scores, {scores.size(2), scores.size(3)}, {DType::boolean});
    scores = where(tril(every), scores, kNever);
  }
  const Tensor blind = all(scores == kNever, -1, true);
  return masked_fill(softmax(masked_fill(scores, blind, 0), -1), blind, 0);
}

Tensor after_dropout(const Attention& of, const Tensor& weights) {
  if (of.dropout.probability == 0) {
    return weights;
  }
  const Int queries = weights.size(2);
  const Dims shape{weights.size(0), weights.size(1), weights.size(3), cpu::draws_per_key(queries)};
  const Tensor factors =
      _dropout_(new_ones(weights, shape), of.dropout.probability,
                static_cast<Int>(of.dropout.key.bits()), contiguous_strides(shape));
  return weights * adjoint(narrow(factors, 3, 0, queries));
}

Gradients plain_gradients(const Attention& of, const Tensor& grad) {
  const Int heads = of.query.size(1);
  const auto summed_in_groups = [&](const Tensor& each) {
    return sum(unflatten(each, 1, {of.key.size(1), heads / of.key.size(1)}), 2);
  };
  const Tensor weights = plain_weights(of);
  const Tensor to_weights = after_dropout(of, matmul(grad, adjoint(with_heads(of.value, heads))));
  const Tensor to_scores = _softmax_backward(to_weights, weights, -1, false) * of.scale;
  return {matmul(to_scores, with_heads(of.key, heads)),
          summed_in_groups(matmul(adjoint(to_scores), of.query)),
          summed_in_groups(matmul(adjoint(after_dropout(of, weights)), grad))};
}

[[noreturn]] void refuse_shapes(const Tensor& query, const Tensor& key, const Tensor& value) {
  throw Error(fmt::format(
      "{}: a query of shape {}, a key of shape {} and a value of shape {} do "
      "not fit together",
      kName, to_string(query.shape()), to_string(key.shape()), to_string(value.shape())));
}

void check_inputs(const Tensor& query, const Tensor& key, const Tensor& value, bool grouped) {
  cpu::require_dtype(kName, query.dtype(), cpu::kReals);
  require(key.dtype() == query.dtype() && value.dtype() == query.dtype(),
          "{} needs tensors of one dtype, not {}, {} and {}", kName, name_of(query.dtype()),
          name_of(key.dtype()), name_of(value.dtype()));
  if (std::min({query.dim(), key.dim(), value.dim()}) < (grouped ? 3 : 2) ||
      query.size(-1) != key.size(-1) || key.size(-2) != value.size(-2)) {
    refuse_shapes(query, key, value);
  }
  for (const Tensor* side : {&key, &value}) {
    if (grouped && side->size(-3) != query.size(-3)) {
      require(side->size(-3) > 0 && query.size(-3) % side->size(-3) == 0,
              "{}: {} heads of queries cannot share {} heads", kName, query.size(-3),
              side->size(-3));
    }
  }
}

/// The sizes before the matrices, with a 1 for the heads if they are `apart`.
Dims batch_of(const Tensor& tensor, bool apart = false) {
  Dims batch(std::span(tensor.shape().begin(), tensor.shape().end() - 2));
  if (apart) {
    batch[batch.size() - 1] = 1;
  }
  return batch;
}

Dims followed_by(Dims dims, std::initializer_list<Int> more) {
  for (const Int size : more) {
    dims.push_back(size);
  }
  return dims;
}

/// As [batch, heads, rows, columns], where the batch is all of `outer`.
Tensor in_four_dims(const Tensor& tensor, const Dims& outer, Int heads) {
  const Dims shape = followed_by(outer, {heads, tensor.size(-2), tensor.size(-1)});
  const Tensor spread = tensor.shape() == shape ? tensor : expand(tensor, shape);
  return shape.size() == 4
             ? spread
             : reshape(spread, {element_count(outer), heads, tensor.size(-2), tensor.size(-1)});
}

void check_mask(const Tensor& mask, const Dims& scores, DType dtype, bool causal) {
  require(!causal, "{}: give attn_mask or is_causal, but not both", kName);
  require(mask.dtype() == DType::boolean || mask.dtype() == DType::float32 || mask.dtype() == dtype,
          "{}: the mask must be bool, float32 or the query's {}, not {}", kName, name_of(dtype),
          name_of(mask.dtype()));
  bool fits = mask.shape().size() <= scores.size();
  for (Int back = 1; fits && back <= mask.dim(); ++back) {
    fits = mask.size(-back) == 1 || mask.size(-back) == *(scores.end() - back);
  }
  if (!fits) {
    throw Error(fmt::format("{}: a mask of shape {} does not fit scores of shape {}", kName,
                            to_string(mask.shape()), to_string(scores)));
  }
}

Tensor checked_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                         const Tensor& mask, double dropout, bool causal,
                         std::optional<double> given_scale, bool grouped) {
  check_inputs(query, key, value, grouped);
  require(dropout >= 0 && dropout <= 1, "{}: dropout_p must be from 0 to 1, not {}", kName,
          dropout);
  Dims batch;
  try {
    batch = broadcast_shapes(batch_of(query),
                             broadcast_shapes(batch_of(key, grouped), batch_of(value, grouped)));
  } catch (const Error&) {
    refuse_shapes(query, key, value);
  }
  const Dims outer = batch.empty() ? batch : batch.without(batch.size() - 1);
  const Int heads = batch.empty() ? 1 : batch[batch.size() - 1];
  const bool shares = grouped && key.size(-3) == value.size(-3) && heads > 0;
  const auto side = [&](const Tensor& tensor) {
    return shares ? in_four_dims(tensor, outer, key.size(-3))
                  : in_four_dims(grouped ? with_heads(tensor, heads) : tensor, outer, heads);
  };
  const Tensor q = in_four_dims(query, outer, heads);
  const Tensor k = side(key);
  const Tensor v = side(value);
  Tensor m;
  if (mask.defined()) {
    check_mask(mask, followed_by(batch, {q.size(2), k.size(2)}), q.dtype(), causal);
    m = outer.size() < 2 || mask.dim() < 4 ? mask : in_four_dims(mask, outer, mask.size(-3));
  }
  const double scale =
      given_scale.value_or(1 / std::sqrt(static_cast<double>(std::max<Int>(q.size(3), 1))));
  const Int draws = dropout > 0 ? static_cast<Int>(current_generator().next_key().bits()) : 0;
  Tensor output;
  if (q.numel() == 0 || k.numel() == 0 || v.numel() == 0 ||
      (m.defined() && m.requires_grad() && is_grad_enabled())) {
    const Attention of = widened(q, k, v, m, scale, causal, dropout, draws);
    output =
        to(matmul(after_dropout(of, plain_weights(of)), with_heads(of.value, heads)), q.dtype());
  } else {
    output = std::get<0>(_attention(q, k, v, m, scale, causal, dropout, draws));
  }
  // Only here does PyTorch's result follow the layout of the query.
  if (query.shape() == output.shape() && key.dim() == 4 && dropout == 0) {
    return output;
  }
  const Dims shape = followed_by(batch, {q.size(2), v.size(3)});
  return shape.size() == 4 ? contiguous(output) : view(contiguous(output), shape);
}

const Definitions kDefinitions([] {
  define(
      "_attention(Tensor query, Tensor key, Tensor value, Tensor? mask, float scale, bool causal, "
      "float dropout, int draws) -> (output, statistics)",
      "Attention on tensors of four dimensions that fit and have elements.")
      .kernel([](const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 double scale, bool causal, double dropout, Int draws) {
        const auto [output, statistics] =
            cpu::attend(widened(query, key, value, mask, scale, causal, dropout, draws));
        return std::tuple(cpu::converted(output, query.dtype()), statistics);
      })
      .on_gpu([](const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 double scale, bool causal, double dropout, Int draws) {
        return std::tuple(
            cuda::attend(gathered(query, key, value, mask, scale, causal, dropout, draws)),
            allocate({0}, cpu::compute_dtype(query.dtype())));
      })
      .derivative(
          "query, key, value: query, key, value, mask, output, statistics, scale, causal, dropout, "
          "draws",
          [](const Tensor& grad, const Tensor& query, const Tensor& key, const Tensor& value,
             const Tensor& mask, const Tensor& output, const Tensor& statistics, double scale,
             bool causal, double dropout, Int draws) {
            if (is_grad_enabled()) {
              return plain_gradients(
                  widened(query, key, value, mask, scale, causal, dropout, draws),
                  to(grad, statistics.dtype()));
            }
            return _attention_backward(grad, query, key, value, mask, output, statistics, scale,
                                       causal, dropout, draws);
          })
      .constant("mask");

  define(
      "_attention_backward(Tensor grad, Tensor query, Tensor key, Tensor value, Tensor? mask, "
      "Tensor output, Tensor statistics, float scale, bool causal, float dropout, int draws) -> "
      "(to_query, to_key, to_value)",
      "The gradients of `_attention`, in the dtype of its arithmetic.")
      .kernel([](const Tensor& grad, const Tensor& query, const Tensor& key, const Tensor& value,
                 const Tensor& mask, const Tensor& output, const Tensor& statistics, double scale,
                 bool causal, double dropout, Int draws) {
        const DType work = statistics.dtype();
        return cpu::attend_backward(widened(query, key, value, mask, scale, causal, dropout, draws),
                                    cpu::converted(grad, work), cpu::converted(output, work),
                                    cpu::packed(statistics, work));
      })
      .on_gpu([](const Tensor& grad, const Tensor& query, const Tensor& key, const Tensor& value,
                 const Tensor& mask, const Tensor& /*output*/, const Tensor& /*statistics*/,
                 double scale, bool causal, double dropout, Int draws) {
        return cuda::attend_backward(
            gathered(query, key, value, mask, scale, causal, dropout, draws), grad);
      });

  define(
      "nn.scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, "
      "Tensor? attn_mask=None, float dropout_p=0.0, bool is_causal=False, *, float? scale=None, "
      "bool enable_gqa=False)",
      "`softmax(query @ key.mT * scale + attn_mask) @ value`, without holding all the scores.")
      .composite(checked_attention)
      .autocast(Precision::low);
});

}  // namespace
}  // namespace hr::ops
