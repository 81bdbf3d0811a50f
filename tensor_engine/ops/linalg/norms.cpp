/// Norms of vectors and matrices, and condition numbers.
#include <cmath>
#include <limits>

#include "base/text.h"
#include "tensor_engine/dispatch/autocast.h"
#include "tensor_engine/ops/linalg/matrices.h"

namespace hr::ops {
namespace {

using MaybeDims = std::optional<Dims>;
using MaybeDType = std::optional<DType>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The two dimensions of a matrix norm, which are moved to the end while it is computed.
class Plane {
 public:
  Plane(std::string_view name, const Tensor& a, const Dims& dim, MaybeDType dtype) {
    check_has_matrices(name, a);
    cpu::require_dtype(name, a.dtype(), cpu::kInexact);
    require(dim.size() == 2, "{}: a matrix norm needs two dimensions, not {}", name,
            to_string(dim));
    dims_ = {wrap_dim(dim[0], a.dim()), wrap_dim(dim[1], a.dim())};
    require(dims_[0] != dims_[1], "{}: dim={} names one dimension twice", name, to_string(dim));
    const DType chosen = dtype.value_or(a.dtype());
    require(
        is_complex(chosen) == is_complex(a.dtype()) && promote_types(a.dtype(), chosen) == chosen,
        "{}: dtype={} cannot hold a tensor of {}", name, name_of(chosen), name_of(a.dtype()));
    matrices_ = movedim(to(a, chosen), dims_, {-2, -1});
  }

  const Tensor& matrices() const { return matrices_; }

  Tensor shaped(const Tensor& norms, bool keepdim) const {
    return keepdim ? movedim(per_matrix(norms), {-2, -1}, dims_) : norms;
  }

 private:
  Dims dims_;
  Tensor matrices_;
};

Tensor matrix_norm_of(const std::string& name, const Tensor& a, const Scalar& order,
                      const Dims& dim, bool keepdim, MaybeDType dtype) {
  const Plane plane(name, a, dim, dtype);
  const double p = order.to_double();
  const double kind = std::abs(p);
  require(kind == 1 || kind == 2 || kind == kInfinity,
          "{}: a matrix has no norm of order {}. Use 'fro', 'nuc', 1, 2, inf or their negatives.",
          name, p);
  const Tensor sizes = kind == 2 ? singular_values(name, plane.matrices())
                                 : norm(plane.matrices(), Scalar(1), kind == 1 ? -2 : -1);
  if (sizes.size(-1) == 0 && p > 0) {
    return plane.shaped(sum(sizes, -1), keepdim);
  }
  return plane.shaped(p > 0 ? amax(sizes, -1) : amin(sizes, -1), keepdim);
}

Tensor named_norm_of(const std::string& name, const Tensor& a, const std::string& order,
                     const Dims& dim, bool keepdim, MaybeDType dtype) {
  const Plane plane(name, a, dim, dtype);
  require(order == "fro" || order == "nuc",
          "{}: the order must be a number, 'fro' or 'nuc', not {}", name, quote(order));
  return plane.shaped(order == "fro" ? norm(plane.matrices(), Scalar(2), {-2, -1})
                                     : sum(singular_values(name, plane.matrices()), -1),
                      keepdim);
}

/// The one or two dimensions that a norm of a given order is over.
Dims norm_dims(const Tensor& a, const MaybeDims& dim) {
  require(dim || a.dim() == 1 || a.dim() == 2,
          "linalg.norm: with ord and no dim, expected a vector or a matrix, found shape {}",
          to_string(a.shape()));
  require(!dim || dim->size() == 1 || dim->size() == 2,
          "linalg.norm: dim must name one or two dimensions, not {}", dim ? dim->size() : 0);
  return dim ? *dim : a.dim() == 1 ? Dims{0} : Dims{0, 1};
}

/// `norm_of(a) * norm_of(inverse of a)`, which is infinite if there is no inverse.
template <class Norm>
Tensor condition_by_inverse(const Tensor& a, const Norm& norm_of) {
  check_squares("linalg.cond", a);
  const auto [inverses, info] = linalg::inv_ex(a);
  const Tensor lacking = (info != 0) | ~all(isfinite(inverses), {-2, -1});
  return masked_fill(norm_of(a) * norm_of(masked_fill(inverses, per_matrix(lacking), 0)), lacking,
                     kInfinity);
}

Tensor condition(const Tensor& a, const std::optional<Scalar>& order) {
  const double p = order.value_or(2).to_double();
  if (std::abs(p) != 2) {
    return condition_by_inverse(a, [&](const Tensor& m) {
      return matrix_norm_of("linalg.cond", m, m.size(-1) == 0 ? std::abs(p) : p, {-2, -1}, false,
                            {});
    });
  }
  const Tensor values = singular_values("linalg.cond", a);
  if (values.size(-1) == 0) {
    return sum(values, -1);
  }
  return select(values, -1, p > 0 ? 0 : -1) / select(values, -1, p > 0 ? -1 : 0);
}

const Definitions kDefinitions([] {
  define(
      "linalg.vector_norm(Tensor x, Scalar ord=2, int[]? dim=None, bool keepdim=False, *, DType? "
      "dtype=None)",
      "The norm of the elements along `dim`, taken as a vector.")
      .composite([](const Tensor& x, const Scalar& order, const MaybeDims& dim, bool keepdim,
                    MaybeDType dtype) { return norm(x, order, dim, keepdim, dtype); })
      .autocast(dispatch::kSingleOnGpu);

  define(
      "linalg.matrix_norm(Tensor input, str ord='fro', int[] dim=[-2, -1], bool keepdim=False, *, "
      "DType? dtype=None)",
      "The Frobenius or the nuclear norm, for 'fro' or 'nuc'.")
      .composite([](const Tensor& a, const std::string& order, const Dims& dim, bool keepdim,
                    MaybeDType dtype) {
        return named_norm_of("linalg.matrix_norm", a, order, dim, keepdim, dtype);
      });

  define(
      "linalg.matrix_norm(Tensor input, Scalar ord, int[] dim=[-2, -1], bool keepdim=False, *, "
      "DType? dtype=None)",
      "The largest column sum, singular value or row sum for 1, 2 or inf, and the least if "
      "negated.")
      .composite([](const Tensor& a, const Scalar& order, const Dims& dim, bool keepdim,
                    MaybeDType dtype) {
        return matrix_norm_of("linalg.matrix_norm", a, order, dim, keepdim, dtype);
      });

  define(
      "linalg.norm(Tensor input, Scalar? ord=None, int[]? dim=None, bool keepdim=False, *, DType? "
      "dtype=None)",
      "`vector_norm` over one dimension or without `ord`, and `matrix_norm` over two.")
      .composite([](const Tensor& a, const std::optional<Scalar>& order, const MaybeDims& dim,
                    bool keepdim, MaybeDType dtype) {
        const Dims dims = order || dim ? norm_dims(a, dim) : Dims();
        return order && dims.size() == 2
                   ? matrix_norm_of("linalg.norm", a, *order, dims, keepdim, dtype)
                   : norm(a, order, dim, keepdim, dtype);
      });

  define(
      "linalg.norm(Tensor input, str ord, int[]? dim=None, bool keepdim=False, *, DType? "
      "dtype=None)",
      "`vector_norm` over one dimension or without `ord`, and `matrix_norm` over two.")
      .composite([](const Tensor& a, const std::string& order, const MaybeDims& dim, bool keepdim,
                    MaybeDType dtype) {
        return named_norm_of("linalg.norm", a, order, norm_dims(a, dim), keepdim, dtype);
      });

  define_lapack("linalg.cond(Tensor input, Scalar? p=None)",
                "The norm of a matrix times that of its inverse.")
      .composite(condition);

  define_lapack("linalg.cond(Tensor input, str p)",
                "The norm of a matrix times that of its inverse.")
      .composite([](const Tensor& a, const std::string& order) {
        return condition_by_inverse(a, [&](const Tensor& m) {
          return named_norm_of("linalg.cond", m, order, {-2, -1}, false, {});
        });
      });
});

}  // namespace
}  // namespace hr::ops
