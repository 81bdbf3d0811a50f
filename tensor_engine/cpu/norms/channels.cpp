/// Either direction takes two sums over each cell, which is a channel of a sample or of the whole
/// batch, makes a linear map for the cell from those of its set, and applies that.
#include "tensor_engine/cpu/norms/channels.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/simd.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

/// The memory as (samples, rows, channels, run), where the whole batch may be one sample.
struct Cells {
  Cells(const Tensor& input, Int groups)
      : samples(groups == kWholeBatch ? 1 : input.size(0)),
        channels(input.size(1)),
        run(input.is_contiguous() ? input.numel() / input.size(0) / channels : 1),
        rows(input.numel() / samples / channels / run),
        members(groups == kWholeBatch ? 1 : channels / groups) {}

  Int count() const { return samples * channels; }
  Int sets() const { return count() / members; }
  Int set_size() const { return members * rows * run; }
  Int width() const { return channels * run; }
  Int start(Int cell) const { return cell / channels * rows * width() + cell % channels * run; }

  Int samples;
  Int channels;
  Int run;
  Int rows;

  /// How many adjacent cells make a set.
  Int members;
};

/// `(x - center) * slope + offset`, and backward also `grad * gain`.
template <class T>
struct Map {
  T center;
  T slope;
  T offset;
  T gain;
};

/// `grad` is `x` in a forward pass, which does not read it.
template <class T>
struct Place {
  const T* x;
  const T* grad;
  T* out;

  Place operator+(Int step) const { return {x + step, grad + step, out + step}; }
};

template <bool kBackward, class T>
SumPair term(Place<T> at, Int i, T center) {
  if constexpr (kBackward) {
    return {at.grad[i], at.grad[i] * (at.x[i] - center)};
  } else {
    return deviation_of(at.x[i], center);
  }
}

template <bool kBackward, class T>
void apply(Place<T> at, Int i, const Map<T>& map) {
  const T value = (at.x[i] - map.center) * map.slope + map.offset;
  at.out[i] = kBackward ? value + at.grad[i] * map.gain : value;
}

template <bool kBackward, class T>
SumPair sum_runs(Place<T> at, Cells cells, T center) {
  LaneSums sums;
  for (Int row = 0; row < cells.rows; ++row) {
    const Place<T> run = at + row * cells.width();
    sums.add(cells.run, [&](Int i) { return term<kBackward>(run, i, center); });
  }
  return sums.total();
}

template <bool kBackward, class T>
void map_runs(Place<T> at, Cells cells, Map<T> map) {
  for (Int row = 0; row < cells.rows; ++row) {
    const Place<T> run = at + row * cells.width();
    HR_INDEPENDENT
    for (Int i = 0; i < cells.run; ++i) {
      apply<kBackward>(run, i, map);
    }
  }
}

/// `sums` is a row of the first sums and one of the second.
template <bool kBackward, class T>
void sum_columns(Place<T> at, Int rows, Int width, const T* centers, double* sums) {
  const auto add = [&](const auto& of_column) {
    HR_INDEPENDENT
    for (Int i = 0; i < width; ++i) {
      const SumPair value = of_column(i);
      sums[i] += value.first;
      sums[width + i] += value.second;
    }
  };
  Int row = 0;
  const auto one = [&](Int down, Int i) {
    return term<kBackward>(at, (row + down) * width + i, centers[i]);
  };
  for (; row + 4 <= rows; row += 4) {
    add([&](Int i) { return (one(0, i) + one(1, i)) + (one(2, i) + one(3, i)); });
  }
  for (; row < rows; ++row) {
    add([&](Int i) { return one(0, i); });
  }
}

/// `maps` has a row for each member of Map.
template <bool kBackward, class T>
void map_columns(Place<T> at, Int rows, Int width, const T* maps) {
  for (Int row = 0; row < rows; ++row) {
    const Place<T> line = at + row * width;
    HR_INDEPENDENT
    for (Int i = 0; i < width; ++i) {
      apply<kBackward>(line, i,
                       {maps[i], maps[width + i], maps[2 * width + i], maps[3 * width + i]});
    }
  }
}

/// One direction's work. The caller first sets the center of each map.
template <bool kBackward, class T>
class Pass {
 public:
  Pass(const Cells& cells, Place<T> at)
      : maps(static_cast<std::size_t>(cells.count())), sums(maps.size()), cells_(cells), at_(at) {}

  /// `finish(set)` completes the maps of a set from its sums. Without it there are no sums, and
  /// without `mapped` no result.
  void run(const std::function<void(Int)>& finish, bool mapped = true) {
    if (cells_.rows == 1 || cells_.run >= 2 * kSumLanes) {
      by_sets(finish, mapped);
      return;
    }
    if (finish) {
      sum_by_columns();
      for (Int set = 0; set < cells_.sets(); ++set) {
        finish(set);
      }
    }
    if (mapped) {
      map_by_columns();
    }
  }

  std::vector<Map<T>> maps;
  std::vector<SumPair> sums;

 private:
  /// A set is mapped while it is still in the cache.
  void by_sets(const std::function<void(Int)>& finish, bool mapped) {
    const auto sum = at_best_level<sum_runs<kBackward, T>>();
    const auto map = at_best_level<map_runs<kBackward, T>>();
    parallel_for(cells_.sets(), grain_for(cells_.set_size()), [&](Int begin, Int end) {
      for (Int set = begin; set < end; ++set) {
        const Int first = set * cells_.members;
        if (finish) {
          for (Int cell = first; cell < first + cells_.members; ++cell) {
            sums[cell] = sum(at_ + cells_.start(cell), cells_, maps[cell].center);
          }
          finish(set);
        }
        for (Int cell = first; mapped && cell < first + cells_.members; ++cell) {
          map(at_ + cells_.start(cell), cells_, maps[cell]);
        }
      }
    });
  }

  /// The maps as `map_columns` takes them, for each sample.
  std::vector<T> column_maps() const {
    const Int width = cells_.width();
    std::vector<T> columns(static_cast<std::size_t>(cells_.samples * 4 * width));
    T* next = columns.data();
    for (Int first = 0; first < cells_.count(); first += cells_.channels) {
      for (const auto member : {&Map<T>::center, &Map<T>::slope, &Map<T>::offset, &Map<T>::gain}) {
        for (Int cell = first; cell < first + cells_.channels; ++cell) {
          next = std::fill_n(next, cells_.run, maps[cell].*member);
        }
      }
    }
    return columns;
  }

  // Rows are cut into blocks by the shape alone, so that sums do not depend on the threads.
  Int block_rows() const {
    return std::max({Int{32}, grain_for(cells_.width()), pieces_of(cells_.rows, 16)});
  }
  Int blocks() const { return pieces_of(cells_.rows, block_rows()); }

  /// Calls `body(block, start, rows, maps)` for the blocks of all samples.
  template <class Body>
  void for_each_block(const Body& body) const {
    const std::vector<T> columns = column_maps();
    const Int width = cells_.width();
    const Int height = std::min(block_rows(), cells_.rows);
    const Int each = blocks();
    parallel_for(cells_.samples * each, grain_for(height * width), [&](Int begin, Int end) {
      for (Int block = begin; block < end; ++block) {
        const Int sample = block / each;
        const Int row = block % each * height;
        body(block, at_ + (sample * cells_.rows + row) * width, std::min(height, cells_.rows - row),
             columns.data() + sample * 4 * width);
      }
    });
  }

  void sum_by_columns() {
    const Int width = cells_.width();
    const Int each = blocks();
    // A gap keeps the sums of two threads out of one cache line.
    const Int pitch = 2 * width + kSumLanes;
    const Tensor parts = allocate({cells_.samples * each, pitch}, DType::float64);
    auto* const first = parts.data<double>();
    const auto sum = at_best_level<sum_columns<kBackward, T>>();
    for_each_block([&](Int block, Place<T> start, Int rows, const T* centers) {
      std::fill_n(first + block * pitch, 2 * width, 0.0);
      sum(start, rows, width, centers, first + block * pitch);
    });
    for (Int block = 0; block < cells_.samples * each; ++block) {
      const double* part = first + block * pitch;
      SumPair* totals = sums.data() + block / each * cells_.channels;
      for (Int channel = 0; channel < cells_.channels; ++channel) {
        for (Int i = 0; i < cells_.run; ++i, ++part) {
          totals[channel] = totals[channel] + SumPair{part[0], part[width]};
        }
      }
    }
  }

  void map_by_columns() const {
    const auto map = at_best_level<map_columns<kBackward, T>>();
    for_each_block([&](Int /*block*/, Place<T> start, Int rows, const T* columns) {
      map(start, rows, cells_.width(), columns);
    });
  }

  Cells cells_;
  Place<T> at_;
};

Tensor laid_out_like(const Tensor& input) {
  return allocate(input.shape(), strides_like(input), input.dtype());
}

template <class T>
Normalized forward(const Tensor& input, const T* weight, const T* bias, const Cells& cells,
                   double eps, double* variance) {
  Normalized result{laid_out_like(input), allocate({cells.sets()}, input.dtype()),
                    allocate({cells.sets()}, input.dtype())};
  const T* x = input.data<T>();
  T* mean = result.mean.data<T>();
  T* scale = result.scale.data<T>();
  Pass<false, T> pass(cells, {x, x, result.output.data<T>()});
  for (Int first = 0; first < cells.count(); first += cells.members) {
    std::fill_n(pass.maps.begin() + first, cells.members, Map<T>{x[cells.start(first)]});
  }
  pass.run([&](Int set) {
    const Int first = set * cells.members;
    SumPair total;
    for (Int cell = first; cell < first + cells.members; ++cell) {
      total = total + pass.sums[cell];
    }
    const Moments moments(total, pass.maps[first].center, static_cast<double>(cells.set_size()));
    mean[set] = static_cast<T>(moments.mean);
    scale[set] = static_cast<T>(1 / std::sqrt(moments.variance + eps));
    variance[set] = moments.variance;
    const Int channel = first % cells.channels;
    for (Int i = 0; i < cells.members; ++i) {
      pass.maps[first + i] = {mean[set], scale[set] * weight[channel + i], bias[channel + i]};
    }
  });
  return result;
}

/// `map_of(channel)` applied to `input`, into `output`.
template <class T, class MapOf>
void map_channels(const Tensor& output, const Tensor& input, const MapOf& map_of) {
  // Long runs are fastest in the order of memory, which is sample by sample.
  const Cells whole(input, kWholeBatch);
  const Cells cells = whole.run >= 256 ? Cells(input, whole.channels) : whole;
  Pass<false, T> pass(cells, {input.data<T>(), input.data<T>(), output.data<T>()});
  for (Int cell = 0; cell < cells.count(); ++cell) {
    pass.maps[cell] = map_of(cell % cells.channels);
  }
  pass.run(nullptr);
}

template <class T>
NormGradients backward(const Tensor& grad, const Tensor& input, const T* weight, const T* mean,
                       const T* scale, const Cells& cells, bool from_input) {
  NormGradients result{laid_out_like(input), allocate({cells.channels}, input.dtype()),
                       allocate({cells.channels}, input.dtype())};
  Pass<true, T> pass(cells, {input.data<T>(), grad.data<T>(), result.input.data<T>()});
  for (Int set = 0; set < cells.sets(); ++set) {
    std::fill_n(pass.maps.begin() + set * cells.members, cells.members, Map<T>{mean[set]});
  }
  const auto finish = [&](Int set) {
    const Int first = set * cells.members;
    const T* weights = weight + first % cells.channels;
    SumPair total;
    for (Int i = 0; i < cells.members; ++i) {
      SumPair& sums = pass.sums[first + i];
      sums.second *= scale[set];
      total = total + SumPair{sums.first * weights[i], sums.second * weights[i]};
    }
    const double share = -scale[set] / static_cast<double>(cells.set_size());
    for (Int i = 0; i < cells.members; ++i) {
      pass.maps[first + i] = {mean[set], static_cast<T>(total.second * share * scale[set]),
                              static_cast<T>(total.first * share), scale[set] * weights[i]};
    }
  };
  pass.run(finish, from_input);
  if (!from_input) {
    map_channels<T>(result.input, grad, [&](Int i) { return Map<T>{0, scale[i] * weight[i]}; });
  }
  T* to_weight = result.weight.data<T>();
  T* to_bias = result.bias.data<T>();
  for (Int channel = 0; channel < cells.channels; ++channel) {
    SumPair total;
    for (Int cell = channel; cell < cells.count(); cell += cells.channels) {
      total = total + pass.sums[cell];
    }
    to_bias[channel] = static_cast<T>(total.first);
    to_weight[channel] = static_cast<T>(total.second);
  }
  return result;
}

}  // namespace

Normalized normalize_channels(const Tensor& input, const Tensor& weight, const Tensor& bias,
                              Int groups, double eps, const Tensor& variance) {
  return switch_dtype<kFloats>("normalisation", input.dtype(), [&]<class T>(T) {
    return forward(input, weight.data<T>(), bias.data<T>(), Cells(input, groups), eps,
                   variance.data<double>());
  });
}

Tensor scale_channels(const Tensor& input, const Tensor& weight, const Tensor& bias,
                      const Tensor& mean, const Tensor& scale) {
  Tensor output = laid_out_like(input);
  switch_dtype<kFloats>("normalisation", input.dtype(), [&]<class T>(T) {
    const std::array of{mean.data<T>(), scale.data<T>(), weight.data<T>(), bias.data<T>()};
    map_channels<T>(output, input,
                    [&](Int i) { return Map<T>{of[0][i], of[1][i] * of[2][i], of[3][i]}; });
  });
  return output;
}

NormGradients normalize_channels_backward(const Tensor& grad, const Tensor& input,
                                          const Tensor& weight, const Tensor& mean,
                                          const Tensor& scale, Int groups, bool from_input) {
  return switch_dtype<kFloats>("normalisation", input.dtype(), [&]<class T>(T) {
    return backward<T>(grad, input, weight.data<T>(), mean.data<T>(), scale.data<T>(),
                       Cells(input, groups), from_input);
  });
}

}  // namespace hr::cpu
