#include "collate/collate.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "collate/column.h"
#include "collate/named_items.h"
#include "value/object.h"

namespace hr {
namespace {

/// Where a column stands in the sample.
struct Site {
  std::string path;
  int depth = 0;
  /// PyTorch gives the strings of a tuple's item as a tuple, and any others as a list.
  bool in_sequence = false;

  Site below(const std::string& name, bool sequence) const {
    return {depth == 0 ? name : path + "." + name, depth + 1, sequence};
  }
};

std::unique_ptr<Column> make_column(const Table& table, const Site& site, const Value& first);

bool lists(const std::vector<std::string>& paths, const std::string& path) {
  return std::ranges::find(paths, path) != paths.end();
}

/// Samples as they are: a field that is kept or optional.
class ListColumn : public Column {
 public:
  using Column::Column;

  void put(std::size_t row, const Value& value) override {
    rows_.resize(row);
    rows_.push_back(materialized(value));
  }

  Value finish(std::size_t rows) override {
    rows_.resize(rows);
    return std::move(rows_);
  }

 protected:
  List rows_;
};

class TextColumn final : public ListColumn {
 public:
  TextColumn(const Table& table, const Site& site, Value::Kind kind)
      : ListColumn(table, site.path), kind_(kind), as_tuple_(site.in_sequence) {
    rows_.reserve(table.capacity);
  }

  void put(std::size_t row, const Value& value) override {
    Value holder;
    const Value& text = plain(value, holder);
    if (text.kind() != kind_) {
      wrong_kind(row, value, kind_ == Value::Kind::string ? "a str" : "bytes");
    }
    // A subclass of str keeps its type.
    const bool lazy = value.kind() == Value::Kind::object && value.as_object()->is_lazy();
    ListColumn::put(row, lazy ? text : value);
  }

  Value finish(std::size_t rows) override {
    Value list = ListColumn::finish(rows);
    return as_tuple_ ? Value(Tuple{std::move(list.items())}) : std::move(list);
  }

 private:
  Value::Kind kind_;
  bool as_tuple_;
};

/// Objects that batch themselves.
class CustomColumn final : public ListColumn {
 public:
  using ListColumn::ListColumn;

  void put(std::size_t row, const Value& value) override {
    if (row > 0 && !rows_[0].as_object()->collates_with(value)) {
      wrong_kind(row, value, rows_[0].describe());
    }
    ListColumn::put(row, value);
  }

  Value finish(std::size_t rows) override {
    rows_.resize(rows);
    return rows_[0].as_object()->collate(rows_);
  }
};

/// Waits for a second sample, so that the error for a stray None can show what the others hold.
class NoneColumn final : public Column {
 public:
  using Column::Column;

  void put(std::size_t row, const Value& value) override {
    if (!value.is_none()) {
      differ(row, value.describe(), "None", "optional");
    }
  }

  Value finish(std::size_t /*rows*/) override { refuse(table_.name(0) + " has None", "optional"); }
};

/// Gives the batch the first sample's own container type.
Value rebuilt(const Value& first, Value parts) {
  return first.kind() == Value::Kind::object ? first.as_object()->rebuild(std::move(parts))
                                             : std::move(parts);
}

bool all_numbers(const List& items) {
  return std::ranges::all_of(items, [](const Value& item) {
    return item.kind() == Value::Kind::integer || item.kind() == Value::Kind::real;
  });
}

std::vector<std::string> item_names(const Value& sequence) {
  const auto* named = sequence.object_if<NamedItems>();
  return named != nullptr ? named->item_names() : std::vector<std::string>();
}

class SequenceColumn final : public Column {
 public:
  SequenceColumn(const Table& table, const Site& site, const Value& first, const List& items)
      : Column(table, site.path),
        type_(first.kind() == Value::Kind::object ? first : Value()),
        names_(item_names(first)) {
    for (std::size_t i = 0; i < items.size(); ++i) {
      const std::string name = i < names_.size() ? names_[i] : std::to_string(i);
      columns_.push_back(make_column(table, site.below(name, true), items[i]));
    }
    numeric_ = all_numbers(items);
  }

  void put(std::size_t row, const Value& value) override {
    Value holder;
    const Value& sample = plain(value, holder);
    if (!sample.is_sequence()) {
      wrong_kind(row, value, fmt::format("a sequence of {}", columns_.size()));
    }
    if (const auto names = names_.empty() ? names_ : item_names(value);
        !names.empty() && names != names_) {
      differ(row, printable(fmt::format("the fields ({})", fmt::join(names, ", "))),
             printable(fmt::format("the fields ({})", fmt::join(names_, ", "))), "keep");
    }
    const List& items = sample.items();
    if (items.size() != columns_.size()) {
      differ(row, fmt::format("length {}", items.size()), fmt::format("length {}", columns_.size()),
             numeric_ && all_numbers(items) ? "pad" : "keep");
    }
    for (std::size_t i = 0; i < items.size(); ++i) {
      columns_[i]->put(row, items[i]);
    }
  }

  Value finish(std::size_t rows) override {
    List parts;
    for (const auto& column : columns_) {
      parts.push_back(column->finish(rows));
    }
    return rebuilt(type_, std::move(parts));
  }

 private:
  Value type_;
  std::vector<std::string> names_;
  std::vector<std::unique_ptr<Column>> columns_;
  bool numeric_ = false;
};

class DictColumn final : public Column {
 public:
  DictColumn(const Table& table, Site site, const Value& first, const Dict& fields)
      : Column(table, site.path),
        site_(std::move(site)),
        type_(first.kind() == Value::Kind::object ? first : Value()) {
    for (const auto& [name, field] : fields) {
      add_field(name, field);
    }
    // An optional field is in every batch, whether or not one of its samples has it.
    const std::string prefix = site_.below("", false).path;
    for (const std::string& path : table.options.optional) {
      const std::string name = path.starts_with(prefix) ? path.substr(prefix.size()) : "";
      if (!name.empty() && name.find('.') == std::string::npos && find(name) == nullptr) {
        add_field(name, {});
      }
    }
  }

  void put(std::size_t row, const Value& value) override {
    Value holder;
    const Value& sample = plain(value, holder);
    if (sample.kind() != Value::Kind::dict) {
      wrong_kind(row, value, "a dict");
    }
    const Dict& given = sample.fields();
    std::size_t matched = 0;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      const Field& field = fields_[i];
      const bool in_place = i < given.size() && given[i].first == field.name;
      const Value* part = in_place ? &given[i].second : sample.find(field.name);
      if (part != nullptr) {
        field.column->put(row, *part);
        ++matched;
      } else if (field.optional) {
        field.column->put(row, {});
      } else {
        missing(field.name, 0, row);
      }
    }
    for (std::size_t i = 0; matched < given.size() && i < given.size(); ++i) {
      if (find(given[i].first) == nullptr) {
        add_late_field(given[i].first, row).put(row, given[i].second);
      }
    }
  }

  Value finish(std::size_t rows) override {
    Dict parts;
    for (const Field& field : fields_) {
      parts.emplace_back(field.name, field.column->finish(rows));
    }
    return rebuilt(type_, std::move(parts));
  }

 private:
  struct Field {
    std::string name;
    std::unique_ptr<Column> column;
    bool optional;
  };

  const Field* find(const std::string& name) const {
    const auto found = std::ranges::find(fields_, name, &Field::name);
    return found == fields_.end() ? nullptr : &*found;
  }

  void add_field(const std::string& name, const Value& first) {
    const Site site = site_.below(name, false);
    fields_.push_back(
        {name, make_column(table_, site, first), lists(table_.options.optional, site.path)});
  }

  /// For an optional field with a dot in its own name, which a path alone does not reveal.
  Column& add_late_field(const std::string& name, std::size_t row) {
    if (!lists(table_.options.optional, site_.below(name, false).path)) {
      missing(name, row, 0);
    }
    add_field(name, {});
    return *fields_.back().column;
  }

  [[noreturn]] void missing(const std::string& name, std::size_t has, std::size_t lacks) const {
    const std::string path = site_.below(name, false).path;
    throw CollateError(fmt::format("{} differs within a batch: {} has it, {} has no such key.\n{}",
                                   subject_at(path), table_.name(has), table_.name(lacks),
                                   advice("optional", path)));
  }

  Site site_;
  Value type_;
  std::vector<Field> fields_;
};

std::unique_ptr<Column> make_column(const Table& table, const Site& site, const Value& first) {
  const Collate& options = table.options;
  if (const auto pad = std::ranges::find(options.pad, site.path, &Pad::field);
      pad != options.pad.end()) {
    return padded_column(table, *pad);
  }
  if (lists(options.keep, site.path) || lists(options.optional, site.path)) {
    return std::make_unique<ListColumn>(table, site.path);
  }
  if (site.depth > kDeepestNesting) {
    throw CollateError(fmt::format("{} is nested more than {} deep, or holds itself", table.name(0),
                                   kDeepestNesting));
  }
  Value holder;
  const Value& sample = plain(first, holder);
  switch (sample.kind()) {
    case Value::Kind::none:
      return std::make_unique<NoneColumn>(table, site.path);
    case Value::Kind::boolean:
    case Value::Kind::integer:
    case Value::Kind::real:
      return number_column(table, site.path, sample);
    case Value::Kind::string:
    case Value::Kind::bytes:
      return std::make_unique<TextColumn>(table, site, sample.kind());
    case Value::Kind::tensor:
      return tensor_column(table, site.path, sample);
    case Value::Kind::list:
    case Value::Kind::tuple:
      return std::make_unique<SequenceColumn>(table, site, first, sample.items());
    case Value::Kind::dict:
      return std::make_unique<DictColumn>(table, site, first, sample.fields());
    case Value::Kind::object:
      break;
  }
  if (sample.object_if<LazyTensor>() != nullptr) {
    return lazy_column(table, site.path, sample);
  }
  if (sample.as_object()->collates_itself()) {
    return std::make_unique<CustomColumn>(table, site.path);
  }
  throw CollateError(fmt::format("{} cannot be collated: {} has {}.\n{}", subject_at(site.path),
                                 table.name(0), sample.describe(), advice("keep", site.path)));
}

}  // namespace

struct Collator::State {
  Table table;
  std::unique_ptr<Column> root;
};

Collator::Collator(std::size_t capacity, const Collate& options, Allocator& allocator, Namer namer)
    : state_(new State{{capacity, options, allocator, std::move(namer), {}}, nullptr}) {
  state_->table.numbers.reserve(capacity);
}

Collator::~Collator() = default;

void Collator::keep_levels(Splitter split) {
  state_->table.split = split;
}

void Collator::add(const Value& sample, std::size_t number) {
  Table& table = state_->table;
  const std::size_t row = size();
  if (row == table.capacity) {
    throw std::out_of_range("the batch is full");
  }
  table.numbers.push_back(number);
  try {
    if (row == 0) {
      state_->root = nullptr;
      state_->root = make_column(table, {}, sample);
    }
    state_->root->put(row, sample);
  } catch (...) {
    table.numbers.pop_back();
    throw;
  }
}

std::size_t Collator::size() const {
  return state_->table.numbers.size();
}

Value Collator::finish() {
  if (size() == 0) {
    throw CollateError("there are no samples to collate");
  }
  return state_->root->finish(size());
}

Value collate(const List& samples, const Collate& options, Allocator& allocator) {
  Collator collator(samples.size(), options, allocator);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    collator.add(samples[i], i);
  }
  return collator.finish();
}

}  // namespace hr
