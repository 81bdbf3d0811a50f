#include "tensor_engine/ops/products/einsum.h"

#include <algorithm>
#include <limits>
#include <map>

#include "base/text.h"
#include "tensor_engine/ops/kit.h"
#include "tensor_engine/ops/products/subscripts.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;

Int place_of(const Dims& labels, Int label) {
  return std::ranges::find(labels, label) - labels.begin();
}

bool has(const Dims& labels, Int label) {
  return std::ranges::find(labels, label) != labels.end();
}

Dims joined(std::initializer_list<const Dims*> parts) {
  Dims all;
  for (const Dims* part : parts) {
    for (const Int value : *part) {
      all.push_back(value);
    }
  }
  return all;
}

Tensor arranged(const Labelled& term, const Dims& labels) {
  Dims order = labels;
  for (Int& label : order) {
    label = place_of(term.labels, label);
  }
  return labels == term.labels ? term.tensor : permute(term.tensor, order);
}

class Contraction {
 public:
  Contraction(std::vector<Labelled> terms, const Dims& output)
      : terms_(std::move(terms)), output_(output) {
    for (const Labelled& term : terms_) {
      for (std::size_t d = 0; d < term.labels.size(); ++d) {
        Int& size = sizes_.try_emplace(term.labels[d], 1).first->second;
        size = size == 1 ? term.tensor.shape()[d] : size;
      }
    }
    // A dimension that broadcasts is as good as absent.
    for (Labelled& term : terms_) {
      for (std::size_t d = term.labels.size(); d-- > 0;) {
        if (term.tensor.shape()[d] != sizes_[term.labels[d]]) {
          term = {squeeze(term.tensor, d), term.labels.without(d)};
        }
      }
      for (const Int label : term.labels) {
        ++uses_[label];
      }
    }
    for (const Int label : output) {
      ++uses_[label];
    }
  }

  Tensor run() {
    for (Labelled& term : terms_) {
      sum_own_labels(term);
    }
    while (terms_.size() > 1) {
      const auto [i, j] = best_pair();
      terms_[i] = multiply(terms_[i], terms_[j]);
      terms_.erase(terms_.begin() + static_cast<std::ptrdiff_t>(j));
    }
    return arranged(terms_[0], output_);
  }

 private:
  void sum_own_labels(Labelled& term) {
    Dims dims;
    Dims kept;
    for (std::size_t d = 0; d < term.labels.size(); ++d) {
      if (uses_[term.labels[d]] == 1) {
        dims.push_back(static_cast<Int>(d));
      } else {
        kept.push_back(term.labels[d]);
      }
    }
    if (!dims.empty()) {
      term = {sum(term.tensor, dims), kept};
    }
  }

  /// Greedily, the two whose product frees the most memory. Outer products come last.
  std::pair<std::size_t, std::size_t> best_pair() {
    // Past this many terms, only the first's partners are tried.
    constexpr std::size_t kMostTerms = 32;
    std::pair<std::size_t, std::size_t> best{0, 1};
    std::pair least{true, std::numeric_limits<double>::infinity()};
    for (std::size_t i = 0; i < (terms_.size() > kMostTerms ? 1 : terms_.size()); ++i) {
      for (std::size_t j = i + 1; j < terms_.size(); ++j) {
        const auto first = static_cast<double>(terms_[i].tensor.numel());
        const auto second = static_cast<double>(terms_[j].tensor.numel());
        double size = first * second;
        bool apart = true;
        for (const Int label : terms_[i].labels) {
          if (has(terms_[j].labels, label)) {
            const auto shared = static_cast<double>(std::max<Int>(sizes_[label], 1));
            size /= uses_[label] == 2 ? shared * shared : shared;
            apart = false;
          }
        }
        if (const std::pair cost{apart, size - first - second}; cost < least) {
          least = cost;
          best = {i, j};
        }
      }
    }
    return best;
  }

  Dims shape_of(Dims labels) {
    for (Int& label : labels) {
      label = sizes_[label];
    }
    return labels;
  }

  Labelled multiply(const Labelled& a, const Labelled& b) {
    Dims batch;
    Dims summed;
    Dims rows;
    Dims columns;
    for (const Int label : a.labels) {
      (!has(b.labels, label) ? rows : --uses_[label] == 1 ? summed : batch).push_back(label);
    }
    for (const Int label : b.labels) {
      if (!has(a.labels, label)) {
        columns.push_back(label);
      }
    }
    const auto size = [&](const Dims& labels) { return element_count(shape_of(labels)); };
    const Tensor left = reshape(arranged(a, joined({&batch, &rows, &summed})),
                                {size(batch), size(rows), size(summed)});
    const Tensor right = reshape(arranged(b, joined({&batch, &summed, &columns})),
                                 {size(batch), size(summed), size(columns)});
    const Dims labels = joined({&batch, &rows, &columns});
    return {reshape(summed.empty() ? left * right : bmm(left, right), shape_of(labels)), labels};
  }

  std::vector<Labelled> terms_;
  Dims output_;
  std::map<Int, Int> sizes_;

  /// How many terms have each label, with the output counted as one.
  std::map<Int, Int> uses_;
};

/// Takes the diagonal wherever a label is repeated.
Labelled without_repeats(Labelled term) {
  for (std::size_t d = 0; d < term.labels.size(); ++d) {
    const Int label = term.labels[d];
    const Int first = place_of(term.labels, label);
    const auto second = static_cast<Int>(d);
    if (first < second) {
      require(term.tensor.size(first) == term.tensor.size(second),
              "einsum: '{}' is repeated in one operand, with the sizes {} and {}",
              static_cast<char>(label), term.tensor.size(first), term.tensor.size(second));
      term = {movedim(diagonal(term.tensor, 0, first, second), -1, first), term.labels.without(d)};
      --d;
    }
  }
  return term;
}

}  // namespace

Tensor contract(std::vector<Labelled> terms, const Dims& output) {
  const DType dtype = terms[0].tensor.dtype();
  const bool alike = std::ranges::all_of(
      terms, [&](const Labelled& term) { return term.tensor.dtype() == dtype; });
  // A sum of small integers is int64, so where there are products they all must be.
  const bool widens = terms.size() > 1 && alike && is_integral(dtype);
  for (Labelled& term : terms) {
    term.tensor = widens ? to(term.tensor, DType::int64) : term.tensor;
  }
  const Tensor result = Contraction(std::move(terms), output).run();
  return widens ? to(result, dtype) : result;
}

Tensor evaluate_equation(const std::string& equation, const std::vector<Tensor>& operands) {
  std::vector<Int> ranks(operands.size());
  std::ranges::transform(operands, ranks.begin(), &Tensor::dim);
  const Subscripts subscripts = parse_subscripts(equation, ranks);
  std::vector<Labelled> terms;
  std::map<Int, Int> sizes;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Labelled& term = terms.emplace_back(without_repeats({operands[i], subscripts.inputs[i]}));
    for (std::size_t d = 0; d < term.labels.size(); ++d) {
      const Int own = term.tensor.shape()[d];
      Int& size = sizes.try_emplace(term.labels[d], 1).first->second;
      if (size != own && size != 1 && own != 1) {
        throw Error(fmt::format(
            "einsum: in {}, the size {} of operand {} does not broadcast with {} in an earlier one",
            quote(equation), own, i, size));
      }
      size = size == 1 ? own : size;
    }
  }
  return contract(std::move(terms), subscripts.output);
}

}  // namespace hr::ops
