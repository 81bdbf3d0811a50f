/// Pipes as users write them: a source, then a chain of methods or of classes.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "collate/collate.h"
#include "datapipes/decoding/options.h"
#include "datapipes/formats/options.h"
#include "datapipes/model/stage.h"
#include "datapipes/model/transform.h"
#include "datapipes/sharding/options.h"
#include "datapipes/stages/options.h"

namespace hr {

/// The parts of a sample that a function is for: dict keys or tuple indices. None means all of it.
struct Keys {
  Keys() = default;
  Keys(int index) : list(1, index) {}
  Keys(const char* name) : list(1, name) {}
  Keys(const std::string& name) : list(1, name) {}
  Keys(std::initializer_list<Value> keys) : list(keys) {}
  explicit Keys(List keys) : list(std::move(keys)) {}

  List list;
};

/// What `map` and `filter` take: a transform, or a function of `(Value)` or `(Value, Rng&)`, which
/// many threads may call at once.
struct Callable {
  template <std::convertible_to<TransformPtr> T>
  Callable(const T& given) : transform(given) {}
  template <std::invocable<Value> F>
    requires(!std::convertible_to<F, TransformPtr>)
  Callable(F function)
      : transform(transform_of(std::function<Value(Value)>(std::move(function)))) {}
  template <std::invocable<Value, Rng&> F>
  Callable(F function)
      : transform(transform_of(std::function<Value(Value, Rng&)>(std::move(function)))) {}

  TransformPtr transform;
};

/// One string or several.
struct Strings {
  Strings() = default;
  template <std::convertible_to<std::string> T>
  Strings(const T& one) : list(1, one) {}
  Strings(std::initializer_list<std::string> many) : list(many) {}
  Strings(std::vector<std::string> many) : list(std::move(many)) {}

  std::vector<std::string> list;
};

/// One pass over a pipe, all on the calling thread. Fields and images come read and decoded; the
/// stream of a `(path, stream)` pair is read by `lowered(stream)`.
class PipeIterator {
 public:
  using value_type = Value;
  using difference_type = std::ptrdiff_t;

  PipeIterator(StagePtr stage, Key epoch);

  const Value& operator*() const { return sample_; }
  PipeIterator& operator++();
  void operator++(int) { ++*this; }
  bool operator==(std::default_sentinel_t /*end*/) const { return cursor_ == nullptr; }

 private:
  StagePtr stage_;
  Key epoch_;
  std::unique_ptr<Cursor> cursor_;
  Value sample_;
};

/// An immutable description of samples and their order. Cheap to copy, safe to share.
/// docs/pipes.md says what each stage does.
class Pipe {
 public:
  struct Epoch {
    StagePtr stage;
    Key key;

    PipeIterator begin() const { return {stage, key}; }
    static std::default_sentinel_t end() { return {}; }
  };

  /// A source of one's own: a MapPipe or an IterPipe.
  explicit Pipe(StagePtr stage) : stage_(std::move(stage)) {}

  const StagePtr& stage() const { return stage_; }

  /// Paths become `(path, stream)`, those an archive's members, and those a dict for each sample,
  /// whose fields `decode` makes text, numbers and tensors.
  Pipe load_files() const;
  Pipe read_from_tar(const ArchiveOptions& options = {}) const;
  Pipe read_from_zip(const ArchiveOptions& options = {}) const;
  Pipe read_from_archive(const ArchiveOptions& options = {}) const;
  Pipe group_by_key(const GroupOptions& options = {}) const;
  Pipe decode(const DecodeOptions& options = {}) const;

  /// A global permutation, which needs random access; and a buffer, which does not.
  Pipe shuffle() const;
  Pipe shuffle(std::int64_t buffer_size) const;

  /// Shuffles in a way that keeps reads large, for remote data.
  Pipe shuffle(const BlockOptions& options) const;

  /// This rank's share of each epoch.
  Pipe shard(const ShardOptions& options = {}) const;

  /// Exactly `length` samples an epoch, whatever the input has.
  Pipe with_epoch(std::int64_t length) const;

  /// Several keys get the same random draws.
  Pipe map(Callable function, Keys keys = {}) const;

  /// `function` is given a list of `batch_size` samples or fields, and returns as many.
  Pipe map(Callable function, Keys key, std::int64_t batch_size) const;

  /// `function` returns a list. With a key, each item takes that field's place in a copy.
  Pipe flat_map(Callable function, Keys key = {}) const;
  Pipe filter(Callable predicate, Keys key = {}) const;

  /// In these a field may have alternatives, "jpg;png", of which the first that is there counts.
  Pipe select(const Strings& fields) const;
  Pipe to_tuple(const Strings& fields) const;
  /// Each pair is a new name, and then the field that gets it.
  Pipe rename(const std::vector<std::pair<std::string, std::string>>& names) const;
  /// Leaves these fields as seekable streams, which would otherwise be read whole.
  Pipe as_stream(const Strings& fields) const;

  /// Lists of samples; each list stacked into one batch; and the samples of either again.
  Pipe batch(std::int64_t batch_size, bool drop_last = false) const;
  Pipe collate(Collate options = {}) const;
  Pipe unbatch(const UnbatchOptions& options = {}) const;

  /// Lists of samples of similar length, whose count times their longest is within `max_tokens`.
  Pipe bucket(std::int64_t max_tokens, const BucketOptions& options = {}) const;

  /// Rows of exactly `length`, with "segment_ids" and "position_ids".
  Pipe pack(std::int64_t length, const PackOptions& options = {}) const;

  /// Adds those two fields to rows that are packed already, in which `eos` ends each document.
  Pipe segment(std::int64_t eos, const SegmentOptions& options = {}) const;

  /// This pipe is the first input. Each input has its own order and draws.
  Pipe concat(const std::vector<Pipe>& others) const;
  Pipe zip(const std::vector<Pipe>& others) const;
  Pipe interleave(const std::vector<Pipe>& others) const;
  Pipe mix(const std::vector<Pipe>& others, const MixOptions& options = {}) const;

  /// The first `count` samples, and all after them.
  Pipe take(std::int64_t count) const;
  Pipe skip(std::int64_t count) const;

  /// Each pass has its own order and draws. Without a count there is no end.
  Pipe repeat(std::optional<std::int64_t> count = {}) const;

  /// `(index, sample)` pairs.
  Pipe enumerate(std::int64_t start = 0) const;

  /// Keeps samples, until they fill `max_bytes` of memory that all workers share. Throws
  /// std::invalid_argument if a stage before it is random.
  Pipe cache(std::int64_t max_bytes = std::int64_t{1} << 30) const;

  bool has_random_access() const { return as_map(*stage_) != nullptr; }

  /// Throws TypeError if only reading the pipe would tell.
  std::uint64_t size() const;

  /// A sample of epoch 0, negative from the end. Throws TypeError without random access.
  Value operator[](std::int64_t index) const;

  /// The samples of one epoch, without a loader. A loop over the pipe itself gives epoch 0.
  Epoch epoch(std::uint64_t number, std::uint64_t seed = 0) const {
    return {stage_, epoch_key(seed, number)};
  }
  PipeIterator begin() const { return epoch(0).begin(); }
  static std::default_sentinel_t end() { return {}; }

  /// "ListDirFiles('shards').load_files().read_from_tar()".
  std::string describe() const;

 private:
  StagePtr stage_;
};

struct ListOptions {
  bool recursive = false;
  bool abspath = false;
};

/// The paths of the files in each root, sorted, whose names match a mask such as "*.tar".
/// They are listed once, here. Throws FileError for a folder that is missing.
struct ListDirFiles : Pipe {
  explicit ListDirFiles(const Strings& roots, const Strings& masks = {}, ListOptions options = {});
};

/// `paths.load_files()`.
struct LoadFilesFromDisk : Pipe {
  explicit LoadFilesFromDisk(const Pipe& paths) : Pipe(paths.load_files()) {}
};

/// `files.read_from_tar(options)`.
struct ReadFilesFromTar : Pipe {
  explicit ReadFilesFromTar(const Pipe& files, const ArchiveOptions& options = {})
      : Pipe(files.read_from_tar(options)) {}
};

/// `files.read_from_zip(options)`.
struct ReadFilesFromZip : Pipe {
  explicit ReadFilesFromZip(const Pipe& files, const ArchiveOptions& options = {})
      : Pipe(files.read_from_zip(options)) {}
};

/// `files.read_from_archive(options)`.
struct ReadFilesFromArchive : Pipe {
  explicit ReadFilesFromArchive(const Pipe& files, const ArchiveOptions& options = {})
      : Pipe(files.read_from_archive(options)) {}
};

/// `files.group_by_key(options)`.
struct GroupByKey : Pipe {
  explicit GroupByKey(const Pipe& files, const GroupOptions& options = {})
      : Pipe(files.group_by_key(options)) {}
};

/// `input.decode(options)`.
struct Decoder : Pipe {
  explicit Decoder(const Pipe& input, const DecodeOptions& options = {})
      : Pipe(input.decode(options)) {}
};

/// `input.shuffle()`, and `input.shuffle(buffer_size)`.
struct Shuffler : Pipe {
  explicit Shuffler(const Pipe& input) : Pipe(input.shuffle()) {}
  Shuffler(const Pipe& input, std::int64_t buffer_size) : Pipe(input.shuffle(buffer_size)) {}
};

/// `input.map(function, keys)`.
struct Mapper : Pipe {
  Mapper(const Pipe& input, Callable function, Keys keys = {})
      : Pipe(input.map(std::move(function), std::move(keys))) {}
};

/// `input.filter(predicate, key)`.
struct Filter : Pipe {
  Filter(const Pipe& input, Callable predicate, Keys key = {})
      : Pipe(input.filter(std::move(predicate), std::move(key))) {}
};

/// `input.batch(batch_size, drop_last)`.
struct Batcher : Pipe {
  Batcher(const Pipe& input, std::int64_t batch_size, bool drop_last = false)
      : Pipe(input.batch(batch_size, drop_last)) {}
};

/// Python's `Collator`. Here that name is the class that builds one batch.
struct BatchCollator : Pipe {
  explicit BatchCollator(const Pipe& lists, Collate options = {})
      : Pipe(lists.collate(std::move(options))) {}
};

}  // namespace hr
