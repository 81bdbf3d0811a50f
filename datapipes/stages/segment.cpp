#include "datapipes/stages/segment.h"

#include <fmt/core.h>

#include <bit>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/stages/map.h"
#include "datapipes/stages/sequence.h"
#include "value/object.h"

namespace hr {
namespace {

class Segmenting final : public Transform {
 public:
  Segmenting(std::int64_t eos, SegmentOptions options)
      : eos_(eos),
        options_(std::move(options)),
        description_(
            fmt::format("segment({}{}{})", eos,
                        options_.key == SegmentOptions().key ? "" : ", key=" + quote(options_.key),
                        describe_dtype(options_.dtype))) {}

  Value apply(Value input, const Draws& /*draws*/) const override {
    const Wanted wanted{"segment()", options_.key};
    Value row = lowered(std::move(input));
    if (row.kind() != Value::Kind::dict) {
      row = Dict{{options_.key, row}};
    }
    check_not_segmented(row, wanted.stage);
    Value& field = field_of(row, options_.key);
    const Tensor sequence = sequence_in(field, wanted);
    const std::vector<std::int64_t> tokens = tokens_in(sequence, wanted);
    check_can_hold_eos(sequence.dtype());
    field = options_.dtype ? tensor_of_tokens(tokens, *options_.dtype, wanted) : sequence;
    std::vector<std::int64_t> lengths = {0};
    for (const std::int64_t token : tokens) {
      ++lengths.back();
      if (token == eos_) {
        lengths.push_back(0);
      }
    }
    add_segments(row, lengths, std::ssize(tokens));
    return row;
  }
  std::string describe() const override { return description_; }
  bool is_stage() const override { return true; }

 private:
  /// Otherwise no document would ever end, and nothing would say so.
  void check_can_hold_eos(DType dtype) const {
    const bool is_signed = kind_of(dtype) == DTypeKind::signed_integer;
    const std::size_t bits = (8 * item_size(dtype)) - (is_signed ? 1 : 0);
    const auto magnitude = static_cast<std::uint64_t>(eos_ < 0 ? ~eos_ : eos_);
    if ((eos_ < 0 && !is_signed) || std::cmp_greater(std::bit_width(magnitude), bits)) {
      throw DataError(fmt::format("segment() looks for eos={} in field {}, whose {} cannot hold it",
                                  eos_, quote(options_.key), name_of(dtype)));
    }
  }

  std::int64_t eos_;
  SegmentOptions options_;
  std::string description_;
};

}  // namespace

StagePtr segment_stage(StagePtr input, std::int64_t eos, SegmentOptions options) {
  check_token_dtype(options.dtype);
  return map_stage(std::move(input), std::make_shared<Segmenting>(eos, std::move(options)));
}

}  // namespace hr
