#include "datapipes/formats/folders/image_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "datapipes/storage/file.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/path.h"
#include "datapipes/transforms/image.h"

namespace hr {
namespace {

class LabelledFilesStage final : public MapPipe {
 public:
  LabelledFilesStage(std::shared_ptr<const LabelledFiles> files, SampleForm form,
                     std::string description)
      : files_(std::move(files)), form_(form), description_(std::move(description)) {}

  std::string describe() const override { return description_; }
  std::uint64_t size() const override { return files_->labels.size(); }
  std::string name(std::uint64_t index, Key /*epoch*/) const override {
    return files_->path(index);
  }

  Value get(std::uint64_t index, const Place& /*place*/) const override {
    const std::string path = files_->path(index);
    const std::int64_t label = files_->labels[index];
    if (form_ != SampleForm::fields) {
      return tuple_of(form_ == SampleForm::image ? load_image(path) : Value(path), label);
    }
    const std::string_view name = files_->names[index];
    return Dict{{"__key__", std::string(name.substr(0, name.rfind('.')))},
                {"__url__", files_->root},
                {"image", lazy_bytes(File::at(path))},
                {"label", label}};
  }

 private:
  std::shared_ptr<const LabelledFiles> files_;
  SampleForm form_;
  std::string description_;
};

}  // namespace

bool has_image_extension(std::string_view path) {
  return std::ranges::count(kImageFolderExtensions, extension_of(path)) > 0;
}

std::string LabelledFiles::path(std::size_t index) const {
  return join_path(root, names[index]);
}

ClassMap find_classes(const std::string& root) {
  ClassMap classes;
  for (const std::string& name : subfolders(root)) {
    classes.emplace(name, static_cast<std::int64_t>(classes.size()));
  }
  if (classes.empty()) {
    throw NoSamples(
        fmt::format("Couldn't find any class folder in {}. Each class needs a folder "
                    "of its own there, with its images inside.",
                    printable(root)));
  }
  return classes;
}

ClassMap classes_present(const std::string& root, const ClassMap& classes) {
  ClassMap present = find_classes(root);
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
                           bool allow_empty) {
  if (classes.empty()) {
    throw std::invalid_argument("class_to_idx must have at least one class");
  }
  LabelledFiles files{.root = root};
  std::vector<std::string> empty;
  for (const auto& [class_name, label] : classes) {
    const std::size_t before = files.labels.size();
    const std::string top = join_path(root, class_name);
    for (const Folder& folder :
         is_folder(top) ? walk(top, {.hidden = false}) : std::vector<Folder>()) {
      const std::string inside = join_path(class_name, folder.path);
      for (const std::string& file : folder.files) {
        const std::string name = join_path(inside, file);
        if (is_valid_file ? is_valid_file(join_path(root, name)) : has_image_extension(file)) {
          files.names.push_back(name);
          files.labels.push_back(label);
        }
      }
    }
    if (files.labels.size() == before) {
      empty.push_back(printable(class_name));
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
                              std::string description) {
  return std::make_shared<LabelledFilesStage>(std::move(files), form, std::move(description));
}

Value load_image(const std::string& path) {
  return lazy_image(lazy_bytes(File::at(path)), path);
}

}  // namespace hr
