#include "datapipes/pipe.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/decoding/decode.h"
#include "datapipes/formats/archives/read_archives.h"
#include "datapipes/formats/webdataset/group.h"
#include "datapipes/model/ticket.h"
#include "datapipes/stages/batch.h"
#include "datapipes/stages/files.h"
#include "datapipes/stages/filter.h"
#include "datapipes/stages/map.h"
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

Pipe Pipe::read_from_tar(const ArchiveOptions& options) const {
  return Pipe(read_archives_stage(stage_, ArchiveKind::tar, options));
}

Pipe Pipe::read_from_zip(const ArchiveOptions& options) const {
  return Pipe(read_archives_stage(stage_, ArchiveKind::zip, options));
}

Pipe Pipe::read_from_archive(const ArchiveOptions& options) const {
  return Pipe(read_archives_stage(stage_, ArchiveKind::any, options));
}

Pipe Pipe::group_by_key(const GroupOptions& options) const {
  return Pipe(group_stage(stage_, options));
}

Pipe Pipe::decode(const DecodeOptions& options) const {
  return Pipe(decode_stage(stage_, options));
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
    : Pipe(paths_stage(
          list_roots(roots.list, masks.list, options.recursive, options.abspath),
          describe_listing(roots.list, masks.list, options.recursive, options.abspath))) {}

}  // namespace hr
