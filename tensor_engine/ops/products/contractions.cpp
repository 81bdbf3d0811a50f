/// Products of tensors of any rank.
#include "tensor_engine/ops/kit.h"
#include "tensor_engine/ops/products/einsum.h"

namespace hr::ops {
namespace {

/// The dimensions that are not listed, in order.
Dims others(const Tensor& tensor, const Dims& listed) {
  Dims rest;
  for (std::int64_t d = 0; d < tensor.dim(); ++d) {
    const auto times = std::ranges::count(listed, d);
    require(times < 2, "tensordot: dimension {} is listed twice", d);
    if (times == 0) {
      rest.push_back(d);
    }
  }
  return rest;
}

Tensor contract_listed(const Tensor& a, const Tensor& b, Dims of_a, Dims of_b) {
  require(of_a.size() == of_b.size(), "tensordot: the lists {} and {} differ in length",
          to_string(of_a), to_string(of_b));
  require(a.dtype() == b.dtype(), "tensordot needs tensors of one dtype, not {} and {}",
          name_of(a.dtype()), name_of(b.dtype()));
  Labelled left{a, {}};
  Labelled right{b, {}};
  for (std::int64_t d = 0; d < a.dim() + b.dim(); ++d) {
    (d < a.dim() ? left : right).labels.push_back(d);
  }
  for (std::size_t i = 0; i < of_a.size(); ++i) {
    const std::int64_t first = a.size(of_a[i]);
    const std::int64_t second = b.size(of_b[i]);
    require(first == second || first == 1 || second == 1,
            "tensordot: cannot contract dimension {} of size {} with dimension {} of size {}",
            of_a[i], first, of_b[i], second);
    of_a[i] = wrap_dim(of_a[i], a.dim());
    of_b[i] = wrap_dim(of_b[i], b.dim());
    right.labels[of_b[i]] = of_a[i];
  }
  Dims output = others(a, of_a);
  for (const std::int64_t d : others(b, of_b)) {
    output.push_back(a.dim() + d);
  }
  return contract({left, right}, output);
}

Tensor contract_last(const Tensor& a, const Tensor& b, std::int64_t count) {
  require(count >= 0 && count <= std::min(a.dim(), b.dim()),
          "tensordot: cannot contract {} dimensions of the shapes {} and {}", count,
          to_string(a.shape()), to_string(b.shape()));
  Dims of_a;
  Dims of_b;
  for (std::int64_t d = 0; d < count; ++d) {
    of_a.push_back(d - count);
    of_b.push_back(d);
  }
  return contract_listed(a, b, of_a, of_b);
}

Tensor kronecker(const Tensor& a, const Tensor& b) {
  Dims left;
  Dims right;
  Dims shape;
  for (std::int64_t d = std::max(a.dim(), b.dim()); d > 0; --d) {
    const std::int64_t first = d > a.dim() ? 1 : a.size(-d);
    const std::int64_t second = d > b.dim() ? 1 : b.size(-d);
    left.push_back(first);
    left.push_back(1);
    right.push_back(1);
    right.push_back(second);
    shape.push_back(element_count({first, second}));
  }
  return reshape(reshape(a, left) * reshape(b, right), shape);
}

Tensor cross_product(const Tensor& a, const Tensor& b, std::optional<std::int64_t> given) {
  const std::int64_t dim = given.value_or(std::ranges::find(a.shape(), 3) - a.shape().begin());
  require((given || dim < a.dim()) && a.dim() == b.dim() && a.size(dim) == 3 && b.size(dim) == 3,
          "cross needs a dimension of size 3 at one place in both {} and {}", to_string(a.shape()),
          to_string(b.shape()));
  require(a.dtype() == b.dtype(), "cross needs tensors of one dtype, not {} and {}",
          name_of(a.dtype()), name_of(b.dtype()));
  Tensors parts;
  for (std::int64_t i = 1; i <= 3; ++i) {
    const std::int64_t j = i % 3;
    const std::int64_t k = (i + 1) % 3;
    parts.push_back(select(a, dim, j) * select(b, dim, k) - select(a, dim, k) * select(b, dim, j));
  }
  return stack(parts, dim);
}

const Definitions kDefinitions([] {
  define("outer(Tensor self, Tensor vec2)", "The outer product of two vectors.")
      .composite([](const Tensor& a, const Tensor& b) {
        require(a.dim() == 1 && b.dim() == 1,
                "outer needs two vectors, not tensors of {} and {} dimensions", a.dim(), b.dim());
        return unsqueeze(a, 1) * b;
      })
      .also("ger");

  define("inner(Tensor self, Tensor other)",
         "The sums of products over the last dimension of each.")
      .composite([](const Tensor& a, const Tensor& b) {
        if (a.dim() == 0 || b.dim() == 0) {
          return a * b;
        }
        require(a.size(-1) == b.size(-1), "inner: the last sizes of {} and {} differ",
                to_string(a.shape()), to_string(b.shape()));
        return contract_listed(a, b, {-1}, {-1});
      });

  define("kron(Tensor self, Tensor other)", "The Kronecker product.").composite(kronecker);

  define("cross(Tensor self, Tensor other, int? dim=None)",
         "The cross product along `dim`, or along the first dimension of size 3.")
      .composite(cross_product);

  define("tensordot(Tensor a, Tensor b, int dims=2)",
         "Contracts the last `dims` dimensions of `a` with the first of `b`.")
      .composite(contract_last);

  define("tensordot(Tensor a, Tensor b, int[] dims_a, int[] dims_b)",
         "Contracts the listed dimensions, pair by pair.")
      .composite([](const Tensor& a, const Tensor& b, const Dims& of_a, const Dims& of_b) {
        return contract_listed(a, b, of_a, of_b);
      });

  define("einsum(str equation, Tensor[] operands)",
         "Sums of products in Einstein's notation, such as `'bij,bjk->bik'`.")
      .composite(evaluate_equation);
});

}  // namespace
}  // namespace hr::ops
