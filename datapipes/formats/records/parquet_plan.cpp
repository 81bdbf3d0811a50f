#include "datapipes/formats/records/parquet_plan.h"

#include <algorithm>
#include <string_view>

namespace hr {
namespace {

constexpr double kPieceBytes = 32 << 20;
/// Fewer rows would make a large, honest column slow to read.
constexpr double kLeastPieceRows = 32;

/// The bytes that a value takes at least while it is decoded. A byte array has an offset.
std::int64_t least_width(const ParquetChunk& chunk) {
  if (chunk.type == "FIXED_LEN_BYTE_ARRAY") {
    return std::max<std::int64_t>(chunk.length, 1);
  }
  if (chunk.type == "INT64" || chunk.type == "DOUBLE") {
    return 8;
  }
  return chunk.type == "BOOLEAN" ? 1 : chunk.type == "INT96" ? 12 : 4;
}

bool uses(const ParquetChunk& chunk, std::string_view part) {
  return std::ranges::any_of(chunk.encodings, [&](const std::string& encoding) {
    return encoding.find(part) != std::string::npos;
  });
}

}  // namespace

std::int64_t least_bytes(std::span<const ParquetChunk> chunks) {
  std::int64_t total = 0;
  for (const ParquetChunk& chunk : chunks) {
    const std::int64_t width = least_width(chunk);
    const std::int64_t values = std::clamp<std::int64_t>(chunk.values, 0, INT64_MAX / width);
    total += std::min(std::max(chunk.page_bytes, values * width), INT64_MAX - total);
  }
  return total;
}

ParquetPlan plan_for(std::span<const ParquetChunk> chunks, std::uint64_t most_bytes) {
  ParquetPlan plan{.most_bytes = most_bytes};
  const double share = static_cast<double>(most_bytes) / static_cast<double>(chunks.size() + 1);
  double longest_row = 0;
  for (const ParquetChunk& chunk : chunks) {
    plan.leaves.push_back(chunk.leaf);
    // No string is longer than the pages that it comes from.
    const auto longest = static_cast<double>(chunk.page_bytes);
    if (chunk.type != "BYTE_ARRAY" || static_cast<double>(chunk.values) * longest <= share) {
      continue;
    }
    if (uses(chunk, "DICTIONARY") && chunk.is_plain && !uses(chunk, "DELTA")) {
      plan.dictionaries.push_back(chunk.leaf);
    } else if (uses(chunk, "DICTIONARY") || uses(chunk, "DELTA_BYTE_ARRAY")) {
      longest_row += longest;
    }
  }
  if (longest_row > 0) {
    plan.batch_rows =
        static_cast<std::int64_t>(std::max(kPieceBytes / longest_row, kLeastPieceRows));
  }
  return plan;
}

}  // namespace hr
