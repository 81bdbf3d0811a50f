/// Writes a dataset as `headrace convert` does:
///
///     hr::ShardWriter writer("shards");
///     writer.write(hr::Dict{{"__key__", "0001"}, {"jpg", bytes}, {"cls", 3}});
///     writer.close();
#pragma once

#include <memory>
#include <string>

#include "datapipes/writers/options.h"
#include "value/value.h"

namespace hr {

/// Used by one thread at a time. Until `close` has returned, the folder does not open as a dataset.
class ShardWriter {
 public:
  /// `folder` is local or in S3. Throws an Error if it is not empty, unless the options overwrite.
  explicit ShardWriter(const std::string& folder, const WriterOptions& options = {});
  ShardWriter(ShardWriter&& other) noexcept;
  ShardWriter& operator=(ShardWriter&& other) noexcept;
  ~ShardWriter();

  /// `sample` is a dict, whose "__key__" is its number unless it has one. Bytes are stored as they
  /// are, and docs/command.md says how other values are. A sample that cannot be encoded is refused
  /// and leaves the writer as it was; after an error of the storage, every call throws.
  void write(Value sample);

  /// Ends the last shard, and writes the manifest. A second call does nothing.
  void close();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hr
