/// An interpreter of pipes that holds whole epochs in lists and defers nothing. A sample that has
/// failed is None here, and so is any that holds one.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "datapipes/stages/options.h"
#include "sampler/permutation.h"

namespace hr::testing::naive {

inline bool has_failed(const Value& x) {
  return x.is_none() || (x.is_sequence() && std::ranges::any_of(x.items(), has_failed));
}

inline List through_buffer(const List& input, std::size_t size, Key key) {
  List buffer;
  List output;
  for (std::size_t read = 0; output.size() < input.size(); buffer.pop_back()) {
    while (buffer.size() < size && read < input.size()) {
      buffer.push_back(input[read++]);
    }
    std::swap(buffer[Rng(key.fold(output.size())).below(buffer.size())], buffer.back());
    output.push_back(buffer.back());
  }
  return output;
}

/// Gives `close` each run of sound samples that weighs `capacity`, and the rest.
inline List in_windows(const List& input, std::size_t capacity,
                       const std::function<std::size_t(const Value&)>& weight,
                       const std::function<List(List, std::uint64_t)>& close) {
  List output;
  List window;
  std::size_t total = 0;
  std::uint64_t number = 0;
  const auto flush = [&] {
    std::ranges::copy(close(std::exchange(window, {}), number++), std::back_inserter(output));
    total = 0;
  };
  for (const Value& sample : input) {
    if (has_failed(sample)) {
      output.emplace_back();
    } else if (weight(sample) > 0) {
      window.push_back(sample);
      total += weight(sample);
    }
    if (total >= capacity) {
      flush();
    }
  }
  flush();
  return output;
}

inline std::size_t length_of(const Value& list) {
  return list.items().size();
}

inline List bucketed(List input, std::size_t budget, std::size_t buffer, Key key) {
  for (Value& sample : input) {
    sample = has_failed(sample) || length_of(sample) > budget ? Value() : sample;
  }
  const auto close = [&](List window, std::uint64_t number) {
    std::ranges::stable_sort(window, {}, length_of);
    List batches;
    for (const Value& sample : window) {
      const std::size_t longest = std::max<std::size_t>(length_of(sample), 1);
      if (batches.empty() || (length_of(batches.back()) + 1) * longest > budget) {
        batches.emplace_back(List());
      }
      batches.back().items().push_back(sample);
    }
    List shuffled;
    shuffled.reserve(batches.size());
    for (std::size_t i = 0; i < batches.size(); ++i) {
      shuffled.push_back(batches[Permutation(batches.size(), key.fold(number))[i]]);
    }
    return shuffled;
  };
  return in_windows(input, buffer, [](const Value& /*x*/) { return 1; }, close);
}

/// The tokens of these segments, then their numbers, and then their positions.
inline Value row_of(const std::vector<List>& segments, std::size_t length) {
  List row(3 * length, 0);
  std::size_t at = 0;
  for (std::size_t number = 0; number < segments.size(); ++number) {
    for (std::size_t i = 0; i < segments[number].size(); ++i, ++at) {
      row[at] = segments[number][i];
      row[length + at] = number + 1;
      row[2 * length + at] = i;
    }
  }
  return row;
}

inline List packed_densely(const List& input, std::size_t length) {
  List output;
  std::vector<List> segments;
  std::size_t used = 0;
  for (const Value& sample : input) {
    if (has_failed(sample)) {
      output.emplace_back();
      continue;
    }
    for (std::size_t i = 0; i < length_of(sample); ++i) {
      if (i == 0 || used == 0) {
        segments.emplace_back();
      }
      segments.back().push_back(sample[i]);
      if (++used == length) {
        output.push_back(row_of(std::exchange(segments, {}), std::exchange(used, 0)));
      }
    }
  }
  if (used > 0) {
    output.push_back(row_of(segments, length));
  }
  return output;
}

inline List best_fit(const List& window, std::size_t length) {
  std::vector<List> pieces;
  for (const Value& sample : window) {
    for (std::size_t i = 0; i < length_of(sample); ++i) {
      if (i % length == 0) {
        pieces.emplace_back();
      }
      pieces.back().push_back(sample[i]);
    }
  }
  std::vector<std::vector<std::size_t>> rows;
  std::vector<std::size_t> used;
  for (std::size_t size = length; size > 0; --size) {
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      if (pieces[i].size() != size) {
        continue;
      }
      std::size_t best = rows.size();
      for (std::size_t row = 0; row < rows.size(); ++row) {
        const bool fuller = best == rows.size() || used[row] > used[best];
        best = used[row] + size <= length && fuller ? row : best;
      }
      rows.resize(std::max(rows.size(), best + 1));
      used.resize(rows.size());
      rows[best].insert(std::ranges::upper_bound(rows[best], i), i);
      used[best] += size;
    }
  }
  std::ranges::sort(rows);
  List output;
  for (const std::vector<std::size_t>& row : rows) {
    std::vector<List> segments(row.size());
    std::ranges::transform(row, segments.begin(), [&](std::size_t i) { return pieces[i]; });
    output.push_back(row_of(segments, length));
  }
  return output;
}

inline List packed(List input, std::size_t length, const PackOptions& options) {
  if (options.dense) {
    return packed_densely(input, length);
  }
  for (Value& sample : input) {
    if (!has_failed(sample) && length_of(sample) > length && options.overlong != Overlong::split) {
      sample.items().resize(options.overlong == Overlong::drop ? 0 : length);
      sample = options.overlong == Overlong::error ? Value() : sample;
    }
  }
  return in_windows(input, length * static_cast<std::size_t>(options.buffer_rows), length_of,
                    [&](const List& window, std::uint64_t) { return best_fit(window, length); });
}

/// `pass(i, k)` is pass k over source i.
inline List mixed(const std::function<List(std::size_t, std::uint64_t)>& pass,
                  const MixOptions& options, Key key) {
  std::vector<double> weights = options.weights;
  std::vector<List> rests;
  std::vector<std::uint64_t> passes(weights.size());
  std::vector<bool> ended;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    rests.push_back(pass(i, 0));
    ended.push_back(weights[i] == 0);
  }
  List output;
  for (std::uint64_t draw = 0;; ++draw) {
    std::vector<double> sums(weights.size());
    std::partial_sum(weights.begin(), weights.end(), sums.begin());
    const double point = Rng(key.fold(draw)).uniform() * sums.back();
    const auto i = static_cast<std::size_t>(std::ranges::upper_bound(sums, point) - sums.begin());
    if (rests[i].empty()) {
      ended[i] = true;
      if (options.on_end == OnEnd::stop || std::ranges::count(ended, false) == 0) {
        return output;
      }
      rests[i] = options.on_end == OnEnd::restart ? pass(i, ++passes[i]) : List();
    }
    if (rests[i].empty()) {
      weights[i] = 0;
    } else {
      output.push_back(rests[i].front());
      rests[i].erase(rests[i].begin());
    }
  }
}

}  // namespace hr::testing::naive
