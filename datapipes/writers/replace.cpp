#include "datapipes/writers/replace.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "datapipes/formats/webdataset/shard_index.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/path.h"
#include "datapipes/writers/loose_files.h"
#include "datapipes/writers/small_files.h"

namespace hr {
namespace {

using Names = std::vector<std::string>;

// In the staging folder. The first lists the old files, each ended by a NUL, and takes the second's
// name once they are gone.
constexpr const char* kRemoving = ".headrace-removing";
constexpr const char* kMoving = ".headrace-moving";

/// The manifests under `root`, and then all that they list.
Names listed_files(const std::string& root) {
  Names names;
  const Names folders = dataset_folders(root);
  for (const std::string& folder : folders) {
    names.push_back(join_path(folder, kManifestName));
  }
  if (path_exists(join_path(root, kJobRecord))) {
    names.emplace_back(kJobRecord);
  }
  for (const std::string& folder : folders) {
    const Manifest manifest = read_manifest(join_path(root, folder)).value_or(Manifest());
    for (const Manifest::Shard& shard : manifest.shards) {
      const std::string name = join_path(folder, shard.name);
      if (manifest.format == "folder" && path_exists(join_path(root, name))) {
        for (const ListedFile& file : read_file_list(join_path(root, name))) {
          names.push_back(join_path(folder, file.name));
        }
      }
      names.push_back(name);
      if (shard.indexed) {
        names.push_back(index_path(name));
      }
    }
  }
  return names;
}

void plan_removal(const std::string& root, const std::string& staging) {
  Names old_files = listed_files(root);
  std::string list;
  for (const std::string& name : old_files) {
    check_no_link(root, name);
    list.append(name) += '\0';
  }
  std::ranges::sort(old_files);
  for (const std::string& name : listed_files(staging)) {
    check_cancelled();
    check_no_link(root, name);
    if (!std::ranges::binary_search(old_files, name) && path_exists(join_path(root, name))) {
      throw Error(
          fmt::format("{} is in the way of the new dataset, and no manifest lists it. Move it "
                      "away, and run the "
                      "same command with --resume.",
                      quote(join_path(root, name))));
    }
  }
  write_file(join_path(staging, kRemoving), list);
}

void remove_old(const std::string& root, const std::string& staging) {
  mark_unfinished(root);
  for (const std::string& folder : dataset_folders(staging)) {
    mark_unfinished(join_path(root, folder));
  }
  const Buffer list = File::at(join_path(staging, kRemoving)).read();
  std::set<std::string> emptied;
  for (std::string_view rest = list.view(); rest.find('\0') != std::string_view::npos;) {
    check_cancelled();
    const std::string_view name = rest.substr(0, rest.find('\0'));
    if (stays_inside(name)) {
      remove_unsynced(join_path(root, name));
      for (std::size_t end = name.find('/'); end != std::string_view::npos;
           end = name.find('/', end + 1)) {
        emptied.emplace(name.substr(0, end));
      }
    }
    rest.remove_prefix(name.size() + 1);
  }
  for (auto folder = emptied.rbegin(); folder != emptied.rend() && !is_url(root); ++folder) {
    std::error_code still_holds_files;
    std::filesystem::remove(join_path(root, *folder), still_holds_files);
  }
  sync_all(root);
  rename_file(join_path(staging, kRemoving), join_path(staging, kMoving));
}

void move_new(const std::string& root, const std::string& staging) {
  Names names = files_under(staging);
  std::erase_if(names,
                [](const std::string& name) { return name == kMoving || name == kRemoving; });
  std::ranges::stable_partition(
      names, [](const std::string& name) { return base_name(name) != kManifestName; });
  for (const std::string& name : names) {
    check_cancelled();
    const std::string path = join_path(root, name);
    make_folders(path.substr(0, path.rfind('/')));
    if (base_name(name) == kManifestName) {
      sync_all(root);
      rename_file(join_path(staging, name), path);
    } else {
      rename_unsynced(join_path(staging, name), path);
    }
  }
  remove_file(join_path(staging, kRemoving));
  remove_file(join_path(staging, kMoving));
  remove_empty_folders(staging);
}

}  // namespace

std::string staging_folder(const std::string& root) {
  return join_path(root, ".headrace-new");
}

std::vector<std::string> dataset_folders(const std::string& root) {
  if (!is_folder(root)) {
    return {};
  }
  Names folders = subfolders(root);
  folders.insert(folders.begin(), "");
  std::erase_if(folders, [&](const std::string& folder) {
    return !path_exists(join_path(root, join_path(folder, kManifestName)));
  });
  return folders;
}

void mark_unfinished(const std::string& folder) {
  const std::string marker = join_path(folder, kPartialName);
  if (path_exists(marker)) {
    return;
  }
  const std::string_view text = "This dataset is not whole. Finish it: headrace convert --resume\n";
  if (is_url(folder)) {
    write_file(marker, text);
  } else {
    // Its content does not matter, so it needs no temporary name to compete for.
    make_folders(folder);
    write_unsynced(marker, text);
  }
}

bool replacing_has_begun(const std::string& root) {
  const std::string staging = staging_folder(root);
  return path_exists(join_path(staging, kRemoving)) || path_exists(join_path(staging, kMoving));
}

void drop_staged(const std::string& root) {
  const std::string staging = staging_folder(root);
  // Once its manifests are gone, what is left is never taken for a dataset.
  Names names = files_under(staging);
  std::ranges::stable_partition(
      names, [](const std::string& name) { return base_name(name) == kManifestName; });
  for (const std::string& name : names) {
    remove_unsynced(join_path(staging, name));
  }
  remove_empty_folders(staging);
}

void replace_with_staged(const std::string& root) {
  const std::string staging = staging_folder(root);
  if (!replacing_has_begun(root)) {
    plan_removal(root, staging);
  }
  if (!path_exists(join_path(staging, kMoving))) {
    remove_old(root, staging);
  }
  move_new(root, staging);
}

}  // namespace hr
