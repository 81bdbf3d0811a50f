/// The native halves of headrace.distributions and headrace.quasirandom.
#include "tensor_engine/distributions/distributions.h"

#include <pybind11/stl.h>

#include <map>
#include <variant>

#include "python/bindings/engine/objects.h"
#include "python/bindings/engine/running.h"
#include "python/bindings/training.h"

namespace hr::python {
namespace {

using namespace distributions;
using quasirandom::SobolEngine;

using Shared = std::shared_ptr<Distribution>;
using Shape = std::vector<std::int64_t>;
using Given = std::variant<Tensor, std::int64_t, double>;
using Maybe = std::optional<Tensor>;

Operand operand_of(const Given& given) {
  return std::visit([](const auto& each) { return Operand(each); }, given);
}

Chances chances_of(const Maybe& probs, const Maybe& logits) {
  return {probs.value_or(Tensor()), logits.value_or(Tensor())};
}

/// Runs `body` on these tensors, without the GIL if they are large or it makes `count` elements.
template <class Body>
Tensor working(const std::vector<Tensor>& tensors, std::int64_t count, const Body& body) {
  std::vector<const TensorImpl*> used;
  for (const Tensor& each : tensors) {
    used.push_back(each.impl().get());
    count = std::max(count, each.numel());
  }
  std::optional<Working> released;
  if (count >= kLongWork) {
    released.emplace(std::move(used));
  }
  return body();
}

template <class T, Tensor (T::*kMethod)() const>
Tensor getter(const Distribution& self) {
  return (dynamic_cast<const T&>(self).*kMethod)();
}

Tensor read(const Distribution& self, const std::string& name) {
  using Multivariate = MultivariateNormal;
  static const std::map<std::string, Tensor (*)(const Distribution&)> kGetters{
      {"mean", getter<Distribution, &Distribution::mean>},
      {"mode", getter<Distribution, &Distribution::mode>},
      {"variance", getter<Distribution, &Distribution::variance>},
      {"stddev", getter<Distribution, &Distribution::stddev>},
      {"entropy", getter<Distribution, &Distribution::entropy>},
      {"probs", getter<Discrete, &Discrete::probs>},
      {"logits", getter<Discrete, &Discrete::logits>},
      {"covariance_matrix", getter<Multivariate, &Multivariate::covariance_matrix>},
      {"precision_matrix", getter<Multivariate, &Multivariate::precision_matrix>},
      {"scale_tril", getter<Multivariate, &Multivariate::scale_tril>},
  };
  return working(self.parameters(), 0, [&] { return kGetters.at(name)(self); });
}

auto at_value(Tensor (Distribution::*method)(const Tensor&) const) {
  return [method](const Distribution& self, const Tensor& value) {
    std::vector<Tensor> used = self.parameters();
    used.push_back(value);
    return working(used, 0, [&] { return (self.*method)(value); });
  };
}

Tensor draw(const Distribution& self, const Shape& sample_shape, bool differentiable) {
  const Ints shape(sample_shape);
  // The draw reports a shape that is negative or too large.
  double count = static_cast<double>(self.parameters().front().numel());
  for (const std::int64_t size : shape) {
    count *= static_cast<double>(size);
  }
  return working(self.parameters(), count >= kLongWork ? kLongWork : 0,
                 [&] { return differentiable ? self.rsample(shape) : self.sample(shape); });
}

template <class T>
Shared of_two(const Given& first, const Given& second, bool validate) {
  return std::make_shared<T>(operand_of(first), operand_of(second), validate);
}

template <class T>
Shared of_chances(const Maybe& probs, const Maybe& logits, bool validate) {
  return std::make_shared<T>(chances_of(probs, logits), validate);
}

void bind_families(py::class_<Distribution, Shared>& type) {
  type.def_static("normal", of_two<Normal>)
      .def_static("uniform", of_two<Uniform>)
      .def_static("gamma", of_two<Gamma>)
      .def_static("beta", of_two<Beta>)
      .def_static("bernoulli", of_chances<Bernoulli>)
      .def_static("categorical", of_chances<Categorical>)
      .def_static("exponential",
                  [](const Given& rate, bool validate) -> Shared {
                    return std::make_shared<Exponential>(operand_of(rate), validate);
                  })
      .def_static("dirichlet",
                  [](const Tensor& concentration, bool validate) -> Shared {
                    return std::make_shared<Dirichlet>(concentration, validate);
                  })
      .def_static(
          "multinomial",
          [](std::int64_t count, const Maybe& probs, const Maybe& logits, bool validate) -> Shared {
            return std::make_shared<Multinomial>(count, chances_of(probs, logits), validate);
          })
      .def_static("multivariate_normal",
                  [](const Tensor& loc, const Maybe& covariance, const Maybe& precision,
                     const Maybe& factor, bool validate) -> Shared {
                    const Tensor none;
                    const Spread spread{covariance.value_or(none), precision.value_or(none),
                                        factor.value_or(none)};
                    return std::make_shared<MultivariateNormal>(loc, spread, validate);
                  });
}

void bind_checks(py::module_& module) {
  py::class_<Constraint>(module, "Constraint")
      .def(py::init([](const std::string& kind, const Given& lower, const Given& upper) {
        return Constraint{Constraint::kind_named(kind), operand_of(lower), operand_of(upper)};
      }))
      .def("event_dim", &Constraint::event_dim)
      .def("check", &Constraint::check)
      .def("describe", &Constraint::describe);
  module.def("require_valid", require_valid);
  module.def("sum_rightmost", sum_rightmost);
  module.def("check_value_shape", [](std::string_view owner, const Tensor& value,
                                     const Shape& batch_shape, const Shape& event_shape) {
    check_value_shape(owner, value, Ints(batch_shape), Ints(event_shape));
  });
}

// It keeps the GIL, which is what lets threads share an engine.
void bind_sobol(py::module_& module) {
  py::class_<SobolEngine>(module, "SobolEngine")
      .def(py::init<std::int64_t, bool, std::optional<std::uint64_t>>())
      .def("draw", &SobolEngine::draw)
      .def("draw_base2", &SobolEngine::draw_base2)
      .def("reset", [](SobolEngine& self) { self.reset(); })
      .def("fast_forward", [](SobolEngine& self, std::int64_t n) { self.fast_forward(n); })
      .def("num_generated", &SobolEngine::num_generated)
      .def("seed", &SobolEngine::seed);
}

void translate(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
  try {
    std::rethrow_exception(thrown);
  } catch (const NotImplemented& error) {
    PyErr_SetString(PyExc_NotImplementedError, error.what());
  }
}

}  // namespace

void bind_distributions(py::module_& module) {
  py::register_local_exception_translator(translate);
  py::class_<Distribution, Shared> type(module, "Distribution");
  type.def("shapes",
           [](const Distribution& self) {
             return std::pair(size_of(self.batch_shape()), size_of(self.event_shape()));
           })
      .def("parameters", &Distribution::parameters)
      .def("read", read)
      .def("expand",
           [](const Distribution& self, const Shape& shape) { return self.expand(Ints(shape)); })
      .def("draw", draw)
      .def("log_prob", at_value(&Distribution::log_prob))
      .def("cdf", at_value(&Distribution::cdf))
      .def("icdf", at_value(&Distribution::icdf))
      .def("enumerate_support", &Distribution::enumerate_support)
      .def("kl_divergence", [](const Distribution& p, const Distribution& q) {
        std::vector<Tensor> used = p.parameters();
        used.insert(used.end(), q.parameters().begin(), q.parameters().end());
        return working(used, 0, [&] { return kl_divergence(p, q); });
      });
  bind_families(type);
  bind_checks(module);
  bind_sobol(module);
}

}  // namespace hr::python
