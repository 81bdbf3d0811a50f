/// What the readers of datasets can be told. docs/formats.md says which format takes what.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hr {

struct ArchiveOptions {
  /// Of a zip's names that are not marked as UTF-8, as iconv calls it.
  std::string encoding = {};
  /// Accepts a tar that stops at a member's boundary, which is also how a cut one looks.
  bool allow_missing_end = false;
  /// Gives the members of a member that is an archive, in its place.
  bool nested = false;
};

struct GroupOptions {
  /// Ends a key at the last dot of a name instead of the first.
  bool last_dot = false;
};

struct OpenOptions {
  /// By default it is told by content.
  std::string format = {};
  /// "train", "val" or "test". Needed where there are several.
  std::string split = {};
  /// The fields to give, in this order. By default, all.
  std::vector<std::string> columns = {};

  /// Of a text file, or of a zip's names.
  std::string encoding = {};
  bool allow_missing_end = false;
  bool last_dot = false;

  /// Of a table. By default both are told by content.
  std::string delimiter = {};
  std::optional<bool> header = {};
  /// "str", "int", "float" or "bool" for some of a table's columns, instead of what they seem.
  std::map<std::string, std::string> types = {};
  /// The folder that a manifest's paths start from. By default, its own.
  std::string root = {};

  /// Of a flat file of tokens: their type, how many make a sample, and how far apart samples start.
  std::string dtype = {};
  std::int64_t sequence_length = 0;
  std::int64_t stride = 0;
};

}  // namespace hr
