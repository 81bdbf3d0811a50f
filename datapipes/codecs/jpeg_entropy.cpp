#include "datapipes/codecs/jpeg_entropy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <vector>

#include "datapipes/codecs/huffman_table.h"
#include "datapipes/codecs/scratch.h"

namespace hr::image {
namespace {

/// The most that one MCU can read: 31 bits for each coefficient. With this much padding after the
/// data, bounds are checked once for each MCU and not for each symbol.
constexpr std::size_t kPadding = std::size_t{D_MAX_BLOCKS_IN_MCU} * DCTSIZE2 * 4 + 32;

/// From zigzag order to rows. What passes the end of a block lands on its last coefficient, as in
/// libjpeg; that is also where the end-of-block symbol harmlessly writes its zero.
constexpr std::array<std::uint8_t, 128> kUnzigzag = [] {
  std::array<std::uint8_t, 128> order{};
  order.fill(63);
  std::size_t next = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int i = std::max(0, diagonal - 7); i <= std::min(diagonal, 7); ++i) {
      const int row = diagonal % 2 == 1 ? i : diagonal - i;
      order[next++] = static_cast<std::uint8_t>(8 * row + diagonal - row);
    }
  }
  return order;
}();

class BitReader {
 public:
  BitReader() = default;
  explicit BitReader(const std::uint8_t* data) : next_(data) { refill(); }

  /// The coming bits, from the top. At least 56 are valid after `refill`. A step skips at most 31,
  /// so the next lookup need not wait for the next refill.
  std::uint64_t peek() const { return bits_; }

  /// The next `count` bits, from 1 up, as a number.
  std::uint64_t peek(unsigned count) const { return bits_ >> (-count & 63U); }

  void skip(unsigned count) {
    bits_ <<= count;
    count_ -= count;
  }

  void refill() {
    std::uint64_t word = 0;
    std::memcpy(&word, next_, sizeof word);
    bits_ |=
        (std::endian::native == std::endian::little ? __builtin_bswap64(word) : word) >> count_;
    next_ += (count_ ^ 63U) / 8;
    count_ |= 56U;
  }

  /// Whether a bit at or after `end` has been skipped.
  bool passed(const std::uint8_t* end) const { return next_ - count_ / 8 > end; }

 private:
  const std::uint8_t* next_ = nullptr;
  std::uint64_t bits_ = 0;
  unsigned count_ = 0;
};

/// A scan's data without its stuffed bytes and restart markers.
class Scan {
 public:
  /// False if the restart markers are out of order.
  bool assign(const std::uint8_t* data, std::size_t size, bool restarts) {
    std::uint8_t* clean = memory_.reserve(size + kPadding);
    const std::uint8_t* const end = data + size;
    bounds_.assign(1, clean);
    while (data < end) {
      const auto* marker = static_cast<const std::uint8_t*>(
          std::memchr(data, 0xFF, static_cast<std::size_t>(end - data)));
      marker = marker == nullptr ? end : marker;
      clean = std::copy(data, marker, clean);
      data = std::find_if(marker, end, [](std::uint8_t byte) { return byte != 0xFF; });
      const int code = data < end ? *data++ : JPEG_EOI;
      if (code == 0) {
        *clean++ = 0xFF;
      } else if (!restarts || code < JPEG_RST0 || code > JPEG_RST0 + 7) {
        break;
      } else if (code == JPEG_RST0 + static_cast<int>((bounds_.size() - 1) % 8)) {
        bounds_.push_back(clean);
      } else {
        return false;
      }
    }
    bounds_.push_back(clean);
    std::fill_n(clean, kPadding, 0);
    return true;
  }

  /// An interval is what lies between two restart markers.
  std::size_t intervals() const { return bounds_.size() - 1; }
  const std::uint8_t* start_of(std::size_t interval) const { return bounds_[interval]; }

 private:
  Scratch memory_;
  std::vector<const std::uint8_t*> bounds_;
};

HuffmanSpec spec_of(const JHUFF_TBL& table) {
  HuffmanSpec spec;
  std::copy_n(&table.bits[1], spec.counts.size(), spec.counts.begin());
  std::copy_n(&table.huffval[0], spec.symbols.size(), spec.symbols.begin());
  return spec;
}

/// Reads the AC coefficients of one block, into `block` if `kKeep`. False at an unknown code.
template <bool kKeep>
[[gnu::always_inline]] inline bool read_ac(BitReader& reader, const AcTable& table, JCOEF* block) {
  std::size_t next = 1;
  std::uint64_t ahead = reader.peek();
  unsigned length = table.length(ahead);
  do {
    const AcStep& step = table.step(ahead);
    reader.refill();
    // Without a lead this puts a zero over a zero, which costs less than asking.
    const std::size_t lead_place = kUnzigzag[next + step.lead_zeros];
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a number
    const auto lead_value = static_cast<JCOEF>(step.lead_value);
    std::int32_t mask = step.mask;
    if (next + step.lead_advance < DCTSIZE2) [[likely]] {
      next += step.advance;
    } else if (length != 0) {
      if constexpr (kKeep) {
        block[lead_place] = lead_value;
      }
      reader.skip(step.lead_bits);
      break;
    } else {
      const AcStep single = table.long_step(reader.peek());
      if (single.bits == 0) {
        return false;
      }
      length = single.bits;
      mask = single.mask;
      next += single.advance;
    }
    const auto value = static_cast<JCOEF>(signed_value(reader.peek(length), mask));
    const std::size_t place = kUnzigzag[next - 1];
    reader.skip(length);
    // Before the stores: some processors hold a load back until their addresses are known.
    ahead = reader.peek();
    length = table.length(ahead);
    if constexpr (kKeep) {
      block[lead_place] = lead_value;
      block[place] = value;
    }
  } while (next < DCTSIZE2);
  return true;
}

class EntropyDecoder : public jpeg_entropy_decoder {
 public:
  bool attach(jpeg_decompress_struct& info, JDIMENSION first_column) {
    const std::size_t mcus = std::size_t{info.MCUs_per_row} * info.MCU_rows_in_scan;
    interval_mcus_ = info.restart_interval != 0 ? info.restart_interval : mcus;
    if (!scan_.assign(info.src->next_input_byte, info.src->bytes_in_buffer,
                      info.restart_interval != 0) ||
        scan_.intervals() * interval_mcus_ < mcus) {
      return false;
    }
    next_interval_ = 0;
    mcus_left_ = 0;
    load_tables(info);

    const auto blocks_across = info.comps_in_scan == 1 ? 1 : info.max_h_samp_factor;
    const auto mcu_width = static_cast<JDIMENSION>(DCTSIZE * blocks_across);
    column_ = 0;
    first_wanted_ = first_column / mcu_width;
    last_wanted_ = (first_column + info.output_width - 1) / mcu_width;

    static_cast<jpeg_entropy_decoder&>(*this) = {};
    decode_mcu = best_callback();
    info.entropy = this;
    return true;
  }

 private:
  using Callback = boolean (*)(j_decompress_ptr, JBLOCKROW*);

  struct Block {
    const DcTable* dc;
    const AcTable* ac;
    std::size_t component;
  };

  void load_tables(const jpeg_decompress_struct& info) {
    blocks_.clear();
    for (int i = 0; i < info.blocks_in_MCU; ++i) {
      const int component = info.MCU_membership[i];
      const auto dc = static_cast<std::size_t>(info.cur_comp_info[component]->dc_tbl_no);
      const auto ac = static_cast<std::size_t>(info.cur_comp_info[component]->ac_tbl_no);
      dc_.at(dc).assign(spec_of(*info.dc_huff_tbl_ptrs[dc]));
      ac_.at(ac).assign(spec_of(*info.ac_huff_tbl_ptrs[ac]));
      blocks_.push_back({&dc_[dc], &ac_[ac], static_cast<std::size_t>(component)});
    }
  }

  template <bool kKeep>
  [[gnu::always_inline]] bool read_blocks(JBLOCKROW* target) {
    // A local, so that it stays in registers.
    BitReader reader = reader_;
    for (const Block& block : blocks_) {
      const HuffmanSpec::Match dc = block.dc->match(reader.peek());
      reader.refill();
      if (dc.length == 0) {
        return false;
      }
      const unsigned bits = dc.length + dc.symbol;
      JCOEF& prediction = predictions_[block.component];
      prediction =
          static_cast<JCOEF>(prediction + signed_value(reader.peek(bits), (1 << dc.symbol) - 1));
      reader.skip(bits);
      JCOEF* coefficients = nullptr;
      if constexpr (kKeep) {
        coefficients = **target++;
        coefficients[0] = prediction;
      }
      if (!read_ac<kKeep>(reader, *block.ac, coefficients)) {
        return false;
      }
    }
    reader_ = reader;
    return true;
  }

  /// libjpeg asks for every MCU in turn. It has zeroed `target`, or passes none for a skipped row.
  [[gnu::always_inline]] void read_mcu(j_decompress_ptr info, JBLOCKROW* target) {
    if (mcus_left_ == 0) {
      reader_ = BitReader(scan_.start_of(next_interval_++));
      predictions_ = {};
      mcus_left_ = interval_mcus_;
    }
    --mcus_left_;
    const bool wanted = target != nullptr && column_ >= first_wanted_ && column_ <= last_wanted_;
    column_ = column_ + 1 == info->MCUs_per_row ? 0 : column_ + 1;
    const bool known_codes = wanted ? read_blocks<true>(target) : read_blocks<false>(nullptr);
    if (!known_codes) {
      ERREXIT(info, JWRN_HUFF_BAD_CODE);
    }
    if (reader_.passed(scan_.start_of(next_interval_))) {
      ERREXIT(info, JWRN_HIT_MARKER);
    }
  }

  static boolean plain_callback(j_decompress_ptr info, JBLOCKROW* target) {
    static_cast<EntropyDecoder*>(info->entropy)->read_mcu(info, target);
    return TRUE;
  }

#ifdef __x86_64__
  /// The same code, with shifts that take their count from any register.
  [[gnu::target("bmi2")]] static boolean bmi2_callback(j_decompress_ptr info, JBLOCKROW* target) {
    static_cast<EntropyDecoder*>(info->entropy)->read_mcu(info, target);
    return TRUE;
  }

  static Callback best_callback() {
    return __builtin_cpu_supports("bmi2") ? &bmi2_callback : &plain_callback;
  }
#else
  static Callback best_callback() { return &plain_callback; }
#endif

  BitReader reader_;
  std::array<JCOEF, MAX_COMPS_IN_SCAN> predictions_{};
  std::vector<Block> blocks_;
  JDIMENSION column_ = 0;
  JDIMENSION first_wanted_ = 0;
  JDIMENSION last_wanted_ = 0;
  std::size_t interval_mcus_ = 0;
  std::size_t mcus_left_ = 0;
  std::size_t next_interval_ = 0;
  Scan scan_;
  std::array<DcTable, NUM_HUFF_TBLS> dc_;
  std::array<AcTable, NUM_HUFF_TBLS> ac_;
};

}  // namespace

bool use_fast_entropy_decoder(jpeg_decompress_struct& info, JDIMENSION first_column) {
  if (info.progressive_mode != 0 || info.arith_code != 0 || jpeg_has_multiple_scans(&info) != 0) {
    return false;
  }
  thread_local const auto decoder = std::make_unique<EntropyDecoder>();
  return decoder->attach(info, first_column);
}

}  // namespace hr::image
