#include "datapipes/codecs/jpeg_rows.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <vector>

#include "datapipes/codecs/scratch.h"

namespace hr::image {
namespace {

// How two of libjpeg's modules start, from libjpeg 6b to libjpeg-turbo 3. Few packages install the
// header that declares them, and one from another package would be worse than none.
#if defined(LIBJPEG_TURBO_VERSION_NUMBER) && LIBJPEG_TURBO_VERSION_NUMBER >= 2000000 && \
    LIBJPEG_TURBO_VERSION_NUMBER < 4000000
constexpr bool kKnownLibrary = true;
#else
constexpr bool kKnownLibrary = false;
#endif

struct CoefficientModule {
  std::array<void (*)(), 3> earlier;
  int (*fill_row)(j_decompress_ptr, JSAMPIMAGE);
};

using InverseDct = void (*)(j_decompress_ptr, jpeg_component_info*, JCOEFPTR, JSAMPARRAY,
                            JDIMENSION);

struct InverseDctModule {
  void (*earlier)();
  std::array<InverseDct, MAX_COMPONENTS> of_component;
};

/// Fills libjpeg's rows of samples. It asks for an iMCU row at a time, which is a row of MCUs, or
/// in a grey file perhaps several.
class RowFiller final : public EntropyDecoder::McuSink {
 public:
  static RowFiller& of_this_thread() {
    thread_local const auto filler = std::make_unique<RowFiller>();
    return *filler;
  }

  EntropyDecoder* attach(jpeg_decompress_struct& info, JDIMENSION first_column,
                         JDIMENSION end_row) {
    if (!decoder_.assign(info)) {
      return nullptr;
    }
    info_ = &info;
    const bool gray = info.comps_in_scan == 1;
    const unsigned block_size = DCTSIZE * info.scale_num / info.scale_denom;
    const unsigned mcu_width =
        block_size * static_cast<unsigned>(gray ? 1 : info.max_h_samp_factor);
    const unsigned mcu_height =
        block_size * static_cast<unsigned>(gray ? 1 : info.max_v_samp_factor);
    first_ = first_column / mcu_width;
    end_ = (first_column + info.output_width - 1) / mcu_width + 1;
    end_row_ = (end_row - 1) / mcu_height + 1;
    rows_per_call_ = gray ? static_cast<std::size_t>(info.max_v_samp_factor) : 1;
    spare_row_ = SIZE_MAX;
    lay_out_planes();

    reinterpret_cast<CoefficientModule*>(info.coef)->fill_row = &fill_row;
    // To skip rows, libjpeg has its own decoder read this many MCUs of each, and counts the rows.
    info.MCUs_per_row = 0;
    return &decoder_;
  }

  void take(std::size_t lane, std::size_t column, std::int16_t* blocks) override {
    for (const Block& block : blocks_) {
      // The last MCU of a row may have blocks that lie outside the image.
      if (column < block.end_column) {
        block.inverse(info_, block.component, blocks, rows_[lane][block.plane] + block.top,
                      static_cast<JDIMENSION>(column - first_) * block.pitch + block.left);
      }
      blocks += DCTSIZE2;
    }
  }

 private:
  /// Where a block of each MCU goes, in samples.
  struct Block {
    InverseDct inverse;
    jpeg_component_info* component;
    std::size_t plane;
    std::size_t end_column;
    JDIMENSION top;
    JDIMENSION left;
    JDIMENSION pitch;
  };

  /// One component's part of the wanted MCUs of a row.
  struct Plane {
    int component = 0;
    std::size_t width = 0;
    std::size_t height = 0;
    std::array<JSAMPROW, std::size_t{MAX_SAMP_FACTOR} * DCTSIZE> spare{};
  };

  void lay_out_planes() {
    const auto& inverses = reinterpret_cast<const InverseDctModule*>(info_->idct)->of_component;
    const auto pitch_of = [](const Plane& plane) { return (plane.width + 63) / 64 * 64; };
    blocks_.clear();
    planes_.clear();
    std::size_t bytes = 0;
    for (int i = 0; i < info_->comps_in_scan; ++i) {
      jpeg_component_info& component = *info_->cur_comp_info[i];
      const auto size = static_cast<JDIMENSION>(scaled_block_size(component));
      const auto across = static_cast<JDIMENSION>(component.MCU_width);
      const auto down = static_cast<JDIMENSION>(component.MCU_height);
      for (JDIMENSION block = 0; block < across * down; ++block) {
        const JDIMENSION x = block % across;
        blocks_.push_back({inverses[static_cast<std::size_t>(component.component_index)],
                           &component, planes_.size(),
                           (component.width_in_blocks + across - 1 - x) / across,
                           block / across * size, x * size, across * size});
      }
      const std::size_t end = std::min<std::size_t>(end_ * across, component.width_in_blocks);
      planes_.push_back({component.component_index, (end - first_ * across) * size, down * size});
      bytes += pitch_of(planes_.back()) * planes_.back().height;
    }
    std::uint8_t* next = spare_memory_.reserve(bytes);
    for (std::size_t i = 0; i < planes_.size(); ++i) {
      for (std::size_t row = 0; row < planes_[i].height; ++row, next += pitch_of(planes_[i])) {
        planes_[i].spare[row] = next;
      }
      rows_[1][i] = planes_[i].spare.data();
    }
  }

  void fill(JSAMPIMAGE output) {
    const std::size_t top = info_->input_iMCU_row * rows_per_call_;
    const std::size_t end = std::min<std::size_t>(top + rows_per_call_, info_->MCU_rows_in_scan);
    for (std::size_t row = top; row < end; ++row) {
      for (std::size_t i = 0; i < planes_.size(); ++i) {
        rows_[0][i] = output[planes_[i].component] + (row - top) * planes_[i].height;
      }
      if (row == spare_row_) {
        copy_spare();
      } else if (decoder_.read(row, first_, end_, row + 1 < end_row_, *this) == 2) {
        spare_row_ = row + 1;
      }
    }
  }

  void copy_spare() {
    for (std::size_t i = 0; i < planes_.size(); ++i) {
      for (std::size_t row = 0; row < planes_[i].height; ++row) {
        std::memcpy(rows_[0][i][row], planes_[i].spare[row], planes_[i].width);
      }
    }
  }

  static int fill_row(j_decompress_ptr info, JSAMPIMAGE output) {
    of_this_thread().fill(output);
    ++info->output_iMCU_row;
    return ++info->input_iMCU_row < info->total_iMCU_rows ? JPEG_ROW_COMPLETED
                                                          : JPEG_SCAN_COMPLETED;
  }

  jpeg_decompress_struct* info_ = nullptr;
  /// In MCUs.
  std::size_t first_ = 0;
  std::size_t end_ = 0;
  std::size_t end_row_ = 0;
  std::size_t rows_per_call_ = 1;
  std::vector<Block> blocks_;
  std::vector<Plane> planes_;
  /// For each lane and plane. The second row of two waits in spare memory until it is asked for.
  std::array<std::array<JSAMPARRAY, MAX_COMPS_IN_SCAN>, 2> rows_{};
  std::size_t spare_row_ = SIZE_MAX;
  Scratch spare_memory_;
  EntropyDecoder decoder_;
};

}  // namespace

bool suits_own_decoder(jpeg_decompress_struct& info) {
  // A lossless scan states a predictor where a sequential one has its first coefficient.
  return kKnownLibrary && info.progressive_mode == 0 && info.arith_code == 0 &&
         info.data_precision == 8 && info.Ss == 0 && jpeg_has_multiple_scans(&info) == 0;
}

EntropyDecoder* use_own_decoder(jpeg_decompress_struct& info, JDIMENSION first_column,
                                JDIMENSION end_row) {
  return suits_own_decoder(info) ? RowFiller::of_this_thread().attach(info, first_column, end_row)
                                 : nullptr;
}

}  // namespace hr::image
