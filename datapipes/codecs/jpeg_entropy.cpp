#include "datapipes/codecs/jpeg_entropy.h"

#include <algorithm>

#include "base/cancellation.h"
#include "datapipes/codecs/jpeg_blocks.h"

namespace hr::image {
namespace {

HuffmanSpec spec_of(const JHUFF_TBL& table) {
  HuffmanSpec spec;
  std::copy_n(&table.bits[1], spec.counts.size(), spec.counts.begin());
  std::copy_n(&table.huffval[0], spec.symbols.size(), spec.symbols.begin());
  return spec;
}

}  // namespace

struct EntropyDecoder::Runs {
  template <bool kKeep, class Reader>
  [[gnu::always_inline]] static void start_block(Reader& reader, const Block& block, Cursor& cursor,
                                                 CodedBlock& target, bool& failed) {
    std::int16_t& prediction = cursor.point.predictions[block.component];
    prediction = static_cast<std::int16_t>(prediction + reader.start(*block.dc, failed));
    if constexpr (kKeep) {
      target.dc() = prediction;
    }
  }

  template <bool kKeep>
  [[gnu::always_inline]] static void read_one(EntropyDecoder& self, Cursor& cursor, bool& failed) {
    LoneReader reader(self.scan_.data(), cursor.point.position);
    CodedBlock* target = self.coded_.data();
    for (const Block& block : self.blocks_) {
      start_block<kKeep>(reader, block, cursor, *target, failed);
      if (kKeep && block.has_detail) {
        read_ac<true>(reader, *block.ac, target, failed);
      } else {
        read_ac<false>(reader, *block.ac, target, failed);
      }
      target += 2;
    }
    cursor.point.position = reader.position();
  }

  template <bool kKeep>
  [[gnu::always_inline]] static void read_two(EntropyDecoder& self, Cursor* cursors, bool& failed) {
    PairedReader first(self.scan_.data(), cursors[0].point.position);
    PairedReader second(self.scan_.data(), cursors[1].point.position);
    CodedBlock* targets = self.coded_.data();
    for (const Block& block : self.blocks_) {
      start_block<kKeep>(first, block, cursors[0], targets[0], failed);
      start_block<kKeep>(second, block, cursors[1], targets[1], failed);
      if (kKeep && block.has_detail) {
        read_ac<true>(first, second, *block.ac, targets, failed);
      } else {
        read_ac<false>(first, second, *block.ac, targets, failed);
      }
      targets += 2;
    }
    cursors[0].point.position = first.position();
    cursors[1].point.position = second.position();
  }

  static void deliver(EntropyDecoder& self, std::size_t lane, std::size_t column, McuSink& sink) {
    for (std::size_t i = 0; i < self.blocks_.size(); ++i) {
      CodedBlock& coded = self.coded_[2 * i + lane];
      if (self.blocks_[i].has_detail) {
        coded.move_to_rows(&self.mcu_[i * DCTSIZE2]);
      } else {
        self.mcu_[i * DCTSIZE2] = coded.dc();
      }
    }
    sink.take(lane, column, self.mcu_.data());
  }

  template <std::size_t kLanes, bool kKeep>
  [[gnu::always_inline]] static int run(EntropyDecoder& self, Cursor* cursors, std::size_t column,
                                        std::size_t count, McuSink* sink) {
    self.failed_ = false;
    for (const std::size_t end = column + count; column < end; ++column) {
      if constexpr (kLanes == 1) {
        read_one<kKeep>(self, *cursors, self.failed_);
      } else {
        read_two<kKeep>(self, cursors, self.failed_);
      }
      if (self.failed_) {
        return JWRN_HUFF_BAD_CODE;
      }
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        Cursor& cursor = cursors[lane];
        if (cursor.point.position > self.scan_.start_of(cursor.interval + 1)) {
          return JWRN_HIT_MARKER;
        }
        if (--cursor.remaining == 0) {
          ++cursor.interval;
          cursor.point = {.position = self.scan_.start_of(cursor.interval)};
          cursor.remaining = self.interval_mcus_;
        }
        if constexpr (kKeep) {
          deliver(self, lane, column, *sink);
        }
      }
    }
    return 0;
  }

  template <std::size_t kLanes, bool kKeep>
  static int plain(EntropyDecoder& self, Cursor* cursors, std::size_t column, std::size_t count,
                   McuSink* sink) {
    return run<kLanes, kKeep>(self, cursors, column, count, sink);
  }

#ifdef __x86_64__
  /// The same code, with shifts that take their count from any register.
  template <std::size_t kLanes, bool kKeep>
  [[gnu::target("avx2,bmi,bmi2,movbe")]] static int modern(EntropyDecoder& self, Cursor* cursors,
                                                           std::size_t column, std::size_t count,
                                                           McuSink* sink) {
    return run<kLanes, kKeep>(self, cursors, column, count, sink);
  }
#endif

  /// Reads `count` MCUs at each of `kLanes` cursors, or steps over them if there is no sink.
  /// Returns 0, or libjpeg's code for the damage.
  template <std::size_t kLanes>
  static int best(EntropyDecoder& self, Cursor* cursors, std::size_t column, std::size_t count,
                  McuSink* sink) {
#ifdef __x86_64__
    if (decodes_with_avx2()) {
      return (sink != nullptr ? modern<kLanes, true> : modern<kLanes, false>)(self, cursors, column,
                                                                              count, sink);
    }
#endif
    return (sink != nullptr ? plain<kLanes, true> : plain<kLanes, false>)(self, cursors, column,
                                                                          count, sink);
  }
};

bool EntropyDecoder::assign(jpeg_decompress_struct& info) {
  info_ = &info;
  columns_ = info.MCUs_per_row;
  rows_ = info.MCU_rows_in_scan;
  interval_mcus_ = info.restart_interval != 0 ? info.restart_interval : columns_ * rows_;
  if (!scan_.assign({info.src->next_input_byte, info.src->bytes_in_buffer},
                    info.restart_interval != 0) ||
      scan_.intervals() * interval_mcus_ < columns_ * rows_) {
    return false;
  }
  load_tables();
  learning_ = false;
  forget();
  return true;
}

void EntropyDecoder::load_tables() {
  blocks_.clear();
  for (int i = 0; i < info_->blocks_in_MCU; ++i) {
    const int number = info_->MCU_membership[i];
    const jpeg_component_info& component = *info_->cur_comp_info[number];
    const auto dc = static_cast<std::size_t>(component.dc_tbl_no);
    const auto ac = static_cast<std::size_t>(component.ac_tbl_no);
    dc_.at(dc).assign(spec_of(*info_->dc_huff_tbl_ptrs[dc]));
    ac_.at(ac).assign(spec_of(*info_->ac_huff_tbl_ptrs[ac]));
    blocks_.push_back(
        {&dc_[dc], &ac_[ac], static_cast<std::size_t>(number), scaled_block_size(component) > 1});
  }
}

void EntropyDecoder::forget() {
  table_.known_rows = 0;
  recalled_rows_ = 0;
  frontier_ = {.remaining = interval_mcus_};
  frontier_row_ = 0;
  // Damage leaves coefficients behind.
  coded_ = {};
}

void EntropyDecoder::recall(SeekKeeper& keeper, std::size_t file_bytes) {
  if (info_->comps_in_scan > 3 || !table_.lay_out(columns_, rows_, file_bytes)) {
    return;
  }
  learning_ = true;
  keeper.recall(table_);
  recalled_rows_ = frontier_row_ = table_.known_rows;
  if (frontier_row_ > rows_ ||
      (frontier_row_ > 0 && frontier_row_ < rows_ && !place(frontier_, frontier_row_, 0))) {
    forget();
  }
}

void EntropyDecoder::remember(SeekKeeper& keeper) const {
  if (table_.known_rows > recalled_rows_) {
    keeper.remember(table_);
  }
}

/// False if the point lies outside its interval, as only a forged one can.
bool EntropyDecoder::place(Cursor& cursor, std::size_t row, std::size_t point) const {
  const std::size_t mcu = row * columns_ + point * table_.stride;
  cursor = {.point = SeekPoint::unpack(table_.points[row * table_.per_row + point]),
            .interval = mcu / interval_mcus_,
            .remaining = interval_mcus_ - mcu % interval_mcus_};
  return cursor.point.position <= scan_.start_of(cursor.interval + 1);
}

std::size_t EntropyDecoder::read(std::size_t row, std::size_t first, std::size_t end, bool or_two,
                                 McuSink& sink) {
  if (row < table_.known_rows) {
    const bool two = or_two && row + 1 < table_.known_rows;
    if (two ? read_known<2>(row, first, end, sink) : read_known<1>(row, first, end, sink)) {
      return two ? 2 : 1;
    }
    forget();
  }
  walk_to(row);
  while (!walk_row(first, end, &sink)) {
    walk_to(row);
  }
  return 1;
}

template <std::size_t kLanes>
bool EntropyDecoder::read_known(std::size_t row, std::size_t first, std::size_t end,
                                McuSink& sink) {
  const std::size_t point = first / table_.stride;
  std::array<Cursor, kLanes> cursors;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    if (!place(cursors[lane], row + lane, point)) {
      return false;
    }
  }
  return Runs::best<kLanes>(*this, cursors.data(), 0, first % table_.stride, nullptr) == 0 &&
         Runs::best<kLanes>(*this, cursors.data(), first, end - first, &sink) == 0;
}

void EntropyDecoder::walk_to(std::size_t row) {
  while (frontier_row_ < row) {
    if (frontier_row_ % 64 == 63) {
      check_cancelled();
    }
    walk_row(0, 0, nullptr);
  }
}

/// False if it met damage after starting from a recalled point, which it then no longer believes.
bool EntropyDecoder::walk_row(std::size_t first, std::size_t end, McuSink* sink) {
  const auto note = [&](std::size_t point) {
    const std::optional<std::uint64_t> packed = frontier_.point.pack();
    learning_ = packed.has_value();
    table_.points[frontier_row_ * table_.per_row + point] = packed.value_or(0);
  };
  for (std::size_t column = 0, point = 0; column < columns_;) {
    if (learning_ && column == point * table_.stride) {
      note(point++);
    }
    const bool wanted = column >= first && column < end;
    const std::size_t stop = std::min(wanted           ? end
                                      : column < first ? first
                                                       : columns_,
                                      learning_ ? point * table_.stride : columns_);
    const int damage =
        Runs::best<1>(*this, &frontier_, column, stop - column, wanted ? sink : nullptr);
    if (damage != 0 && recalled_rows_ > 0) {
      forget();
      return false;
    }
    if (damage != 0) {
      ERREXIT(info_, damage);
    }
    column = stop;
  }
  if (learning_) {
    note(table_.per_row);
  }
  ++frontier_row_;
  table_.known_rows = learning_ ? frontier_row_ : table_.known_rows;
  return true;
}

}  // namespace hr::image
