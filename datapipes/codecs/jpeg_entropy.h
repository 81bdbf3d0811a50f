/// A faster Huffman decoder for baseline JPEG. It gives libjpeg's coefficients, steps over blocks
/// that nobody wants, and jumps over them where it has been before.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "datapipes/codecs/huffman_table.h"
#include "datapipes/codecs/jpeg_scan.h"
#include "datapipes/codecs/jpeg_zigzag.h"
#include "datapipes/codecs/libjpeg.h"
#include "datapipes/codecs/seek_table.h"

namespace hr::image {

/// Reads the rows of MCUs of one file after another, and keeps its memory.
///
/// A row is refused if it or a row above it is damaged anywhere. A seek table covers only rows
/// that are not, so it has no say in that.
class EntropyDecoder {
 public:
  class McuSink {
   public:
    virtual ~McuSink() = default;

    /// `lane` is 0 for the row that was asked for, and 1 for the one after it.
    virtual void take(std::size_t lane, std::size_t column, std::int16_t* blocks) = 0;
  };

  /// `info` has started on a sequential Huffman scan of all its components, whose source is whole
  /// in memory. False if the restart markers are out of order or too few.
  bool assign(jpeg_decompress_struct& info);

  /// Until the next `assign`, it uses and extends what `keeper` has for this file.
  void recall(SeekKeeper& keeper, std::size_t file_bytes);
  void remember(SeekKeeper& keeper) const;

  /// Gives `sink` the MCUs of `row` from column `first` up to `end`, and perhaps, if `or_two`,
  /// those of the next row as well. Returns how many rows it gave. Rows must be asked for from the
  /// top down. Damage goes to libjpeg's error handler.
  std::size_t read(std::size_t row, std::size_t first, std::size_t end, bool or_two, McuSink& sink);

  /// Walks all rows, so that the table is whole.
  void walk_to_end() { walk_to(rows_); }

 private:
  struct Block {
    const DcTable* dc;
    const AcTable* ac;
    std::size_t component;
    /// At 1/8 of its size, a block is its DC alone.
    bool has_detail;
  };

  struct Cursor {
    SeekPoint point;
    std::size_t interval = 0;
    /// The MCUs until the next restart.
    std::size_t remaining = 0;
  };

  /// The inner loops, where nearly all the time goes.
  struct Runs;

  void load_tables();
  void forget();
  bool place(Cursor& cursor, std::size_t row, std::size_t point) const;
  template <std::size_t kLanes>
  bool read_known(std::size_t row, std::size_t first, std::size_t end, McuSink& sink);
  void walk_to(std::size_t row);
  bool walk_row(std::size_t first, std::size_t end, McuSink* sink);

  jpeg_decompress_struct* info_ = nullptr;
  std::size_t columns_ = 0;
  std::size_t rows_ = 0;
  std::size_t interval_mcus_ = 0;
  std::vector<Block> blocks_;
  Scan scan_;

  /// The start of the first row that has not been walked.
  Cursor frontier_;
  std::size_t frontier_row_ = 0;
  SeekTable table_;
  bool learning_ = false;
  std::size_t recalled_rows_ = 0;

  bool failed_ = false;
  /// For each block of an MCU, that of each lane.
  std::array<CodedBlock, std::size_t{2} * D_MAX_BLOCKS_IN_MCU> coded_;
  alignas(64) std::array<std::int16_t, std::size_t{D_MAX_BLOCKS_IN_MCU} * DCTSIZE2> mcu_{};
  std::array<DcTable, NUM_HUFF_TBLS> dc_;
  std::array<AcTable, NUM_HUFF_TBLS> ac_;
};

/// The samples along an edge of one of the component's blocks, at the scale of the output.
inline int scaled_block_size(const jpeg_component_info& component) {
#if JPEG_LIB_VERSION >= 70
  return component.DCT_h_scaled_size;
#else
  return component.DCT_scaled_size;
#endif
}

}  // namespace hr::image
