/// Keeps a small Parquet file from decoding to a huge one.
#pragma once

#include <cstdint>
#include <span>

#include "datapipes/formats/records/arrow_provider.h"

namespace hr {

/// What the pages take once they are decompressed, or their values once runs are written out.
std::int64_t least_bytes(std::span<const ParquetChunk> chunks);

/// The footer does not tell how long the strings are that a page repeats. Where they could take
/// more than `most_bytes`, a dictionary stays one, and shared prefixes are decoded piece by piece.
ParquetPlan plan_for(std::span<const ParquetChunk> chunks, std::uint64_t most_bytes);

}  // namespace hr
