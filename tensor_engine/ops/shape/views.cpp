/// Views that pick, reorder or repeat elements.
#include <algorithm>
#include <limits>
#include <utility>

#include "tensor_engine/core/geometry.h"
#include "tensor_engine/dispatch/dim_names.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using dispatch::Arguments;
using dispatch::Op;
using names::argument;
using names::Names;
using Bound = std::optional<std::int64_t>;

constexpr std::int64_t kEnd = std::numeric_limits<std::int64_t>::max();

/// The gradient of a view's input, of `shape`. `place` is that view of a contiguous one.
Tensor spread(const Tensor& grad, const Dims& shape, const Geometry& place) {
  return _spread(grad, shape, place.strides, place.offset);
}

Tensor transposed(const Tensor& self, std::int64_t dim0, std::int64_t dim1) {
  const std::int64_t a = wrap_dim(dim0, self.dim());
  const std::int64_t b = wrap_dim(dim1, self.dim());
  Geometry view(self);
  if (a != b) {
    std::swap(view.shape[a], view.shape[b]);
    std::swap(view.strides[a], view.strides[b]);
  }
  return view.of(self);
}

Tensor moved(const Tensor& self, const Dims& source, const Dims& destination) {
  require(source.size() == destination.size(), "movedim: {} and {} differ in length",
          to_string(source), to_string(destination));
  const std::int64_t count = std::max<std::int64_t>(self.dim(), 1);
  Dims order;
  for (std::int64_t i = 0; i < count; ++i) {
    order.push_back(-1);
  }
  const auto has = [&](std::int64_t dim) { return std::ranges::find(order, dim) != order.end(); };
  for (std::size_t i = 0; i < source.size(); ++i) {
    const std::int64_t from = wrap_dim(source[i], count);
    std::int64_t& slot = order[wrap_dim(destination[i], count)];
    require(slot < 0 && !has(from), "movedim: {} or {} repeats a dimension", to_string(source),
            to_string(destination));
    slot = from;
  }
  for (std::int64_t dim = 0; dim < count; ++dim) {
    if (!has(dim)) {
      *std::ranges::find(order, -1) = dim;
    }
  }
  return permute(self, self.dim() == 0 ? Dims() : order);
}

Tensor summed_to(const Tensor& self, const Dims& size) {
  const std::int64_t added = self.dim() - std::ssize(size);
  bool fits = added >= 0;
  Dims dims;
  for (std::int64_t i = 0; fits && i < self.dim(); ++i) {
    if (i < added || size[i - added] != self.size(i)) {
      fits = i < added || size[i - added] == 1;
      dims.push_back(i);
    }
  }
  require(fits, "sum_to_size: {} does not broadcast to {}", to_string(size),
          to_string(self.shape()));
  return dims.empty() ? self : reshape(sum(self, dims, true), size);
}

Names swapped_names(Arguments arguments, std::int64_t dim0, std::int64_t dim1) {
  Names all = names::of(argument<Tensor>(arguments, 0));
  if (!all.empty()) {
    std::swap(all[wrap_dim(dim0, std::ssize(all))], all[wrap_dim(dim1, std::ssize(all))]);
  }
  return all;
}

Names transposed_names(const Op& /*op*/, Arguments arguments) {
  return swapped_names(arguments, argument<std::int64_t>(arguments, 1),
                       argument<std::int64_t>(arguments, 2));
}

Names permuted_names(const Op& op, Arguments arguments) {
  const Names all = names::same(op, arguments);
  Names result;
  for (const std::int64_t dim : argument<Dims>(arguments, 1)) {
    result.push_back(all[wrap_dim(dim, std::ssize(all))]);
  }
  return result;
}

Names expanded_names(const Op& op, Arguments arguments) {
  const Dims& size = op.parameters[1].is_tensor() ? argument<Tensor>(arguments, 1).shape()
                                                  : argument<Dims>(arguments, 1);
  return names::unify(op.name, names::same(op, arguments), Names(size.size()));
}

Names diagonal_names(const Op& op, Arguments arguments) {
  const Names all = names::same(op, arguments);
  const std::int64_t count = std::ssize(all);
  Names result;
  for (std::int64_t i = 0; i < count; ++i) {
    if (i != wrap_dim(argument<std::int64_t>(arguments, 2), count) &&
        i != wrap_dim(argument<std::int64_t>(arguments, 3), count)) {
      result.push_back(all[i]);
    }
  }
  result.emplace_back();
  return result;
}

void define_parts() {
  define("detach(Tensor self) -> View", "The same elements, without their history.")
      .view(detached)
      .constant()
      .names(names::same);
  define("select(Tensor self, int dim, int index) -> View",
         "The part at one index of a dimension, without that dimension.")
      .view([](const Tensor& self, std::int64_t dim, std::int64_t index) {
        return Geometry(self).select(dim, index).of(self);
      })
      .derivative("self: self.shape, dim, index",
                  [](const Tensor& grad, const Dims& shape, std::int64_t dim, std::int64_t index) {
                    return spread(grad, shape, Geometry(shape).select(dim, index));
                  })
      .names(names::reduce);
  define("Tensor.slice(Tensor self, int dim=0, int? start=None, int? end=None, int step=1) -> View",
         "A slice along one dimension, with Python's rules.")
      .view([](const Tensor& self, std::int64_t dim, Bound start, Bound end, std::int64_t step) {
        return Geometry(self).slice(dim, start.value_or(0), end.value_or(kEnd), step).of(self);
      })
      .derivative("self: self.shape, dim, start, end, step",
                  [](const Tensor& grad, const Dims& shape, std::int64_t dim, Bound start,
                     Bound end, std::int64_t step) {
                    return spread(
                        grad, shape,
                        Geometry(shape).slice(dim, start.value_or(0), end.value_or(kEnd), step));
                  })
      .names(names::same);
  define("narrow(Tensor self, int dim, int start, int length) -> View",
         "`length` indices of a dimension, from `start` on.")
      .view([](const Tensor& self, std::int64_t dim, std::int64_t start, std::int64_t length) {
        return Geometry(self).narrow(dim, start, length).of(self);
      })
      .derivative("self: self.shape, dim, start, length",
                  [](const Tensor& grad, const Dims& shape, std::int64_t dim, std::int64_t start,
                     std::int64_t length) {
                    return spread(grad, shape, Geometry(shape).narrow(dim, start, length));
                  })
      .names(names::same);
  define("diagonal(Tensor self, int offset=0, int dim1=0, int dim2=1) -> View",
         "A diagonal of two dimensions, as the last dimension.")
      .view([](const Tensor& self, std::int64_t offset, std::int64_t dim1, std::int64_t dim2) {
        return Geometry(self).diagonal(offset, dim1, dim2).of(self);
      })
      .derivative("self: self.shape, offset, dim1, dim2",
                  [](const Tensor& grad, const Dims& shape, std::int64_t offset, std::int64_t dim1,
                     std::int64_t dim2) {
                    return spread(grad, shape, Geometry(shape).diagonal(offset, dim1, dim2));
                  })
      .names(diagonal_names);
  define("Tensor.unfold(Tensor self, int dimension, int size, int step) -> View",
         "Windows along a dimension, with their elements in a new last one.")
      .view([](const Tensor& self, std::int64_t dim, std::int64_t size, std::int64_t step) {
        return Geometry(self).unfold(dim, size, step).of(self);
      })
      .derivative("self: self.shape, dimension, size, step",
                  [](const Tensor& grad, const Dims& shape, std::int64_t dim, std::int64_t size,
                     std::int64_t step) {
                    return spread(grad, shape, Geometry(shape).unfold(dim, size, step));
                  });
}

void define_orders() {
  define("permute(Tensor self, int[] dims) -> View", "The dimensions in another order.")
      .view([](const Tensor& self, const Dims& dims) {
        return Geometry(self).permute(dims).of(self);
      })
      .derivative("self: dims",
                  [](const Tensor& grad, const Dims& dims) {
                    Dims back = dims;
                    for (std::int64_t i = 0; i < grad.dim(); ++i) {
                      back[wrap_dim(dims[i], grad.dim())] = i;
                    }
                    return permute(grad, back);
                  })
      .names(permuted_names);
  define("transpose[_](Tensor self, int dim0, int dim1) -> View", "Two dimensions swapped.")
      .view(transposed)
      .derivative("self: dim0, dim1", transpose)
      .names(transposed_names)
      .also("swapdims");
  define("swapaxes[_](Tensor self, int axis0, int axis1) -> View", "Two dimensions swapped.")
      .composite(transpose)
      .names(transposed_names);
  define("t[_](Tensor self) -> View", "The transpose of a matrix.")
      .view([](const Tensor& self) {
        require(self.dim() <= 2, "t: the tensor has {} dimensions, but may have two", self.dim());
        return transposed(self, 0, -1);
      })
      .derivative("self", t)
      .names([](const Op& /*op*/, Arguments arguments) { return swapped_names(arguments, 0, -1); });
  define("movedim(Tensor self, int[] source, int[] destination) -> View",
         "Some dimensions moved to other places.")
      .composite(moved)
      .also("moveaxis");
  define("adjoint(Tensor self) -> View", "The conjugate transpose of the last two dimensions.")
      .composite([](const Tensor& self) {
        require(self.dim() != 1, "adjoint: expected matrices, found a vector");
        return conj(self.dim() == 0 ? self : transpose(self, -2, -1));
      })
      .names(
          [](const Op& /*op*/, Arguments arguments) { return swapped_names(arguments, -2, -1); });
}

void define_broadcasts() {
  define("Tensor.expand(Tensor self, int[] size) -> View",
         "Dimensions of size one repeated without a copy; -1 keeps a size.")
      .view(
          [](const Tensor& self, const Dims& size) { return Geometry(self).expand(size).of(self); })
      .derivative("self", [](const Tensor& grad) { return grad; })
      .names(expanded_names);
  define("Tensor.expand_as(Tensor self, Tensor other) -> View", "Expanded to the shape of `other`.")
      .composite(
          [](const Tensor& self, const Tensor& other) { return expand(self, other.shape()); })
      .names(expanded_names);
  define("broadcast_to(Tensor self, int[] size) -> View", "Expanded to a shape.")
      .composite([](const Tensor& self, const Dims& size) { return expand(self, size); })
      .names(expanded_names);
  define("broadcast_tensors(Tensor[] tensors) -> Tensor[]",
         "Each tensor, expanded to the shape that they broadcast to.")
      .composite([](const Tensors& tensors) {
        Dims shape;
        for (const Tensor& tensor : tensors) {
          shape = broadcast_shapes(shape, tensor.shape());
        }
        Tensors views = tensors;
        for (Tensor& tensor : views) {
          tensor = expand(tensor, shape);
        }
        return views;
      })
      .names(names::broadcast);
  define("Tensor.sum_to_size(Tensor self, int[] size)",
         "Summed down to a shape that broadcasts to its own.")
      .composite(summed_to);
}

const Definitions kDefinitions([] {
  define_parts();
  define_orders();
  define_broadcasts();
});

}  // namespace
}  // namespace hr::ops
