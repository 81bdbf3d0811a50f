/// Mosaic's MDS shards as a dataset. A shard is its number of samples, where each starts and the
/// last ends, a copy of its entry in the index, and the samples.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/cancellation.h"
#include "base/digest.h"
#include "base/text.h"
#include "datapipes/codecs/json.h"
#include "datapipes/formats/records/block_cache.h"
#include "datapipes/formats/records/bytes.h"
#include "datapipes/formats/records/formats.h"
#include "datapipes/formats/records/mds_encodings.h"
#include "datapipes/formats/records/region.h"
#include "datapipes/formats/records/rows.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/path.h"
#include "datapipes/streams/compression.h"

namespace hr {
namespace {

struct Layout {
  std::vector<MdsColumn> columns;
  std::vector<std::size_t> chosen;
};

struct Shard {
  /// From the index's folder, and without the extension of a compression.
  std::string name;
  std::string path;
  Compression compression = Compression::none;
  std::uint64_t samples = 0;
  /// When it is not compressed.
  std::uint64_t size = 0;
  std::shared_ptr<const Layout> layout;

  std::uint64_t table_bytes() const { return 4 * (samples + 2); }
};

std::uint64_t count_in(const Value& number) {
  if (number.as_int() < 0 || number.as_int() > UINT32_MAX) {
    throw Unreadable(fmt::format("{} cannot be a count or a size", number.as_int()));
  }
  return static_cast<std::uint64_t>(number.as_int());
}

std::vector<MdsColumn> columns_in(const Value& entry) {
  std::vector<MdsColumn> columns;
  for (const Value& name : entry["column_names"].items()) {
    const Value& size = entry["column_sizes"][columns.size()];
    columns.push_back({name.as_string(), entry["column_encodings"][columns.size()].as_string(),
                       size.is_none() ? std::nullopt : std::optional(count_in(size))});
  }
  return columns;
}

Compression compression_named(const std::string& method) {
  const std::string family = method.substr(0, method.find(':'));
  if (family != "zstd" && family != "gz" && family != "bz2") {
    throw Unreadable("its shards are compressed with " + quote(method) +
                     ", and only zstd, gz and bz2 are read");
  }
  return family == "zstd" ? Compression::zstd
         : family == "gz" ? Compression::gzip
                          : Compression::bzip2;
}

Shard shard_in(const Value& entry, const std::string& folder) {
  if (const std::string& format = entry["format"].as_string(); format != "mds") {
    throw Unreadable("its shards are of the format " + quote(format) + ", not 'mds'");
  }
  Shard shard{.name = entry["raw_data"]["basename"].as_string(),
              .samples = count_in(entry["samples"]),
              .size = count_in(entry["raw_data"]["bytes"])};
  shard.path = folder + shard.name;
  if (shard.table_bytes() > shard.size) {
    throw Unreadable(quote(shard.name) + " is too small for its number of samples");
  }
  // Mosaic's own reader unpacks a shard in place, and then removes the compressed one.
  const Value& method = entry["compression"];
  if (!method.is_none() && (is_url(shard.path) || !path_exists(shard.path))) {
    shard.compression = compression_named(method.as_string());
    shard.path = folder + entry["zip_data"]["basename"].as_string();
  }
  return shard;
}

bool is_shard_name(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.ends_with(".mds") || name.substr(0, name.rfind('.')).ends_with(".mds");
}

std::string folder_of(const std::string& path) {
  return path.substr(0, without_query(path).rfind('/') + 1);
}

std::vector<Shard> read_index(const std::string& path, const OpenOptions& options) {
  const Value index = decode_json(seekable(File::at(path)).read().view(), quote(path));
  std::vector<Shard> shards;
  std::vector<std::shared_ptr<Layout>> layouts;
  const auto refuse = [&](const std::exception& error) {
    return DataError(
        fmt::format("{} cannot be read as an MDS index: {}.", quote(path), error.what()));
  };
  try {
    if (index["version"].as_int() != 2) {
      throw Unreadable(fmt::format("it is of version {}, not 2", index["version"].as_int()));
    }
    for (const Value& entry : index["shards"].items()) {
      check_cancelled();
      shards.push_back(shard_in(entry, folder_of(path)));
      std::vector<MdsColumn> columns = columns_in(entry);
      if (layouts.empty() || layouts.back()->columns != columns) {
        layouts.push_back(std::make_shared<Layout>(Layout{std::move(columns), {}}));
      }
      shards.back().layout = layouts.back();
    }
  } catch (const Unreadable& error) {
    throw refuse(error);
  } catch (const std::logic_error& error) {
    throw refuse(error);
  }
  for (const std::shared_ptr<Layout>& layout : layouts) {
    std::vector<std::string> names(layout->columns.size());
    std::ranges::transform(layout->columns, names.begin(), &MdsColumn::name);
    layout->chosen = choose_columns(names, options.columns, quote(path));
  }
  return shards;
}

/// A path is an index, or one shard of the index beside it.
std::vector<Shard> shards_of(const Source& source) {
  std::vector<Shard> shards;
  std::string index_path;
  std::vector<Shard> index;
  for (const std::string& path : source.paths) {
    const bool whole = !is_shard_name(path);
    const std::string wanted = whole ? path : folder_of(path) + "index.json";
    if (std::exchange(index_path, wanted) != wanted) {
      index = read_index(wanted, source.options);
    }
    if (whole) {
      shards.insert(shards.end(), index.begin(), index.end());
      continue;
    }
    const std::string_view name = base_name(path);
    const auto found =
        std::ranges::find(index, name.substr(0, name.rfind(".mds") + 4), &Shard::name);
    if (found == index.end()) {
      throw DataError(fmt::format("{} is not listed in {}.", quote(path), quote(wanted)));
    }
    shards.push_back(*found);
  }
  return shards;
}

[[noreturn]] void throw_other_size(const Shard& shard, const std::string& found) {
  throw DataError(
      fmt::format("{} holds {} bytes, but its index says {}. It is cut short, or not "
                  "the shard that was indexed.",
                  quote(shard.path), found, with_commas(shard.size)));
}

Buffer unpack(const Shard& shard) {
  const File file = File::at(shard.path);
  check_member_size(file, shard.size);
  const auto stream = decompressed(open_stream(file), shard.compression, file.subject());
  // With a byte to spare, the stream reaches its end and verifies its checksum.
  const auto [content, data] = Buffer::allocate(shard.size + 1);
  if (const std::size_t size = stream->read({data, content.size()}); size != shard.size) {
    throw_other_size(shard, size < shard.size ? with_commas(size) : "more");
  }
  return content.slice(0, shard.size);
}

struct OpenShard {
  File file;
  /// All of a compressed shard, and only the table of a plain one.
  Buffer start;

  File sample(std::uint64_t row) const {
    const auto offset = load<std::uint32_t>(start.data() + 4 * (row + 1));
    return range_of(file, offset, load<std::uint32_t>(start.data() + 4 * (row + 2)) - offset);
  }
};

BlockCache::Block open_shard(const Shard& shard) {
  const bool plain = shard.compression == Compression::none;
  File file = File::at(shard.path);
  if (plain) {
    file = seekable(file, false);
    if (const std::uint64_t size = FileReader(file).size(); size != shard.size) {
      throw_other_size(shard, with_commas(size));
    }
  }
  const Buffer bytes = plain ? range_of(file, 0, shard.table_bytes()).read() : unpack(shard);
  const auto number = [&](std::uint64_t i) { return load<std::uint32_t>(bytes.data() + 4 * i); };
  bool sound = number(0) == shard.samples && number(1) >= shard.table_bytes() &&
               number(shard.samples + 1) == shard.size;
  for (std::uint64_t i = 1; sound && i <= shard.samples; ++i) {
    sound = number(i) <= number(i + 1);
  }
  if (!sound) {
    throw DataError(fmt::format("{} is damaged: its first {} bytes do not locate {} samples.",
                                quote(shard.path), with_commas(shard.table_bytes()),
                                with_commas(shard.samples)));
  }
  return {std::make_shared<OpenShard>(OpenShard{file, bytes}), bytes.size() + file.carried.size()};
}

class MdsRows final : public MapPipe {
 public:
  explicit MdsRows(const Source& source)
      : description_(source.description), shards_(shards_of(source)) {
    for (const Shard& shard : shards_) {
      starts_.add(shard.samples);
    }
  }

  std::string describe() const override { return description_; }
  std::uint64_t size() const override { return starts_.total(); }

  std::string identity() const override {
    Digest digest;
    for (const Shard& shard : shards_) {
      digest.add(shard.name).add(shard.samples).add(shard.size);
    }
    return fmt::format("{} samples in {} MDS shards, digest {}", with_commas(size()),
                       with_commas(shards_.size()), digest.hex());
  }

  std::string name(std::uint64_t index, Key /*epoch*/) const override {
    const auto [number, row] = starts_.find(index);
    return fmt::format("{}, row {}", public_name(shards_[number].path), row);
  }

  Value get(std::uint64_t index, const Place& /*place*/) const override {
    const auto [number, row] = starts_.find(index);
    const Shard& shard = shards_[number];
    const auto opened = cache_.get<OpenShard>(number, [&shard] { return open_shard(shard); });
    const File file = opened->sample(row);
    // A copy, so that a sample that is kept does not hold its shard.
    const Buffer bytes =
        shard.compression == Compression::none
            ? file.read()
            : Buffer::copy_of(opened->start.view().substr(file.offset, *file.size));
    try {
      return decode_mds_sample(bytes, shard.layout->columns, shard.layout->chosen);
    } catch (const Unreadable& error) {
      throw DataError(fmt::format("sample {} of {}, at byte {}, cannot be read: {}.", row,
                                  quote(shard.path), with_commas(file.offset), error.what()));
    }
  }

  void expect(std::uint64_t index, Key /*epoch*/) const override {
    const auto [number, row] = starts_.find(index);
    const Shard& shard = shards_[number];
    if (shard.compression == Compression::none && is_url(shard.path)) {
      if (const std::shared_ptr<const void> opened = cache_.peek(number)) {
        prefetch(static_cast<const OpenShard*>(opened.get())->sample(row));
      }
    }
  }

 private:
  std::string description_;
  std::vector<Shard> shards_;
  Starts starts_;
  BlockCache cache_;
};

StagePtr open_mds(const Source& source) {
  return std::make_shared<MdsRows>(source);
}

bool is_mds(const std::string& path, std::string_view head) {
  const auto has = [&](std::string_view key) { return head.find(key) != std::string_view::npos; };
  return is_shard_name(path) ||
         (base_name(path) == "index.json" && has("\"shards\"") &&
          (has("\"raw_data\"") || has("\"column_encodings\"") || has("\"shards\": []")));
}

}  // namespace

const Format kMdsFormat{"mds", is_mds, open_mds};

}  // namespace hr
