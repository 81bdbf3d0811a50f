/// Text as rows, each of which is a sample. Finding where rows end is cheap, and is part of the
/// order; parsing them is work.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "datapipes/streams/stream.h"
#include "value/value.h"

namespace hr {

/// Where the first row of a text ends.
struct Cut {
  /// Of the row, and of it with what parts it from the next. 0 if it takes more text to tell.
  std::size_t length = 0;
  std::size_t next = 0;
  /// How many line ends lie before `next`.
  std::size_t lines = 1;
  /// Whether the row is no sample.
  bool blank = false;
  /// Why nothing can be read from here on, to follow the row's place in a message.
  const char* fault = nullptr;
};

/// The first line of `text`, which is not empty. `last` says that nothing follows the text. A line
/// ends with "\n", "\r\n" or "\r".
Cut cut_line(std::string_view text, bool last);

std::size_t count_line_ends(std::string_view text);

/// Without the spaces and tabs around it.
std::string_view trimmed(std::string_view text);

/// Throws a DataError without a subject unless `row` is UTF-8.
void check_utf8(std::string_view row);

struct RowPlace {
  std::uint64_t offset = 0;
  std::uint64_t line = 1;
};

/// "'a.csv', line 7 (byte 1,024), " and `cause`.
[[noreturn]] void throw_at(const std::string& path, RowPlace place, std::string_view cause);

/// The cause for a row past the limit `line_bytes`.
std::string too_long();

class RowReader;

/// The rules of one format, with all that was learnt about a dataset's files. Immutable.
class Syntax {
 public:
  virtual ~Syntax() = default;

  /// All that decides which rows there are and what they hold, for caches and saved states.
  virtual std::string name() const = 0;

  /// As `cut_line`. With `last`, it always tells.
  virtual Cut cut(std::string_view text, bool last) const = 0;

  /// Whether a row is always one line, so that one which is too long can be stepped over.
  virtual bool by_lines() const { return false; }

  /// Whether a sample is just the JSON object that lies between the starts of two rows.
  virtual bool is_plain_json() const { return false; }

  /// Reads what stands before the first row of a file.
  virtual void start(RowReader& /*reader*/) const {}

  /// A row of the dataset's file number `file`, as a dict. The DataError for a bad one has no
  /// subject: "is not valid JSON".
  virtual Value parse(std::string_view row, std::size_t file) const = 0;

  /// Whether samples hold remote files, which are worth fetching ahead.
  virtual bool names_remote_files() const { return false; }

  virtual std::map<std::string, std::int64_t> class_to_idx() const { return {}; }
};

using SyntaxPtr = std::shared_ptr<const Syntax>;

struct Row {
  /// Valid until the reader is used again.
  std::string_view text;
  RowPlace place;
  /// If so, `text` is empty.
  bool too_long = false;
};

/// One pass over a file, in memory that grows only with the longest row.
class RowReader {
 public:
  /// `text` stands at `place`. From offset 0, it first passes a byte order mark and all else that
  /// comes before the rows. `syntax` outlives the reader.
  RowReader(std::unique_ptr<Stream> text, std::string path, const Syntax& syntax,
            RowPlace place = {});

  /// The next row that is not blank. Throws DataError if no more can be read.
  std::optional<Row> next();

  /// The text of the last row, to keep.
  Buffer share(const Row& row) const;

  /// Passes white space, and gives the byte after it, or 0 at the end. `take` passes that too.
  char peek();
  void take() { advance(1, 0); }

  /// Where the next row is looked for.
  RowPlace place() const { return place_; }
  const std::string& path() const { return path_; }

 private:
  void advance(std::size_t bytes, std::size_t lines);
  void fill();
  Row pass_long_line();

  std::unique_ptr<Stream> text_;
  std::string path_;
  const Syntax& syntax_;
  RowPlace place_;
  Buffer chunk_;
  std::string_view rest_;
  bool ended_ = false;
};

}  // namespace hr
