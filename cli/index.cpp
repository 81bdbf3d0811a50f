/// `headrace index`.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "cli/arguments.h"
#include "cli/samples.h"
#include "cli/sweep.h"
#include "cli/terminal.h"
#include "datapipes/datasets/sources.h"
#include "datapipes/formats/webdataset/manifest.h"
#include "datapipes/formats/webdataset/shard_index.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/path.h"
#include "datapipes/writers/small_files.h"

namespace hr::cli {
namespace {

/// The names of the shards in each folder. A folder is listed anew, whatever its manifest says.
std::map<std::string, std::set<std::string>> find_shards(const Input& input) {
  std::map<std::string, std::set<std::string>> folders;
  for (const std::string& given : input.paths) {
    std::vector<std::string> paths;
    if (is_folder(given)) {
      paths = list_files(given, {}, {.hidden = false});
      std::erase_if(paths, [](const std::string& path) { return !is_named_as_shard(path); });
    } else if (const FoundDataset found = find_dataset({given}, input.options);
               found.layout.format == "webdataset") {
      paths = found.layout.paths;
    }
    if (paths.empty() || is_pipe(paths.front())) {
      throw Error(
          quote(public_name(given)) +
          " holds no tar or zip shards. Other formats need no index, but JPEGs gain by --seek.");
    }
    for (const std::string& path : paths) {
      const std::string name(base_name(path));
      folders[name == path ? "./" : path.substr(0, path.size() - name.size())].insert(name);
    }
  }
  return folders;
}

/// The manifest that is there, which keeps its classes, and the shards that still exist.
Manifest manifest_to_update(const std::string& folder, const std::set<std::string>& names,
                            bool last_dot) {
  Manifest manifest = read_manifest(folder).value_or(Manifest{.last_dot = last_dot});
  if (manifest.format != "webdataset" || manifest.last_dot != last_dot) {
    throw Error(
        fmt::format("the manifest of {} is for another format or key rule. Remove it first.",
                    quote(public_name(folder))));
  }
  std::erase_if(manifest.shards, [&](const Manifest::Shard& shard) {
    return names.contains(shard.name) || !path_exists(join_path(folder, shard.name));
  });
  manifest.fields.resize(manifest.shards.empty() ? 0 : manifest.fields.size());
  return manifest;
}

/// A manifest that lacked some of the folder's shards would hide them from whoever opens it.
bool lists_all(const std::string& folder, const Manifest& manifest) {
  std::set<std::string_view> listed;
  for (const Manifest::Shard& shard : manifest.shards) {
    listed.insert(shard.name);
  }
  return std::ranges::all_of(list_files(folder, {}, {.recursive = false, .hidden = false}),
                             [&](const std::string& path) {
                               return !is_named_as_shard(path) || listed.contains(base_name(path));
                             });
}

Manifest index_folder(const std::string& folder, const std::set<std::string>& names,
                      const Input& input) {
  Manifest manifest = manifest_to_update(folder, names, input.options.last_dot);
  std::set<std::string> fields(manifest.fields.begin(), manifest.fields.end());
  const std::vector<std::string> list(names.begin(), names.end());
  Progress progress("Indexing", list.size());
  std::mutex mutex;
  in_parallel(input.threads, list.size(), [&](std::size_t i) {
    const std::string path = join_path(folder, list[i]);
    const IndexedShard scanned = scan_shard(path, input.options);
    const ShardDigest digest = digest_of_shard(path);
    if (!scanned.index.empty()) {
      write_file(index_path(path), scanned.index.view());
    }
    const std::scoped_lock lock(mutex);
    manifest.shards.push_back(
        {list[i], scanned.samples, digest.stamp().size, digest.checksum(), !scanned.index.empty()});
    fields.insert(scanned.fields.begin(), scanned.fields.end());
    progress.advance();
  });
  std::ranges::sort(manifest.shards, {}, &Manifest::Shard::name);
  manifest.fields.assign(fields.begin(), fields.end());
  return manifest;
}

}  // namespace

Report index(const Input& input) {
  Report report;
  List folders;
  for (const auto& [folder, names] : find_shards(input)) {
    const Manifest manifest = index_folder(folder, names, input);
    const bool whole = lists_all(folder, manifest);
    if (whole || path_exists(join_path(folder, kManifestName))) {
      write_file(join_path(folder, kManifestName), serialize_manifest(manifest));
    }
    const auto streams = static_cast<std::uint64_t>(
        std::ranges::count(manifest.shards, false, &Manifest::Shard::indexed));
    folders.emplace_back(Dict{{"folder", public_name(folder)},
                              {"shards", manifest.shards.size()},
                              {"samples", manifest.samples()},
                              {"streams", streams},
                              {"whole", whole}});
    report.text +=
        fmt::format("Indexed {} with {} in {}.\n", counted(manifest.shards.size(), "shard"),
                    counted(manifest.samples(), "sample"), quote(public_name(folder)));
    if (streams > 0) {
      report.text += fmt::format("Of those, {} can only be streamed, and so are only counted.\n",
                                 with_commas(streams));
    }
    if (!whole) {
      report.text += "It holds other shards too. Index the folder for a manifest of them all.\n";
    }
  }
  report.facts.emplace_back("folders", std::move(folders));
  return report;
}

}  // namespace hr::cli
