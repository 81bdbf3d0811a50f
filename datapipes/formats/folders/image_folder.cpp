#include "datapipes/formats/folders/image_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/recycling.h"
#include "base/text.h"
#include "datapipes/scans/identity.h"
#include "datapipes/seeking/keeper.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/lazy_file.h"
#include "datapipes/storage/path.h"
#include "datapipes/storage/read_ahead.h"
#include "datapipes/transforms/image.h"

namespace hr {
namespace {

Value image_in(File file, const ImageOptions& options) {
  std::string name = file.full_name();
  return lazy_image(lazy_bytes(std::move(file)), std::move(name), options);
}

std::string keywords(const ImageOptions& options) {
  const std::string text = describe(options);
  return text.empty() ? text : ", " + text;
}

class LabelledFilesStage final : public MapPipe {
 public:
  LabelledFilesStage(std::shared_ptr<const LabelledFiles> files, SampleForm form,
                     std::string description, const ImageOptions& image)
      : files_(std::move(files)),
        form_(form),
        description_(std::move(description)),
        url_(public_name(files_->root())),
        image_(image),
        remote_(files_->size() > 0 && is_url(files_->path(0))) {
    seeking::prepare_to_learn();
  }

  std::string describe() const override { return description_; }
  std::uint64_t size() const override { return files_->size(); }
  std::string identity() const override {
    return identity_.get([&] { return files_->identity() + keywords(image_); });
  }
  std::string name(std::uint64_t index, Key /*epoch*/) const override {
    return public_name(files_->path(index));
  }

  Value get(std::uint64_t index, const Place& /*place*/) const override {
    const std::int64_t label = files_->label(index);
    if (form_ == SampleForm::path) {
      return Tuple{spare_vector_of<Value>(files_->path(index), label)};
    }
    if (form_ == SampleForm::image) {
      return Tuple{spare_vector_of<Value>(image_in(files_->file(index), image_), label)};
    }
    std::string key = files_->name(index);
    key.resize(std::min(key.rfind('.'), key.size()));
    using Field = Dict::value_type;
    return spare_vector_of<Field>(
        Field("__key__", std::move(key)), Field("__url__", spare_string(url_)),
        Field("image", lazy_bytes(files_->file(index))), Field("label", label));
  }

  void expect(std::uint64_t index, Key /*epoch*/) const override {
    if ((!remote_ && !is_reading_ahead()) || form_ == SampleForm::path || index >= size()) {
      return;
    }
    try {
      // Without a root, finding the file might wait for a server.
      File file = files_->root().empty() ? File::at(files_->path(index)) : files_->file(index);
      prefetch(file);
      recycle(file);
    } catch (const FileError&) {
      // Reading the sample reports it.
    }
  }

 private:
  std::shared_ptr<const LabelledFiles> files_;
  SampleForm form_;
  std::string description_;
  std::string url_;
  ImageOptions image_;
  bool remote_;
  LazyIdentity identity_;
};

/// An archive is entered unseen, so its splits could pass for classes unnoticed.
void refuse_splits(const std::string& root, const std::vector<std::string>& folders) {
  const auto is_split = [](const std::string& folder) {
    constexpr std::array<std::string_view, 7> kSplits = {
        "train", "training", "val", "valid", "validation", "test", "testing"};
    return std::ranges::count(kSplits, lower_case(folder)) > 0;
  };
  if (folders.size() > 1 && std::ranges::all_of(folders, is_split)) {
    const auto train = std::ranges::find(folders, "train");
    throw DataError(
        fmt::format("{} holds the splits {}, not classes. Name one in the path, as in {}.",
                    quote(root), fmt::join(folders, ", "),
                    quote(join_path(root, train != folders.end() ? *train : folders.front()))));
  }
}

}  // namespace

ClassMap find_classes(const std::string& root, const ArchiveOptions& options) {
  const std::optional<FolderInArchive> inside = folder_in_archive(root, options);
  const std::vector<std::string> folders =
      inside ? inside->archive->subfolders(inside->folder) : subfolders(root);
  if (inside) {
    refuse_splits(root, folders);
  }
  ClassMap classes;
  for (const std::string& name : folders) {
    classes.emplace(name, static_cast<std::int64_t>(classes.size()));
  }
  if (classes.empty()) {
    throw NoSamples(
        fmt::format("Couldn't find any class folder in {}. Each class needs a folder "
                    "of its own there, with its images inside.",
                    printable(public_name(root))));
  }
  return classes;
}

ClassMap classes_present(const std::string& root, const ClassMap& classes,
                         const ArchiveOptions& options) {
  ClassMap present = find_classes(root, options);
  for (auto& [name, label] : present) {
    const auto known = classes.find(name);
    if (known == classes.end()) {
      throw DataError(
          fmt::format("{} has a folder {}, which is not among the {} classes of "
                      "class_to_idx. Add it there, or move the folder away.",
                      quote(root), quote(name), classes.size()));
    }
    label = known->second;
  }
  return present;
}

LabelledFiles find_samples(const std::string& root, const ClassMap& classes,
                           const std::function<bool(const std::string&)>& is_valid_file,
                           bool allow_empty, const ArchiveOptions& options) {
  if (classes.empty()) {
    throw std::invalid_argument("class_to_idx must have at least one class");
  }
  std::vector<std::string> folders;
  folders.reserve(classes.size());
  for (const auto& [folder, label] : classes) {
    folders.push_back(folder);
  }
  LabelledFiles::Root place{root};
  ClassListing listing;
  if (std::optional<FolderInArchive> inside = folder_in_archive(root, options)) {
    listing = list_classes(*inside, folders, !is_valid_file);
    const std::string& archive = inside->archive->path();
    place = {inside->folder.empty() ? archive : join_path(archive, inside->folder),
             std::move(*inside)};
  } else {
    listing = list_classes(root, folders, !is_valid_file);
  }
  place.place = std::move(listing.place);
  place.state = std::move(listing.state);
  std::vector<LabelledFiles::Class> found;
  found.reserve(classes.size());
  for (const auto& [folder, label] : classes) {
    found.push_back({folder, label, std::move(listing.classes[found.size()])});
  }
  LabelledFiles files(std::move(place), std::move(found));
  if (is_valid_file) {
    files = files.filtered(is_valid_file);
  }

  std::vector<std::string> empty;
  for (const LabelledFiles::Class& one : files.classes()) {
    if (one.files.names.size() == 0) {
      empty.push_back(printable(one.folder));
    }
  }
  if (!empty.empty() && !allow_empty) {
    const std::string extensions =
        fmt::format("Supported extensions are: .{}. ", fmt::join(kImageFolderExtensions, ", ."));
    throw NoSamples(fmt::format(
        "Found no valid file for the classes {}. {}Fill or remove those folders of {}, or pass "
        "allow_empty to ImageFolder.",
        fmt::join(empty, ", "), is_valid_file ? "" : extensions, quote(root)));
  }
  return files;
}

StagePtr labelled_files_stage(std::shared_ptr<const LabelledFiles> files, SampleForm form,
                              std::string description, const ImageOptions& image) {
  return std::make_shared<LabelledFilesStage>(std::move(files), form, std::move(description),
                                              image);
}

std::string describe_image_folder(const std::string& root, const ImageOptions& image) {
  return "ImageFolder(" + quote(public_name(root)) + keywords(image) + ")";
}

Value load_image(const std::string& path, const ImageOptions& options) {
  return image_in(file_at(path), options);
}

}  // namespace hr
