#include "datapipes/formats/webdataset/format.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "datapipes/formats/archives/archive.h"
#include "datapipes/formats/webdataset/indexed_shards.h"
#include "datapipes/formats/webdataset/streamed_shards.h"
#include "datapipes/scans/parallel.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

void copy_counts(const Manifest::Shard& listed, ShardEntry& entry) {
  entry = {std::move(entry.path), listed.samples, listed.size, true, listed.indexed};
}

/// The folder of a path, with the query of a URL, and the name in it.
std::pair<std::string, std::string_view> split_path(std::string_view path) {
  const std::string_view plain = without_query(path);
  const std::size_t name = plain.rfind('/') + 1;
  return {std::string(plain.substr(0, name)).append(path.substr(plain.size())), plain.substr(name)};
}

/// Takes the counts from the manifests beside the shards. A manifest may turn `last_dot` on.
void apply_manifests(std::vector<ShardEntry>& shards, OpenOptions& options) {
  struct Beside {
    std::string folder;
    std::vector<ShardEntry*> shards = {};
    std::optional<Manifest> manifest = {};
  };
  std::vector<Beside> folders;
  std::map<std::string, std::size_t> numbers;
  for (ShardEntry& shard : shards) {
    if (shard.path != "-") {
      const auto [known, is_new] = numbers.emplace(split_path(shard.path).first, folders.size());
      if (is_new) {
        folders.push_back({known->first});
      }
      folders[known->second].shards.push_back(&shard);
    }
  }
  for_each_in_parallel(folders.size(), scan_threads(shards.front().path), [&](std::size_t i) {
    folders[i].manifest = read_manifest(folders[i].folder);
  });

  std::vector<ShardEntry*> by_first_dot;
  for (const Beside& beside : folders) {
    if (!beside.manifest || beside.manifest->format != kWebDatasetFormat.name) {
      continue;
    }
    std::unordered_map<std::string_view, const Manifest::Shard*> listed;
    for (const Manifest::Shard& shard : beside.manifest->shards) {
      listed.emplace(shard.name, &shard);
    }
    for (ShardEntry* shard : beside.shards) {
      if (const auto found = listed.find(split_path(shard->path).second); found != listed.end()) {
        copy_counts(*found->second, *shard);
        if (beside.manifest->last_dot) {
          options.last_dot = true;
        } else {
          by_first_dot.push_back(shard);
        }
      }
    }
  }
  if (options.last_dot) {
    for (ShardEntry* shard : by_first_dot) {
      *shard = {std::move(shard->path)};
    }
  }
}

/// Counts the shards that no manifest lists. False as soon as one can only be streamed.
bool count_unlisted(std::vector<ShardEntry>& shards, OpenShards& open, const OpenOptions& options) {
  std::vector<std::size_t> unlisted;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    if (!shards[i].listed) {
      unlisted.push_back(i);
    }
  }
  struct OnlyAStream : std::exception {};
  const auto count = [&](std::size_t number) {
    ShardEntry& entry = shards[number];
    std::shared_ptr<const OpenShard> shard = open_shard(entry, options);
    if (shard == nullptr) {
      throw OnlyAStream();
    }
    entry.samples = shard->index.samples();
    entry.size = shard->index.stamp().size;
    open.add(number, shard);
  };
  try {
    // A stream should start at once, without a question about each of its remote shards.
    const std::size_t first = !unlisted.empty() && is_url(shards[unlisted[0]].path) ? 1 : 0;
    if (first == 1) {
      count(unlisted[0]);
    }
    for_each_in_parallel(unlisted.size() - first, scan_threads(shards.front().path),
                         [&](std::size_t i) { count(unlisted[first + i]); });
    return true;
  } catch (const OnlyAStream&) {
    return false;
  }
}

/// Some HTTP servers give no ranges. `witness` is any file that this one has.
bool gives_ranges(const std::string& witness) {
  return !is_http(witness) || can_seek(File::at(witness));
}

StagePtr open_entries(std::vector<ShardEntry> shards, const std::string& witness,
                      const OpenOptions& options, const std::string& description) {
  auto open = std::make_unique<OpenShards>();
  const auto has_no_index = [](const ShardEntry& shard) { return shard.listed && !shard.indexed; };
  if (std::ranges::none_of(shards, has_no_index) && gives_ranges(witness) &&
      (shards.empty() || count_unlisted(shards, *open, options))) {
    return indexed_shards_stage(std::move(shards), std::move(open), options, description);
  }
  return streamed_shards_stage(std::move(shards), options, description);
}

StagePtr open_paths(const Source& source) {
  std::vector<ShardEntry> shards;
  shards.reserve(source.paths.size());
  for (const std::string& path : source.paths) {
    shards.push_back({path});
  }
  if (shards.empty()) {
    return open_entries({}, "", source.options, source.description);
  }
  OpenOptions options = source.options;
  apply_manifests(shards, options);
  return open_entries(std::move(shards), source.paths.front(), options, source.description);
}

bool recognises(const std::string& /*path*/, std::string_view head) {
  return starts_as_archive(head);
}

}  // namespace

const Format kWebDatasetFormat{"webdataset", recognises, open_paths};

StagePtr open_stored_shards(const std::string& folder, const Manifest& manifest,
                            const Source& source) {
  OpenOptions options = source.options;
  const bool counts_hold = manifest.last_dot || !options.last_dot;
  options.last_dot = options.last_dot || manifest.last_dot;
  std::vector<ShardEntry> shards;
  shards.reserve(manifest.shards.size());
  for (const Manifest::Shard& listed : manifest.shards) {
    shards.push_back({join_path(folder, listed.name)});
    if (counts_hold) {
      copy_counts(listed, shards.back());
    }
  }
  return open_entries(std::move(shards), join_path(folder, kManifestName), options,
                      source.description);
}

}  // namespace hr
