#include "tensor_engine/api/index.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <vector>

#include "base/error.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/core/geometry.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr {
namespace {

using Kind = Index::Kind;

bool is_mask(const Tensor& index) {
  return index.dtype() == DType::boolean || index.dtype() == DType::uint8;
}

/// How many dimensions the indices leave to an ellipsis.
std::int64_t spare_dimensions(const Tensor& tensor, std::span<const Index> indices) {
  if (!tensor.defined()) {
    throw TypeError("an undefined tensor cannot be indexed");
  }
  std::int64_t used = 0;
  int ellipses = 0;
  for (const Index& index : indices) {
    if (index.kind() == Kind::tensor) {
      if (!index.tensor().defined()) {
        throw TypeError("an index is an undefined tensor");
      }
      used += is_mask(index.tensor()) ? index.tensor().dim() : 1;
    }
    used += static_cast<int>(index.kind() == Kind::integer || index.kind() == Kind::slice);
    ellipses += static_cast<int>(index.kind() == Kind::ellipsis);
  }
  if (used > tensor.dim()) {
    throw std::out_of_range(
        fmt::format("too many indices: {} for a tensor of {} dimensions", used, tensor.dim()));
  }
  if (ellipses > 1) {
    throw std::out_of_range("an index can only have one ellipsis");
  }
  return tensor.dim() - used;
}

/// Does what a Geometry does, in operators, so that gradients, names and observers follow.
struct Recorded {
  void select(std::int64_t dim, std::int64_t index) { view = hr::select(view, dim, index); }
  void unsqueeze(std::int64_t dim) { view = hr::unsqueeze(view, dim); }
  void slice(std::int64_t dim, std::int64_t start, std::int64_t stop, std::int64_t step) {
    // A trace must keep a bound that cuts nothing off at the present size.
    const std::int64_t end = dispatch::modes().observer != nullptr ? Slice().stop : view.size(dim);
    if (start != 0 || stop < end || step != 1) {
      view = hr::slice(view, dim, start, stop, step);
    }
  }

  Tensor view;
};

/// Applies the basic indices to `view`, and returns what is left for the operator `index`.
template <class View>
std::vector<Tensor> apply(View& view, std::span<const Index> indices, std::int64_t spare) {
  std::vector<Tensor> advanced;
  std::int64_t dim = 0;
  std::int64_t covered = 0;
  const auto add = [&](const Tensor& index, std::int64_t dimensions) {
    advanced.resize(advanced.size() + static_cast<std::size_t>(dim - covered));
    advanced.push_back(index);
    dim += dimensions;
    covered = dim;
  };
  const auto add_flag = [&](bool flag) {
    view.unsqueeze(dim);
    add(zeros({flag ? 1 : 0}, {.dtype = DType::int64}), 1);
  };
  for (const Index& index : indices) {
    const Tensor& tensor = index.tensor();
    if (index.kind() == Kind::integer) {
      view.select(dim, index.integer());
    } else if (index.kind() == Kind::slice) {
      view.slice(dim++, index.slice().start, index.slice().stop, index.slice().step);
    } else if (index.kind() == Kind::none) {
      view.unsqueeze(dim++);
    } else if (index.kind() == Kind::ellipsis) {
      dim += spare;
    } else if (index.kind() == Kind::boolean) {
      add_flag(index.boolean());
    } else if (tensor.dim() > 0 || !is_integral(tensor.dtype())) {
      add(tensor, is_mask(tensor) ? tensor.dim() : 1);
    } else if (is_mask(tensor)) {
      add_flag(tensor.item().to_bool());
    } else {
      view.select(dim, tensor.item().to_int());
    }
  }
  return advanced;
}

struct Target {
  Tensor view;
  std::vector<Tensor> advanced;
};

/// The view is `tensor` itself only if it is followed, and no basic index changes it.
Target target_of(const Tensor& tensor, std::span<const Index> indices) {
  const std::int64_t spare = spare_dimensions(tensor, indices);
  if (dispatch::is_followed(tensor)) {
    Recorded recorded{tensor};
    std::vector<Tensor> advanced = apply(recorded, indices, spare);
    return {std::move(recorded.view), std::move(advanced)};
  }
  Geometry geometry(tensor);
  std::vector<Tensor> advanced = apply(geometry, indices, spare);
  return {geometry.of(tensor), std::move(advanced)};
}

/// How many dimensions the advanced indices give.
std::int64_t indexed_dim(const Target& target) {
  std::int64_t left = target.view.dim();
  std::int64_t widest = 0;
  for (const Tensor& index : target.advanced) {
    if (index.defined()) {
      left -= is_mask(index) ? index.dim() : 1;
      widest = std::max(widest, is_mask(index) ? 1 : index.dim());
    }
  }
  return left + widest;
}

/// As in NumPy, leading dimensions of size one do not count in a value.
Tensor without_leading_ones(Tensor value, std::int64_t kept) {
  while (value.dim() > kept && value.size(0) == 1) {
    value = squeeze(value, 0);
  }
  return value;
}

}  // namespace

Tensor get_item(const Tensor& tensor, std::span<const Index> indices) {
  Target target = target_of(tensor, indices);
  if (!target.advanced.empty()) {
    return index(target.view, target.advanced);
  }
  if (target.view.is_same(tensor)) {
    return tensor.dim() > 0 ? slice(tensor) : view(tensor, Dims());
  }
  return std::move(target.view);
}

void set_item(const Tensor& tensor, std::span<const Index> indices, const Operand& value) {
  const Tensor& given = value.tensor();
  if (!given.defined()) {
    throw TypeError("the value to be written is an undefined tensor");
  }
  if (tensor.is_sparse()) {
    throw TypeError(
        "the elements of a sparse tensor cannot be assigned to. Build a new one, or use "
        "to_dense().");
  }
  const Target target = target_of(tensor, indices);
  if (!given.impl()->is_number) {
    if (target.advanced.empty()) {
      copy_(target.view, without_leading_ones(given, target.view.dim()));
    } else {
      // A trace must keep a batch of one.
      const bool keeps = dispatch::modes().observer != nullptr && given.device() == tensor.device();
      const std::int64_t kept = keeps ? indexed_dim(target) : 0;
      index_put_(target.view, target.advanced, without_leading_ones(given, kept));
    }
  } else if (target.advanced.empty()) {
    fill_(target.view, value);
  } else {
    const Scalar number = cpu::load_scalar(given.raw_data(), given.dtype());
    index_put_(target.view, target.advanced, scalar_tensor(number, {.dtype = tensor.dtype()}));
  }
}

Tensor Tensor::operator[](const Index& index) const {
  return get_item(*this, std::span(&index, 1));
}

Tensor Tensor::index(std::initializer_list<Index> indices) const {
  return get_item(*this, indices);
}

const Tensor& Tensor::index_put_(std::initializer_list<Index> indices, const Operand& value) const {
  set_item(*this, indices, value);
  return *this;
}

}  // namespace hr
