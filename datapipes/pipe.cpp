#include "datapipes/pipe.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/decoding/decode.h"
#include "datapipes/formats/archives/read_archives.h"
#include "datapipes/formats/webdataset/group.h"
#include "datapipes/model/ticket.h"
#include "datapipes/sharding/shard.h"
#include "datapipes/stages/batch.h"
#include "datapipes/stages/bucket.h"
#include "datapipes/stages/cache.h"
#include "datapipes/stages/fields.h"
#include "datapipes/stages/files.h"
#include "datapipes/stages/filter.h"
#include "datapipes/stages/flat_map.h"
#include "datapipes/stages/join.h"
#include "datapipes/stages/map.h"
#include "datapipes/stages/mix.h"
#include "datapipes/stages/pack.h"
#include "datapipes/stages/repeat.h"
#include "datapipes/stages/segment.h"
#include "datapipes/stages/shuffle.h"
#include "datapipes/stages/slice.h"
#include "datapipes/stages/unbatch.h"
#include "value/object.h"

namespace hr {
namespace {

void check_keys(const Keys& keys, const char* stage) {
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

TransformPtr checked(Callable function, const char* stage) {
  if (function.transform == nullptr) {
    throw std::invalid_argument(fmt::format("{} needs a transform, not null", stage));
  }
  return std::move(function.transform);
}

/// None for the whole sample.
Value one_key(Keys key, const char* stage) {
  check_keys(key, stage);
  if (key.list.size() > 1) {
    throw std::invalid_argument(
        fmt::format("{} takes one key, or none for the whole sample", stage));
  }
  return key.list.empty() ? Value() : std::move(key.list.front());
}

std::vector<StagePtr> inputs_of(const Pipe& first, const std::vector<Pipe>& others) {
  std::vector<StagePtr> inputs = {first.stage()};
  for (const Pipe& other : others) {
    inputs.push_back(other.stage());
  }
  return inputs;
}

/// A stage is a method of its first input, and its other inputs are its first arguments.
std::string written(const Stage& stage) {
  std::string own = stage.describe();
  const std::vector<StagePtr>& inputs = stage.inputs();
  for (std::size_t i = inputs.size(); i > 1; --i) {
    const std::size_t at = std::min(own.find('('), own.size() - 1) + 1;
    own.insert(at, written(*inputs[i - 1]) + (own[at] == ')' ? "" : ", "));
  }
  return inputs.empty() ? own : written(*inputs.front()) + "." + own;
}

}  // namespace

PipeIterator::PipeIterator(StagePtr stage, Key epoch) : stage_(std::move(stage)), epoch_(epoch) {
  check_even(*stage_);
  cursor_ = open_cursor(*stage_, {.epoch = epoch});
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
  check_keys(keys, "map()");
  return Pipe(map_stage(stage_, checked(std::move(function), "map()"), std::move(keys.list)));
}

Pipe Pipe::map(Callable function, Keys key, std::int64_t batch_size) const {
  return Pipe(batch_map_stage(stage_, checked(std::move(function), "map()"),
                              one_key(std::move(key), "map() with a batch_size"), batch_size));
}

Pipe Pipe::flat_map(Callable function, Keys key) const {
  return Pipe(flat_map_stage(stage_, checked(std::move(function), "flat_map()"),
                             one_key(std::move(key), "flat_map()")));
}

Pipe Pipe::filter(Callable predicate, Keys key) const {
  return Pipe(filter_stage(stage_, checked(std::move(predicate), "filter()"),
                           one_key(std::move(key), "filter()")));
}

Pipe Pipe::select(const Strings& fields) const {
  return Pipe(select_stage(stage_, fields.list));
}

Pipe Pipe::to_tuple(const Strings& fields) const {
  return Pipe(to_tuple_stage(stage_, fields.list));
}

Pipe Pipe::rename(const std::vector<std::pair<std::string, std::string>>& names) const {
  return Pipe(rename_stage(stage_, names));
}

Pipe Pipe::as_stream(const Strings& fields) const {
  return Pipe(as_stream_stage(stage_, fields.list));
}

Pipe Pipe::batch(std::int64_t batch_size, bool drop_last) const {
  return Pipe(batch_stage(stage_, batch_size, drop_last));
}

Pipe Pipe::collate(Collate options) const {
  return Pipe(collate_stage(stage_, std::move(options)));
}

Pipe Pipe::unbatch(const UnbatchOptions& options) const {
  return Pipe(unbatch_stage(stage_, options));
}

Pipe Pipe::bucket(std::int64_t max_tokens, const BucketOptions& options) const {
  check_keys(options.key.is_none() ? Keys() : Keys(List{options.key}), "bucket()");
  return Pipe(bucket_stage(stage_, max_tokens, options));
}

Pipe Pipe::pack(std::int64_t length, const PackOptions& options) const {
  return Pipe(pack_stage(stage_, length, options));
}

Pipe Pipe::segment(std::int64_t eos, const SegmentOptions& options) const {
  return Pipe(segment_stage(stage_, eos, options));
}

Pipe Pipe::concat(const std::vector<Pipe>& others) const {
  return Pipe(chain_stage(inputs_of(*this, others)));
}

Pipe Pipe::zip(const std::vector<Pipe>& others) const {
  return Pipe(zip_stage(inputs_of(*this, others)));
}

Pipe Pipe::interleave(const std::vector<Pipe>& others) const {
  return Pipe(interleave_stage(inputs_of(*this, others)));
}

Pipe Pipe::mix(const std::vector<Pipe>& others, const MixOptions& options) const {
  return Pipe(mix_stage(inputs_of(*this, others), options));
}

Pipe Pipe::take(std::int64_t count) const {
  return Pipe(take_stage(stage_, count));
}

Pipe Pipe::skip(std::int64_t count) const {
  return Pipe(skip_stage(stage_, count));
}

Pipe Pipe::repeat(std::optional<std::int64_t> count) const {
  return Pipe(repeat_stage(stage_, count));
}

Pipe Pipe::enumerate(std::int64_t start) const {
  return Pipe(enumerate_stage(stage_, start));
}

Pipe Pipe::cache(std::int64_t max_bytes) const {
  return Pipe(cache_stage(stage_, std::make_shared<SampleStore>(max_bytes)));
}

std::uint64_t Pipe::size() const {
  const std::optional<std::uint64_t> length = length_of(*stage_);
  if (!length) {
    throw TypeError(describe() + (stage_->endless() ? " has no length, since it never ends"
                                                    : " has no length until it has been read"));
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
  return written(*stage_);
}

ListDirFiles::ListDirFiles(const Strings& roots, const Strings& masks, ListOptions options)
    : Pipe(paths_stage(
          list_roots(roots.list, masks.list, options.recursive, options.abspath),
          describe_listing(roots.list, masks.list, options.recursive, options.abspath))) {}

}  // namespace hr
