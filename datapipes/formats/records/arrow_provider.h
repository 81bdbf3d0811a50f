/// What headrace asks of Apache Arrow, which it does not link. pyarrow provides it in Python, and
/// the library of plugins/ elsewhere. That links nothing of ours, so the classes here are whole.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "datapipes/formats/records/arrow_abi.h"

namespace hr {

/// A record batch, as a struct array that has passed Arrow's quick validation: its buffers are
/// large enough for its lengths and for its first and last offsets.
struct ArrowBatch {
  ArrowBatch() = default;
  ArrowBatch(const ArrowBatch&) = delete;
  ArrowBatch& operator=(const ArrowBatch&) = delete;
  virtual ~ArrowBatch() { release(); }

  void release() {
    if (array.release != nullptr) {
      array.release(&array);
    }
    if (schema.release != nullptr) {
      schema.release(&schema);
    }
  }

  ArrowSchema schema{};
  ArrowArray array{};
  /// Of its buffers.
  std::uint64_t bytes = 0;
};

/// Top-level names. An empty list means all, and one that the file lacks is passed over.
using ArrowColumns = std::vector<std::string>;

struct ParquetInput {
  std::uint64_t size = 0;
  /// Fills the target, or returns false. It is called only by the thread that passed it in.
  std::function<bool(std::uint64_t offset, std::span<std::uint8_t> target)> read;
};

/// What the footer says of one leaf column in one row group.
struct ParquetChunk {
  int leaf = 0;
  /// Parquet's own names: "BYTE_ARRAY"; "RLE_DICTIONARY".
  std::string type;
  std::vector<std::string> encodings;
  /// Of a FIXED_LEN_BYTE_ARRAY.
  std::int64_t length = 0;
  /// It has no logical type, or is a string.
  bool is_plain = false;
  std::int64_t values = 0;
  std::int64_t page_bytes = 0;
};

/// How a row group is to be decoded.
struct ParquetPlan {
  std::vector<int> leaves;
  /// Those that are to be dictionaries.
  std::vector<int> dictionaries;
  /// If this is not 0, batches have so many rows, and stop once they are past `most_bytes` in all.
  std::int64_t batch_rows = 0;
  std::uint64_t most_bytes = 0;
};

class ParquetFooter {
 public:
  virtual ~ParquetFooter() = default;

  /// A batch that has no array.
  virtual std::unique_ptr<ArrowBatch> schema() const = 0;

  /// Of each row group.
  virtual std::vector<std::int64_t> rows() const = 0;

  virtual std::vector<ParquetChunk> chunks(int group, const ArrowColumns& columns) const = 0;

  virtual std::vector<std::unique_ptr<ArrowBatch>> read(const ParquetInput& input, int group,
                                                        const ParquetPlan& plan) const = 0;
};

/// A provider and what it returns may be used by many threads at once, and after a fork. For data
/// that Arrow refuses they throw a std::exception that is not an hr::Error.
class ArrowProvider {
 public:
  virtual ~ArrowProvider() = default;

  virtual std::unique_ptr<ParquetFooter> open_parquet(const ParquetInput& input) const = 0;

  /// The first batch of the IPC stream that `messages` make up, or one with no array if there is
  /// none. It may point into them.
  virtual std::unique_ptr<ArrowBatch> read_ipc(
      const std::vector<std::span<const std::uint8_t>>& messages,
      const ArrowColumns& columns) const = 0;
};

/// The plugin at $HEADRACE_ARROW_PLUGIN, or else the host language's provider, or else the plugin
/// that was installed with headrace. Throws an Error that says what to install.
const ArrowProvider& arrow_provider();

/// Set it before any pipe runs. It must never be destroyed.
void set_host_arrow_provider(const ArrowProvider& provider);

}  // namespace hr

/// The plugin's entry. The number changes with the classes above.
extern "C" [[gnu::visibility("default")]] const hr::ArrowProvider* headrace_arrow_provider_1();
