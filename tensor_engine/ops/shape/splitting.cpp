/// One tensor as several views.
#include <algorithm>
#include <stdexcept>

#include "tensor_engine/core/geometry.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

std::int64_t length_of(std::string_view who, const Tensor& self, std::int64_t dim) {
  require(self.dim() > 0, "{}: the tensor has no dimensions", who);
  return self.size(dim);
}

/// Each piece is a tensor, so a count that no memory could hold is refused before it is tried.
void check_count(std::string_view who, std::int64_t count) {
  constexpr std::int64_t kMost = std::int64_t{1} << 28;
  require(count <= kMost, "{}: {} pieces are more than the {} that it can make", who, count, kMost);
}

/// `grads` with zeros for the undefined ones, in the shapes that `shape_at` gives.
template <class ShapeAt>
Tensors completed(const Tensors& grads, DType dtype, const ShapeAt& shape_at) {
  Tensors all = grads;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!all[i].defined()) {
      all[i] = expand(zeros(Dims(), {.dtype = dtype}), shape_at(i));
    }
  }
  return all;
}

Tensors pieces(const Tensor& self, const Dims& sizes, std::int64_t dim) {
  const std::int64_t length = length_of("split", self, dim);
  Tensors views;
  views.reserve(sizes.size());
  std::int64_t start = 0;
  for (const std::int64_t size : sizes) {
    if (size < 0 || size > length - start) {
      break;
    }
    views.push_back(Geometry(self).narrow(dim, start, size).of(self));
    start += size;
  }
  if (views.size() != sizes.size() || start != length) {
    throw Error(fmt::format("split: the sizes {} do not divide up a dimension of size {}",
                            to_string(sizes), length));
  }
  return views;
}

/// `count` pieces of `size`, or of what is left.
Tensors even_pieces(const Tensor& self, std::int64_t count, std::int64_t size, std::int64_t dim) {
  check_count("split", count);
  Dims sizes;
  for (std::int64_t i = 0, left = self.size(dim); i < count; ++i) {
    sizes.push_back(std::min(size, left));
    left -= sizes[i];
  }
  return split_with_sizes(self, sizes, dim);
}

Tensors by_size(const Tensor& self, std::int64_t size, std::int64_t dim) {
  const std::int64_t length = length_of("split", self, dim);
  require(size > 0 || (size == 0 && length == 0),
          "split: a dimension of size {} has no pieces of size {}", length, size);
  return even_pieces(self, length == 0 ? 1 : (length - 1) / size + 1, size, dim);
}

Tensors by_sections(const Tensor& self, std::int64_t sections, std::int64_t dim) {
  const std::int64_t length = length_of("tensor_split", self, dim);
  require(sections > 0, "tensor_split: cannot make {} sections", sections);
  check_count("tensor_split", sections);
  Dims sizes;
  for (std::int64_t i = 0; i < sections; ++i) {
    sizes.push_back(length / sections + (i < length % sections ? 1 : 0));
  }
  return split_with_sizes(self, sizes, dim);
}

Tensors by_indices(const Tensor& self, const Dims& indices, std::int64_t dim) {
  const std::int64_t length = length_of("tensor_split", self, dim);
  Dims cuts{0};
  for (const std::int64_t at : indices) {
    cuts.push_back(std::clamp<std::int64_t>(at < 0 ? at + length : at, 0, length));
  }
  cuts.push_back(length);
  if (std::ranges::is_sorted(cuts)) {
    Dims sizes;
    for (std::size_t i = 1; i < cuts.size(); ++i) {
      sizes.push_back(cuts[i] - cuts[i - 1]);
    }
    return split_with_sizes(self, sizes, dim);
  }
  // Cuts that go back make pieces that overlap.
  Tensors views;
  for (std::size_t i = 1; i < cuts.size(); ++i) {
    views.push_back(slice(self, dim, cuts[i - 1], cuts[i]));
  }
  return views;
}

Tensors by_tensor(const Tensor& self, const Tensor& cuts, std::int64_t dim) {
  require(cuts.dtype() == DType::int64 && cuts.dim() <= 1 && cuts.device().is_cpu(),
          "tensor_split: expected an int64 number or vector on the CPU");
  const Tensor packed = cpu::packed(cuts, DType::int64);
  const std::span<const std::int64_t> values(packed.data<std::int64_t>(),
                                             static_cast<std::size_t>(packed.numel()));
  return cuts.dim() == 0 ? by_sections(self, values[0], dim) : by_indices(self, Dims(values), dim);
}

/// The dimension that vsplit (0), hsplit (1) or dsplit (2) cuts.
std::int64_t cut_dim(const Tensor& self, std::int64_t dim) {
  const std::int64_t least = dim == 1 ? 1 : std::max<std::int64_t>(dim + 1, 2);
  require(self.dim() >= least, "{}split: the tensor has {} dimensions, but needs {}", "vhd"[dim],
          self.dim(), least);
  return std::min(dim, self.dim() - 1);
}

template <std::int64_t kDim>
Tensors in_sections(const Tensor& self, std::int64_t sections) {
  const std::int64_t dim = cut_dim(self, kDim);
  require(sections > 0 && self.size(dim) % sections == 0,
          "{}split: a dimension of size {} has no {} equal sections", "vhd"[kDim], self.size(dim),
          sections);
  return by_sections(self, sections, dim);
}

template <std::int64_t kDim>
Tensors at_indices(const Tensor& self, const Dims& indices) {
  return by_indices(self, indices, cut_dim(self, kDim));
}

const Definitions kDefinitions([] {
  define("unbind(Tensor self, int dim=0) -> View[]", "The parts at each index of a dimension.")
      .view([](const Tensor& self, std::int64_t dim) {
        const std::int64_t count = self.size(dim);
        check_count("unbind", count);
        Tensors views;
        views.reserve(static_cast<std::size_t>(count));
        for (std::int64_t i = 0; i < count; ++i) {
          views.push_back(Geometry(self).select(dim, i).of(self));
        }
        return views;
      })
      .derivative("self: self.shape, self.dtype, dim",
                  [](const Tensors& grads, const Dims& shape, DType dtype, std::int64_t dim) {
                    const Dims part = shape.without(wrap_dim(dim, std::ssize(shape)));
                    return stack(completed(grads, dtype,
                                           [&](std::size_t /*i*/) -> const Dims& { return part; }),
                                 dim);
                  })
      .names(names::reduce);
  define("split_with_sizes(Tensor self, int[] split_sizes, int dim=0) -> View[]",
         "Pieces of the given sizes.")
      .view(pieces)
      .derivative("self: self.shape, self.dtype, split_sizes, dim",
                  [](const Tensors& grads, const Dims& shape, DType dtype, const Dims& sizes,
                     std::int64_t dim) {
                    const auto shape_at = [&](std::size_t i) {
                      Dims part = shape;
                      part[wrap_dim(dim, std::ssize(shape))] = sizes[i];
                      return part;
                    };
                    return cat(completed(grads, dtype, shape_at), dim);
                  })
      .names(names::same);
  define("split(Tensor self, int split_size, int dim=0) -> View[]",
         "Pieces of one size, of which the last may be smaller.")
      .composite(by_size)
      .names(names::same);
  define("split(Tensor self, int[] split_size, int dim=0) -> View[]", "Pieces of the given sizes.")
      .composite([](const Tensor& self, const Dims& sizes, std::int64_t dim) {
        return split_with_sizes(self, sizes, dim);
      })
      .names(names::same);
  define("chunk(Tensor self, int chunks, int dim=0) -> View[]",
         "At most `chunks` pieces of one size, of which the last may be smaller.")
      .composite([](const Tensor& self, std::int64_t chunks, std::int64_t dim) {
        const std::int64_t length = length_of("chunk", self, dim);
        require(chunks > 0, "chunk: cannot make {} chunks", chunks);
        return length == 0 ? even_pieces(self, chunks, 0, dim)
                           : by_size(self, (length - 1) / chunks + 1, dim);
      })
      .names(names::same);
  define("tensor_split(Tensor self, Tensor tensor_indices_or_sections, int dim=0) -> View[]",
         "Pieces, by a tensor that holds their number or the places to cut.")
      .composite(by_tensor)
      .names(names::same);
  define("tensor_split(Tensor self, int sections, int dim=0) -> View[]",
         "`sections` pieces whose sizes differ by one at most.")
      .composite(by_sections)
      .names(names::same);
  define("tensor_split(Tensor self, int[] indices, int dim=0) -> View[]",
         "The pieces between the given indices.")
      .composite(by_indices)
      .names(names::same);
  define("hsplit(Tensor self, int sections) -> View[]", "Equal groups of columns.")
      .composite(in_sections<1>)
      .names(names::same);
  define("hsplit(Tensor self, int[] indices) -> View[]",
         "The groups of columns between the given indices.")
      .composite(at_indices<1>)
      .names(names::same);
  define("vsplit(Tensor self, int sections) -> View[]", "Equal groups of rows.")
      .composite(in_sections<0>)
      .names(names::same);
  define("vsplit(Tensor self, int[] indices) -> View[]",
         "The groups of rows between the given indices.")
      .composite(at_indices<0>)
      .names(names::same);
  define("dsplit(Tensor self, int sections) -> View[]", "Equal pieces along the third dimension.")
      .composite(in_sections<2>)
      .names(names::same);
  define("dsplit(Tensor self, int[] indices) -> View[]",
         "The pieces between the given indices of the third dimension.")
      .composite(at_indices<2>)
      .names(names::same);
});

}  // namespace
}  // namespace hr::ops
