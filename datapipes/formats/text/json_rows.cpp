#include "datapipes/formats/text/json_rows.h"

#include <algorithm>
#include <utility>

#include "datapipes/codecs/json.h"

namespace hr {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

std::size_t after_space(std::string_view text, std::size_t at = 0) {
  while (at < text.size() &&
         (text[at] == ' ' || text[at] == '\n' || text[at] == '\r' || text[at] == '\t')) {
    ++at;
  }
  return at;
}

/// Of the string that opens at `start`.
std::size_t closing_quote(std::string_view text, std::size_t start) {
  for (std::size_t at = text.find('"', start + 1); at != kNowhere; at = text.find('"', at + 1)) {
    std::size_t slashes = 0;
    while (text[at - slashes - 1] == '\\') {
      ++slashes;
    }
    if (slashes % 2 == 0) {
      return at;
    }
  }
  return kNowhere;
}

/// The length of the first value, if it ends within `text`.
std::size_t value_length(std::string_view text) {
  if (text[0] != '"' && text[0] != '{' && text[0] != '[') {
    return text.find_first_of(",]} \t\r\n", 1);
  }
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      at = closing_quote(text, at);
      if (at == kNowhere) {
        break;
      }
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (c == '}' || c == ']') {
      --depth;
    }
    if (depth == 0) {
      return at + 1;
    }
  }
  return kNowhere;
}

class JsonRows : public Syntax {
 public:
  explicit JsonRows(std::vector<std::string> fields) : fields_(std::move(fields)) {}

  Value parse(std::string_view row, std::size_t /*file*/) const override {
    Value record;
    try {
      // Files that were joined have a mark in the middle.
      record = parse_json(row.substr(row.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0),
                          fields_);
    } catch (const DataError&) {
      check_utf8(row);
      throw;
    }
    if (record.kind() != Value::Kind::dict) {
      throw DataError("is " + record.describe() + ", where a JSON object was expected.");
    }
    return record;
  }

 protected:
  bool has_all_fields() const { return fields_.empty(); }

 private:
  std::vector<std::string> fields_;
};

class JsonLines final : public JsonRows {
 public:
  using JsonRows::JsonRows;

  std::string name() const override { return "JSON lines"; }
  bool by_lines() const override { return true; }
  bool is_plain_json() const override { return has_all_fields(); }

  Cut cut(std::string_view text, bool last) const override {
    Cut cut = cut_line(text, last);
    cut.blank = text[0] != '{' && trimmed(text.substr(0, cut.length)).empty();
    return cut;
  }
};

class JsonArray final : public JsonRows {
 public:
  using JsonRows::JsonRows;

  std::string name() const override { return "a JSON array"; }

  void start(RowReader& reader) const override {
    if (reader.peek() != '[') {
      throw_at(reader.path(), reader.place(),
               "does not open a JSON array, as the first file does.");
    }
    reader.take();
    if (reader.peek() == '\0') {
      throw_at(reader.path(), reader.place(), kCutShort);
    }
  }

  /// A row takes the comma or the bracket after it, and the space after that. So the end of the
  /// file is met together with what shows whether it may end there.
  Cut cut(std::string_view text, bool last) const override {
    const std::size_t length = text[0] == ']' ? 0 : std::min(value_length(text), text.size());
    const std::size_t mark = after_space(text, length);
    const std::size_t next = std::min(after_space(text, mark + 1), text.size());
    if (next == text.size() && !last) {
      return {};
    }
    Cut cut{length, next, count_line_ends(text.substr(0, next)), length == 0};
    const char after = mark < text.size() ? text[mark] : ',';
    if (after == ',') {
      cut.fault = next == text.size() ? kCutShort : nullptr;
    } else if (after != ']') {
      cut.fault = "starts a record that is followed by neither a comma nor the array's end.";
    } else if (next < text.size()) {
      cut.fault = "ends a JSON array that more text follows. A line of JSONL must be an object.";
    }
    return cut;
  }

 private:
  static constexpr const char* kCutShort =
      "is where a JSON array is cut short: it is never closed.";
};

}  // namespace

Cut cut_json_value(std::string_view text, bool last) {
  const std::size_t length = value_length(text);
  if (length == kNowhere) {
    return last ? Cut{text.size(), text.size(), 0, false, "starts JSON that is cut short."} : Cut{};
  }
  return {length, length, count_line_ends(text.substr(0, length))};
}

bool starts_as_json_rows(const TextHead& head) {
  const std::string_view text = head.text().substr(after_space(head.text()));
  const std::string_view inside = text.substr(std::min(after_space(text, 1), text.size()));
  if (text.starts_with('[')) {
    return inside.starts_with('{') || inside.starts_with(']');
  }
  if (!text.starts_with('{') || !(inside.starts_with('"') || inside.starts_with('}'))) {
    return false;
  }
  const Cut line = cut_line(text, head.whole);
  return line.next == 0 || trimmed(text.substr(0, line.length)).ends_with('}');
}

SyntaxPtr json_syntax(const TextHead& head, std::vector<std::string> fields) {
  if (head.text().substr(after_space(head.text())).starts_with('[')) {
    return std::make_shared<JsonArray>(std::move(fields));
  }
  return std::make_shared<JsonLines>(std::move(fields));
}

}  // namespace hr
