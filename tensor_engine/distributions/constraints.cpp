#include "tensor_engine/distributions/constraints.h"

#include "tensor_engine/api/linalg_operators.h"
#include "tensor_engine/distributions/kit.h"

namespace hr::distributions {
namespace {

using Kind = Constraint::Kind;

/// The name and the description of each kind, in their order.
constexpr auto kTexts = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"real", "a real number"},
    {"boolean", "0 or 1"},
    {"greater_than", "greater than {0}"},
    {"greater_than_eq", "at least {0}"},
    {"less_than", "less than {1}"},
    {"interval", "from {0} to {1}"},
    {"half_open_interval", "from {0} to below {1}"},
    {"integer_interval", "an integer from {0} to {1}"},
    {"integer_greater_than", "an integer of at least {0}"},
    {"real_vector", "a vector of real numbers"},
    {"simplex", "a vector of shares that are not negative and add up to 1"},
    {"one_hot", "a vector of zeros with a single 1"},
    {"multinomial", "a vector of counts that add up to no more than {1}"},
    {"square", "a square matrix"},
    {"symmetric", "a symmetric matrix"},
    {"lower_triangular", "a lower triangular matrix"},
    {"lower_cholesky", "a lower triangular matrix with a positive diagonal"},
    {"positive_definite", "a symmetric, positive definite matrix"},
});

std::string text_of(const Tensor& number) {
  const Scalar value = number.item();
  if (value.is_integral()) {
    return fmt::format("{}", value.to_int());
  }
  if (number.dtype() == DType::float64) {
    return fmt::format("{}", value.to_double());
  }
  return fmt::format("{}", static_cast<float>(value.to_double()));
}

std::string bound_text(const Operand& bound, std::string_view otherwise) {
  return bound.tensor().numel() == 1 ? text_of(bound.tensor()) : std::string(otherwise);
}

Tensor is_whole(const Tensor& value) {
  return is_floating(value.dtype()) ? value % 1 == 0
                                    : ones_like(value, {DType::boolean, value.device()});
}

Tensor check_matrices(Kind kind, const Tensor& value) {
  const bool is_square = value.size(-1) == value.size(-2);
  if (kind == Kind::lower_triangular || kind == Kind::lower_cholesky) {
    const Tensor lower = all(tril(value) == value, {-2, -1});
    return kind == Kind::lower_cholesky ? lower & all(diagonal(value, 0, -2, -1) > 0, -1) : lower;
  }
  if (kind == Kind::square || !is_square) {
    return full(leading(value.shape(), 2), is_square, {.dtype = DType::boolean});
  }
  Tensor symmetric = all(isclose(value, transpose(value, -2, -1), 1e-5, 1e-6), {-2, -1});
  if (kind == Kind::symmetric) {
    return symmetric;
  }
  const Tensor wide = to(value, promote_types(value.dtype(), DType::float32));
  return symmetric & (std::get<1>(linalg::cholesky_ex(wide)) == 0);
}

}  // namespace

Kind Constraint::kind_named(std::string_view name) {
  for (std::size_t i = 0; i < kTexts.size(); ++i) {
    if (kTexts[i].first == name) {
      return static_cast<Kind>(i);
    }
  }
  refuse("there is no constraint named '{}'", name);
}

std::int64_t Constraint::event_dim() const {
  return kind >= Kind::square ? 2 : kind >= Kind::real_vector ? 1 : 0;
}

Tensor Constraint::check(const Tensor& value) const {
  if (value.dim() < event_dim()) {
    refuse("a value that is to be {} needs {} dimensions or more, but has the shape {}", describe(),
           event_dim(), to_string(value.shape()));
  }
  const NoGradGuard unrecorded;
  switch (kind) {
    case Kind::real:
      return ~isnan(value);
    case Kind::boolean:
      return (value == 0) | (value == 1);
    case Kind::greater_than:
      return value > lower;
    case Kind::greater_than_eq:
      return value >= lower;
    case Kind::less_than:
      return value < upper;
    case Kind::interval:
      return (value >= lower) & (value <= upper);
    case Kind::half_open_interval:
      return (value >= lower) & (value < upper);
    case Kind::integer_interval:
      return is_whole(value) & (value >= lower) & (value <= upper);
    case Kind::integer_greater_than:
      return is_whole(value) & (value >= lower);
    case Kind::real_vector:
      return ~any(isnan(value), -1);
    case Kind::simplex:
      return all(value >= 0, -1) &
             (abs(sum(value, -1, false, DType::float64) - 1) <
              std::max(1e-6, is_floating(value.dtype()) ? limits_of(value.dtype()).epsilon : 0));
    case Kind::one_hot:
      return all((value == 0) | (value == 1), -1) & (sum(value, -1) == 1);
    case Kind::multinomial:
      return all(value >= 0, -1) & (sum(value, -1) <= upper);
    default:
      return check_matrices(kind, value);
  }
}

std::string Constraint::describe() const {
  const std::string low = bound_text(lower, "its lower bound");
  const std::string high = bound_text(upper, "its upper bound");
  return fmt::format(fmt::runtime(kTexts.at(static_cast<std::size_t>(kind)).second), low, high);
}

void Constraint::enforce(std::string_view owner, std::string_view argument,
                         const Tensor& value) const {
  const Tensor valid = check(value);
  if (!all(valid).item().to_bool()) {
    require_valid(owner, argument, event_dim() == 0 ? expand(value, valid.shape()) : value, valid,
                  describe());
  }
}

void require_valid(std::string_view owner, std::string_view argument, const Tensor& value,
                   const Tensor& valid, std::string_view wanted) {
  if (all(valid).item().to_bool()) {
    return;
  }
  const Tensor first = select(nonzero(valid == 0), 0, 0);
  Dims place;
  Tensor found = value.shape() == valid.shape() ? detach(value) : Tensor();
  for (std::int64_t i = 0; i < valid.dim(); ++i) {
    place.push_back(select(first, 0, i).item().to_int());
    found = found.defined() ? select(found, 0, place[i]) : found;
  }
  refuse("{}: {} must be {}, but {} is {}", owner, argument, wanted,
         place.empty() ? "it" : std::string(argument) + to_string(place),
         found.defined() ? text_of(found) : "not");
}

}  // namespace hr::distributions
