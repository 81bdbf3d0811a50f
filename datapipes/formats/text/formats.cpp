#include "datapipes/formats/text/formats.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "datapipes/formats/file_names.h"
#include "datapipes/formats/text/csv.h"
#include "datapipes/formats/text/dialect.h"
#include "datapipes/formats/text/file_table.h"
#include "datapipes/formats/text/indexed_rows.h"
#include "datapipes/formats/text/json_rows.h"
#include "datapipes/formats/text/streamed_rows.h"

namespace hr {
namespace {

class Lines final : public Syntax {
 public:
  std::string name() const override { return "lines"; }
  bool by_lines() const override { return true; }
  Cut cut(std::string_view text, bool last) const override { return cut_line(text, last); }

  Value parse(std::string_view row, std::size_t /*file*/) const override {
    check_utf8(row);
    Dict fields;
    fields.emplace_back("text", std::string(row));
    return fields;
  }
};

StagePtr rows_stage(const Source& source, SyntaxPtr syntax) {
  StagePtr indexed = indexed_rows_stage(source, syntax);
  return indexed != nullptr ? indexed : streamed_rows_stage(source, std::move(syntax));
}

bool is_named_as_jsonl(const std::string& path) {
  const std::string extension = content_extension(path);
  return extension == "jsonl" || extension == "ndjson";
}

char usual_delimiter(const std::string& path) {
  const std::string extension = content_extension(path);
  return extension == "tsv" || extension == "tab" ? '\t' : ',';
}

/// That of a file named as a table, or of one that is not named as prose and starts with a row of
/// short names.
std::optional<char> delimiter_of(const std::string& path, std::string_view bytes) {
  constexpr std::size_t kLongestName = 40;
  const std::string extension = content_extension(path);
  if (extension == "csv" || extension == "tsv" || extension == "tab") {
    return usual_delimiter(path);
  }
  const std::optional<TextHead> head = text_in(bytes);
  if (!head || extension == "txt" || extension == "text" || extension == "json" ||
      count_line_ends(head->text()) < 2) {
    return std::nullopt;
  }
  const std::optional<char> delimiter = evident_delimiter(*head, ',');
  if (!delimiter) {
    return std::nullopt;
  }
  // Titles have fewer cells.
  for (std::string_view rest = head->text(); !rest.empty();) {
    const Cut line = cut_line(rest, true);
    const std::vector<std::string> names = names_in(rest.substr(0, line.length), {*delimiter});
    if (names.size() > 1) {
      const bool prose = std::ranges::any_of(names, [](const std::string& name) {
        return name.size() > kLongestName || name.ends_with('.') || name.ends_with('?') ||
               name.ends_with('!');
      });
      return prose ? std::nullopt : delimiter;
    }
    rest.remove_prefix(line.next);
  }
  return std::nullopt;
}

SyntaxPtr json_rows(const Source& source, std::vector<std::string> fields) {
  const TextHead head = head_of_text(source, 0, kHeadBytes);
  const std::string_view text =
      head.text().substr(std::min(head.text().find_first_not_of(" \t\r\n"), head.bytes.size()));
  if (trimmed(text.substr(0, text.find_first_of("\r\n"))) == "{") {
    throw DataError(quote(source.paths.front()) +
                    " has a JSON object that is spread over several lines. Records must be one on "
                    "each line, as `jq -c` writes them, or the items of one array.");
  }
  return json_syntax(head, std::move(fields));
}

SyntaxPtr manifest_rows(const Source& source, bool typed) {
  const std::string& path = source.paths.front();
  if (is_named_as_jsonl(path) || starts_as_json_rows(head_of_text(source, 0, kHeadBytes))) {
    return json_rows(source, {});
  }
  return table_syntax(source, usual_delimiter(path), typed);
}

bool recognises_jsonl(const std::string& path, std::string_view bytes) {
  const std::optional<TextHead> head = text_in(bytes);
  return is_named_as_jsonl(path) || (head && starts_as_json_rows(*head));
}

bool recognises_text(const std::string& path, std::string_view bytes) {
  const std::string extension = content_extension(path);
  return text_in(bytes) && extension != "json" && extension != "xml" && extension != "html";
}

StagePtr open_jsonl(const Source& source) {
  const OpenOptions& options = source.options;
  return rows_stage(
      source,
      split_syntax(source, json_rows(source, options.split.empty() ? options.columns
                                                                   : std::vector<std::string>())));
}

template <char kUsual>
StagePtr open_table(const Source& source) {
  return rows_stage(source, split_syntax(source, table_syntax(source, kUsual)));
}

}  // namespace

const Format kJsonlFormat{"jsonl", recognises_jsonl, open_jsonl};

const Format kCsvFormat{"csv",
                        [](const std::string& path, std::string_view head) {
                          return delimiter_of(path, head).value_or('\t') != '\t';
                        },
                        open_table<','>};

const Format kTsvFormat{
    "tsv",
    [](const std::string& path, std::string_view head) { return delimiter_of(path, head) == '\t'; },
    open_table<'\t'>};

const Format kTextFormat{"text", recognises_text, [](const Source& source) {
                           return rows_stage(source, std::make_shared<Lines>());
                         }};

const Format kManifestFormat{
    "manifest", [](const std::string& /*path*/, std::string_view /*head*/) { return false; },
    [](const Source& source) {
      return rows_stage(source, manifest_syntax(source, manifest_rows(source, true)));
    }};

bool is_manifest(const Source& source) {
  return names_files(source, *manifest_rows(source, false));
}

std::size_t head_needed_by(std::string_view format, std::string_view head) {
  const bool table =
      format == "csv" || format == "tsv" || (format == "manifest" && !recognises_jsonl("", head));
  return table ? kTypedBytes : kHeadBytes;
}

}  // namespace hr
