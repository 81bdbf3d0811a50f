/// What the dense operators mean for sparse arguments. See Note [Sparse tensors].
#include <algorithm>

#include "tensor_engine/api/sparse_operators.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/dispatch/sparse_rules.h"
#include "tensor_engine/ops/kit.h"
#include "tensor_engine/ops/sparse/entries.h"

namespace hr::ops {
namespace {

using dispatch::Arguments;
using dispatch::Op;

template <class T = Tensor>
const T& argument(Arguments arguments, int number) {
  return *static_cast<const T*>(arguments[number]);
}

bool among(const Op& op, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, op.name) != names.end();
}

[[noreturn]] void refuse(const Op& op, std::string_view what = "a sparse tensor") {
  throw Error(fmt::format("{} does not take {}. Use to_dense() first.", op.name, what));
}

/// Calls `op` with `first` for its first argument.
Tensor call_on(const Op& op, Arguments arguments, const Tensor& first) {
  std::array<const void*, dispatch::kMaxParameters> list{};
  std::copy_n(arguments, op.parameters.size(), list.begin());
  list[0] = &first;
  return dispatch::call(op, list.data()).one;
}

/// For an operator that leaves zero as it is. Only a linear one may see a place's entries apart.
Tensor on_values(const Op& op, Arguments arguments, bool linear) {
  const Tensor& self = argument(arguments, 0);
  SparseParts entries = entries_of(self, !linear);
  entries.values = call_on(op, arguments, entries.values);
  entries.indices = op.name == "clone" ? clone(entries.indices) : entries.indices;
  return from_entries(self.shape(), entries);
}

Scalar alpha_of(const Op& op, Arguments arguments) {
  const auto& alpha = argument<Scalar>(arguments, 2);
  return op.name == "add"
             ? alpha
             : neg(scalar_tensor(alpha, {.dtype = alpha.dtype(), .device = Device::cpu()})).item();
}

void require_same_shape(const Op& op, const Tensor& a, const Tensor& b) {
  require(a.shape() == b.shape(),
          "{}: sparse tensors do not broadcast, and the shapes are {} and {}", op.name,
          to_string(a.shape()), to_string(b.shape()));
}

Tensor sum_rule(const Op& op, Arguments arguments) {
  const Tensor& a = argument(arguments, 0);
  const Tensor& b = argument(arguments, 1);
  require_same_shape(op, a, b);
  if (!b.is_sparse()) {
    return call_on(op, arguments, to_dense(a));
  }
  const DType dtype = result_type({&a, &b});
  const Scalar alpha = alpha_of(op, arguments);
  if (!a.is_sparse()) {
    Tensor result = to(a, dtype, false, true);
    add_entries(result, b, alpha);
    return result;
  }
  const SparseParts first = entries_of(a, false);
  const SparseParts second = entries_of(b, false);
  require(first.indices.size(0) == second.indices.size(0),
          "{}: the tensors have {} and {} sparse dimensions", op.name, first.indices.size(0),
          second.indices.size(0));
  const Tensor scaled = add(zeros_like(second.values, {.dtype = dtype}), second.values, alpha);
  const Tensor values = cat({to(first.values, dtype), scaled});
  Tensor result = from_entries(a.shape(), {cat({first.indices, second.indices}, 1), values});
  // Repeated sums never grow past the dense size.
  return (first.coalesced && second.coalesced) || values.numel() > a.numel() ? coalesce(result)
                                                                             : result;
}

Tensor product_rule(const Op& op, Arguments arguments) {
  const int leading = argument(arguments, 0).is_sparse() ? 0 : 1;
  const Tensor& sparse = argument(arguments, leading);
  const Tensor& other = argument(arguments, 1 - leading);
  const bool is_number = other.dim() == 0 && !other.is_sparse();
  SparseParts entries = entries_of(sparse, false);
  if (other.is_sparse()) {
    require_same_shape(op, sparse, other);
  }
  require(broadcast_shapes(sparse.shape(), other.shape()) == sparse.shape(),
          "mul: a sparse tensor of shape {} does not broadcast to the other's {}",
          to_string(sparse.shape()), to_string(other.shape()));
  const Tensor factor =
      is_number
          ? other
          : values_at(other.is_sparse() ? other : expand(other, sparse.shape()), entries.indices);
  entries.values = entries.values * factor;
  return from_entries(sparse.shape(), entries);
}

Tensor permuted(const Tensor& self, const Dims& order) {
  // A dense tensor without memory checks the order.
  const Dims shape =
      permute(expand(zeros({}, {.device = Device::cpu()}), self.shape()), order).shape();
  SparseParts entries = entries_of(self, false);
  const std::int64_t sparse_dims = entries.indices.size(0);
  Tensors rows;
  Dims within{0};
  for (std::int64_t i = 0; i < self.dim(); ++i) {
    const std::int64_t dim = wrap_dim(order[i], self.dim());
    require((dim < sparse_dims) == (i < sparse_dims),
            "a sparse dimension cannot change places with a dense one. Use to_dense() first.");
    entries.coalesced = entries.coalesced && (dim == i || i >= sparse_dims);
    if (i < sparse_dims) {
      rows.push_back(select(entries.indices, 0, dim));
    } else {
      within.push_back(dim - sparse_dims + 1);
    }
  }
  return from_entries(shape, {rows.empty() ? entries.indices : stack(rows),
                              permute(entries.values, within), entries.coalesced});
}

Tensor transposed(const Tensor& self, std::int64_t dim0, std::int64_t dim1) {
  dim0 = wrap_dim(dim0, self.dim());
  dim1 = wrap_dim(dim1, self.dim());
  Dims order;
  for (std::int64_t i = 0; i < self.dim(); ++i) {
    order.push_back(i == dim0 ? dim1 : i == dim1 ? dim0 : i);
  }
  return permuted(self, order);
}

Tensor emptied(const Tensor& self, DType dtype) {
  const SparseParts parts = parts_of(self, "zeros_like");
  return sparse_tensor(self.shape(), {clone(narrow(parts.indices, 1, 0, 0)),
                                      to(narrow(parts.values, 0, 0, 0), dtype, false, true), true});
}

Tensor matrix_rule(const Op& op, Arguments arguments) {
  const Tensor& a = argument(arguments, 0);
  const Tensor& b = argument(arguments, 1);
  if (op.name == "addmm") {
    return sparse::addmm(a, b, argument(arguments, 2), argument<Scalar>(arguments, 3),
                         argument<Scalar>(arguments, 4));
  }
  if (op.name == "nn.linear") {
    const auto* bias = static_cast<const Tensor*>(arguments[2]);
    return bias != nullptr ? sparse::addmm(*bias, a, t(b)) : sparse::mm(a, t(b));
  }
  if (op.name != "mm" && b.dim() == 1) {
    return squeeze(sparse::mm(a, unsqueeze(b, 1)), 1);
  }
  if (op.name == "mv") {
    refuse(op, "anything but a matrix and a vector");
  }
  return op.name == "matmul" && a.dim() == 1 ? squeeze(sparse::mm(unsqueeze(a, 0), b), 0)
                                             : sparse::mm(a, b);
}

Tensor reduction_rule(const Op& op, Arguments arguments) {
  const Tensor& self = argument(arguments, 0);
  const auto* dims = static_cast<const Dims*>(arguments[op.find("dim")]);
  if (argument<bool>(arguments, op.find("keepdim"))) {
    refuse(op, "keepdim for a sparse tensor");
  }
  if (op.name == "sum") {
    const auto* dtype = static_cast<const DType*>(arguments[op.find("dtype")]);
    return sparse::sum(self, dims == nullptr ? MaybeInts() : MaybeInts(*dims),
                       dtype == nullptr ? std::nullopt : std::optional(*dtype));
  }
  if (dims != nullptr) {
    refuse(op, "dimensions of a sparse tensor");
  }
  // A zero stands for all that are not stored, which norms of a negative order depend on.
  const Tensor stored = flatten(entries_of(self, true).values);
  return call_on(op, arguments,
                 constant_pad_nd(stored, {0, stored.numel() < self.numel() ? 1 : 0}));
}

bool is_dense_number(const Op& op, Arguments arguments, int number) {
  return op.parameters.size() == 2 && op.parameters[number].is_tensor() &&
         argument(arguments, number).dim() == 0 && !argument(arguments, number).is_sparse();
}

std::optional<dispatch::Results> call_rule(const Op& op, Arguments arguments) {
  if (op.name.starts_with("sparse.") ||
      among(op, {"_coalesce", "_stored", "coalesce", "is_coalesced", "indices", "values",
                 "to_dense", "to_sparse", "sparse_mask", "to", "type_as", "byte", "half",
                 "bfloat16", "cfloat", "cdouble", "nn.relu"})) {
    return std::nullopt;
  }
  if (among(op, {"add", "sub"})) {
    return sum_rule(op, arguments);
  }
  if (op.name == "mul") {
    return product_rule(op, arguments);
  }
  if (among(op, {"mm", "mv", "matmul", "addmm", "nn.linear"})) {
    return matrix_rule(op, arguments);
  }
  if (!op.parameters[0].is_tensor() || !argument(arguments, 0).is_sparse()) {
    refuse(op);
  }
  const Tensor& self = argument(arguments, 0);
  if (op.name == "detach") {
    return detached(self);
  }
  if (op.name == "zeros_like") {
    const auto& options = argument<TensorOptions>(arguments, op.options_parameter);
    return emptied(self, options.dtype.value_or(self.dtype()))
        .requires_grad_(options.requires_grad);
  }
  if (op.name == "transpose") {
    return transposed(self, argument<std::int64_t>(arguments, 1),
                      argument<std::int64_t>(arguments, 2));
  }
  if (op.name == "permute") {
    return permuted(self, argument<Dims>(arguments, 1));
  }
  if (op.name == "t" && self.dim() <= 2) {
    return transposed(self, 0, -1);
  }
  if (among(op, {"sum", "norm", "linalg.vector_norm"})) {
    return reduction_rule(op, arguments);
  }
  if (among(op, {"clone", "neg", "conj", "real", "imag"}) ||
      (op.name == "div" && is_dense_number(op, arguments, 1))) {
    return on_values(op, arguments, true);
  }
  if (among(op, {"_convert", "abs",  "sign",  "sgn",  "sqrt",  "square", "relu",  "sin",
                 "asin",     "sinh", "asinh", "tan",  "atan",  "tanh",   "atanh", "log1p",
                 "expm1",    "erf",  "floor", "ceil", "trunc", "isnan",  "isinf"}) ||
      (op.name == "pow" && is_dense_number(op, arguments, 1) &&
       (argument(arguments, 1) > 0).item().to_bool())) {
    return on_values(op, arguments, false);
  }
  refuse(op);
}

void write_to_dense(const Op& op, Arguments arguments) {
  const Tensor& self = argument(arguments, 0);
  if (!among(op, {"add", "sub"})) {
    refuse(op, "a sparse tensor in place");
  }
  const Tensor& other = argument(arguments, 1);
  require_same_shape(op, self, other);
  require(can_cast(other.dtype(), self.dtype()), "{}_: {} cannot be written to a tensor of {}",
          op.name, name_of(other.dtype()), name_of(self.dtype()));
  add_entries(self, other, alpha_of(op, arguments));
}

void in_place_rule(const Op& op, Arguments arguments) {
  const Tensor& self = argument(arguments, 0);
  if (!self.is_sparse()) {
    write_to_dense(op, arguments);
    return;
  }
  Tensor result;
  if (op.name == "zero") {
    result = emptied(self, self.dtype());
  } else if (op.name == "copy" && argument(arguments, 1).is_sparse()) {
    result = clone(argument(arguments, 1));
  } else if (op.functional && !op.returns_view && op.name != "fill") {
    result = dispatch::call(op, arguments).one;
  }
  require(result.defined() && result.is_sparse(),
          "{}_: the elements of a sparse tensor cannot be assigned to. Build a new one, or use "
          "to_dense() first.",
          op.name);
  require(!is_grad_enabled() || (!self.requires_grad() && !result.requires_grad()),
          "{}_: a sparse tensor cannot be changed in place while its gradient is recorded",
          op.name);
  require_same_shape(op, self, result);
  require(can_cast(result.dtype(), self.dtype()), "{}_: {} cannot be written to a tensor of {}",
          op.name, name_of(result.dtype()), name_of(self.dtype()));
  // `detach()` and `data` share the parts, and must see the write.
  *std::const_pointer_cast<SparseParts>(self.impl()->sparse) =
      parts_of(to(result, self.dtype()), op.name);
  self.storage()->bump_version();
}

constexpr dispatch::SparseRules kRules{call_rule, in_place_rule};

[[maybe_unused]] const bool kInstalled = (dispatch::install(kRules), true);

}  // namespace
}  // namespace hr::ops
