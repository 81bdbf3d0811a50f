#include "datapipes/stages/pack.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/stages/pack_row.h"
#include "datapipes/stages/regroup.h"
#include "datapipes/stages/sequence.h"

namespace hr {
namespace {

using Rows = std::vector<std::vector<Segment>>;

/// Best fit, longest first. Rows, and the segments in each, then keep the order of arrival.
Rows fitted(const std::vector<Segment>& segments, std::int64_t length) {
  std::vector<std::size_t> order(segments.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t i) { return segments[i].length; });
  std::vector<std::size_t> row_of(segments.size());
  std::set<std::pair<std::int64_t, std::size_t>> rooms;
  for (const std::size_t i : order) {
    const auto tightest = rooms.lower_bound({segments[i].length, 0});
    const auto [room, row] =
        tightest == rooms.end() ? std::pair(length, rooms.size()) : rooms.extract(tightest).value();
    rooms.emplace(room - segments[i].length, row);
    row_of[i] = row;
  }
  Rows rows;
  std::vector<std::size_t> place(rooms.size(), SIZE_MAX);
  for (std::size_t i = 0; i < segments.size(); ++i) {
    if (place[row_of[i]] == SIZE_MAX) {
      place[row_of[i]] = rows.size();
      rows.emplace_back();
    }
    rows[place[row_of[i]]].push_back(segments[i]);
  }
  return rows;
}

class Pack final : public Regrouping {
 public:
  Pack(StagePtr source, std::int64_t length, PackOptions options)
      : Regrouping(std::move(source)), length_(length), options_(std::move(options)) {}

  std::string describe() const override {
    constexpr std::array kRules = {"", ", overlong='truncate'", ", overlong='split'",
                                   ", overlong='drop'"};
    std::string keys;
    for (const std::string& key : options_.key) {
      keys += (keys.empty() ? "" : ", ") + quote(key);
    }
    std::string pads =
        options_.pad_value == 0 ? "" : fmt::format(", pad_value={}", options_.pad_value);
    for (const auto& [name, value] : options_.pad_values) {
      pads += fmt::format(", pad_value[{}]={}", quote(name), value);
    }
    const std::int64_t rows = options_.buffer_rows;
    return fmt::format(
        "pack({}{}{}{}{}{}{}{})", length_, keys.empty() ? "" : ", key=[" + keys + "]",
        kRules.at(static_cast<std::size_t>(options_.overlong)),
        options_.dense ? ", dense=True" : "",
        options_.eos ? fmt::format(", eos={}", *options_.eos) : "", describe_dtype(options_.dtype),
        pads, rows == PackOptions().buffer_rows ? "" : fmt::format(", buffer_rows={}", rows));
  }

  /// The aligned fields, or None to drop the sample.
  Value work(Value sample, const Place& /*place*/) const override {
    Value fields = aligned_fields(sample, options_);
    const std::int64_t length = aligned_length(fields);
    if (length <= length_ || options_.dense || options_.overlong == Overlong::split) {
      return fields;
    }
    if (options_.overlong == Overlong::error) {
      throw DataError(
          fmt::format("a sample of length {} does not fit in {}. Pass "
                      "overlong='truncate', 'split' or 'drop', or dense=True.",
                      length, describe()));
    }
    if (options_.overlong == Overlong::drop) {
      return {};
    }
    for (auto& [name, field] : fields.fields()) {
      field = field.as_tensor().narrow(0, 0, length_).clone();
    }
    return fields;
  }

  std::uint64_t weight(const Ticket& result) const override {
    return result.value.is_none() ? 0 : static_cast<std::uint64_t>(aligned_length(result.value));
  }

  std::uint64_t capacity() const override {
    return static_cast<std::uint64_t>(length_ * (options_.dense ? 1 : options_.buffer_rows));
  }

  std::uint64_t regroup(Window& window, std::vector<Ticket>& output) const override {
    std::uint64_t used = 0;
    for (const auto& row :
         options_.dense ? joined(window, used) : fitted(pieces(window), length_)) {
      try {
        output.emplace_back(packed_row(row, length_, options_));
      } catch (const std::exception&) {
        output.push_back(failed_ticket("a row of " + describe()));
      }
    }
    return used;
  }

 private:
  std::vector<Segment> pieces(const Window& window) const {
    std::vector<Segment> segments;
    for (const Ticket& result : window.results) {
      const std::int64_t length = aligned_length(result.value);
      for (std::int64_t start = 0; start < length; start += length_) {
        segments.push_back({&result.value, start, std::min(length_, length - start)});
      }
    }
    return segments;
  }

  /// The last result filled the window, so a row that is left open holds nothing else.
  Rows joined(const Window& window, std::uint64_t& used) const {
    Rows rows;
    std::int64_t room = 0;
    auto start = static_cast<std::int64_t>(window.skip);
    for (const Ticket& result : window.results) {
      for (const std::int64_t length = aligned_length(result.value); start < length;) {
        if (room == 0) {
          rows.emplace_back();
          room = length_;
        }
        const std::int64_t count = std::min(room, length - start);
        rows.back().push_back({&result.value, start, count});
        start += count;
        room -= count;
      }
      start = 0;
    }
    if (room > 0 && !window.last) {
      used = static_cast<std::uint64_t>(rows.back().front().start);
      rows.pop_back();
    }
    return rows;
  }

  std::int64_t length_;
  PackOptions options_;
};

}  // namespace

StagePtr pack_stage(StagePtr input, std::int64_t length, PackOptions options) {
  constexpr std::int64_t kMost = std::int64_t{1} << 30;
  if (std::min(length, options.buffer_rows) < 1 || std::max(length, options.buffer_rows) > kMost) {
    throw std::invalid_argument("length and buffer_rows of pack() must be from 1 to 2**30");
  }
  if (options.dense && options.overlong != Overlong::error) {
    throw std::invalid_argument("a dense pack() cuts samples where rows end, so none is overlong");
  }
  check_token_dtype(options.dtype);
  for (const std::string& key : options.key) {
    if (std::ranges::count(options.key, key) > 1) {
      throw std::invalid_argument("pack() was given the key " + quote(key) + " twice");
    }
  }
  return std::make_shared<Pack>(std::move(input), length, std::move(options));
}

}  // namespace hr
