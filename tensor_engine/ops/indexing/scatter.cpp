/// Reads and writes with one index for each element.
#include <algorithm>
#include <utility>

#include "base/text.h"
#include "tensor_engine/ops/indexing/writing.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using cpu::Merge;

/// `src` may be undefined. An index without elements is taken as it comes.
void check(std::string_view who, const Tensor& self, std::int64_t dim, const Tensor& index,
           const Tensor& src) {
  const auto at = static_cast<std::size_t>(wrap_dim(dim, self.dim()));
  if (src.defined()) {
    check_same_dtype(who, self, src);
  }
  if (index.numel() == 0) {
    return;
  }
  require(is_index_dtype(index.dtype()), "{}: the index must be int32 or int64, not {}", who,
          name_of(index.dtype()));
  const Dims& shape = or_one(index.shape());
  const auto covers = [&](const Tensor& tensor, std::size_t excused) {
    const Dims& own = or_one(tensor.shape());
    bool fits = own.size() == shape.size();
    for (std::size_t i = 0; fits && i < shape.size(); ++i) {
      fits = i == excused || shape[i] <= own[i];
    }
    return fits;
  };
  if (!covers(self, at)) {
    throw Error(fmt::format(
        "{}: an index of shape {} must fit in the tensor's shape {}, but for dimension {}", who,
        to_string(index.shape()), to_string(self.shape()), at));
  }
  if (src.defined() && !covers(src, shape.size())) {
    throw Error(fmt::format("{}: an index of shape {} must fit in src's shape {}", who,
                            to_string(index.shape()), to_string(src.shape())));
  }
}

cpu::Picks picks_of(std::string_view who, const Tensor& table, std::int64_t dim,
                    const Tensor& index) {
  const std::int64_t at = wrap_dim(dim, table.dim());
  cpu::Picks picks{
      .bounds = {.who = who, .dim = at, .size = or_one(table.shape())[at], .runtime_error = true},
      .index = index,
      .shape = or_one(index.shape()),
      .table_strides = or_one(table.strides()),
      .index_strides = or_one(index.strides())};
  picks.step = std::exchange(picks.table_strides[at], 0);
  return picks;
}

Tensor gathered(const Tensor& self, std::int64_t dim, const Tensor& index) {
  check("gather", self, dim, index, {});
  Tensor result = allocate(index.shape(), self.dtype());
  if (index.numel() > 0) {
    device::read(result, self,
                 picks_of("gather", self, dim, device::converted(index, DType::int64)));
  }
  return result;
}

/// A `src` of no dimensions goes to every place.
void merge_into(std::string_view who, const Tensor& self, std::int64_t dim, const Tensor& index,
                const Tensor& src, Merge merge) {
  if (index.numel() == 0) {
    return;
  }
  change_widened(self, merge, [&](const Tensor& table) {
    const Tensor values = apart_from(table, src, table.dtype());
    const cpu::Picks picks = picks_of(who, table, dim, apart_from(table, index, DType::int64));
    device::write(table, picks, values, src.dim() == 0 ? zeros_for(picks.shape) : values.strides(),
                  merge);
  });
}

Merge merge_named(const std::string& reduce) {
  if (reduce == "sum" || reduce == "add" || reduce == "mean") {
    return Merge::add;
  }
  if (reduce == "prod" || reduce == "multiply") {
    return Merge::multiply;
  }
  const bool greatest = reduce == "amax" || reduce == "max";
  require(greatest || reduce == "amin" || reduce == "min",
          "scatter_reduce: reduce is sum, prod, mean, amax or amin, not {}", quote(reduce));
  return greatest ? Merge::greatest : Merge::least;
}

/// How many values each element of a tensor of `shape` is the mean of.
Tensor counts_of(const Dims& shape, std::int64_t dim, const Tensor& index, bool include_self) {
  Tensor counts = full(shape, include_self ? 1 : 0, {.dtype = DType::int64});
  return clamp_min_(
      scatter_add_(counts, dim, index, expand(new_ones(counts, Dims()), index.shape())), 1);
}

void reduce_into(const Tensor& self, std::int64_t dim, const Tensor& given_index,
                 const Tensor& given_src, const std::string& reduce, bool include_self) {
  constexpr std::string_view kWho = "scatter_reduce";
  const Merge merge = merge_named(reduce);
  const bool extreme = merge == Merge::least || merge == Merge::greatest;
  check(kWho, self, dim, given_index, given_src);
  if (self.dtype() > DType::complex128 || (extreme && is_complex(self.dtype())) ||
      (reduce == "mean" && self.dtype() == DType::boolean)) {
    cpu::refuse_dtype(fmt::format("scatter_reduce by {}", reduce), self.dtype());
  }
  // There are several writes, and the first must not change what the next reads.
  const Tensor index = apart_from(self, given_index, DType::int64);
  const Tensor src = apart_from(self, given_src, self.dtype());
  change_widened(self, merge, [&](const Tensor& table) {
    if (!include_self) {
      // Any of its values is a good start for an extreme.
      merge_into(kWho, table, dim, index, extreme ? src : number_tensor(merge == Merge::multiply),
                 Merge::assign);
    }
    merge_into(kWho, table, dim, index, src, merge);
    if (reduce == "mean") {
      div_(table, counts_of(self.shape(), dim, index, include_self),
           is_integral(self.dtype()) ? std::optional<std::string>("floor") : std::nullopt);
    }
  });
}

/// What an index covers of `src`, and the gradient of all of `src` from that part's.
Tensor covered(const Tensor& src, const Tensor& index) {
  Tensor part = atleast_1d(src);
  for (std::int64_t i = 0; i < part.dim(); ++i) {
    if (const std::int64_t size = or_one(index.shape())[i]; size != part.size(i)) {
      part = narrow(part, i, 0, size);
    }
  }
  return reshape(part, index.shape());
}

Tensor widened(const Tensor& part, const Dims& shape) {
  if (part.shape() == shape) {
    return part;
  }
  if (part.numel() == 0) {
    return new_zeros(part, shape);
  }
  return _spread(atleast_1d(part), shape, contiguous_strides(or_one(shape)), 0);
}

Tensor src_gradient(const Tensor& grad, std::int64_t dim, const Tensor& index, const Dims& shape) {
  return widened(gather(grad, dim, index), shape);
}

Tensor overwritten_gradient(const Tensor& grad, std::int64_t dim, const Tensor& index) {
  return scatter(grad, dim, index, Scalar(0));
}

/// The arguments of scatter_reduce, with the part of `src` that counts, and its result.
struct Reduction {
  const Tensor& self;
  std::int64_t dim;
  const Tensor& index;
  Tensor src;
  bool include_self;
  const Tensor& result;

  Tensor at_sources(const Tensor& tensor) const { return gather(tensor, dim, index); }
  Tensor sums(const Tensor& values) const {
    return scatter_add_(new_zeros(values, self.shape()), dim, index, values);
  }

  /// How many values tie for each extreme.
  Tensor ties() const {
    const Tensor own = to(self == result, DType::int64);
    return scatter_add_(include_self ? own : overwritten_gradient(own, dim, index), dim, index,
                        to(src == at_sources(result), DType::int64));
  }

  /// For each source, the product of all else that went to its place. Zeros are kept out of the
  /// quotient. A lone one comes back as a factor, so that the next derivative sees it.
  Tensor cofactors() const {
    const Tensor is_zero = src == 0;
    const Tensor safe = masked_fill(src, is_zero, 1);
    const Tensor zeros = masked_fill(src, ~is_zero, 0);
    const Tensor flags = to(is_zero, DType::int64);
    const Tensor other_zeros = at_sources(sums(flags)) - flags;
    const Tensor lone = masked_fill(at_sources(sums(zeros)) - zeros, other_zeros > 1, 0);
    const Tensor rest = at_sources(scatter_reduce(self, dim, index, safe, "prod", include_self));
    return rest / safe * masked_fill(lone, other_zeros == 0, 1);
  }
};

Tensor reduced_self_gradient(const Tensor& grad, const Tensor& self, std::int64_t dim,
                             const Tensor& index, const Tensor& src, const std::string& reduce,
                             bool include_self, const Tensor& result) {
  const Merge merge = merge_named(reduce);
  if (!include_self || index.numel() == 0) {
    return overwritten_gradient(grad, dim, index);
  }
  if (merge == Merge::add) {
    return reduce == "mean" ? grad / counts_of(self.shape(), dim, index, true) : grad;
  }
  if (merge == Merge::multiply) {
    return grad * conj(scatter_reduce_(ones_like(self), dim, index, src, "prod"));
  }
  const Reduction call{self, dim, index, covered(src, index), include_self, result};
  return (self == result) * (grad / call.ties());
}

Tensor reduced_src_gradient(const Tensor& grad, const Tensor& self, std::int64_t dim,
                            const Tensor& index, const Tensor& src, const std::string& reduce,
                            bool include_self, const Tensor& result) {
  const Merge merge = merge_named(reduce);
  if (merge == Merge::add || index.numel() == 0) {
    return src_gradient(
        reduce == "mean" ? grad / counts_of(self.shape(), dim, index, include_self) : grad, dim,
        index, src.shape());
  }
  const Reduction call{self, dim, index, covered(src, index), include_self, result};
  return widened(merge == Merge::multiply
                     ? call.at_sources(grad) * conj(call.cofactors())
                     : (call.src == call.at_sources(result)) * call.at_sources(grad / call.ties()),
                 src.shape());
}

Tensor merged(const Tensor& self, std::int64_t dim, const Tensor& index, const Tensor& src,
              const std::string& reduce) {
  require(reduce == "add" || reduce == "multiply", "scatter: reduce is add or multiply, not {}",
          quote(reduce));
  return scatter_reduce(self, dim, index, src, reduce);
}

Tensor taken_along(const Tensor& self, const Tensor& indices, std::optional<std::int64_t> dim) {
  require(indices.dtype() == DType::int64, "take_along_dim: the indices must be int64, not {}",
          name_of(indices.dtype()));
  if (!dim) {
    return gather(flatten(self), 0, flatten(indices));
  }
  require(self.dim() == indices.dim(),
          "take_along_dim: the tensor has {} dimensions, but the indices have {}", self.dim(),
          indices.dim());
  const std::int64_t length = self.size(*dim);
  const std::int64_t at = wrap_dim(*dim, self.dim());
  Dims shape = self.shape();
  shape[at] = indices.size(at);
  shape = broadcast_shapes(shape, indices.shape());
  const Tensor index = expand(where(indices < 0, indices + length, indices), shape);
  shape[at] = length;
  return gather(expand(self, shape), at, index);
}

Tensor encoded(const Tensor& tensor, std::int64_t num_classes) {
  require(tensor.dtype() == DType::int64, "one_hot: the classes must be int64, not {}",
          name_of(tensor.dtype()));
  if (num_classes == -1) {
    require(tensor.numel() > 0, "one_hot: an empty tensor does not show the number of classes");
    num_classes =
        std::clamp<std::int64_t>(max(tensor).item().to_int(), 0, std::int64_t{1} << 60) + 1;
  }
  require(num_classes > 0, "one_hot: cannot have {} classes", num_classes);
  Dims shape = tensor.shape();
  shape.push_back(num_classes);
  Tensor result = new_zeros(tensor, shape);
  merge_into("one_hot", result, -1, unsqueeze(tensor, -1), number_tensor(1), Merge::assign);
  return result;
}

const Definitions kDefinitions([] {
  define("gather(Tensor self, int dim, Tensor index)",
         "The elements that `index` picks along a dimension.")
      .kernel(gathered)
      .anywhere()
      .derivative("self: self.shape, dim, index",
                  [](const Tensor& grad, const Dims& shape, std::int64_t dim, const Tensor& index) {
                    return scatter_add_(new_zeros(grad, shape), dim, index, grad);
                  });
  define("take_along_dim(Tensor self, Tensor indices, int? dim=None)",
         "The elements that `indices` picks along a dimension, with broadcasting.")
      .composite(taken_along);
  define("scatter[_](Tensor self, int dim, Tensor index, Tensor src)",
         "With `src` written where `index` says along a dimension; the last write stays.")
      .mutation([](const Tensor& self, std::int64_t dim, const Tensor& index, const Tensor& src) {
        check("scatter", self, dim, index, src);
        merge_into("scatter", self, dim, index, src, Merge::assign);
      })
      .anywhere()
      .derivative("self: dim, index", overwritten_gradient)
      .derivative("src: dim, index, src.shape", src_gradient);
  define("scatter[_](Tensor self, int dim, Tensor index, Scalar value)",
         "With `value` written where `index` says along a dimension.")
      .mutation([](const Tensor& self, std::int64_t dim, const Tensor& index, const Scalar& value) {
        check("scatter", self, dim, index, {});
        cpu::check_fits("scatter", value, self.dtype());
        merge_into("scatter", self, dim, index, number_tensor(value), Merge::assign);
      })
      .anywhere()
      .derivative("self: dim, index", overwritten_gradient);
  define("scatter[_](Tensor self, int dim, Tensor index, Tensor src, *, str reduce)",
         "With `src` added or multiplied in where `index` says along a dimension.")
      .composite(merged);
  define("scatter[_](Tensor self, int dim, Tensor index, Scalar value, *, str reduce)",
         "With `value` added or multiplied in where `index` says along a dimension.")
      .composite([](const Tensor& self, std::int64_t dim, const Tensor& index, const Scalar& value,
                    const std::string& reduce) {
        return merged(self, dim, index, expand(new_full(self, Dims(), value), index.shape()),
                      reduce);
      });
  define("scatter_add[_](Tensor self, int dim, Tensor index, Tensor src)",
         "With `src` added where `index` says along a dimension.")
      .mutation([](const Tensor& self, std::int64_t dim, const Tensor& index, const Tensor& src) {
        check("scatter_add", self, dim, index, src);
        merge_into("scatter_add", self, dim, index, src, Merge::add);
      })
      .anywhere()
      .derivative("self", [](const Tensor& grad) { return grad; })
      .derivative("src: dim, index, src.shape", src_gradient);
  define(
      "scatter_reduce[_](Tensor self, int dim, Tensor index, Tensor src, str reduce, *, bool "
      "include_self=True)",
      "With `src` merged in where `index` says, by sum, prod, mean, amax or amin.")
      .mutation(reduce_into)
      .anywhere()
      .derivative("self: self, dim, index, src, reduce, include_self, result",
                  reduced_self_gradient)
      .derivative("src: self, dim, index, src, reduce, include_self, result", reduced_src_gradient);
  define("one_hot(Tensor tensor, int num_classes=-1)",
         "Each class as a row of zeros with a one at its place.")
      .kernel(encoded)
      .anywhere()
      .constant();
});

}  // namespace
}  // namespace hr::ops
