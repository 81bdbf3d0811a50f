#include "tensor_engine/summary/histogram.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <stdexcept>

#include "base/text.h"
#include "tensor_engine/summary/values.h"

namespace hr::summary {
namespace {

using Numbers = std::vector<double>;
using Values = std::span<const double>;

constexpr double kMostBins = 1 << 24;

[[noreturn]] void refuse(std::string_view cause) {
  throw std::invalid_argument(fmt::format("add_histogram: {}", cause));
}

Histogram totals_of(Values values) {
  Histogram totals{.min = values[0], .max = values[0], .num = static_cast<double>(values.size())};
  for (const double value : values) {
    totals.min = std::isnan(value) ? value : std::min(totals.min, value);
    totals.max = std::isnan(value) ? value : std::max(totals.max, value);
    totals.sum += value;
    totals.sum_squares += value * value;
  }
  return totals;
}

Numbers growing_edges() {
  Numbers positive{1e-12};
  while (positive.back() * 1.1 < 1e20) {
    positive.push_back(positive.back() * 1.1);
  }
  Numbers edges(positive.size() + 1);
  std::transform(positive.rbegin(), positive.rend(), edges.begin(), std::negate());
  edges.insert(edges.end(), positive.begin(), positive.end());
  return edges;
}

double quartile_distance(Values values) {
  Numbers sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  const auto quantile = [&](double share) {
    const double place = share * static_cast<double>(sorted.size() - 1);
    return std::lerp(sorted[static_cast<std::size_t>(place)],
                     sorted[static_cast<std::size_t>(std::ceil(place))], place - std::floor(place));
  };
  return quantile(0.75) - quantile(0.25);
}

double deviation(Values values, const Histogram& totals) {
  const double mean = totals.sum / totals.num;
  double squares = 0;
  for (const double value : values) {
    squares += (value - mean) * (value - mean);
  }
  return std::sqrt(squares / totals.num);
}

double bin_width(const std::string& rule, Values values, const Histogram& totals) {
  const double range = totals.max - totals.min;
  const double third_root = std::pow(totals.num, 1.0 / 3);
  const double by_sqrt = range / std::sqrt(totals.num);
  const double by_sturges = range / (std::log2(totals.num) + 1);
  if (rule == "sqrt" || rule == "sturges") {
    return rule == "sqrt" ? by_sqrt : by_sturges;
  }
  if (rule == "rice") {
    return range / (2 * third_root);
  }
  if (rule == "scott") {
    return std::cbrt(24 / std::numbers::inv_sqrtpi) * deviation(values, totals) / third_root;
  }
  if (rule != "fd" && rule != "auto") {
    refuse(
        "bins must be a number, edges, 'tensorflow', 'auto', 'fd', 'rice', 'scott', 'sqrt' or "
        "'sturges', not " +
        quote(rule));
  }
  const double by_quartiles = 2 * quartile_distance(values) / third_root;
  return rule == "fd" ? by_quartiles : std::min(std::max(by_quartiles, by_sqrt / 2), by_sturges);
}

Numbers equal_edges(double count, const Histogram& totals) {
  if (!(count >= 1 && count <= kMostBins)) {
    refuse(fmt::format("bins must come to 1 to {}, not {}", kMostBins, count));
  }
  const double margin = totals.min == totals.max ? 0.5 : 0;
  const double low = totals.min - margin;
  const double high = totals.max + margin;
  Numbers edges(static_cast<std::size_t>(count) + 1, high);
  for (std::size_t i = 0; i + 1 < edges.size(); ++i) {
    edges[i] = low + static_cast<double>(i) * ((high - low) / count);
  }
  return edges;
}

Numbers edges_for(const HistogramOptions& options, Values values, const Histogram& totals) {
  if (const auto* edges = std::get_if<Numbers>(&options.bins)) {
    const auto out_of_order = [](double a, double b) { return !(a <= b); };
    if (edges->size() < 2 || std::ranges::adjacent_find(*edges, out_of_order) != edges->end()) {
      refuse("the edges in bins must be at least two, and rise");
    }
    return *edges;
  }
  const auto* rule = std::get_if<std::string>(&options.bins);
  if (rule != nullptr && *rule == "tensorflow") {
    return growing_edges();
  }
  const double range = totals.max - totals.min;
  if (!std::isfinite(range)) {
    refuse(fmt::format("equal bins cannot span values from {} to {}", totals.min, totals.max));
  }
  if (rule == nullptr) {
    return equal_edges(static_cast<double>(std::get<std::int64_t>(options.bins)), totals);
  }
  const double width = bin_width(*rule, values, totals);
  return equal_edges(range > 0 && width > 0 ? std::ceil(range / width) : 1, totals);
}

void join_bins(Numbers& edges, std::int64_t max_bins) {
  if (max_bins < 1) {
    refuse(fmt::format("max_bins must be positive, not {}", max_bins));
  }
  const std::size_t bins = edges.size() - 1;
  const std::size_t step = std::max<std::size_t>(bins / static_cast<std::size_t>(max_bins), 1);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < bins; i += step) {
    edges[kept++] = edges[i];
  }
  edges[kept] = edges.back();
  edges.resize(kept + 1);
}

}  // namespace

Histogram histogram_of(const Tensor& values, const HistogramOptions& options) {
  const Tensor wide = real_numbers("add_histogram", values, DType::float64).contiguous();
  const Values all(wide.data<double>(), static_cast<std::size_t>(wide.numel()));
  Histogram histogram = totals_of(all);
  Numbers edges = edges_for(options, all, histogram);
  if (options.max_bins) {
    join_bins(edges, *options.max_bins);
  }
  // Each count is of the bin that ends at its edge, and only the last bin includes that edge.
  Numbers counts(edges.size());
  for (const double value : all) {
    if (value >= edges.front() && value <= edges.back()) {
      ++counts[std::upper_bound(edges.begin(), edges.end() - 1, value) - edges.begin()];
    }
  }
  const auto filled = [](double count) { return count > 0; };
  const auto first = std::ranges::find_if(counts, filled);
  if (first == counts.end()) {
    refuse(fmt::format("no value lies between the edges {} and {}: they go from {} to {}",
                       edges.front(), edges.back(), histogram.min, histogram.max));
  }
  // The empty bucket before the first gives that its left edge.
  const auto begin = first - 1 - counts.begin();
  const auto end = counts.rend() - std::find_if(counts.rbegin(), counts.rend(), filled);
  histogram.bucket_limits.assign(edges.begin() + begin, edges.begin() + end);
  histogram.bucket_counts.assign(counts.begin() + begin, counts.begin() + end);
  return histogram;
}

}  // namespace hr::summary
