#include "datapipes/writers/destination.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/path.h"
#include "datapipes/writers/replace.h"
#include "datapipes/writers/small_files.h"

namespace hr {
namespace {

using Names = std::vector<std::string>;

std::string work_folder(const std::string& target) {
  return join_path(target, ".headrace-work");
}

std::string job_path(const std::string& target, std::uint64_t part) {
  return join_path(work_folder(target), fmt::format("job-{}.json", part));
}

bool is_marked(const std::string& folder) {
  return path_exists(join_path(folder, kPartialName));
}

std::string split_folder(const std::string& target, const std::string& split) {
  return split.empty() ? target : join_path(target, split);
}

SeriesPlace place_of(const std::string& target, const Job& job, std::size_t split) {
  return {split_folder(target, job.splits[split]),
          job.parts == 1 ? "shard-" : fmt::format("shard-{:05}-", job.part),
          join_path(work_folder(target), fmt::format("receipt-{}-{}-", job.part, split))};
}

void write_job(const std::string& path, const Job& job) {
  Dict settings;
  for (const auto& [name, value] : job.settings) {
    settings.emplace_back(name, value);
  }
  write_note(path, Dict{{"settings", std::move(settings)},
                        {"splits", List(job.splits.begin(), job.splits.end())},
                        {"parts", job.parts}});
}

Job read_job(const std::string& path) {
  const Value note = read_note(path);
  try {
    Job job{.splits = {}, .parts = static_cast<std::uint64_t>(note["parts"].as_int())};
    for (const auto& [name, value] : note["settings"].fields()) {
      job.settings[name] = value.as_string();
    }
    for (const Value& split : note["splits"].items()) {
      job.splits.push_back(split.as_string());
      if (!stays_inside("./" + job.splits.back())) {
        throw std::invalid_argument("a split leaves the folder");
      }
    }
    return job;
  } catch (const std::logic_error& error) {
    throw DataError(fmt::format("{} is damaged: {}", quote(path), error.what()));
  }
}

/// The job of any part that has begun in `target`.
std::optional<Job> any_job(const std::string& target) {
  for (const std::string& name : files_under(work_folder(target))) {
    if (name.starts_with("job-") && name.ends_with(".json")) {
      return read_job(join_path(work_folder(target), name));
    }
  }
  return std::nullopt;
}

/// In words, or "" if there is none.
std::string difference(const Job& then, const Job& now) {
  if (then.parts != now.parts) {
    return fmt::format("it has {} parts, not {}", then.parts, now.parts);
  }
  const auto setting = [](const Job& job, const std::string& name) {
    const auto found = job.settings.find(name);
    return found == job.settings.end() ? "not set" : quote(found->second);
  };
  for (const Job* job : {&then, &now}) {
    for (const auto& [name, value] : job->settings) {
      if (setting(then, name) != setting(now, name)) {
        return fmt::format("{} was {}, and is now {}", printable(name), setting(then, name),
                           setting(now, name));
      }
    }
  }
  return "";
}

/// Throws unless the whole dataset in `folder` is what `job` would write.
void check_same_job(const std::string& root, const std::string& folder, const Job& job) {
  const std::string record = join_path(folder, kJobRecord);
  const std::string changed =
      path_exists(record) ? difference(read_job(record), job) : "no conversion wrote it";
  if (!changed.empty()) {
    throw Error(fmt::format(
        "{} holds another dataset: {}. Choose a new folder, or replace it with --overwrite alone.",
        quote(root), changed));
  }
}

bool has_all_manifests(const std::string& target) {
  const Names found = dataset_folders(target);
  const std::optional<Job> job = any_job(target);
  const auto is_found = [&](const std::string& split) {
    return std::ranges::count(found, split) > 0;
  };
  return !found.empty() && (!job || std::ranges::all_of(job->splits, is_found));
}

/// The marker of `target` goes last, so that a run that is stopped here is finished by the next.
void tidy(const std::string& target, const Names& splits) {
  for (const std::string& name : files_under(work_folder(target))) {
    remove_file(join_path(work_folder(target), name));
  }
  remove_empty_folders(work_folder(target));
  for (const std::string& split : splits) {
    if (!split.empty()) {
      remove_file(join_path(join_path(target, split), kPartialName));
    }
  }
  remove_file(join_path(target, kPartialName));
}

/// Where a conversion into `root` has begun, or "".
std::string unfinished_target(const std::string& root) {
  const std::string staging = staging_folder(root);
  return !files_under(staging).empty() ? staging : is_marked(root) ? root : "";
}

/// Whether all the data is written, and only moving and tidying are left.
bool is_finishing(const std::string& root, const std::string& target) {
  return replacing_has_begun(root) || has_all_manifests(target);
}

void finish(const std::string& root, const std::string& target) {
  if (target != root) {
    if (!replacing_has_begun(root)) {
      tidy(target, dataset_folders(target));
    }
    replace_with_staged(root);
  }
  remove_empty_folders(staging_folder(root));
  tidy(root, dataset_folders(root));
}

/// Removes what an unfinished job wrote.
void discard(const std::string& target, const Job& job) {
  for (const std::string& split : job.splits) {
    const std::string folder = split_folder(target, split);
    if (is_folder(join_path(folder, ".headrace-files"))) {
      throw Error(fmt::format(
          "{} holds an unfinished folder of files, which cannot be told from others there. Finish "
          "it with --resume, or remove it.",
          quote(folder)));
    }
    if (is_folder(folder)) {
      const Names ours = {"shard-[0-9]*", ".shard-[0-9]*.partial", std::string(kManifestName)};
      for (const std::string& path : list_files(folder, ours, {.recursive = false})) {
        remove_file(path);
      }
    }
  }
  remove_file(join_path(target, kJobRecord));
  tidy(target, job.splits);
  for (const std::string& split : job.splits) {
    if (!split.empty()) {
      remove_empty_folders(join_path(target, split));
    }
  }
}

bool holds_anything(const std::string& root) {
  if (!is_folder(root)) {
    return path_exists(root);
  }
  Names folders = subfolders(root);
  // A disk that was mounted for the purpose has this one.
  std::erase(folders, "lost+found");
  return !folders.empty() || !list_files(root, {}, {.recursive = false}).empty();
}

/// Held as long as the result lives. Object stores have no locks.
UniqueFd locked(const std::string& path, const std::string& root) {
  UniqueFd file(is_url(path) ? -1 : ::open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (file && ::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(fmt::format("another process is writing {}.", quote(root)));
  }
  return file;
}

[[noreturn]] void throw_unfinished(const std::string& root) {
  throw Error(quote(root) +
              " holds an unfinished dataset. Finish its conversion with --resume, or start again "
              "with --overwrite (overwrite=True for a ShardWriter).");
}

}  // namespace

Destination::Destination(std::string root, Job job)
    : root_(std::move(root)), job_(std::move(job)), target_(unfinished_target(root_)) {
  for (auto& [name, value] : job_.settings) {
    value = printable(value);
  }
  if (!target_.empty()) {
    go_on();
  }
  if (target_.empty()) {
    begin();
  }
  if (whole_ || job_.dry) {
    return;
  }
  mark_unfinished(target_);
  if (!path_exists(job_path(target_, job_.part))) {
    write_job(job_path(target_, job_.part), job_);
    lock_ = locked(job_path(target_, job_.part), root_);
  }
  for (const std::string& split : job_.splits) {
    mark_unfinished(split_folder(target_, split));
  }
}

void Destination::begin() {
  const Names datasets = dataset_folders(root_);
  Names wanted = job_.splits;
  std::ranges::sort(wanted);
  target_ = root_;
  if (job_.resume && !job_.overwrite && datasets == wanted) {
    check_same_job(root_, root_, job_);
    whole_ = true;
    return;
  }
  // Another part may have begun in this very moment, and its marker is its first file.
  if (!holds_anything(root_) || is_marked(root_)) {
    return;
  }
  if (!is_folder(root_)) {
    throw Error(quote(root_) + " exists, and is not a folder.");
  }
  if (!job_.overwrite) {
    throw Error(
        quote(root_) +
        (datasets.empty()
             ? " is not empty. Choose a new folder, or write beside what is there with --overwrite."
             : " holds a dataset. Choose a new folder, or replace it with --overwrite."));
  }
  for (const std::string& folder : datasets) {
    if (!folder.empty() && !std::ranges::binary_search(wanted, folder)) {
      throw Error(
          fmt::format("{} holds a dataset that the new one would not replace. Remove it, or choose "
                      "a new folder.",
                      quote(join_path(root_, folder))));
    }
  }
  target_ = staging_folder(root_);
}

/// Clears the target if the job is to begin anew.
void Destination::go_on() {
  const bool allowed = job_.resume || job_.overwrite;
  if (is_finishing(root_, target_)) {
    if (!allowed) {
      throw_unfinished(root_);
    }
    whole_ = job_.resume;
    if (whole_) {
      check_same_job(root_, path_exists(join_path(target_, kJobRecord)) ? target_ : root_, job_);
    }
    if (!job_.dry && !whole_ && target_ != root_ && !replacing_has_begun(root_)) {
      drop_staged(root_);
      target_.clear();
    } else if (!job_.dry) {
      finish(root_, target_);
      target_ = whole_ ? root_ : "";
    }
    return;
  }
  const std::string own = job_path(target_, job_.part);
  const bool begun = path_exists(own);
  lock_ = locked(own, root_);
  if (!allowed && (begun || target_ != root_)) {
    throw_unfinished(root_);
  }
  const std::optional<Job> earlier = begun ? read_job(own) : any_job(target_);
  if (!earlier) {
    return;
  }
  // One part of many leaves the work of the others alone.
  if (job_.overwrite && !job_.resume && job_.parts == 1) {
    if (!job_.dry) {
      target_ == root_ ? discard(root_, *earlier) : drop_staged(root_);
      target_.clear();
    }
  } else if (const std::string changed = difference(*earlier, job_); !changed.empty()) {
    throw Error(fmt::format(
        "{} holds another unfinished conversion: {}. Give the same input and flags, or remove it.",
        quote(root_), changed));
  }
}

SeriesPlace Destination::place(std::size_t split) const {
  return place_of(target_, job_, split);
}

Totals join_parts(const std::string& root) {
  const std::string target = unfinished_target(root);
  Totals totals;
  if (!target.empty() && !is_finishing(root, target)) {
    std::optional<Job> job = any_job(target);
    if (!job) {
      throw Error(fmt::format("no part of {} has begun.", quote(root)));
    }
    std::vector<std::uint64_t> missing;
    for (job->part = 0; job->part < job->parts; ++job->part) {
      const std::string path = job_path(target, job->part);
      bool finished = path_exists(path) && difference(read_job(path), *job).empty();
      for (std::size_t split = 0; finished && split < job->splits.size(); ++split) {
        const Receipts part = read_receipts(place_of(target, *job, split));
        finished = part.finished;
        append_manifest(totals[job->splits[split]].manifest, part.manifest);
        totals[job->splits[split]].outcomes += part.outcomes;
      }
      if (!finished) {
        missing.push_back(job->part);
      }
    }
    if (!missing.empty()) {
      const std::size_t shown = std::min<std::size_t>(missing.size(), 20);
      throw Error(fmt::format(
          "{} of the {} parts of {} are not finished: {}{}. Run each with --resume.",
          missing.size(), job->parts, quote(root), fmt::join(std::span(missing).first(shown), ", "),
          shown < missing.size() ? ", ..." : ""));
    }
    if (!job->settings.empty()) {
      write_job(join_path(target, kJobRecord), *job);
    }
    for (const auto& [split, total] : totals) {
      write_file(join_path(split_folder(target, split), kManifestName),
                 serialize_manifest(total.manifest));
    }
  }
  if (!target.empty()) {
    finish(root, target);
  }
  if (totals.empty()) {
    for (const std::string& split : dataset_folders(root)) {
      totals[split].manifest = read_manifest(split_folder(root, split)).value_or(Manifest());
      totals[split].outcomes.written = totals[split].manifest.samples();
    }
  }
  if (totals.empty()) {
    throw Error(fmt::format("{} holds no conversion.", quote(root)));
  }
  return totals;
}

}  // namespace hr
