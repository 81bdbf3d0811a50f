#include "datapipes/formats/webdataset/streamed_shards.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/formats/archives/read_archives.h"
#include "datapipes/formats/webdataset/group.h"
#include "datapipes/formats/webdataset/indexed_shards.h"
#include "datapipes/scans/identity.h"
#include "datapipes/stages/files.h"
#include "datapipes/storage/access.h"
#include "value/error_value.h"

namespace hr {
namespace {

class CountedCursor final : public Cursor {
 public:
  CountedCursor(std::unique_ptr<Cursor> input, std::uint64_t length, const Stage& stage)
      : input_(std::move(input)), length_(length), stage_(stage) {}

  std::optional<Ticket> next() override {
    std::optional<Ticket> ticket = input_->next();
    if (given_ >= length_) {
      if (ticket && !ticket->error.is_none()) {
        throw_captured(ticket->error);
      }
      if (ticket) {
        throw miscounted("more");
      }
      return std::nullopt;
    }
    if (!ticket) {
      ticket.emplace(Value("a sample that is missing"));
      ticket->error = capture_error(std::make_exception_ptr(miscounted("fewer")));
    }
    ++given_;
    return ticket;
  }

  Value save() const override { return list_of(input_->save(), given_); }

  void restore(const Value& state) override {
    input_->restore(state[0]);
    given_ = static_cast<std::uint64_t>(state[1].as_int());
  }

 private:
  DataError miscounted(const char* how) const {
    return DataError(fmt::format(
        "the shards of {} hold {} samples than the {} that their manifest lists. `headrace verify` "
        "tells which has changed.",
        stage_.describe(), how, with_commas(length_)));
  }

  std::unique_ptr<Cursor> input_;
  std::uint64_t length_;
  const Stage& stage_;
  std::uint64_t given_ = 0;
};

class StreamedShards final : public IterPipe {
 public:
  StreamedShards(std::vector<ShardEntry> shards, const OpenOptions& options,
                 std::string description)
      : shards_(std::move(shards)), description_(std::move(description)) {
    const ArchiveOptions reading{.encoding = options.encoding,
                                 .allow_missing_end = options.allow_missing_end};
    samples_ = group_stage(read_archives_stage(load_files_stage(paths_stage(paths(), description_)),
                                               ArchiveKind::any, reading),
                           {.last_dot = options.last_dot});
    if (std::ranges::all_of(shards_, &ShardEntry::listed)) {
      length_ = 0;
      for (const ShardEntry& shard : shards_) {
        *length_ += shard.samples;
      }
    }
  }

  std::string describe() const override { return description_; }
  std::optional<std::uint64_t> length() const override { return length_; }

  std::string identity() const override {
    return identity_.get([&] {
      return length_ ? fmt::format("a stream of {} samples in {}", with_commas(*length_),
                                   identity_of_shards(shards_))
                     : "a stream of " + identity_of_files(paths());
    });
  }

  bool replayable() const override {
    return std::ranges::none_of(
        shards_, [](const ShardEntry& shard) { return !shard.listed && is_pipe(shard.path); });
  }

  std::unique_ptr<Cursor> open(const Run& run) const override {
    std::unique_ptr<Cursor> cursor = open_cursor(*samples_, run);
    if (length_) {
      cursor = std::make_unique<CountedCursor>(std::move(cursor), *length_, *this);
    }
    return cursor;
  }

 private:
  std::vector<std::string> paths() const {
    std::vector<std::string> paths;
    paths.reserve(shards_.size());
    for (const ShardEntry& shard : shards_) {
      paths.push_back(shard.path);
    }
    return paths;
  }

  std::vector<ShardEntry> shards_;
  std::string description_;
  /// Its tickets have no steps, so its stages need not be known to the workers.
  StagePtr samples_;
  std::optional<std::uint64_t> length_;
  LazyIdentity identity_;
};

}  // namespace

StagePtr streamed_shards_stage(std::vector<ShardEntry> shards, const OpenOptions& options,
                               std::string description) {
  return std::make_shared<StreamedShards>(std::move(shards), options, std::move(description));
}

}  // namespace hr
