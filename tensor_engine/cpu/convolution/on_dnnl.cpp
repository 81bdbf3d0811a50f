#include "tensor_engine/cpu/convolution/on_dnnl.h"

#include <algorithm>
#include <bit>

#include "tensor_engine/core/memory.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/simd.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

/// Uninitialised.
class Floats {
 public:
  explicit Floats(Int count)
      : storage_(engine_memory(static_cast<std::size_t>(count) * sizeof(float))) {}

  float* data() const { return reinterpret_cast<float*>(storage_->data()); }

 private:
  std::shared_ptr<Storage> storage_;
};

Int scratch_size(const std::vector<Slice>& slices) {
  Int most = 0;
  for (const Slice& slice : slices) {
    for (const Piece& piece : slice.pieces) {
      most = std::max(most, piece.kernel->scratch_size());
    }
  }
  return most;
}

/// From one slice's packed weight to the next.
Int packed_pitch(const std::vector<Slice>& slices) {
  // All but the last are alike.
  return std::max(slices.front().packer->packed_size(), slices.back().packer->packed_size());
}

void add_to(float* sums, const float* terms, Int count) {
  HR_INDEPENDENT
  for (Int i = 0; i < count; ++i) {
    sums[i] += terms[i];
  }
}

template <class Body>
void for_each_slice(const std::vector<Slice>& slices, const Body& body) {
  const Int pitch = packed_pitch(slices);
  parallel_for(std::ssize(slices), 1, [&](Int begin, Int end) {
    for (Int i = begin; i < end; ++i) {
      body(slices[i], i * pitch);
    }
  });
}

}  // namespace

Int packed_size(const std::vector<Slice>& slices) {
  return packed_pitch(slices) * std::ssize(slices);
}

void pack_slices(const std::vector<Slice>& slices, float* packed, const float* weight) {
  for_each_slice(slices, [&](const Slice& slice, Int place) {
    slice.packer->pack(packed + place, weight + slice.weight_offset);
  });
}

void unpack_slices(const std::vector<Slice>& slices, float* weight, const float* packed) {
  for_each_slice(slices, [&](const Slice& slice, Int place) {
    slice.packer->unpack(weight + slice.weight_offset, packed + place);
  });
}

void run_slices(const std::vector<Slice>& slices, const Operands& operands, float* packed) {
  if (packed == nullptr) {
    const Floats fresh(packed_size(slices));
    pack_slices(slices, fresh.data(), operands.weight);
    run_slices(slices, operands, fresh.data());
    return;
  }
  const Int pitch = packed_pitch(slices);
  const Int room = scratch_size(slices);
  const Int pieces = std::ssize(slices.front().pieces);
  parallel_for(std::ssize(slices) * pieces, 1, [&](Int begin, Int end) {
    const Floats scratch(room);
    for (Int task = begin; task < end; ++task) {
      const Slice& slice = slices[task / pieces];
      const Piece& piece = slice.pieces[task % pieces];
      piece.kernel->run({operands.input + piece.input_offset, packed + task / pieces * pitch,
                         operands.output + piece.output_offset,
                         operands.bias == nullptr ? nullptr : operands.bias + slice.bias_offset,
                         scratch.data()});
    }
  });
}

void sum_slices(const std::vector<Slice>& slices, const Operands& operands) {
  constexpr Int kMostSums = 1 << 20;
  constexpr Int kMostParts = 32;
  const auto add = at_best_level<add_to>();
  const Int pieces = std::ssize(slices.front().pieces);
  const Int room = scratch_size(slices);
  // One sum is a slice's packed weight and then its bias.
  const Int bias_place = packed_pitch(slices);
  const Int pitch = bias_place + pieces_of(slices.front().bias_size(), 16) * 16;
  // Each part of a slice's pieces has a sum of its own, so that threads can share the slice.
  const Int most =
      std::clamp<Int>(kMostSums / packed_size(slices), slices.size() < 4 ? 4 : 1, kMostParts);
  const Int parts =
      std::min(pieces, static_cast<Int>(std::bit_floor(static_cast<std::uint64_t>(most))));
  const auto accumulate = [&](const Slice& slice, float* sum, const float* term) {
    add(sum, term, slice.packer->packed_size());
    add(sum + bias_place, term + bias_place, operands.bias == nullptr ? 0 : slice.bias_size());
  };
  const auto deliver = [&](const Slice& slice, const float* sum) {
    slice.packer->unpack(operands.weight + slice.weight_offset, sum);
    if (operands.bias != nullptr) {
      std::copy_n(sum + bias_place, slice.bias_size(), operands.bias + slice.bias_offset);
    }
  };
  const Floats sums(parts > 1 ? std::ssize(slices) * parts * pitch : 0);
  parallel_for(std::ssize(slices) * parts, 1, [&](Int begin, Int end) {
    const Floats scratch(room + (parts > 1 ? 1 : 2) * pitch);
    float* const term = scratch.data() + room;
    for (Int task = begin; task < end; ++task) {
      const Slice& slice = slices[task / parts];
      float* const sum = parts > 1 ? sums.data() + task * pitch : term + pitch;
      const Int first = task % parts * pieces / parts;
      for (Int i = first; i < (task % parts + 1) * pieces / parts; ++i) {
        const Piece& piece = slice.pieces[i];
        float* const target = i == first ? sum : term;
        piece.kernel->run({operands.input + piece.input_offset, target,
                           operands.output + piece.output_offset, target + bias_place,
                           scratch.data()});
        if (i > first) {
          accumulate(slice, sum, term);
        }
      }
      if (parts == 1) {
        deliver(slice, sum);
      }
    }
  });
  parallel_for(parts > 1 ? std::ssize(slices) : 0, 1, [&](Int begin, Int end) {
    for (Int i = begin; i < end; ++i) {
      float* const sum = sums.data() + i * parts * pitch;
      for (Int part = 1; part < parts; ++part) {
        accumulate(slices[i], sum, sum + part * pitch);
      }
      deliver(slices[i], sum);
    }
  });
}

}  // namespace hr::cpu
