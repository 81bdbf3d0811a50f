#include "datapipes/pipe.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/formats/image_folder.h"
#include "datapipes/model/ticket.h"
#include "datapipes/sources.h"
#include "datapipes/stages/batch.h"
#include "datapipes/stages/decode.h"
#include "datapipes/stages/files.h"
#include "datapipes/stages/filter.h"
#include "datapipes/stages/group.h"
#include "datapipes/stages/map.h"
#include "datapipes/stages/read_archives.h"
#include "datapipes/stages/shuffle.h"
#include "value/object.h"

namespace hr {
namespace {

void check_arguments(const Callable& function, const Keys& keys, const char* stage) {
  if (function.transform == nullptr) {
    throw std::invalid_argument(fmt::format("{} needs a transform, not null", stage));
  }
  for (const Value& key : keys.list) {
    if (key.kind() != Value::Kind::string && key.kind() != Value::Kind::integer) {
      throw TypeError(fmt::format("a key of {} is a str or an int, not {}", stage, key.describe()));
    }
    if (std::ranges::count(keys.list, key) > 1) {
      throw std::invalid_argument(
          fmt::format("{} was given {} twice", stage, describe_fields({key}).substr(2)));
    }
  }
}

}  // namespace

PipeIterator::PipeIterator(StagePtr stage, Key epoch)
    : stage_(std::move(stage)), epoch_(epoch), cursor_(open_cursor(*stage_, {.epoch = epoch})) {
  ++*this;
}

PipeIterator& PipeIterator::operator++() {
  if (std::optional<Value> sample = next_value(*cursor_, epoch_)) {
    sample_ = materialized(std::move(*sample));
  } else {
    cursor_.reset();
  }
  return *this;
}

Pipe Pipe::load_files() const {
  return Pipe(load_files_stage(stage_));
}

Pipe Pipe::read_from_tar() const {
  return Pipe(read_archives_stage(stage_, ArchiveKind::tar));
}

Pipe Pipe::read_from_zip() const {
  return Pipe(read_archives_stage(stage_, ArchiveKind::zip));
}

Pipe Pipe::read_from_archive() const {
  return Pipe(read_archives_stage(stage_, ArchiveKind::any));
}

Pipe Pipe::group_by_key() const {
  return Pipe(group_stage(stage_));
}

Pipe Pipe::decode() const {
  return Pipe(decode_stage(stage_));
}

Pipe Pipe::shuffle() const {
  return Pipe(shuffle_stage(stage_));
}

Pipe Pipe::shuffle(std::int64_t buffer_size) const {
  return Pipe(shuffle_stage(stage_, buffer_size));
}

Pipe Pipe::map(Callable function, Keys keys) const {
  check_arguments(function, keys, "map()");
  return Pipe(map_stage(stage_, std::move(function.transform), std::move(keys.list)));
}

Pipe Pipe::filter(Callable predicate, Keys key) const {
  check_arguments(predicate, key, "filter()");
  if (key.list.size() > 1) {
    throw std::invalid_argument("filter() takes one key, or none for the whole sample");
  }
  return Pipe(filter_stage(stage_, std::move(predicate.transform),
                           key.list.empty() ? Value() : std::move(key.list.front())));
}

Pipe Pipe::batch(std::int64_t batch_size, bool drop_last) const {
  return Pipe(batch_stage(stage_, batch_size, drop_last));
}

Pipe Pipe::collate(Collate options) const {
  return Pipe(collate_stage(stage_, std::move(options)));
}

std::uint64_t Pipe::size() const {
  const std::optional<std::uint64_t> length = length_of(*stage_);
  if (!length) {
    throw TypeError(describe() + " has no length until it has been read");
  }
  return *length;
}

Value Pipe::operator[](std::int64_t index) const {
  const MapPipe* pipe = as_map(*stage_);
  if (pipe == nullptr) {
    throw TypeError(describe() + " has no random access. Loop over it instead.");
  }
  const std::uint64_t position = static_cast<std::uint64_t>(index) + (index < 0 ? pipe->size() : 0);
  return materialized(pipe->find(index, {epoch_key(0, 0), position}));
}

std::string Pipe::describe() const {
  std::string text;
  for (const Stage* stage : stages_of(*stage_)) {
    text += (text.empty() ? "" : ".") + stage->describe();
  }
  return text;
}

ListDirFiles::ListDirFiles(const Strings& roots, const Strings& masks, ListOptions options)
    : Pipe(paths_stage(list_roots(roots.list, masks.list, options.recursive, options.abspath),
                       describe_listing(roots.list, masks.list, options))) {}

namespace datasets {

ImageFolder::ImageFolder(const std::string& root, const TransformPtr& transform,
                         const ImageFolderOptions& options)
    : Pipe(nullptr),
      class_to_idx_(options.class_to_idx ? *options.class_to_idx : find_classes(root)) {
  const ClassMap present =
      options.class_to_idx ? classes_present(root, class_to_idx_) : class_to_idx_;
  auto files = std::make_shared<LabelledFiles>(
      find_samples(root, present, options.is_valid_file, options.allow_empty));
  Pipe pipe(labelled_files_stage(std::move(files), SampleForm::image,
                                 "ImageFolder(" + quote(root) + ")"));
  pipe = transform == nullptr ? pipe : pipe.map(transform, 0);
  Pipe::operator=(options.target_transform == nullptr ? pipe
                                                      : pipe.map(options.target_transform, 1));
}

std::vector<std::string> ImageFolder::classes() const {
  std::vector<std::string> names;
  names.reserve(class_to_idx_.size());
  for (const auto& [name, label] : class_to_idx_) {
    names.push_back(name);
  }
  std::ranges::sort(names, {}, [&](const std::string& name) {
    return std::pair(class_to_idx_.at(name), std::string_view(name));
  });
  return names;
}

Pipe open(const Strings& paths, const std::string& split) {
  return pipe_of(find_dataset(paths.list, split));
}

}  // namespace datasets
}  // namespace hr
