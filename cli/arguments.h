/// What the command line can say, and the commands that act on it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "datapipes/codecs/recognize.h"
#include "datapipes/formats/options.h"
#include "datapipes/writers/options.h"
#include "value/value.h"

namespace hr::cli {

struct Input {
  std::vector<std::string> paths;
  OpenOptions options;
  int threads = 1;
};

struct Reencoding {
  /// The most that the shorter edge may be, or 0.
  std::int64_t edge = 0;
  std::optional<MediaFormat> format;
  std::optional<int> quality;

  bool is_wanted() const { return edge > 0 || format || quality; }
};

struct ConvertArguments {
  std::string destination;
  WriterOptions writer;
  bool shuffle = false;
  std::uint64_t seed = 0;
  /// Names and shares, which add up to 1.
  std::vector<std::pair<std::string, double>> splits;
  std::string labels;
  std::string labels_on;
  std::string label_column;
  std::vector<std::string> select;
  Reencoding images;
  bool dedup = false;
  bool skip_errors = false;
  bool dry_run = false;
  bool resume = false;
  std::uint64_t part = 0;
  std::uint64_t parts = 1;
};

struct PreviewArguments {
  std::string output;
  std::uint64_t count = 64;
  std::int64_t size = 160;
  std::uint64_t seed = 0;
  bool overwrite = false;
};

struct BenchArguments {
  std::int64_t batch_size = 64;
  std::int64_t size = 224;
  double seconds = 2;
  std::vector<int> workers;
};

/// The same findings twice: for `--json`, and for a person.
struct Report {
  Dict facts;
  std::string text;
  /// False if the command ran, and found something wrong.
  bool passed = true;
};

/// Each throws std::invalid_argument for arguments that cannot work together.
Report convert(const Input& input, const ConvertArguments& arguments);
Report join(const std::string& destination);
Report inspect(const Input& input, std::optional<std::uint64_t> most);
Report verify(const Input& input);
Report index(const Input& input);
Report preview(const Input& input, const PreviewArguments& arguments);
Report bench(const Input& input, const BenchArguments& arguments);

}  // namespace hr::cli
