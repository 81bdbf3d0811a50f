#include "datapipes/stages/unbatch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "collate/named_items.h"
#include "collate/padded.h"
#include "datapipes/stages/batch.h"
#include "datapipes/stages/map.h"
#include "datapipes/stages/regroup.h"

namespace hr {
namespace {

/// Undoes collation. Without rules, a list is a column; with them, only if collation leaves one.
class Splitter {
 public:
  explicit Splitter(const std::optional<Collate>& rules) : rules_(rules) {}

  List split(const Value& value, const std::string& path) const {
    if (const auto* padded = value.object_if<Padded>()) {
      return unpadded(*padded, path);
    }
    if (value.kind() == Value::Kind::object) {
      return split_object(value, path);
    }
    if (value.kind() == Value::Kind::tensor && value.as_tensor().dim() > 0) {
      List rows;
      rows.reserve(static_cast<std::size_t>(value.as_tensor().size(0)));
      for (std::int64_t row = 0; row < value.as_tensor().size(0); ++row) {
        rows.emplace_back(value.as_tensor().select(0, row));
      }
      return rows;
    }
    if (value.is_sequence() && is_column(value, path)) {
      return value.items();
    }
    if (value.is_sequence() || value.kind() == Value::Kind::dict) {
      return transposed(value, path, {});
    }
    refuse(value, path);
  }

 private:
  [[noreturn]] static void refuse(const Value& value, const std::string& path) {
    throw TypeError(fmt::format("unbatch() takes lists and collated batches, but {} is {}",
                                path.empty() ? "this" : "field " + quote(path), value.describe()));
  }

  bool is_column(const Value& sequence, const std::string& path) const {
    const auto is_leaf = [](const Value& item) { return item.kind() <= Value::Kind::bytes; };
    if (std::ranges::any_of(sequence.items(), is_leaf)) {
      return true;
    }
    if (!rules_) {
      return sequence.kind() == Value::Kind::list;
    }
    return std::ranges::count(rules_->keep, path) + std::ranges::count(rules_->optional, path) > 0;
  }

  List split_object(const Value& value, const std::string& path) const {
    const std::optional<Value> plain = value.as_object()->lower();
    if (!plain) {
      refuse(value, path);
    }
    const auto* named = value.object_if<NamedItems>();
    const auto names = named != nullptr ? named->item_names() : std::vector<std::string>();
    if (plain->kind() != Value::Kind::dict && names.empty()) {
      return split(*plain, path);
    }
    List rows = transposed(*plain, path, names);
    for (Value& row : rows) {
      row = value.as_object()->rebuild(std::move(row));
    }
    return rows;
  }

  List transposed(const Value& batch, const std::string& path,
                  const std::vector<std::string>& names) const {
    const bool is_dict = batch.kind() == Value::Kind::dict;
    List rows;
    for (std::size_t i = 0; i < (is_dict ? batch.fields().size() : batch.items().size()); ++i) {
      const std::string name = is_dict            ? batch.fields()[i].first
                               : i < names.size() ? names[i]
                                                  : std::to_string(i);
      const std::string below = path.empty() ? name : path + "." + name;
      List column = split(is_dict ? batch.fields()[i].second : batch[i], below);
      if (i == 0) {
        rows.assign(column.size(), is_dict ? Value(Dict()) : Value(Tuple()));
      } else if (column.size() != rows.size()) {
        throw DataError(fmt::format("unbatch() found {} samples in field {}, and {} before it",
                                    column.size(), quote(below), rows.size()));
      }
      for (std::size_t row = 0; row < rows.size(); ++row) {
        if (is_dict) {
          rows[row].fields().emplace_back(name, std::move(column[row]));
        } else {
          rows[row].items().push_back(std::move(column[row]));
        }
      }
    }
    return rows;
  }

  List unpadded(const Padded& padded, const std::string& path) const {
    const std::vector<Pad> pads = rules_ ? rules_->pad : std::vector<Pad>();
    const auto pad = std::ranges::find(pads, path, &Pad::field);
    if (pad == pads.end()) {
      throw TypeError("unbatch() cannot tell how field " + quote(path) + " was padded");
    }
    List rows;
    for (std::int64_t i = 0; i < padded.data.size(0); ++i) {
      const Tensor row = padded.data.select(0, i);
      const std::int64_t length = padded.lengths.data<std::int64_t>()[i];
      rows.emplace_back(
          row.narrow(pad->axis, pad->left ? row.size(pad->axis) - length : 0, length));
    }
    return rows;
  }

  const std::optional<Collate>& rules_;
};

/// The rules of the `collate` that made the batches of `stage`, if no stage since has seen them
/// whole.
std::optional<Collate> rules_of(const Stage& stage) {
  if (const std::optional<Batching> batching = batching_of(stage)) {
    return batching->collate;
  }
  const bool sees_whole = transform_in(stage) != nullptr
                              ? fields_in(stage).empty()
                              : stage.foreign() || stage.inputs().empty();
  return sees_whole ? std::nullopt : rules_of(*stage.inputs().front());
}

std::uint64_t samples_kept(std::uint64_t samples, const Batching& batching) {
  return samples - (batching.drop_last ? samples % batching.size : 0);
}

class UnbatchAtRandom final : public MapPipe {
 public:
  UnbatchAtRandom(StagePtr input, const Batching& batching)
      : MapPipe({std::move(input)}),
        source_(*as_map(*batching.samples)),
        size_(samples_kept(source_.size(), batching)) {}

  std::string describe() const override { return "unbatch()"; }
  std::uint64_t size() const override { return size_; }
  Value get(std::uint64_t index, const Place& place) const override {
    return source_.get(index, place);
  }
  void expect(std::uint64_t index, Key epoch) const override { source_.expect(index, epoch); }
  std::string name(std::uint64_t index, Key epoch) const override {
    return source_.name(index, epoch);
  }

 private:
  const MapPipe& source_;
  std::uint64_t size_;
};

/// After a stage whose tickets are nothing but parts.
class UnbatchParts final : public Regrouping {
 public:
  UnbatchParts(StagePtr source, Batching batching)
      : Regrouping(std::move(source)), batching_(std::move(batching)) {}

  std::string describe() const override { return "unbatch()"; }
  bool regroups() const override { return false; }
  bool defers() const override { return true; }
  std::optional<std::uint64_t> length() const override {
    const auto samples = batching_.samples ? length_of(*batching_.samples) : std::nullopt;
    return samples ? std::optional(samples_kept(*samples, batching_)) : std::nullopt;
  }

  std::size_t chunk_size() const override { return 1; }
  void prepare(std::vector<Ticket>& /*chunk*/, std::uint64_t /*position*/,
               Key /*epoch*/) const override {}

  std::uint64_t regroup(Window& window, std::vector<Ticket>& output) const override {
    output = std::move(window.results.front().parts);
    return 0;
  }

 private:
  Batching batching_;
};

class Unbatch final : public Regrouping {
 public:
  Unbatch(StagePtr source, std::optional<bool> collated)
      : Regrouping(std::move(source)), collated_(collated), rules_(rules_of(input())) {
    if (collated) {
      rules_ = *collated ? std::optional(rules_.value_or(Collate())) : std::nullopt;
    }
  }

  std::string describe() const override {
    return !collated_ ? "unbatch()"
                      : fmt::format("unbatch(collated={})", *collated_ ? "True" : "False");
  }

  // Its items are whole batches.
  std::size_t chunk_size() const override { return 2; }

  Value work(Value batch, const Place& /*place*/) const override {
    return Splitter(rules_).split(batch, "");
  }

  std::uint64_t regroup(Window& window, std::vector<Ticket>& output) const override {
    for (Value& sample : window.results.front().value.items()) {
      output.emplace_back(std::move(sample));
    }
    return 0;
  }

 private:
  std::optional<bool> collated_;
  std::optional<Collate> rules_;
};

}  // namespace

StagePtr unbatch_stage(StagePtr input, const UnbatchOptions& options) {
  const std::optional<Batching> batching = batching_of(*input);
  if (!batching || batching->collate || options.collated.value_or(false)) {
    return std::make_shared<Unbatch>(std::move(input), options.collated);
  }
  if (as_map(*input) != nullptr) {
    return std::make_shared<UnbatchAtRandom>(std::move(input), *batching);
  }
  return std::make_shared<UnbatchParts>(std::move(input), *batching);
}

}  // namespace hr
