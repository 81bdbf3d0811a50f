/// The provider of Parquet and Arrow for programs without Python, on Arrow C++.
#include <arrow/buffer.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/config.h>
#include <parquet/arrow/reader.h>
#include <parquet/file_reader.h>
#include <parquet/schema.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "datapipes/formats/records/arrow_provider.h"

namespace hr {
namespace {

using Messages = std::vector<std::span<const std::uint8_t>>;

void check(const arrow::Status& status) {
  if (!status.ok()) {
    throw std::runtime_error(status.message());
  }
}

template <class T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

bool is_wanted(const ArrowColumns& columns, const std::string& name) {
  return columns.empty() || std::ranges::find(columns, name) != columns.end();
}

std::unique_ptr<ArrowBatch> exported(const arrow::Schema& schema) {
  auto result = std::make_unique<ArrowBatch>();
  check(arrow::ExportSchema(schema, &result->schema));
  return result;
}

std::unique_ptr<ArrowBatch> exported(const arrow::RecordBatch& batch) {
  check(batch.Validate());
  std::unique_ptr<ArrowBatch> result = exported(*batch.schema());
  check(arrow::ExportRecordBatch(batch, &result->array));
  result->bytes = static_cast<std::uint64_t>(arrow::util::TotalBufferSize(batch));
  return result;
}

class InputFile final : public arrow::io::RandomAccessFile {
 public:
  explicit InputFile(const ParquetInput& input) : input_(input) {}

  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Result<std::int64_t> GetSize() override { return static_cast<std::int64_t>(input_.size); }

  arrow::Status Seek(std::int64_t position) override {
    position_ = position;
    return position < 0 ? arrow::Status::Invalid("an offset is negative") : arrow::Status();
  }

  arrow::Result<std::int64_t> Read(std::int64_t count, void* target) override {
    count = available(count);
    if (count > 0 &&
        !input_.read(static_cast<std::uint64_t>(position_),
                     {static_cast<std::uint8_t*>(target), static_cast<std::size_t>(count)})) {
      return arrow::Status::IOError("the file cannot be read");
    }
    position_ += count;
    return count;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t count) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> bytes,
                          arrow::AllocateBuffer(available(count)));
    ARROW_RETURN_NOT_OK(Read(bytes->size(), bytes->mutable_data()));
    return bytes;
  }

 private:
  std::int64_t available(std::int64_t count) const {
    return std::max<std::int64_t>(
        std::min(count, static_cast<std::int64_t>(input_.size) - position_), 0);
  }

  const ParquetInput& input_;
  std::int64_t position_ = 0;
};

/// Gives slices of the messages, and never one that lies in two.
class MessageStream final : public arrow::io::InputStream {
 public:
  explicit MessageStream(Messages messages) : messages_(std::move(messages)) {}

  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
  bool supports_zero_copy() const override { return true; }
  arrow::Result<std::int64_t> Tell() const override { return position_; }

  arrow::Result<std::int64_t> Read(std::int64_t count, void* target) override {
    const std::span<const std::uint8_t> bytes = take(count);
    std::ranges::copy(bytes, static_cast<std::uint8_t*>(target));
    return std::ssize(bytes);
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t count) override {
    const std::span<const std::uint8_t> bytes = take(count);
    return std::make_shared<arrow::Buffer>(bytes.data(), std::ssize(bytes));
  }

 private:
  std::span<const std::uint8_t> take(std::int64_t count) {
    current_ += messages_[current_].empty() && current_ + 1 < messages_.size() ? 1 : 0;
    std::span<const std::uint8_t>& rest = messages_[current_];
    const auto taken = rest.first(std::min(rest.size(), static_cast<std::size_t>(count)));
    rest = rest.subspan(taken.size());
    position_ += std::ssize(taken);
    return taken;
  }

  Messages messages_;
  std::size_t current_ = 0;
  std::int64_t position_ = 0;
};

/// It uses none of Arrow's threads, which a fork would lose.
std::unique_ptr<parquet::arrow::FileReader> reader_of(
    const ParquetInput& input, std::shared_ptr<parquet::FileMetaData> metadata,
    const ParquetPlan& plan = {}) {
  parquet::ReaderProperties pages;
  pages.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties arrays(/*use_threads=*/false);
  arrays.set_pre_buffer(false);
  for (const int leaf : plan.dictionaries) {
    arrays.set_read_dictionary(leaf, true);
  }
  if (plan.batch_rows > 0) {
    arrays.set_batch_size(plan.batch_rows);
  }
  parquet::arrow::FileReaderBuilder builder;
  check(builder.Open(std::make_shared<InputFile>(input), pages, std::move(metadata)));
  return checked(builder.properties(arrays)->Build());
}

class Footer final : public ParquetFooter {
 public:
  explicit Footer(const ParquetInput& input) {
    const std::unique_ptr<parquet::arrow::FileReader> reader = reader_of(input, nullptr);
    metadata_ = reader->parquet_reader()->metadata();
    check(reader->GetSchema(&schema_));
  }

  std::unique_ptr<ArrowBatch> schema() const override { return exported(*schema_); }

  std::vector<std::int64_t> rows() const override {
    std::vector<std::int64_t> counts(static_cast<std::size_t>(metadata_->num_row_groups()));
    for (std::size_t group = 0; group < counts.size(); ++group) {
      counts[group] = metadata_->RowGroup(static_cast<int>(group))->num_rows();
    }
    return counts;
  }

  std::vector<ParquetChunk> chunks(int group, const ArrowColumns& columns) const override {
    const std::unique_ptr<parquet::RowGroupMetaData> all = metadata_->RowGroup(group);
    std::vector<ParquetChunk> found;
    for (int leaf = 0; leaf < metadata_->num_columns(); ++leaf) {
      if (!is_wanted(columns, metadata_->schema()->GetColumnRoot(leaf)->name())) {
        continue;
      }
      const auto chunk = all->ColumnChunk(leaf);
      const parquet::ColumnDescriptor& column = *metadata_->schema()->Column(leaf);
      found.push_back(
          {.leaf = leaf,
           .type = parquet::TypeToString(column.physical_type()),
           .length = column.type_length(),
           .is_plain = column.logical_type()->is_none() || column.logical_type()->is_string(),
           .values = chunk->num_values(),
           .page_bytes = chunk->total_uncompressed_size()});
      for (const parquet::Encoding::type encoding : chunk->encodings()) {
        found.back().encodings.push_back(parquet::EncodingToString(encoding));
      }
    }
    return found;
  }

  std::vector<std::unique_ptr<ArrowBatch>> read(const ParquetInput& input, int group,
                                                const ParquetPlan& plan) const override {
    const std::unique_ptr<parquet::arrow::FileReader> reader = reader_of(input, metadata_, plan);
    std::vector<std::unique_ptr<ArrowBatch>> batches;
    if (plan.batch_rows > 0) {
      std::unique_ptr<arrow::RecordBatchReader> pieces;
#if ARROW_VERSION_MAJOR >= 19
      pieces = checked(reader->GetRecordBatchReader({group}, plan.leaves));
#else
      check(reader->GetRecordBatchReader({group}, plan.leaves, &pieces));
#endif
      for (std::uint64_t total = 0; total <= plan.most_bytes; total += batches.back()->bytes) {
        const std::shared_ptr<arrow::RecordBatch> batch = checked(pieces->Next());
        if (batch == nullptr) {
          break;
        }
        batches.push_back(exported(*batch));
      }
      return batches;
    }
    std::shared_ptr<arrow::Table> table;
#if ARROW_VERSION_MAJOR >= 24
    table = checked(reader->ReadRowGroup(group, plan.leaves));
#else
    check(reader->ReadRowGroup(group, plan.leaves, &table));
#endif
    for (const auto& batch : checked(arrow::TableBatchReader(*table).ToRecordBatches())) {
      batches.push_back(exported(*batch));
    }
    return batches;
  }

 private:
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::shared_ptr<arrow::Schema> schema_;
};

class Provider final : public ArrowProvider {
 public:
  std::unique_ptr<ParquetFooter> open_parquet(const ParquetInput& input) const override {
    return std::make_unique<Footer>(input);
  }

  std::unique_ptr<ArrowBatch> read_ipc(const Messages& messages,
                                       const ArrowColumns& columns) const override {
    arrow::ipc::IpcReadOptions options;
    options.use_threads = false;
    const auto open = [&] {
      return checked(arrow::ipc::RecordBatchStreamReader::Open(
          std::make_shared<MessageStream>(messages), options));
    };
    if (!columns.empty()) {
      const std::shared_ptr<arrow::Schema> schema = open()->schema();
      for (int field = 0; field < schema->num_fields(); ++field) {
        if (is_wanted(columns, schema->field(field)->name())) {
          options.included_fields.push_back(field);
        }
      }
    }
    const auto reader = open();
    const std::shared_ptr<arrow::RecordBatch> batch = checked(reader->Next());
    return batch == nullptr ? exported(*reader->schema()) : exported(*batch);
  }
};

}  // namespace
}  // namespace hr

const hr::ArrowProvider* headrace_arrow_provider_1() {
  static const auto* provider = new hr::Provider();
  return provider;
}
