#include "datapipes/formats/webdataset/shard_index.h"

#include <xxhash.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/cancellation.h"
#include "datapipes/formats/archives/archive.h"
#include "datapipes/formats/webdataset/index_view.h"
#include "datapipes/formats/webdataset/joining.h"
#include "datapipes/formats/webdataset/webdataset.h"
#include "datapipes/scans/bytes.h"
#include "datapipes/scans/location.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/path.h"

namespace hr {

struct ShardIndexBuilder::State {
  /// A run of `count` members, whose records begin at `start`. See Note [Runs and samples].
  struct Run {
    std::size_t sample = 0;
    std::size_t start = 0;
    std::size_t count = 0;
  };

  struct Suffix {
    std::size_t number;
    std::uint64_t hash;
  };

  void add(std::string_view name, const Location& location);
  void end_run();
  void write_blocks(std::string& table, std::string& blocks);

  GroupOptions options;
  Joiner joiner;
  std::map<std::string, Suffix, std::less<>> suffixes;
  std::string suffix_table;
  std::string records;
  std::vector<Run> runs;
  Run run;
  std::string run_key;
  std::uint64_t run_fields = 0;
};

void ShardIndexBuilder::State::add(std::string_view name, const Location& location) {
  const std::string_view key = key_of_member(name, options);
  if (key.empty() || is_litter(name)) {
    return;
  }
  if (key != run_key) {
    end_run();
    run_key = key;
  }
  const std::string_view text = name.substr(key.size() + 1);
  auto suffix = suffixes.find(text);
  if (suffix == suffixes.end()) {
    suffix = suffixes.emplace(text, Suffix{suffixes.size(), field_hash(name, key.size())}).first;
    put_text(suffix_table, text);
  }
  ++run.count;
  run_fields += suffix->second.hash;
  put_varint(records, suffix->second.number);
  std::uint64_t from_start = 0;
  location.write(records, from_start);
}

void ShardIndexBuilder::State::end_run() {
  if (run.count > 0) {
    run.sample = joiner.add_run(run_key, std::exchange(run_fields, 0));
    runs.push_back(std::exchange(run, {.start = records.size()}));
  }
}

void ShardIndexBuilder::State::write_blocks(std::string& table, std::string& blocks) {
  if (runs.size() > joiner.keys().size()) {
    std::ranges::sort(runs, {}, [](const Run& one) { return std::pair(one.sample, one.start); });
  }
  auto next = runs.begin();
  const StringList& keys = joiner.keys();
  for (std::size_t first = 0; first < keys.size(); first += kSamplesPerBlock) {
    check_cancelled();
    const std::size_t start = blocks.size();
    std::string_view previous;
    std::uint64_t end = 0;
    for (std::size_t i = first; i < std::min(keys.size(), first + kSamplesPerBlock); ++i) {
      const std::string_view key = keys[i];
      const auto shared =
          static_cast<std::size_t>(std::ranges::mismatch(key, previous).in1 - key.begin());
      put_varint(blocks, shared);
      put_text(blocks, key.substr(shared));
      previous = key;

      std::size_t count = 0;
      auto stop = next;
      for (; stop != runs.end() && stop->sample == i; ++stop) {
        count += stop->count;
      }
      put_varint(blocks, count);
      for (; next != stop; ++next) {
        ByteReader reader(std::string_view(records).substr(next->start));
        for (std::size_t member = 0; member < next->count; ++member) {
          put_varint(blocks, reader.varint());
          std::uint64_t from_start = 0;
          Location::read(reader, from_start).write(blocks, end);
        }
      }
    }
    put_u64(table, blocks.size());
    put_u64(table, XXH3_64bits_withSeed(blocks.data() + start, blocks.size() - start,
                                        first / kSamplesPerBlock));
  }
}

ShardIndexBuilder::ShardIndexBuilder(const GroupOptions& options)
    : state_(std::make_unique<State>()) {
  state_->options = options;
}

ShardIndexBuilder::ShardIndexBuilder(ShardIndexBuilder&& other) noexcept = default;
ShardIndexBuilder& ShardIndexBuilder::operator=(ShardIndexBuilder&& other) noexcept = default;
ShardIndexBuilder::~ShardIndexBuilder() = default;

void ShardIndexBuilder::add(std::string_view name, std::uint64_t offset, std::uint64_t size,
                            const std::optional<Packing>& packing) {
  state_->add(name, Location::of(offset, size, packing));
}

void ShardIndexBuilder::add_content(std::string_view name, std::string_view content) {
  state_->add(name, {.kind = Location::Kind::content, .content = content});
}

IndexedShard ShardIndexBuilder::finish(const ShardStamp& stamp) {
  state_->end_run();
  std::string table;
  std::string blocks;
  state_->write_blocks(table, blocks);

  IndexedShard shard{.samples = state_->joiner.keys().size()};
  std::string header(kIndexMagic);
  for (const std::uint64_t number :
       {kIndexVersion, state_->options.last_dot ? kLastDotFlag : 0, shard.samples, stamp.size,
        stamp.edges, blocks.size(), state_->suffix_table.size()}) {
    put_u64(header, number);
  }
  header += state_->suffix_table;
  put_u64(header, XXH3_64bits(header.data(), header.size()));

  std::set<std::string> fields;
  for (const auto& [suffix, known] : state_->suffixes) {
    fields.insert(lower_case(suffix));
  }
  shard.fields.assign(fields.begin(), fields.end());
  state_ = std::make_unique<State>();

  auto [bytes, data] = Buffer::allocate(header.size() + table.size() + blocks.size());
  for (const std::string* part : {&header, &table, &blocks}) {
    data = std::copy_n(reinterpret_cast<const std::uint8_t*>(part->data()), part->size(), data);
  }
  shard.index = std::move(bytes);
  return shard;
}

std::string index_path(std::string_view shard) {
  return std::string(shard).insert(without_query(shard).size(), ".idx");
}

namespace {

IndexedShard scan(const std::string& path, const OpenOptions& options, bool must_count) {
  const std::unique_ptr<Archive> archive =
      open_archive(File::at(path), ArchiveKind::any,
                   {.encoding = options.encoding, .allow_missing_end = options.allow_missing_end});
  ShardIndexBuilder builder({.last_dot = options.last_dot});
  bool indexable = !is_pipe(path) && archive->in_place();
  std::uint64_t content = 0;
  while (indexable || must_count) {
    const std::optional<File> member = archive->next();
    if (!member) {
      IndexedShard shard = builder.finish(indexable ? stamp_of_shard(path) : ShardStamp());
      if (!indexable) {
        shard.index = {};
      }
      return shard;
    }
    content += member->path.empty() ? member->carried.size() : 0;
    indexable = indexable && content <= kMostIndexedContent;
    if (!indexable) {
      builder.add(member->name, 0, 0);
    } else if (member->path.empty()) {
      builder.add_content(member->name, member->read().view());
    } else {
      builder.add(member->name, member->offset, member->size.value_or(0), member->packing);
    }
  }
  return {};
}

}  // namespace

IndexedShard scan_shard(const std::string& path, const OpenOptions& options) {
  return scan(path, options, true);
}

Buffer index_of_shard(const std::string& path, const OpenOptions& options) {
  return scan(path, options, false).index;
}

}  // namespace hr
