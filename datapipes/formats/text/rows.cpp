#include "datapipes/formats/text/rows.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <utility>

#include "base/cancellation.h"
#include "base/limits.h"
#include "base/text.h"
#include "datapipes/formats/text/text_file.h"

namespace hr {
namespace {

/// Small, since a row that waits in a shuffle buffer keeps its chunk.
constexpr std::size_t kChunkBytes = std::size_t{64} << 10;

/// How far past the limit the end of a line is looked for. A bomb has none.
constexpr std::uint64_t kLongestPassed = std::uint64_t{32} << 20;

std::size_t find_line_end(std::string_view text) {
  // In steps, or each line of a file with only "\r" would be searched to the text's end for "\n".
  constexpr std::size_t kStep = 2048;
  for (std::size_t at = 0; at < text.size(); at += kStep) {
    const std::string_view part = text.substr(at, kStep);
    const std::size_t feed = part.find('\n');
    const std::size_t end = std::min(feed, part.substr(0, feed).find('\r'));
    if (end != std::string_view::npos) {
      return at + end;
    }
  }
  return text.size();
}

}  // namespace

Cut cut_line(std::string_view text, bool last) {
  const std::size_t end = find_line_end(text);
  if (end == text.size() || (text[end] == '\r' && end + 1 == text.size())) {
    return last ? Cut{end, text.size()} : Cut{};
  }
  return {end, end + (text[end] == '\r' && text[end + 1] == '\n' ? 2 : 1)};
}

std::size_t count_line_ends(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = text.find('\n'); at != std::string_view::npos;
       at = text.find('\n', at + 1)) {
    ++count;
  }
  for (std::size_t at = text.find('\r'); at != std::string_view::npos;
       at = text.find('\r', at + 1)) {
    count += text.substr(at).starts_with("\r\n") ? 0 : 1;
  }
  return count;
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) {
    text.remove_prefix(1);
  }
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) {
    text.remove_suffix(1);
  }
  return text;
}

void check_utf8(std::string_view row) {
  if (!simdjson::validate_utf8(row.data(), row.size())) {
    throw DataError(
        fmt::format("is not UTF-8 text (it starts with {}). Save the file as UTF-8, or state its "
                    "encoding, as in encoding='cp1252'.",
                    quote(row.substr(0, 80))));
  }
}

void throw_at(const std::string& path, RowPlace place, std::string_view cause) {
  throw DataError(fmt::format("{}, line {} (byte {}), {}", quote(path), with_commas(place.line),
                              with_commas(place.offset), cause));
}

std::string too_long() {
  return fmt::format("is longer than {} bytes, which is the limit 'line_bytes'.",
                     with_commas(limits().line_bytes));
}

RowReader::RowReader(std::unique_ptr<Stream> text, std::string path, const Syntax& syntax,
                     RowPlace place)
    : text_(std::move(text)), path_(std::move(path)), syntax_(syntax), place_(place) {
  if (place.offset == 0) {
    fill();
    advance(rest_.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0, 0);
    syntax_.start(*this);
  }
}

std::optional<Row> RowReader::next() {
  const std::uint64_t longest = limits().line_bytes;
  while (!rest_.empty() || !ended_) {
    const Cut cut = rest_.empty() ? Cut{} : syntax_.cut(rest_, ended_);
    if (cut.fault != nullptr) {
      throw_at(path_, place_, cut.fault);
    }
    if (cut.next == 0 ? rest_.size() > longest + 2 : cut.length > longest) {
      return pass_long_line();
    }
    if (cut.next == 0) {
      fill();
      continue;
    }
    const Row row{rest_.substr(0, cut.length), place_};
    advance(cut.next, cut.lines);
    if (!cut.blank) {
      return row;
    }
  }
  return std::nullopt;
}

Buffer RowReader::share(const Row& row) const {
  return chunk_.slice(static_cast<std::size_t>(row.text.data() - chunk_.view().data()),
                      row.text.size());
}

char RowReader::peek() {
  while (true) {
    const std::size_t space = std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size());
    const bool known = space < rest_.size() || ended_;
    // The two halves of "\r\n" must be counted together.
    const std::size_t passed = !known && rest_.ends_with('\r') ? space - 1 : space;
    advance(passed, count_line_ends(rest_.substr(0, passed)));
    if (known) {
      return rest_.empty() ? '\0' : rest_.front();
    }
    fill();
  }
}

void RowReader::advance(std::size_t bytes, std::size_t lines) {
  rest_.remove_prefix(bytes);
  place_.offset += bytes;
  place_.line += lines;
}

void RowReader::fill() {
  check_cancelled();
  // An unfinished row is cut again from its start, so the chunk must grow by a factor.
  const std::size_t longest = limits().line_bytes;
  const std::size_t grown = 8 * rest_.size() > longest ? longest : 4 * rest_.size();
  const auto [chunk, data] = Buffer::allocate(std::max(grown, rest_.size()) + kChunkBytes);
  const std::size_t kept = rest_.copy(reinterpret_cast<char*>(data), rest_.size());
  chunk_ = chunk;
  rest_ = chunk_.view().substr(0, kept);
  rest_ = chunk_.view().substr(0, kept + text_->read({data + kept, chunk.size() - kept}));
  ended_ = rest_.size() < chunk.size();
}

Row RowReader::pass_long_line() {
  const Row row{.place = place_, .too_long = true};
  if (!syntax_.by_lines()) {
    throw_at(path_, row.place, "starts a row that lacks a closing quote, or " + too_long());
  }
  while (!rest_.empty()) {
    if (const Cut cut = cut_line(rest_, ended_); cut.next != 0) {
      advance(cut.next, 1);
      break;
    }
    advance(rest_.size() - 1, 0);
    if (place_.offset - row.place.offset > limits().line_bytes + kLongestPassed) {
      throw_at(path_, row.place, too_long());
    }
    fill();
  }
  return row;
}

}  // namespace hr
