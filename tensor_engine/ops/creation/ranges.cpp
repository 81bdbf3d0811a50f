/// Tensors of evenly spaced numbers, and grids.
#include <algorithm>
#include <cmath>
#include <complex>

#include "base/text.h"
#include "tensor_engine/core/geometry.h"
#include "tensor_engine/cpu/dtypes.h"
#include "tensor_engine/ops/creation/dtype_of.h"
#include "tensor_engine/ops/creation/generated.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

/// Unsigned, since the distance between two int64 may not fit one.
std::uint64_t whole_steps(std::int64_t start, std::int64_t end, std::int64_t step) {
  const auto from = static_cast<std::uint64_t>(start);
  const auto to = static_cast<std::uint64_t>(end);
  const auto by = static_cast<std::uint64_t>(step);
  if (step > 0 ? end <= start : end >= start) {
    return 0;
  }
  return step > 0 ? (to - from - 1) / by + 1 : (from - to - 1) / -by + 1;
}

Tensor range(const Tensor& out, const Scalar& start, const Scalar& end, const Scalar& step,
             const TensorOptions& options) {
  const bool whole = start.is_integral() && end.is_integral() && step.is_integral();
  const DType dtype = dtype_of(options, out, whole ? DType::int64 : get_default_dtype());
  if (dtype == DType::boolean || is_complex(dtype)) {
    cpu::refuse_dtype("arange", dtype);
  }
  const double first = start.to_double();
  const double last = end.to_double();
  const double by = step.to_double();
  require(by > 0 || by < 0, "arange: the step is {}", by);
  require(std::isfinite(first) && std::isfinite(last) && (by > 0 ? last >= first : last <= first),
          "arange: steps of {} do not lead from {} to {}", by, first, last);
  const double steps =
      whole ? static_cast<double>(whole_steps(start.to_int(), end.to_int(), step.to_int()))
            : std::ceil((last - first) / by);
  require(steps < 0x1p53, "arange: the size {} overflows", steps);
  const auto count = static_cast<std::int64_t>(steps);
  if (is_floating(dtype)) {
    return generated(count, dtype, element::RealSteps{first, by});
  }
  return generated(count, dtype, element::WholeSteps{start.to_int(), step.to_int()});
}

template <class T>
Tensor spaced_as(T start, T end, std::int64_t steps, std::optional<double> base, DType dtype) {
  const T step = steps > 1 ? (end - start) / static_cast<double>(steps - 1) : T();
  const auto last = static_cast<double>(steps - 1);
  const double middle = steps > 1 ? std::floor((last + 1) / 2) : 1;
  const element::Spaced<T> linear{start, steps > 1 ? end : start, step, last, middle};
  return base ? generated(steps, dtype, element::SpacedPowers<T>{*base, linear})
              : generated(steps, dtype, linear);
}

Tensor spaced(std::string_view who, const Tensor& out, const Scalar& start, const Scalar& end,
              std::int64_t steps, std::optional<double> base, const TensorOptions& options) {
  require(steps >= 0, "{}: the number of steps is negative", who);
  const bool complex = is_complex(start.dtype()) || is_complex(end.dtype());
  const DType dtype =
      dtype_of(options, out, complex ? complex_dtype(get_default_dtype()) : get_default_dtype());
  require(!complex || is_complex(dtype), "{}: complex ends need a complex dtype, not {}", who,
          name_of(dtype));
  if (dtype == DType::boolean) {
    cpu::refuse_dtype(who, dtype);
  }
  if (is_complex(dtype)) {
    return spaced_as(start.to_complex(), end.to_complex(), steps, base, dtype);
  }
  // PyTorch cuts the ends to whole numbers first.
  const auto cut = [&](double value) { return is_integral(dtype) ? std::trunc(value) : value; };
  return spaced_as(cut(start.to_double()), cut(end.to_double()), steps, base, dtype);
}

Tensor identity(const Tensor& out, std::int64_t rows, std::int64_t columns,
                const TensorOptions& options) {
  Tensor result = zeros({rows, columns}, {.dtype = dtype_of(options, out)});
  device::fill(Geometry(result).diagonal(0, 0, 1).of(result), 1);
  return result;
}

Tensor triangle_indices(bool lower, std::int64_t rows, std::int64_t columns, std::int64_t offset,
                        const TensorOptions& options) {
  const char* who = lower ? "tril_indices" : "triu_indices";
  constexpr std::int64_t kLargest = std::int64_t{1} << 58;
  require(rows >= 0 && columns >= 0 && rows <= kLargest && columns <= kLargest,
          "{}: a matrix cannot have {} rows and {} columns", who, rows, columns);
  // Row r holds the columns before r + edge, or those from there on. Empty rows are not visited.
  const std::int64_t edge = std::clamp(offset, -rows, columns) + (lower ? 1 : 0);
  const auto cut = [&](std::int64_t row) {
    return std::clamp<std::int64_t>(row + edge, 0, columns);
  };
  const auto width = [&](std::int64_t row) { return lower ? cut(row) : columns - cut(row); };
  const std::int64_t top = lower ? std::clamp<std::int64_t>(1 - edge, 0, rows) : 0;
  const std::int64_t bottom = columns == 0 ? top : lower ? rows : std::min(columns - edge, rows);
  const std::int64_t widest = bottom > top ? std::max(width(top), width(bottom - 1)) : 0;
  require(static_cast<double>(bottom - top) * static_cast<double>(widest) < 0x1p58,
          "{}: the size overflows", who);
  // A rectangle, less the corner that its narrower rows leave.
  const std::int64_t corner = bottom > top ? widest - std::min(width(top), width(bottom - 1)) : 0;
  const std::int64_t count = (bottom - top) * widest - corner * (corner + 1) / 2;
  if (!working_device().is_cpu()) {
    const element::TriangleIndices indices{count,  top,    bottom - top, columns,
                                           widest, corner, lower};
    return view(generated(2 * count, options.dtype.value_or(DType::int64), indices), {2, count});
  }
  const Tensor result = allocate({2, count}, DType::int64);
  auto* next = result.data<std::int64_t>();
  for (std::int64_t row = top; row < bottom; ++row) {
    for (std::int64_t i = 0; i < width(row); ++i, ++next) {
      next[0] = row;
      next[count] = lower ? i : cut(row) + i;
    }
  }
  return device::converted(result, options.dtype.value_or(DType::int64));
}

Tensors grid(const Tensors& tensors, const std::optional<std::string>& indexing) {
  require(!tensors.empty(), "meshgrid: there are no tensors");
  const std::string order = indexing.value_or("ij");
  require(order == "ij" || order == "xy", "meshgrid: indexing is 'ij' or 'xy', not {}",
          quote(order));
  const auto place = [&](std::size_t i) {
    return order == "xy" && tensors.size() > 1 && i < 2 ? 1 - i : i;
  };
  Dims shape;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    require(tensors[i].dim() <= 1, "meshgrid: tensor {} has {} dimensions, but may have one", i,
            tensors[i].dim());
    require(tensors[i].dtype() == tensors[0].dtype(), "meshgrid: the tensors' dtypes differ");
    shape.push_back(tensors[place(i)].numel());
  }
  Tensors grids;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    Dims line = shape;
    std::ranges::fill(line, 1);
    line[place(i)] = tensors[i].numel();
    grids.push_back(expand(view(tensors[i], line), shape));
  }
  return grids;
}

const Definitions kDefinitions([] {
  define("arange(Scalar end, *, Options options)", "The numbers from 0 up to `end`, without it.")
      .writer([](const Tensor& out, const Scalar& end, const TensorOptions& options) {
        return range(out, 0, end, 1, options);
      })
      .anywhere();
  define("arange(Scalar start, Scalar end, *, Options options)",
         "The numbers from `start` up to `end`, without it.")
      .writer([](const Tensor& out, const Scalar& start, const Scalar& end,
                 const TensorOptions& options) { return range(out, start, end, 1, options); })
      .anywhere();
  define("arange(Scalar start, Scalar end, Scalar step, *, Options options)",
         "The numbers from `start` towards `end`, without it, `step` apart.")
      .writer(range)
      .anywhere();
  define("linspace(Scalar start, Scalar end, int steps, *, Options options)",
         "Evenly spaced numbers from `start` to `end`, with both.")
      .writer([](const Tensor& out, const Scalar& start, const Scalar& end, std::int64_t steps,
                 const TensorOptions& options) {
        return spaced("linspace", out, start, end, steps, std::nullopt, options);
      })
      .anywhere();
  define("logspace(Scalar start, Scalar end, int steps, float base=10.0, *, Options options)",
         "`base` to the power of evenly spaced numbers.")
      .writer([](const Tensor& out, const Scalar& start, const Scalar& end, std::int64_t steps,
                 double base, const TensorOptions& options) {
        return spaced("logspace", out, start, end, steps, base, options);
      })
      .anywhere();
  define("eye(int n, *, Options options)", "The identity matrix.")
      .writer([](const Tensor& out, std::int64_t n, const TensorOptions& options) {
        return identity(out, n, n, options);
      })
      .anywhere();
  define("eye(int n, int m, *, Options options)",
         "A matrix with ones on its diagonal and zeros elsewhere.")
      .writer(identity)
      .anywhere();
  define("tril_indices(int row, int col, int offset=0, *, Options options)",
         "The rows and the columns of a matrix's lower triangle.")
      .kernel([](std::int64_t row, std::int64_t col, std::int64_t offset,
                 const TensorOptions& options) {
        return triangle_indices(true, row, col, offset, options);
      })
      .anywhere();
  define("triu_indices(int row, int col, int offset=0, *, Options options)",
         "The rows and the columns of a matrix's upper triangle.")
      .kernel([](std::int64_t row, std::int64_t col, std::int64_t offset,
                 const TensorOptions& options) {
        return triangle_indices(false, row, col, offset, options);
      })
      .anywhere();
  define("meshgrid(Tensor[] tensors, *, str? indexing=None) -> Tensor[]",
         "Each vector, spread over the grid that they span.")
      .composite(grid);
  define("cartesian_prod(Tensor[] tensors)",
         "Every choice of one element from each vector, as rows.")
      .composite([](const Tensors& tensors) {
        for (const Tensor& tensor : tensors) {
          require(tensor.dim() == 1, "cartesian_prod: expected vectors, found the shape {}",
                  to_string(tensor.shape()));
        }
        return tensors.size() == 1 ? tensors[0] : flatten(stack(meshgrid(tensors), -1), 0, -2);
      });
});

}  // namespace
}  // namespace hr::ops
