/// The same elements in another shape or dtype.
#include <algorithm>
#include <cstdint>

#include "tensor_engine/core/geometry.h"
#include "tensor_engine/dispatch/dim_names.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using dispatch::Arguments;
using dispatch::Op;
using names::argument;
using names::Names;

Tensor reshaped_back(const Tensor& grad, const Dims& shape) {
  return reshape(grad, shape);
}

Tensor viewed(const Tensor& self, const Dims& size) {
  Dims shape = shape_for(size, self.numel());
  std::optional<Dims> strides = strides_for(self, shape);
  if (!strides) {
    throw Error(fmt::format(
        "view: a tensor of shape {} and strides {} has no view of shape {}. Use reshape.",
        to_string(self.shape()), to_string(self.strides()), to_string(shape)));
  }
  return view_of(self, std::move(shape), std::move(*strides), self.storage_offset());
}

Tensor reshaped(const Tensor& self, const Dims& shape) {
  if (self.is_contiguous() || strides_for(self, shape_for(shape, self.numel()))) {
    return view(self, shape);
  }
  return view(clone(self, MemoryFormat::contiguous), shape);
}

/// The bytes of `view`, which are `self`'s, as `dtype`. Its last dimension changes in length.
Tensor retyped(std::string_view who, const Tensor& self, Geometry view, DType dtype) {
  const auto from = static_cast<std::int64_t>(item_size(self.dtype()));
  const auto to = static_cast<std::int64_t>(item_size(dtype));
  bool fits = from == to || (view.dim() > 0 && view.strides[view.dim() - 1] == 1);
  const auto rescale = [&](std::int64_t& count) {
    fits = fits && count * from % to == 0;
    count = count * from / to;
  };
  if (fits && from != to) {
    rescale(view.offset);
    rescale(view.shape[view.dim() - 1]);
    for (std::int64_t i = 0; i + 1 < view.dim(); ++i) {
      if (view.shape[i] > 1 && self.numel() > 0) {
        rescale(view.strides[i]);
      } else {
        view.strides[i] = std::max<std::int64_t>(view.shape[view.dim() - 1], 1);
      }
    }
  }
  const std::size_t alignment = item_size(real_dtype(dtype));
  if (!fits || reinterpret_cast<std::uintptr_t>(self.raw_data()) % alignment != 0) {
    throw Error(
        fmt::format("{}: {} of shape {}, strides {} and offset {} cannot be seen as {}. The last "
                    "stride must be 1, and each row must start and end at a whole element.",
                    who, name_of(self.dtype()), to_string(self.shape()), to_string(self.strides()),
                    self.storage_offset(), name_of(dtype)));
  }
  Tensor result = view.of(self);
  result.impl()->dtype = dtype;
  return result;
}

Tensor as_real(const Tensor& input) {
  require(is_complex(input.dtype()), "view_as_real: expected a complex tensor, found {}",
          name_of(input.dtype()));
  return retyped("view_as_real", input, Geometry(input).unsqueeze(-1), real_dtype(input.dtype()));
}

Tensor as_complex(const Tensor& input) {
  require(input.dtype() == DType::float32 || input.dtype() == DType::float64,
          "view_as_complex: expected float32 or float64, found {}", name_of(input.dtype()));
  require(input.dim() > 0 && input.size(-1) == 2,
          "view_as_complex: the last dimension must have size 2");
  const Tensor pairs =
      retyped("view_as_complex", input, Geometry(input), complex_dtype(input.dtype()));
  return Geometry(pairs).select(-1, 0).of(pairs);
}

Tensor flattened(const Tensor& self, std::int64_t start_dim, std::int64_t end_dim) {
  const std::int64_t first = wrap_dim(start_dim, self.dim());
  const std::int64_t last = wrap_dim(end_dim, self.dim());
  require(first <= last, "flatten: start_dim comes after end_dim");
  if (self.dim() > 0 && first == last) {
    return self;
  }
  Dims shape = self.dim() == 0 ? Dims{1} : Dims();
  for (std::int64_t i = 0; i < self.dim(); ++i) {
    if (i > first && i <= last) {
      shape[first] *= self.size(i);
    } else {
      shape.push_back(self.size(i));
    }
  }
  return reshaped(self, shape);
}

/// `self`'s names, with those from `first` to `last` replaced.
Names replaced(const Tensor& self, std::int64_t first, std::int64_t last, const Names& by) {
  const Names all = names::of(self);
  Names result(all.begin(), all.begin() + wrap_dim(first, self.dim()));
  result.insert(result.end(), by.begin(), by.end());
  result.insert(result.end(), all.begin() + std::min(wrap_dim(last, self.dim()) + 1, self.dim()),
                all.end());
  return result;
}

std::int64_t start_of_run(const Tensor& self, const Names& dims) {
  const Names all = names::of(self);
  const auto found = std::search(all.begin(), all.end(), dims.begin(), dims.end());
  require(!dims.empty() && found != all.end() && std::ranges::none_of(dims, &std::string::empty),
          "flatten: {} are not neighbours, in that order, in {}", names::to_string(dims),
          names::to_string(all));
  return found - all.begin();
}

Tensor unflattened(const Tensor& self, std::int64_t dim, const Dims& sizes,
                   const std::optional<Names>& given) {
  const std::int64_t length = self.size(dim);
  require(!sizes.empty(), "unflatten: there are no sizes");
  const std::int64_t at = wrap_dim(dim, self.dim());
  Dims shape = self.shape().without(at);
  const Dims parts = shape_for(sizes, length);
  for (std::int64_t i = 0; i < std::ssize(parts); ++i) {
    shape = inserted(shape, at + i, parts[i]);
  }
  const Tensor result = view(self, shape);
  return given ? rename(result, replaced(self, at, at, *given)) : result;
}

Names unflattened_names(const Op& /*op*/, Arguments arguments) {
  const auto dim = argument<std::int64_t>(arguments, 1);
  require(arguments[3] != nullptr, "unflatten: the new dimensions of a named tensor need names");
  return replaced(argument<Tensor>(arguments, 0), dim, dim, argument<Names>(arguments, 3));
}

/// The dimensions that `squeeze` leaves.
Dims unsqueezed_dims(const Tensor& self, const Dims* dims) {
  Dims chosen;
  for (const std::int64_t dim : dims != nullptr ? *dims : Dims()) {
    const std::int64_t at = wrap_dim(dim, self.dim());
    require(std::ranges::find(chosen, at) == chosen.end(), "squeeze: dimension {} is given twice",
            at);
    chosen.push_back(at);
  }
  Dims kept;
  for (std::int64_t i = 0; i < self.dim(); ++i) {
    if (self.shape()[i] != 1 || (dims != nullptr && std::ranges::find(chosen, i) == chosen.end())) {
      kept.push_back(i);
    }
  }
  return kept;
}

Tensor squeezed(const Tensor& self, const std::optional<Dims>& dims) {
  Dims shape;
  Dims strides;
  for (const std::int64_t dim : unsqueezed_dims(self, dims ? &*dims : nullptr)) {
    shape.push_back(self.shape()[dim]);
    strides.push_back(self.strides()[dim]);
  }
  return view_of(self, std::move(shape), std::move(strides), self.storage_offset());
}

Names squeezed_names(const Op& op, Arguments arguments) {
  const Names all = names::same(op, arguments);
  Names kept;
  for (const std::int64_t dim :
       unsqueezed_dims(argument<Tensor>(arguments, 0), static_cast<const Dims*>(arguments[1]))) {
    kept.push_back(all[dim]);
  }
  return kept;
}

/// The first two new dimensions go in front, and the third behind.
template <std::int64_t kCount>
Tensor at_least(const Tensor& input) {
  Tensor result = input;
  while (result.dim() < kCount) {
    result = unsqueeze(result, result.dim() < 2 ? 0 : -1);
  }
  return result;
}

template <std::int64_t kCount>
Tensors each_at_least(const Tensors& tensors) {
  Tensors results = tensors;
  std::ranges::transform(tensors, results.begin(), at_least<kCount>);
  return results;
}

void define_shapes() {
  define("Tensor.view(Tensor self, int[] size) -> View",
         "The same memory in another shape; one size may be -1.")
      .view(viewed)
      .derivative("self: self.shape", reshaped_back);
  define("Tensor.view(Tensor self, DType dtype) -> View", "The same bytes as another dtype.")
      .view([](const Tensor& self, DType dtype) {
        return retyped("view", self, Geometry(self), dtype);
      })
      .constant();
  define("Tensor.view_as(Tensor self, Tensor other) -> View",
         "The same memory in the shape of `other`.")
      .composite([](const Tensor& self, const Tensor& other) { return view(self, other.shape()); });
  define("reshape(Tensor self, int[] shape) -> View",
         "The elements in another shape: a view if the strides allow it, else a copy.")
      .composite(reshaped);
  define("Tensor.reshape_as(Tensor self, Tensor other) -> View",
         "Reshaped to the shape of `other`.")
      .composite(
          [](const Tensor& self, const Tensor& other) { return reshaped(self, other.shape()); });
  define("Tensor.contiguous(Tensor self, *, MemoryFormat memory_format=contiguous_format) -> View",
         "The tensor itself if it is laid out in this format, else a copy that is.")
      .composite([](const Tensor& self, MemoryFormat format) {
        if (is_contiguous(self, format)) {
          return self;
        }
        require(format != MemoryFormat::preserve, "contiguous: preserve_format names no layout");
        return clone(self, format);
      })
      .names(names::same);
  define("flatten(Tensor self, int start_dim=0, int end_dim=-1) -> View",
         "A run of dimensions merged into one.")
      .composite(flattened);
  define("flatten(Tensor self, int start_dim, int end_dim, str out_dim) -> View",
         "A run of dimensions merged into one of the name `out_dim`.")
      .composite(
          [](const Tensor& self, std::int64_t first, std::int64_t last, const std::string& name) {
            return rename(flattened(self, first, last), replaced(self, first, last, {name}));
          })
      .names([](const Op& /*op*/, Arguments arguments) {
        return replaced(argument<Tensor>(arguments, 0), argument<std::int64_t>(arguments, 1),
                        argument<std::int64_t>(arguments, 2),
                        {argument<std::string>(arguments, 3)});
      });
  define("flatten(Tensor self, str[] dims, str out_dim) -> View",
         "A run of named dimensions merged into one of the name `out_dim`.")
      .composite([](const Tensor& self, const Names& dims, const std::string& name) {
        const std::int64_t first = start_of_run(self, dims);
        return flatten(self, first, first + std::ssize(dims) - 1, name);
      })
      .names([](const Op& /*op*/, Arguments arguments) {
        const auto& self = argument<Tensor>(arguments, 0);
        const auto& dims = argument<Names>(arguments, 1);
        const std::int64_t first = start_of_run(self, dims);
        return replaced(self, first, first + std::ssize(dims) - 1,
                        {argument<std::string>(arguments, 2)});
      });
  define("unflatten(Tensor self, int dim, int[] sizes, str[]? names=None) -> View",
         "One dimension split into several.")
      .composite(unflattened)
      .names(unflattened_names);
  define("ravel(Tensor self) -> View", "The elements as a contiguous vector.")
      .composite([](const Tensor& self) { return view(contiguous(self), Dims{-1}); });
  define("squeeze[_](Tensor self, int[]? dim=None) -> View",
         "Without the dimensions of size one, or those of them in `dim`.")
      .view(squeezed)
      .derivative("self: self.shape", reshaped_back)
      .names(squeezed_names);
  define("unsqueeze[_](Tensor self, int dim) -> View", "With a new dimension of size one.")
      .view([](const Tensor& self, std::int64_t dim) {
        return Geometry(self).unsqueeze(dim).of(self);
      })
      .derivative("self: dim",
                  [](const Tensor& grad, std::int64_t dim) { return squeeze(grad, dim); });
  define("atleast_1d(Tensor input) -> View", "With one dimension or more.").composite(at_least<1>);
  define("atleast_1d(Tensor[] tensors) -> Tensor[]", "Each tensor with one dimension or more.")
      .composite(each_at_least<1>);
  define("atleast_2d(Tensor input) -> View", "With two dimensions or more.").composite(at_least<2>);
  define("atleast_2d(Tensor[] tensors) -> Tensor[]", "Each tensor with two dimensions or more.")
      .composite(each_at_least<2>);
  define("atleast_3d(Tensor input) -> View", "With three dimensions or more.")
      .composite(at_least<3>);
  define("atleast_3d(Tensor[] tensors) -> Tensor[]", "Each tensor with three dimensions or more.")
      .composite(each_at_least<3>);
}

void define_complex() {
  define("view_as_real(Tensor input) -> View",
         "Complex numbers as pairs of floats, in a new last dimension.")
      .view(as_real)
      .derivative("input", [](const Tensor& grad) {
        const bool paired =
            grad.is_contiguous() && grad.storage_offset() % 2 == 0 && grad.stride(-1) == 1;
        return view_as_complex(paired ? grad : clone(grad, MemoryFormat::contiguous));
      });
  define("view_as_complex(Tensor input) -> View",
         "The pairs of floats in the last dimension as complex numbers.")
      .view(as_complex)
      .derivative("input", view_as_real);
  define("real(Tensor input) -> View", "The real parts.")
      .composite([](const Tensor& input) {
        return is_complex(input.dtype()) ? select(view_as_real(input), -1, 0) : input;
      })
      .names(names::same);
  define("imag(Tensor input) -> View", "The imaginary parts of complex numbers.")
      .composite([](const Tensor& input) {
        if (!is_complex(input.dtype())) {
          throw TypeError(
              fmt::format("imag: expected a complex tensor, found {}", name_of(input.dtype())));
        }
        return select(view_as_real(input), -1, 1);
      })
      .names(names::same);
}

const Definitions kDefinitions([] {
  define_shapes();
  define_complex();
});

}  // namespace
}  // namespace hr::ops
