#include "datapipes/writers/series.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/path.h"
#include "datapipes/writers/json_text.h"
#include "datapipes/writers/loose_files.h"
#include "datapipes/writers/small_files.h"

namespace hr {
namespace {

constexpr std::uint64_t kTarBlock = 512;

/// What `record` adds to a shard before compression: exactly for a tar, and about for the others.
std::uint64_t cost_of(const Record& record, ShardFormat format) {
  const auto padded = [](std::uint64_t size) {
    return kTarBlock + (size + kTarBlock - 1) / kTarBlock * kTarBlock;
  };
  const bool tar = format == ShardFormat::tar || format == ShardFormat::tar_zst;
  std::uint64_t total = 0;
  for (const auto& [field, value] : record.fields) {
    const std::uint64_t name = record.key.size() + 1 + field.size();
    const std::uint64_t size = size_of_field(value);
    total += tar ? padded(size) + (name > 100 ? padded(name + 1) : 0) : size + 76 + 2 * name;
  }
  return total;
}

std::string receipt_path(const SeriesPlace& place, std::size_t number) {
  return fmt::format("{}{:06}.json", place.receipts, number);
}

void take_receipt(Receipts& all, const Receipts& one) {
  append_manifest(all.manifest, one.manifest);
  all.outcomes += one.outcomes;
  all.next = one.next;
  all.finished = one.finished;
}

void write_receipt(const std::string& path, const Receipts& receipt) {
  write_note(path, Dict{{"manifest", serialize_manifest(receipt.manifest)},
                        {"skipped", receipt.outcomes.skipped},
                        {"duplicates", receipt.outcomes.duplicates},
                        {"renamed", receipt.outcomes.renamed},
                        {"next", receipt.next},
                        {"finished", receipt.finished}});
}

Receipts read_receipt(const std::string& path) {
  const Value note = read_note(path);
  const auto number = [&](const char* name) {
    return static_cast<std::uint64_t>(note[name].as_int());
  };
  try {
    Manifest manifest = parse_manifest(note["manifest"].as_string(), quote(path));
    const Outcomes outcomes{manifest.samples(), number("skipped"), number("duplicates"),
                            number("renamed")};
    return {std::move(manifest), outcomes, number("next"), note["finished"].as_bool()};
  } catch (const std::logic_error& error) {
    throw DataError(fmt::format("{} is damaged: {}", quote(path), error.what()));
  }
}

}  // namespace

Outcomes& Outcomes::operator+=(const Outcomes& other) {
  written += other.written;
  skipped += other.skipped;
  duplicates += other.duplicates;
  renamed += other.renamed;
  return *this;
}

void append_manifest(Manifest& manifest, const Manifest& more) {
  std::set<std::string> fields(manifest.fields.begin(), manifest.fields.end());
  fields.insert(more.fields.begin(), more.fields.end());
  manifest.fields.assign(fields.begin(), fields.end());
  manifest.format = more.format;
  manifest.classes = more.classes;
  manifest.shards.insert(manifest.shards.end(), more.shards.begin(), more.shards.end());
}

Receipts read_receipts(const SeriesPlace& place) {
  const auto is_there = [&](const Manifest::Shard& shard) {
    const std::string path = join_path(place.folder, shard.name);
    return path_exists(path) && status_of(path).size == shard.size;
  };
  Receipts all;
  for (std::size_t i = 0; !all.finished && path_exists(receipt_path(place, i)); ++i) {
    const Receipts one = read_receipt(receipt_path(place, i));
    if (!std::ranges::all_of(one.manifest.shards, is_there)) {
      break;
    }
    take_receipt(all, one);
  }
  return all;
}

Series::Series(SeriesPlace place, WriterOptions options, bool dry)
    : place_(std::move(place)),
      options_(std::move(options)),
      dry_(dry),
      done_(dry ? Receipts() : read_receipts(place_)) {
  if (options_.format != ShardFormat::folder) {
    return;
  }
  // In a folder, a key must differ from those of all earlier lists too.
  for (const Manifest::Shard& list : done_.manifest.shards) {
    for (const ListedFile& file : read_file_list(join_path(place_.folder, list.name))) {
      keys_.insert(file.name.substr(0, file.name.find('.', file.name.rfind('/') + 1)));
    }
  }
}

void Series::add(Record record, std::uint64_t position) {
  const std::uint64_t cost = cost_of(record, options_.format);
  if (open_outcomes_.written >= options_.shard_samples ||
      (open_outcomes_.written > 0 && bytes_ + cost + 2 * kTarBlock > options_.shard_size)) {
    end_shard(position, false);
  }
  // A TFRecord holds its keys as data, where any will do.
  if (options_.format != ShardFormat::tfrecord) {
    if (std::string key = keys_.claim(record, position); key != record.key) {
      const std::string& name = record.origin.empty() ? record.key : record.origin;
      renamed_ += json_of(Dict{{"key", key}, {"name", name}}) + '\n';
      ++open_outcomes_.renamed;
      record.key = std::move(key);
    }
  }
  if (!dry_) {
    if (shard_ == nullptr) {
      shard_ = open_shard();
    }
    shard_->add(record);
  }
  for (const auto& [field, value] : record.fields) {
    fields_.insert(field);
  }
  bytes_ += cost_of(record, options_.format);
  ++open_outcomes_.written;
}

void Series::finish() {
  if (!done_.finished) {
    end_shard(INT64_MAX, true);
  }
}

std::string Series::shard_name() const {
  const std::string stem = fmt::format("{}{:06}", place_.stem, done_.manifest.shards.size());
  return options_.format == ShardFormat::folder
             ? ".headrace-files/" + stem + ".list"
             : fmt::format("{}.{}", stem, name_of(options_.format));
}

std::unique_ptr<Container> Series::open_shard() const {
  const std::string path = join_path(place_.folder, shard_name());
  switch (options_.format) {
    case ShardFormat::zip:
      return zip_container(path);
    case ShardFormat::tfrecord:
      return tfrecord_container(path);
    case ShardFormat::folder:
      return folder_container(place_.folder, shard_name());
    default:
      return tar_container(path, options_.format == ShardFormat::tar_zst);
  }
}

void Series::end_shard(std::uint64_t next, bool last) {
  Receipts receipt{.outcomes = open_outcomes_, .next = next, .finished = last};
  if (options_.format == ShardFormat::tfrecord || options_.format == ShardFormat::folder) {
    receipt.manifest.format = name_of(options_.format);
  }
  receipt.manifest.fields.assign(fields_.begin(), fields_.end());
  // Only the last receipt's count, and ImageNet-21k's would be most of each.
  receipt.manifest.classes = last ? options_.classes : std::vector<std::string>();
  if (open_outcomes_.written > 0) {
    Manifest::Shard shard = dry_ ? Manifest::Shard{.size = bytes_} : shard_->finish(renamed_);
    shard.name = shard_name();
    shard.samples = open_outcomes_.written;
    receipt.manifest.shards.push_back(std::move(shard));
  }
  if (!dry_) {
    write_receipt(receipt_path(place_, done_.manifest.shards.size()), receipt);
  }
  take_receipt(done_, receipt);

  shard_.reset();
  bytes_ = 0;
  open_outcomes_ = {};
  fields_.clear();
  renamed_.clear();
  if (options_.format != ShardFormat::folder) {
    keys_ = {};
  }
}

}  // namespace hr
