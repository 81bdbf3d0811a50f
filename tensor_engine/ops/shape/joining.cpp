/// Several tensors as one.
#include <algorithm>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "tensor_engine/core/geometry.h"
#include "tensor_engine/cpu/parallel.h"
#include "tensor_engine/cuda/maps/join.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/kit.h"
#include "tensor_engine/ops/shape/formats.h"

namespace hr::ops {
namespace {

using Bound = std::optional<std::int64_t>;

constexpr std::int64_t kEnd = std::numeric_limits<std::int64_t>::max();

/// An empty vector may stand among tensors of any shape.
bool is_placeholder(const Dims& shape) {
  return shape.size() == 1 && shape[0] == 0;
}

/// All are contiguous and of one dtype. Each of the result's `rows` is a row of each in turn.
void interleave(const Tensor& result, const Tensors& tensors, std::int64_t rows) {
  const auto item = static_cast<std::int64_t>(item_size(result.dtype()));
  const std::int64_t width = result.numel() / rows;
  struct Part {
    const std::byte* data;
    std::int64_t width;
  };
  std::vector<Part> parts;
  parts.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    if (tensor.numel() > 0) {
      parts.push_back({tensor.raw_data(), tensor.numel() / rows});
    }
  }
  std::byte* target = result.raw_data();
  cpu::parallel_for(result.numel(), 2 * cpu::kGrain, [&](std::int64_t at, std::int64_t end) {
    std::int64_t row = at / width;
    std::int64_t skipped = at % width;
    auto part = parts.begin();
    for (; skipped >= part->width; ++part) {
      skipped -= part->width;
    }
    for (; at < end; skipped = 0) {
      const std::int64_t length = std::min(part->width - skipped, end - at);
      std::memcpy(target + at * item, part->data + (row * part->width + skipped) * item,
                  static_cast<std::size_t>(length * item));
      at += length;
      if (++part == parts.end()) {
        part = parts.begin();
        ++row;
      }
    }
  });
}

/// The tensors one after another along `dim` of `shape`, which they lack if they are `stacked`.
Tensor joined(const Tensor& out, const Tensors& tensors, const Dims& shape, std::int64_t dim,
              bool stacked) {
  DType dtype = tensors[0].dtype();
  MemoryFormat format = stacked ? MemoryFormat::contiguous : format_of(tensors[0]);
  bool plain = true;
  bool offered = out.defined() && out.shape() == shape && out.device() == working_device();
  for (const Tensor& tensor : tensors) {
    plain = plain && tensor.dtype() == dtype && tensor.is_contiguous() &&
            tensor.device() == working_device();
    dtype = tensor.dtype() == dtype ? dtype : promote_types(dtype, tensor.dtype());
    if (format != MemoryFormat::contiguous && format != format_of(tensor)) {
      format = MemoryFormat::contiguous;
    }
    offered = offered && overlap(out, tensor) == Overlap::none;
  }
  Tensor result = offered && out.dtype() == dtype ? out
                  : format == MemoryFormat::contiguous
                      ? allocate(shape, dtype)
                      : allocate(shape, strides_in(shape, format), dtype);
  if (result.numel() == 0) {
    return result;
  }
  std::int64_t rows = 1;
  for (std::int64_t i = 0; i < dim; ++i) {
    rows *= shape[i];
  }
  if (plain && result.is_contiguous() && !result.device().is_cpu()) {
    cuda::interleave(result, tensors, rows);
    return result;
  }
  // Many rows of a few elements are copied faster down the columns.
  if (plain && result.is_contiguous() &&
      (rows < 64 || result.numel() / rows >= 4 * std::ssize(tensors))) {
    interleave(result, tensors, rows);
    return result;
  }
  std::int64_t start = 0;
  for (const Tensor& tensor : tensors) {
    if (tensor.numel() > 0) {
      const std::int64_t length = stacked ? 1 : tensor.size(dim);
      Geometry place(result);
      device::copy(
          (stacked ? place.select(dim, start) : place.narrow(dim, start, length)).of(result),
          tensor);
      start += length;
    }
  }
  return result;
}

Tensor concatenated(const Tensor& out, const Tensors& tensors, std::int64_t dim) {
  if (tensors.empty()) {
    throw std::invalid_argument("cat: there are no tensors");
  }
  const Tensor* first = nullptr;
  std::int64_t length = 0;
  for (const Tensor& tensor : tensors) {
    const std::ptrdiff_t number = &tensor - tensors.data();
    require(tensor.dim() > 0, "cat: tensor {} has no dimensions", number);
    if (is_placeholder(tensor.shape())) {
      continue;
    }
    if (first == nullptr) {
      first = &tensor;
      dim = wrap_dim(dim, tensor.dim());
    }
    bool fits = tensor.dim() == first->dim();
    for (std::int64_t i = 0; fits && i < tensor.dim(); ++i) {
      fits = i == dim || tensor.shape()[i] == first->shape()[i];
    }
    if (!fits) {
      throw Error(
          fmt::format("cat: tensor {} has shape {}, which must match {} but in dimension {}",
                      number, to_string(tensor.shape()), to_string(first->shape()), dim));
    }
    require(!__builtin_add_overflow(length, tensor.shape()[dim], &length),
            "cat: the size overflows");
  }
  if (first == nullptr) {
    return joined(out, tensors, {0}, 0, false);
  }
  Dims shape = first->shape();
  shape[dim] = length;
  return joined(out, tensors, shape, dim, false);
}

Tensors cat_gradients(const Tensor& grad, const std::vector<Dims>& shapes, std::int64_t dim) {
  Dims sizes;
  for (const Dims& shape : shapes) {
    sizes.push_back(is_placeholder(shape) ? 0 : shape[wrap_dim(dim, grad.dim())]);
  }
  Tensors grads = split_with_sizes(grad, sizes, grad.dim() == 1 ? 0 : dim);
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (is_placeholder(shapes[i])) {
      grads[i] = reshape(grads[i], {0});
    }
  }
  return grads;
}

Tensor stacked(const Tensor& out, const Tensors& tensors, std::int64_t dim) {
  require(!tensors.empty(), "stack: there are no tensors");
  const Dims& shape = tensors[0].shape();
  dim = wrap_dim(dim, tensors[0].dim() + 1);
  for (std::size_t i = 1; i < tensors.size(); ++i) {
    if (tensors[i].shape() != shape) {
      throw Error(fmt::format("stack: tensor {} has shape {}, but the first has {}", i,
                              to_string(tensors[i].shape()), to_string(shape)));
    }
  }
  return joined(out, tensors, inserted(shape, dim, std::ssize(tensors)), dim, true);
}

const Tensors& some(std::string_view who, const Tensors& tensors) {
  require(!tensors.empty(), "{}: there are no tensors", who);
  return tensors;  // NOLINT(bugprone-return-const-ref-from-parameter): used within one expression
}

Tensor along_diagonal(const Tensors& tensors) {
  if (tensors.empty()) {
    return empty({1, 0});
  }
  Tensors blocks = atleast_2d(tensors);
  std::int64_t after = 0;
  for (const Tensor& block : blocks) {
    require(block.dim() == 2, "block_diag: a tensor has {} dimensions, but may have two",
            block.dim());
    require(!__builtin_add_overflow(after, block.size(1), &after),
            "block_diag: the size overflows");
  }
  std::int64_t before = 0;
  for (Tensor& block : blocks) {
    const std::int64_t width = block.size(1);
    after -= width;
    block = constant_pad_nd(block, {before, after});
    before += width;
  }
  return cat(blocks);
}

/// A copy of `self` with `src` in the view that `cut` makes of a Geometry.
template <class Cut>
Tensor with_part(std::string_view who, const Tensor& self, const Tensor& src, const Cut& cut) {
  Tensor result = clone(self);
  Geometry place(result);
  cut(place);
  if (place.shape != src.shape()) {
    throw Error(fmt::format("{}: src has shape {}, but its place has {}", who,
                            to_string(src.shape()), to_string(place.shape)));
  }
  device::copy(place.of(result), src);
  return result;
}

void define_joins() {
  define("cat(Tensor[] tensors, int dim=0)", "The tensors joined along a dimension.")
      .writer(concatenated)
      .anywhere()
      .derivative("tensors: tensors.shapes, dim", cat_gradients)
      .names(names::broadcast)
      .also("concat")
      .also("concatenate");
  define("stack(Tensor[] tensors, int dim=0)", "Tensors of one shape joined along a new dimension.")
      .writer(stacked)
      .anywhere()
      .derivative("tensors: dim", unbind);
  define("hstack(Tensor[] tensors)", "The tensors side by side.")
      .composite([](const Tensors& tensors) {
        const Tensors parts = atleast_1d(some("hstack", tensors));
        return cat(parts, parts[0].dim() == 1 ? 0 : 1);
      });
  define("vstack(Tensor[] tensors)", "The tensors one below another.")
      .composite([](const Tensors& tensors) { return cat(atleast_2d(some("vstack", tensors)), 0); })
      .also("row_stack");
  define("dstack(Tensor[] tensors)", "The tensors joined along the third dimension.")
      .composite(
          [](const Tensors& tensors) { return cat(atleast_3d(some("dstack", tensors)), 2); });
  define("column_stack(Tensor[] tensors)", "The tensors side by side, with vectors as columns.")
      .composite([](const Tensors& tensors) {
        Tensors parts = some("column_stack", tensors);
        for (Tensor& part : parts) {
          if (part.dim() <= 1) {
            part = reshape(part, {part.numel(), 1});
          }
        }
        return cat(parts, 1);
      });
  define("block_diag(Tensor[] tensors)", "A matrix with the given ones along its diagonal.")
      .composite(along_diagonal);
}

void define_replacements() {
  define("select_scatter(Tensor self, Tensor src, int dim, int index)",
         "A copy with `src` in the place of `select(dim, index)`.")
      .kernel([](const Tensor& self, const Tensor& src, std::int64_t dim, std::int64_t at) {
        return with_part("select_scatter", self, src, [&](Geometry& all) { all.select(dim, at); });
      })
      .anywhere()
      .derivative("self: src.shape, dim, index",
                  [](const Tensor& grad, const Dims& shape, std::int64_t dim, std::int64_t at) {
                    return select_scatter(grad, new_zeros(grad, shape), dim, at);
                  })
      .derivative("src: dim, index", hr::select);
  define(
      "slice_scatter(Tensor self, Tensor src, int dim=0, int? start=None, int? end=None, int "
      "step=1)",
      "A copy with `src` in the place of a slice.")
      .kernel([](const Tensor& self, const Tensor& src, std::int64_t dim, Bound start, Bound end,
                 std::int64_t step) {
        require(step > 0, "slice_scatter: the step must be greater than zero");
        return with_part("slice_scatter", self, src, [&](Geometry& all) {
          all.slice(dim, start.value_or(0), end.value_or(kEnd), step);
        });
      })
      .anywhere()
      .derivative("self: src.shape, dim, start, end, step",
                  [](const Tensor& grad, const Dims& shape, std::int64_t dim, Bound start,
                     Bound end, std::int64_t step) {
                    return slice_scatter(grad, new_zeros(grad, shape), dim, start, end, step);
                  })
      .derivative("src: dim, start, end, step", slice);
  define("diagonal_scatter(Tensor self, Tensor src, int offset=0, int dim1=0, int dim2=1)",
         "A copy with `src` in the place of a diagonal.")
      .kernel([](const Tensor& self, const Tensor& src, std::int64_t offset, std::int64_t dim1,
                 std::int64_t dim2) {
        return with_part("diagonal_scatter", self, src,
                         [&](Geometry& all) { all.diagonal(offset, dim1, dim2); });
      })
      .anywhere()
      .derivative("self: src.shape, offset, dim1, dim2",
                  [](const Tensor& grad, const Dims& shape, std::int64_t offset, std::int64_t dim1,
                     std::int64_t dim2) {
                    return diagonal_scatter(grad, new_zeros(grad, shape), offset, dim1, dim2);
                  })
      .derivative("src: offset, dim1, dim2", diagonal);
}

const Definitions kDefinitions([] {
  define_joins();
  define_replacements();
});

}  // namespace
}  // namespace hr::ops
