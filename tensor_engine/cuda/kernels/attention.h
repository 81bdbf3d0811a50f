/// All that attention does between its products of matrices: the scale, the mask, the softmax and
/// dropout, and their derivatives. A RowTeam takes the scores of one query.
#pragma once

#include "tensor_engine/cuda/kernels/teams.h"
#include "tensor_engine/elements/philox.h"

namespace hr::gpu {

/// The matrices are [batch, heads, queries, keys] without gaps, for one block of the queries.
struct AttentionArguments {
  /// In the compute type. The second is null in the forward pass.
  void* scores;
  const void* to_weights;

  /// The results, of T. Each may lie over the one above.
  void* weights;
  void* to_scores;
  int64_t rows;
  int64_t heads;
  int64_t queries;
  int64_t keys;
  int64_t first_query;
  double scale;
  bool causal;

  /// Null, or of all the queries: bools, or numbers of the compute type.
  const void* mask;
  bool mask_is_bool;
  int64_t mask_strides[4];

  /// See cpu::Attention::dropout. No element is dropped if `least` is 0.
  uint64_t dropout_key;
  uint32_t least;
  double kept_scale;
  int64_t all_keys;
  int64_t draws_per_key;
};

#ifdef HR_GPU_CODE

template <class T>
__global__ void __launch_bounds__(kFoldThreads) weigh_scores(const AttentionArguments p) {
  using Work = element::ComputeType<T>;
  constexpr Work kNever = -element::kInfinity<Work>;
  for_each_line<RowTeam>(p.rows, [&](int64_t row, bool live) {
    const int64_t head = row / p.queries;
    const int64_t query = p.first_query + row % p.queries;
    const int64_t start = row * p.keys;
    Work* const scores = static_cast<Work*>(p.scores) + start;
    const auto for_each_key = [&](auto visit) {
      for (int64_t key = RowTeam::lane(); key < (live ? p.keys : 0); key += RowTeam::size()) {
        visit(key);
      }
    };
    const auto kept = [&](int64_t key) -> Work {
      const int64_t draw = (head * p.all_keys + key) * p.draws_per_key + query;
      return p.least == 0 || element::philox_block(p.dropout_key, draw / 4)[draw % 4] >= p.least
                 ? static_cast<Work>(p.kept_scale)
                 : 0;
    };
    const auto to_weight = [&](int64_t key) {
      return static_cast<const Work*>(p.to_weights)[start + key];
    };

    const int64_t mask_row = head / p.heads * p.mask_strides[0] +
                             head % p.heads * p.mask_strides[1] + query * p.mask_strides[2];
    Work largest = kNever;
    for_each_key([&](int64_t key) {
      Work score = p.causal && key > query ? kNever : scores[key] * static_cast<Work>(p.scale);
      const int64_t at = mask_row + key * p.mask_strides[3];
      if (p.mask_is_bool) {
        score = static_cast<const uint8_t*>(p.mask)[at] != 0 ? score : kNever;
      } else if (p.mask != nullptr) {
        score += static_cast<const Work*>(p.mask)[at];
      }
      scores[key] = score;
      largest = score > largest ? score : largest;
    });
    largest = RowTeam::fold(largest, [](Work a, Work b) { return a > b ? a : b; });

    // A query that has no key gets weights of zero.
    const Work shift = largest == kNever ? 0 : largest;
    TwoSums<Work> sums{};
    for_each_key([&](int64_t key) {
      const Work power = std::exp(scores[key] - shift);
      sums.first += power;
      sums.second += p.to_weights == nullptr ? 0 : power * to_weight(key) * kept(key);
    });
    sums = team_sum(sums);
    const Work share = sums.first == 0 ? 0 : 1 / sums.first;

    for_each_key([&](int64_t key) {
      const Work weight = std::exp(scores[key] - shift) * share;
      const Work factor = kept(key);
      if (p.to_weights != nullptr) {
        static_cast<T*>(p.to_scores)[start + key] =
            static_cast<T>(weight * (to_weight(key) * factor - sums.second * share));
      }
      static_cast<T*>(p.weights)[start + key] = static_cast<T>(weight * factor);
    });
  });
}

#endif

}  // namespace hr::gpu
