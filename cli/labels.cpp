#include "cli/labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/cancellation.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "cli/samples.h"
#include "datapipes/storage/path.h"
#include "datapipes/writers/json_text.h"

namespace hr::cli {
namespace {

std::string plain_name(const Value& cell) {
  std::string name = scalar_text(cell).value_or("");
  std::ranges::replace(name, '\\', '/');
  return name.starts_with("./") ? name.substr(2) : name;
}

std::uint64_t hash_of(const std::string& name) {
  return Digest().add(name).bits();
}

datasets::Dataset open_table(const ConvertArguments& arguments, const std::string& encoding) {
  const std::string extension = extension_of(arguments.labels);
  if (extension == "jsonl" || extension == "json") {
    return datasets::open(arguments.labels, {.format = "jsonl"});
  }
  // As text, so that "007" is not taken for 7.
  return datasets::open(arguments.labels, {.format = extension == "tsv" ? "tsv" : "csv",
                                           .encoding = encoding,
                                           .header = true,
                                           .types = {{arguments.labels_on, "str"}}});
}

}  // namespace

Labels::Labels(const ConvertArguments& arguments, const std::string& encoding)
    : subject_(quote(public_name(arguments.labels))),
      table_(open_table(arguments, encoding)),
      name_column_(arguments.labels_on) {
  std::set<std::string> labels;
  bool numbers = true;
  Digest digest;
  for (const Value& row : table_) {
    check_cancelled();
    if (hashes_.empty()) {
      choose_columns(row, arguments);
    }
    const auto cell = [&](const std::string& column) {
      const Value* value = row.find(column);
      if (value == nullptr || scalar_text(*value).value_or("").empty()) {
        throw Error(fmt::format("row {} of {} has nothing in column {}.",
                                with_commas(hashes_.size() + 1), subject_, quote(column)));
      }
      return *value;
    };
    if (!label_column_.empty()) {
      const Value label = cell(label_column_);
      numbers = numbers && label.kind() == Value::Kind::integer;
      labels.insert(scalar_text(label).value_or(""));
    }
    hashes_.emplace_back(hash_of(plain_name(cell(name_column_))), hashes_.size());
    for (const auto& [column, value] : row.fields()) {
      digest.add(is_bookkeeping(column) ? "" : column + json_of(value));
    }
    if (!table_.has_random_access()) {
      rows_.push_back(row);
    }
  }
  if (!numbers) {
    classes_.assign(labels.begin(), labels.end());
  }
  identity_ = fmt::format("{} rows, digest {}", hashes_.size(), digest.hex());
  used_.resize(hashes_.size());
  std::ranges::sort(hashes_);
  check_unique();
}

void Labels::choose_columns(const Value& first, const ConvertArguments& arguments) {
  std::vector<std::string> columns;
  for (const auto& [column, value] : first.fields()) {
    if (!is_bookkeeping(column)) {
      columns.push_back(column);
    }
  }
  for (const std::string& column : {name_column_, arguments.label_column}) {
    if (!column.empty() && first.find(column) == nullptr) {
      throw Error(fmt::format("{} has no column {}. It has {}.", subject_, quote(column),
                              printable(fmt::format("{}", fmt::join(columns, ", ")))));
    }
  }
  label_column_ = arguments.label_column;
  for (const std::string& column : columns) {
    const std::string name = lower_case(column);
    if (label_column_.empty() && column != name_column_ &&
        (name == "label" || name == "class" || name == "cls")) {
      label_column_ = column;
    }
  }
}

void Labels::check_unique() const {
  for (std::size_t i = 1; i < hashes_.size(); ++i) {
    const std::uint64_t earlier = hashes_[i - 1].second;
    const std::uint64_t later = hashes_[i].second;
    if (hashes_[i - 1].first == hashes_[i].first && name_at(earlier) == name_at(later)) {
      throw Error(fmt::format("rows {} and {} of {} both name {}.", with_commas(earlier + 1),
                              with_commas(later + 1), subject_, quote(name_at(later))));
    }
  }
}

Value Labels::row_at(std::uint64_t row) const {
  return table_.has_random_access() ? table_[static_cast<std::int64_t>(row)] : rows_[row];
}

std::string Labels::name_at(std::uint64_t row) const {
  return plain_name(row_at(row)[name_column_]);
}

std::optional<std::uint64_t> Labels::find(const std::string& name) const {
  using Entry = decltype(hashes_)::value_type;
  for (const auto& [hash, row] :
       std::ranges::equal_range(hashes_, hash_of(name), {}, &Entry::first)) {
    if (name_at(row) == name) {
      return row;
    }
  }
  return std::nullopt;
}

std::uint64_t Labels::row_of(const std::string& origin, const std::string& key) const {
  for (const std::string_view name :
       {std::string_view(origin), std::string_view(key), base_name(origin), base_name(key)}) {
    if (const std::optional<std::uint64_t> row = find(plain_name(std::string(name)))) {
      return *row;
    }
  }
  throw Error(fmt::format("no row of {} names {} in column {}.", subject_,
                          quote(origin.empty() ? key : origin), quote(name_column_)));
}

void Labels::apply(std::uint64_t row, Value& sample) const {
  if (!label_column_.empty()) {
    std::erase_if(sample.fields(),
                  [](const auto& field) { return field.first == "label" || field.first == "cls"; });
  }
  Value cells = row_at(row);
  for (auto& [column, value] : cells.fields()) {
    if (column == label_column_) {
      const auto found = std::ranges::lower_bound(classes_, scalar_text(value).value_or(""));
      sample.set("cls", classes_.empty() ? value : Value(found - classes_.begin()));
    } else if (column != name_column_ && !is_bookkeeping(column)) {
      if (sample.find(column) != nullptr) {
        throw Error(fmt::format("column {} of {} would replace the samples' field of that name.",
                                quote(column), subject_));
      }
      sample.set(column, std::move(value));
    }
  }
}

void Labels::use(std::uint64_t row, const std::string& sample) {
  if (used_[row]) {
    throw Error(
        fmt::format("row {} of {} ({}) matches {} and an earlier sample. Name files in full.",
                    with_commas(row + 1), subject_, quote(name_at(row)), quote(sample)));
  }
  used_[row] = true;
}

void Labels::check_all_used(std::uint64_t unread) const {
  const auto unused = static_cast<std::uint64_t>(std::count(used_.begin(), used_.end(), false));
  if (unused > unread) {
    const auto first =
        static_cast<std::uint64_t>(std::find(used_.begin(), used_.end(), false) - used_.begin());
    throw Error(fmt::format("{} has rows that match no sample: {} in all, first row {} ({}).",
                            subject_, with_commas(unused), with_commas(first + 1),
                            quote(name_at(first))));
  }
}

}  // namespace hr::cli
