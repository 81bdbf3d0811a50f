/// The places in one JPEG from which decoding can start, and who keeps them between decodes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace hr::image {

/// All that a Huffman decoder knows at the start of an MCU.
struct SeekPoint {
  /// In bits, in the scan's data without its stuffed bytes and restart markers.
  std::uint64_t position = 0;
  std::array<std::int16_t, 4> predictions{};

  /// 28 bits of position, and 12 for each of three predictions. Nothing if it does not fit.
  std::optional<std::uint64_t> pack() const;
  static SeekPoint unpack(std::uint64_t packed);
};

/// Each row of MCUs has `per_row` points, `stride` MCUs apart from its start.
/// docs/reference/stored-form.md specifies it.
struct SeekTable {
  /// What a stored table may take beside its points.
  static constexpr std::size_t kOverhead = 80;

  /// Spaces as many points as 3% of `file_bytes` pay for, none of them known. False if that is not
  /// one for each row.
  bool lay_out(std::size_t columns, std::size_t rows, std::size_t file_bytes);

  std::size_t stride = 0;
  std::size_t per_row = 0;
  /// The rows from the top that have been walked, and found undamaged. Their points are set, and
  /// the first of the next row.
  std::size_t known_rows = 0;
  /// Packed: those of each row, and then the end of the last.
  std::vector<std::uint64_t> points;
};

class SeekKeeper {
 public:
  virtual ~SeekKeeper() = default;

  /// Fills in as much as is known of a table that has been laid out.
  virtual void recall(SeekTable& table) = 0;

  /// Is given the table after a decode that added rows to it.
  virtual void remember(const SeekTable& table) = 0;
};

}  // namespace hr::image
