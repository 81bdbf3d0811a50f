#include "datapipes/formats/text/file_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/digest.h"
#include "base/text.h"
#include "datapipes/formats/file_names.h"
#include "datapipes/formats/splits.h"
#include "datapipes/formats/text/text_file.h"
#include "datapipes/scans/scan_cache.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

using ClassMap = std::map<std::string, std::int64_t>;

constexpr std::string_view kSplitColumn = "split";
constexpr auto kLabelColumns = std::to_array<std::string_view>(
    {"label", "labels", "class", "class_name", "category", "target"});

/// Where the files of "train.csv" may lie, from its folder. A star stands for "train".
constexpr auto kFoldersOfFiles =
    std::to_array<std::string_view>({"", "*", "*_images", "images", "audio", "clips"});

const std::string* text_in(const Value& row, std::string_view column) {
  const Value* cell = row.find(column);
  return cell != nullptr && cell->kind() == Value::Kind::string ? &cell->as_string() : nullptr;
}

/// Calls `visit` with each good row until it returns false.
template <class Visit>
void visit_rows(RowReader reader, const Syntax& table, const Visit& visit) {
  while (const std::optional<Row> row = reader.next()) {
    Value sample;
    try {
      sample = table.parse(row->text, 0);
    } catch (const DataError&) {
      continue;
    }
    if (!visit(std::move(sample))) {
      return;
    }
  }
}

List first_rows(const Source& source, const Syntax& table) {
  constexpr std::size_t kRows = 8;
  const std::string& path = source.paths.front();
  const TextHead head = head_of_text(source, 0, kHeadBytes);
  List rows;
  try {
    visit_rows(RowReader(open_stream(File::holding(head.bytes, path)), path, table), table,
               [&](Value row) {
                 rows.push_back(std::move(row));
                 return rows.size() < kRows;
               });
  } catch (const DataError&) {
    // The head may end anywhere, and a real fault is met again when the file is read.
  }
  return rows;
}

/// As Windows and people write them, too.
std::string relative_name(std::string_view cell) {
  std::string name(trimmed(cell));
  std::ranges::replace(name, '\\', '/');
  return name.starts_with("./") ? name.substr(2) : name;
}

std::string path_from(const std::string& root, const std::string& name) {
  return name.starts_with('/') || is_url(name) ? name : join_path(root, name);
}

std::string root_for(const Source& source, std::size_t file, std::string_view inner) {
  if (!source.options.root.empty()) {
    return source.options.root;
  }
  const std::string& path = source.paths[file];
  const std::string folder(is_pipe(path) ? "" : folder_of(path));
  if (inner.starts_with('*')) {
    const std::string_view name = base_name(path);
    return join_path(folder, fmt::format("{}{}", name.substr(0, name.find('.')), inner.substr(1)));
  }
  return inner.empty() ? folder : join_path(folder, inner);
}

struct FileColumn {
  std::string name;
  /// "mask.png". That of a sample's main file goes by each row's path instead.
  std::string field;
};

struct Plan {
  /// The first is the main file.
  std::vector<FileColumn> files;
  std::string_view inner_folder;
  std::string label;
  /// A path that was looked for in vain.
  std::string missed;
};

void add_if_files(const Source& source, const List& rows, const std::string& column, Plan& plan) {
  const bool wanted = source.options.format == "manifest" || !source.options.root.empty();
  const bool remote = is_url(root_for(source, 0, ""));
  const bool settled = remote || !plan.files.empty() || !source.options.root.empty();
  for (const std::string_view inner : kFoldersOfFiles) {
    for (std::size_t i = 0; i < rows.size() && (!settled || inner == plan.inner_folder); ++i) {
      const std::string* cell = text_in(rows[i], column);
      const std::string name = cell == nullptr ? "" : relative_name(*cell);
      const bool plausible =
          is_media_name(name) || extension_of(name) == "npy" ||
          (wanted && plan.files.empty() && !remote && !extension_of(name).empty());
      // A table of links is not fetched unasked, nor may a remote one reach into this machine.
      if (!plausible || (is_url(name) && !wanted) || (remote && name.starts_with('/'))) {
        continue;
      }
      const std::string path = path_from(root_for(source, 0, inner), name);
      if (is_url(name) ? plan.files.empty() : path_exists(path)) {
        plan.inner_folder = inner;
        plan.files.push_back({column, column + "." + extension_of(name)});
        return;
      }
      plan.missed = plan.missed.empty() && is_media_name(name) ? path : plan.missed;
      if (remote) {
        break;
      }
    }
  }
}

Plan plan_for(const Source& source, const List& rows) {
  Plan plan;
  if (rows.empty()) {
    return plan;
  }
  // Hugging Face's convention holds whether or not the first files are there.
  const bool conventional = base_name(source.paths.front()).starts_with("metadata.") &&
                            text_in(rows.front(), "file_name") != nullptr;
  if (conventional) {
    plan.files.push_back({"file_name"});
  }
  const Dict& columns = rows.front().fields();
  for (const bool links : {false, true}) {
    for (const auto& [name, cell] : columns) {
      const bool is_link = cell.kind() == Value::Kind::string && is_url(cell.as_string());
      if (is_link == links && !(conventional && name == "file_name")) {
        add_if_files(source, rows, name, plan);
      }
    }
  }
  for (const std::string_view known : kLabelColumns) {
    for (const auto& [name, cell] : columns) {
      const bool is_file = std::ranges::count(plan.files, name, &FileColumn::name) > 0;
      const bool unnamed = columns.size() == 2 && name.starts_with("column_");
      if (plan.label.empty() && !is_file && (unnamed || lower_case(name) == known)) {
        plan.label = name;
      }
    }
  }
  return plan;
}

/// The texts in a column, of all the files.
std::set<std::string> texts_in(const Source& source, const Syntax& table, std::string_view column) {
  const std::string kind =
      "texts-1-" + Digest().add(table.name()).add(column).add(source.options.encoding).hex();
  std::set<std::string> all;
  for (const std::string& path : source.paths) {
    const Buffer joined = cached_scan(kind, File::at(path), [&] {
      std::set<std::string> texts;
      visit_rows(RowReader(open_text(File::at(path), source.options.encoding), path, table), table,
                 [&](const Value& row) {
                   if (const std::string* text = text_in(row, column)) {
                     texts.emplace(trimmed(*text));
                   }
                   return true;
                 });
      std::string bytes;
      for (const std::string& text : texts) {
        bytes += text + '\xFF';  // UTF-8 has no such byte.
      }
      return Buffer::copy_of(bytes);
    });
    for (std::string_view rest = joined.view(); !rest.empty();) {
      const std::string_view text = rest.substr(0, rest.find('\xFF'));
      all.emplace(text);
      rest.remove_prefix(text.size() + 1);
    }
  }
  return all;
}

/// Passes all on to another syntax.
class Wrapping : public Syntax {
 public:
  explicit Wrapping(SyntaxPtr table) : table_(std::move(table)) {}

  Cut cut(std::string_view text, bool last) const override { return table_->cut(text, last); }
  bool by_lines() const override { return table_->by_lines(); }
  void start(RowReader& reader) const override { table_->start(reader); }
  Value parse(std::string_view row, std::size_t file) const override {
    return table_->parse(row, file);
  }

 protected:
  const Syntax& table() const { return *table_; }

 private:
  SyntaxPtr table_;
};

class OneSplit final : public Wrapping {
 public:
  OneSplit(SyntaxPtr table, std::string split)
      : Wrapping(std::move(table)), split_(std::move(split)) {}

  std::string name() const override { return table().name() + ", split " + quote(split_); }

  Cut cut(std::string_view text, bool last) const override {
    Cut cut = table().cut(text, last);
    try {
      if (cut.next != 0 && !cut.blank) {
        const Value row = table().parse(text.substr(0, cut.length), 0);
        const std::string* split = text_in(row, kSplitColumn);
        // A header is cut like any row, and must get through.
        cut.blank =
            split == nullptr || (!same_split(trimmed(*split), split_) && *split != kSplitColumn);
      }
    } catch (const DataError&) {
      // A bad row may be of this split, so it is kept, to be reported.
    }
    return cut;
  }

 private:
  std::string split_;
};

class FileRows final : public Wrapping {
 public:
  FileRows(SyntaxPtr table, const Source& source, Plan plan, ClassMap classes)
      : Wrapping(std::move(table)), plan_(std::move(plan)), classes_(std::move(classes)) {
    for (std::size_t file = 0; file < source.paths.size(); ++file) {
      roots_.push_back(root_for(source, file, plan_.inner_folder));
    }
  }

  std::string name() const override { return "a manifest in " + table().name(); }
  bool names_remote_files() const override { return is_url(roots_.front()); }
  ClassMap class_to_idx() const override { return classes_; }

  Value parse(std::string_view text, std::size_t file) const override {
    Value row = table().parse(text, file);
    const std::string& root = roots_[file];
    const std::string& main = plan_.files.front().name;
    const std::string name = name_in(row, main, root);
    const std::string field = field_for(name);
    Dict sample;
    sample.reserve(row.fields().size() + 2);
    sample.emplace_back("__key__", std::string(without_extension(public_name(name))));
    sample.emplace_back("__url__", public_name(root));
    sample.emplace_back(field, lazy_bytes(File::at(path_from(root, name))));
    for (auto& [column, cell] : row.fields()) {
      const auto other = std::ranges::find(plan_.files, column, &FileColumn::name);
      if (column == main) {
        continue;
      }
      if (other != plan_.files.end()) {
        sample.emplace_back(
            other->field, cell.is_none()
                              ? Value()
                              : lazy_bytes(File::at(path_from(root, name_in(row, column, root)))));
      } else if (column == plan_.label) {
        sample.emplace_back("label", numbered(std::move(cell)));
      } else {
        const bool taken = column == field || column == "__key__" || column == "__url__";
        sample.emplace_back(taken ? column + "_" : column, std::move(cell));
      }
    }
    return sample;
  }

 private:
  static std::string name_in(const Value& row, const std::string& column, const std::string& root) {
    const std::string* cell = text_in(row, column);
    std::string name = cell == nullptr ? "" : relative_name(*cell);
    if (name.empty() || name.find('\0') != std::string::npos || reaches_in(root, name)) {
      throw DataError(fmt::format("has no usable path in the column {}.", quote(column)));
    }
    return name;
  }

  Value numbered(Value label) const {
    if (classes_.empty() || label.is_none()) {
      return label;
    }
    const auto known = label.kind() == Value::Kind::string
                           ? classes_.find(std::string(trimmed(label.as_string())))
                           : classes_.end();
    if (known == classes_.end()) {
      throw DataError(fmt::format(
          "has {} as its label, which is not the name of one of the classes.", label.describe()));
    }
    return known->second;
  }

  Plan plan_;
  ClassMap classes_;
  std::vector<std::string> roots_;
};

bool has_text(const List& rows, std::string_view column) {
  return std::ranges::any_of(rows,
                             [&](const Value& row) { return text_in(row, column) != nullptr; });
}

}  // namespace

bool names_files(const Source& source, const Syntax& table) {
  return !plan_for(source, first_rows(source, table)).files.empty();
}

SyntaxPtr manifest_syntax(const Source& source, SyntaxPtr table) {
  const List rows = first_rows(source, *table);
  Plan plan = plan_for(source, rows);
  if (plan.files.empty()) {
    throw DataError(fmt::format(
        "No column of {} names files that exist{}. Give the folder that its paths start from as "
        "root.",
        quote(source.paths.front()),
        plan.missed.empty() ? "" : ": there is no " + quote(plan.missed)));
  }
  ClassMap classes;
  if (std::ranges::none_of(source.paths, is_pipe)) {
    if (source.options.split.empty() && has_text(rows, kSplitColumn)) {
      if (const std::set<std::string> splits = texts_in(source, *table, kSplitColumn);
          splits.size() > 1) {
        throw_mixed_splits(source.paths.front(), splits);
      }
    }
    if (!plan.label.empty() && has_text(rows, plan.label)) {
      for (const std::string& name : texts_in(source, *table, plan.label)) {
        classes.emplace(name, static_cast<std::int64_t>(classes.size()));
      }
    }
  }
  return std::make_shared<FileRows>(split_syntax(source, std::move(table)), source, std::move(plan),
                                    std::move(classes));
}

SyntaxPtr split_syntax(const Source& source, SyntaxPtr table) {
  const std::string& split = source.options.split;
  if (split.empty()) {
    return table;
  }
  const auto is_wanted = [&](const std::string& name) { return same_split(name, split); };
  // A remote table may be huge, and is not fetched only to see whether the split is in it.
  const bool at_hand = !is_pipe(source.paths.front()) && !is_url(source.paths.front());
  if (!has_text(first_rows(source, *table), kSplitColumn) ||
      (at_hand && std::ranges::none_of(texts_in(source, *table, kSplitColumn), is_wanted))) {
    throw_no_split(source.paths.front(), split);
  }
  return std::make_shared<OneSplit>(std::move(table), split);
}

}  // namespace hr
