#include "datapipes/writers/shard_writer.h"

#include <fmt/core.h>

#include <optional>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/writers/destination.h"
#include "value/object.h"

namespace hr {

struct ShardWriter::State {
  std::string folder;
  ShardFormat format{};
  std::optional<Destination> destination;
  std::optional<Series> series;
  std::uint64_t count = 0;
  bool closed = false;

  /// A shard that failed half-way through a sample must never be finished.
  template <class Step>
  void storing(const Step& step) {
    if (!series) {
      throw Error(fmt::format("the writer of {} {}.", quote(folder),
                              closed ? "is closed" : "has failed, and its dataset is not whole"));
    }
    try {
      step(*series);
    } catch (const std::exception&) {
      series.reset();
      destination.reset();
      throw;
    }
  }
};

ShardWriter::ShardWriter(const std::string& folder, const WriterOptions& options)
    : state_(std::make_unique<State>()) {
  if (folder.empty() || options.shard_size < 1 || options.shard_samples < 1) {
    throw std::invalid_argument(folder.empty() ? "a writer needs a folder"
                                               : "shard_size and shard_samples must be at least 1");
  }
  state_->folder = folder;
  state_->format = options.format;
  const Job job{.overwrite = options.overwrite};
  state_->series.emplace(state_->destination.emplace(folder, job).place(0), options);
}

ShardWriter::ShardWriter(ShardWriter&& other) noexcept = default;
ShardWriter& ShardWriter::operator=(ShardWriter&& other) noexcept = default;
ShardWriter::~ShardWriter() = default;

void ShardWriter::write(Value sample) {
  sample = lowered(std::move(sample));
  if (sample.kind() != Value::Kind::dict) {
    throw TypeError("a sample to write is a dict, not " + sample.describe());
  }
  const Value* key = sample.find("__key__");
  if (key != nullptr && key->kind() != Value::Kind::string) {
    throw TypeError("a sample's __key__ is a str, not " + key->describe());
  }
  std::string name = key == nullptr ? numbered_key(state_->count) : key->as_string();
  Record record = record_of(std::move(sample), std::move(name), state_->format);
  state_->storing([&](Series& series) { series.add(std::move(record), state_->count++); });
}

void ShardWriter::close() {
  if (state_->closed) {
    return;
  }
  state_->storing([&](Series& series) {
    series.finish();
    join_parts(state_->folder);
  });
  state_->closed = true;
  state_->series.reset();
  state_->destination.reset();
}

}  // namespace hr
