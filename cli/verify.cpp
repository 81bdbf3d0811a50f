/// `headrace verify`.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "cli/samples.h"
#include "cli/seek_index.h"
#include "cli/sweep.h"
#include "cli/terminal.h"
#include "datapipes/datasets/sources.h"
#include "datapipes/decoding/io.h"
#include "datapipes/formats/webdataset/manifest.h"
#include "datapipes/formats/webdataset/shard_index.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/path.h"
#include "datapipes/writers/loose_files.h"
#include "value/object.h"

namespace hr::cli {
namespace {

/// A file that a manifest vouches for.
struct Promise {
  std::string path;
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;
  bool indexed = false;
  bool last_dot = false;
};

void check_promise(const Promise& promise) {
  const ShardDigest digest = digest_of_shard(promise.path);
  if (digest.stamp().size != promise.size) {
    throw DataError(fmt::format("it has {} bytes, and the manifest says {}.",
                                with_commas(digest.stamp().size), with_commas(promise.size)));
  }
  if (digest.checksum() != promise.checksum) {
    throw DataError(fmt::format("its checksum is {:016x}, and the manifest says {:016x}.",
                                digest.checksum(), promise.checksum));
  }
}

void check_index(const Promise& promise, OpenOptions options) {
  options.last_dot = promise.last_dot;
  if (File::at(index_path(promise.path)).read() != scan_shard(promise.path, options).index) {
    throw DataError("it does not describe its shard. Write it again with headrace index.");
  }
}

class Verification {
 public:
  explicit Verification(const Input& input) : input_(input) {}

  Report run() {
    // A folder of splits is not one dataset, but all of it is there to be checked.
    const std::string& root = input_.paths.front();
    const bool may_hold_splits = input_.paths.size() == 1 && input_.options.split.empty() &&
                                 is_folder(root) && !read_manifest(root);
    const std::vector<std::string> splits =
        may_hold_splits ? subfolders(root) : std::vector<std::string>();
    if (!splits.empty() && std::ranges::all_of(splits, [&](const std::string& split) {
          return path_exists(join_path(join_path(root, split), kManifestName));
        })) {
      for (const std::string& split : splits) {
        check_dataset({join_path(root, split)});
      }
    } else {
      check_dataset(input_.paths);
    }
    check_seek_indexes(input_, faults_);
    return {{{"format", format_},
             {"samples", samples_},
             {"checksums", checksums_},
             {"bad", faults_.count()},
             {"errors", faults_.list()}},
            faults_.text() +
                fmt::format("Checked {} and {}: {}.\n", counted(samples_, "sample"),
                            counted(checksums_, "file checksum"),
                            faults_.count() == 0 ? "all good" : counted(faults_.count(), "fault")),
            faults_.count() == 0};
  }

 private:
  void check_dataset(const std::vector<std::string>& given) {
    const FoundDataset found = find_dataset(given, input_.options);
    const std::vector<std::string>& paths = found.layout.paths;
    format_ = found.layout.format;
    const std::uint64_t before = samples_;
    check_manifests(paths);
    const std::string fault = fault_of([&] { decode_all(dataset_of(found, input_.options)); });
    if (!fault.empty() && (paths.size() == 1 || samples_ > before)) {
      faults_.add(public_name(paths.size() == 1 ? paths.front() : given.front()), fault);
    } else if (!fault.empty()) {
      decode_each(found, fault);
    }
  }

  void check_manifests(const std::vector<std::string>& paths) {
    std::map<std::string, std::set<std::string>> wanted;
    for (const std::string& path : paths) {
      const std::string name(base_name(path));
      if (paths.size() == 1 && is_folder(path)) {
        wanted[path];
      } else {
        wanted[name == path ? "." : path.substr(0, path.size() - name.size())].insert(name);
      }
    }
    for (const auto& [folder, names] : wanted) {
      const Manifest manifest = read_manifest(folder).value_or(Manifest());
      std::vector<Promise> promises;
      for (const Manifest::Shard& shard : manifest.shards) {
        if (names.empty() || names.contains(shard.name)) {
          promises.push_back({join_path(folder, shard.name), shard.size, shard.checksum,
                              shard.indexed, manifest.last_dot});
        }
      }
      const std::vector<std::string> faults = check_all(promises);
      for (std::size_t i = 0; manifest.format == "folder" && i < promises.size(); ++i) {
        if (faults[i].empty()) {
          check_listed(folder, promises[i].path);
        }
      }
    }
  }

  void check_listed(const std::string& folder, const std::string& list) {
    std::vector<Promise> promises;
    for (const ListedFile& file : read_file_list(list)) {
      promises.push_back({join_path(folder, file.name), file.size, file.checksum});
    }
    check_all(promises);
  }

  /// What is wrong with each file, or "".
  std::vector<std::string> check_all(const std::vector<Promise>& promises) {
    std::vector<std::string> faults(promises.size());
    std::vector<std::string> index_faults(promises.size());
    Progress progress("Checking files", promises.size());
    std::mutex mutex;
    in_parallel(input_.threads, promises.size(), [&](std::size_t i) {
      faults[i] = fault_of([&] { check_promise(promises[i]); });
      if (faults[i].empty() && promises[i].indexed) {
        index_faults[i] = fault_of([&] { check_index(promises[i], input_.options); });
      }
      const std::scoped_lock lock(mutex);
      progress.advance();
    });
    for (std::size_t i = 0; i < promises.size(); ++i) {
      if (!faults[i].empty()) {
        faults_.add(public_name(promises[i].path), faults[i]);
      } else if (!index_faults[i].empty()) {
        faults_.add(public_name(index_path(promises[i].path)), index_faults[i]);
      }
    }
    checksums_ += promises.size();
    return faults;
  }

  /// One file that keeps a dataset from opening must not hide what is wrong with the others.
  void decode_each(const FoundDataset& found, const std::string& fault_of_all) {
    const std::uint64_t before = faults_.count();
    OpenOptions options = input_.options;
    options.format = found.layout.format;
    options.split = "";
    for (const std::string& path : found.layout.paths) {
      const std::string fault = fault_of([&] { decode_all(datasets::open(path, options)); });
      if (!fault.empty()) {
        faults_.add(public_name(path), fault);
      }
    }
    if (faults_.count() == before) {
      faults_.add(public_name(input_.paths.front()), fault_of_all);
    }
  }

  void decode_all(const Pipe& dataset) {
    const Pipe decoded = dataset.decode();
    Progress progress("Decoding", length_of(*decoded.stage()));
    sweep(*decoded.stage(), {.threads = input_.threads}, [&](const Visit& visit) {
      std::uint64_t bytes = 0;
      const std::string fault = fault_of([&] { bytes = footprint(materialized(visit.sample())); });
      return Visited{[&, fault, name = fault.empty() ? "" : visit.name()] {
                       if (!fault.empty()) {
                         faults_.add(name, fault);
                       }
                       ++samples_;
                       progress.advance();
                     },
                     bytes};
    });
  }

  const Input& input_;
  std::string format_;
  Faults faults_;
  std::uint64_t samples_ = 0;
  std::uint64_t checksums_ = 0;
};

}  // namespace

Report verify(const Input& input) {
  // Each image is decoded once, so there is nothing to learn for.
  io::set_seek_memory(0);
  return Verification(input).run();
}

}  // namespace hr::cli
