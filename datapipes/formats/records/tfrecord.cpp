/// TFRecord files as a dataset.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/cancellation.h"
#include "base/text.h"
#include "datapipes/formats/records/bytes.h"
#include "datapipes/formats/records/example.h"
#include "datapipes/formats/records/formats.h"
#include "datapipes/formats/records/region.h"
#include "datapipes/formats/records/rows.h"
#include "datapipes/formats/records/tfrecord_framing.h"
#include "datapipes/scans/identity.h"
#include "datapipes/scans/scan_cache.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/path.h"
#include "sampler/permutation.h"
#include "value/error_value.h"

namespace hr {
namespace {

/// Surveys the records that end within the first 512 KiB of the first file that has any.
ExampleRules rules_for(const Source& source) {
  constexpr std::size_t kSurveyedBytes = 512 << 10;
  ExampleRules rules{.wanted = {source.options.columns.begin(), source.options.columns.end()}};
  for (const std::string& path : source.paths) {
    const File head = File::holding(head_of(File::at(path), 2 * kSurveyedBytes), path);
    try {
      RecordStream stream(head);
      std::optional<Buffer> record;
      while ((record = stream.next()) && stream.offset() <= kSurveyedBytes) {
        find_plural_features(data_of_record(*record), rules.plural);
      }
      if (stream.offset() > 0) {
        break;
      }
    } catch (const DataError&) {
      break;  // The head ends inside a record. Real damage is reported when it is reached.
    }
  }
  return rules;
}

Value sample_of(const Buffer& record, const ExampleRules& rules, const std::string& path,
                std::uint64_t offset) {
  const char* fault = "is damaged";
  try {
    const Buffer data = data_of_record(record);
    fault = "is not a tf.train.Example";
    Value sample = parse_example(data, rules);
    // A feature cannot say that it is text, and a sample's key always is.
    if (Value* key = sample.find("__key__"); key != nullptr && key->kind() == Value::Kind::bytes) {
      *key = std::string(key->as_bytes().view());
    }
    return sample;
  } catch (const Unreadable& error) {
    throw DataError(fmt::format("the record at byte {} of {} {}: {}.", with_commas(offset),
                                quote(path), fault, error.what()));
  }
}

class ScannedRecords final : public SourceRows {
 public:
  explicit ScannedRecords(const Source& source) : SourceRows(source), rules_(rules_for(source)) {
    for (const std::string& path : source.paths) {
      const File file = File::at(path);
      starts_.push_back(cached_scan("tfrecord-1", file, [&] { return scan_records(file); }));
      files_.add(starts_.back().size() / 8 - 1);
    }
  }

  Value get(std::uint64_t index, const Place& /*place*/) const override {
    const File record = locate(index);
    return sample_of(record.read(), rules_, record.path, record.offset);
  }

 private:
  File locate(std::uint64_t index) const {
    const auto [file, row] = files_.find(index);
    const std::uint8_t* bounds = starts_[file].data() + 8 * row;
    const auto start = load<std::uint64_t>(bounds);
    return range_of(File::at(source_.paths[file]), start, load<std::uint64_t>(bounds + 8) - start);
  }

  ExampleRules rules_;
  std::vector<Buffer> starts_;
};

class RecordCursor final : public Cursor {
 public:
  RecordCursor(const Stage& stage, const std::vector<std::string>& paths, const Run& run)
      : stage_(stage), paths_(paths), order_(run.archive_order) {}

  std::optional<Ticket> next() override {
    for (; files_done_ < paths_.size(); leave_file()) {
      check_cancelled();
      try {
        if (std::optional<Ticket> ticket = next_in_file()) {
          return ticket;
        }
      } catch (const std::exception&) {
        stream_.reset();
        if (!is_interruption(std::current_exception())) {
          leave_file();
        }
        throw;
      }
    }
    return std::nullopt;
  }

  Value save() const override { return list_of(files_done_, offset_, position_); }

  void restore(const Value& state) override {
    files_done_ = static_cast<std::uint64_t>(state[0].as_int());
    offset_ = static_cast<std::uint64_t>(state[1].as_int());
    position_ = static_cast<std::uint64_t>(state[2].as_int());
  }

 private:
  std::optional<Ticket> next_in_file() {
    if (!stream_) {
      const File file =
          File::at(paths_[order_ ? Permutation(paths_.size(), *order_)[files_done_] : files_done_]);
      name_ = file.name;
      stream_.emplace(file, offset_);
    }
    std::optional<Buffer> record = stream_->next();
    if (!record) {
      return std::nullopt;
    }
    Ticket ticket(tuple_of(name_, std::exchange(offset_, stream_->offset()), std::move(*record)));
    ticket.steps.push_back({&stage_, position_++});
    return ticket;
  }

  void leave_file() {
    stream_.reset();
    offset_ = 0;
    ++files_done_;
  }

  const Stage& stage_;
  const std::vector<std::string>& paths_;
  std::optional<Key> order_;
  std::string name_;
  std::optional<RecordStream> stream_;
  std::uint64_t files_done_ = 0;
  std::uint64_t offset_ = 0;
  std::uint64_t position_ = 0;
};

class StreamedRecords final : public IterPipe {
 public:
  explicit StreamedRecords(const Source& source) : source_(source), rules_(rules_for(source)) {}

  std::string describe() const override { return source_.description; }
  std::string identity() const override { return identity_of_files(source_.paths); }
  bool replayable() const override { return std::ranges::none_of(source_.paths, is_pipe); }
  bool defers() const override { return true; }
  bool survives_errors() const override { return true; }

  std::unique_ptr<Cursor> open(const Run& run) const override {
    return std::make_unique<RecordCursor>(*this, source_.paths, run);
  }

  Value work(Value input, const Place& /*place*/) const override {
    return sample_of(input[2].as_bytes(), rules_, input[0].as_string(),
                     static_cast<std::uint64_t>(input[1].as_int()));
  }

 private:
  Source source_;
  ExampleRules rules_;
};

/// A remote file is not scanned, since that would fetch all of it before the first sample.
bool can_be_scanned(const std::string& path) {
  check_cancelled();
  if (is_url(path) || is_pipe(path)) {
    return false;
  }
  const Buffer head = head_of(File::at(path), kRecordHeaderBytes);
  return head.empty() || starts_with_record(head.view());
}

StagePtr open_tfrecord(const Source& source) {
  if (std::ranges::all_of(source.paths, can_be_scanned)) {
    return std::make_shared<ScannedRecords>(source);
  }
  return std::make_shared<StreamedRecords>(source);
}

bool is_tfrecord(const std::string& path, std::string_view head) {
  return head.empty() ? base_name(path).find(".tfrec") != std::string::npos
                      : starts_with_record(head) || starts_with_zlib_record(head);
}

}  // namespace

const Format kTfRecordFormat{"tfrecord", is_tfrecord, open_tfrecord};

}  // namespace hr
