/// What training needs beside the operators: mixed precision, and the formulas of optim/.
#include <pybind11/stl.h>

#include "python/bindings/training.h"
#include "tensor_engine/optim/autocast.h"
#include "tensor_engine/optim/clip.h"
#include "tensor_engine/optim/grad_scaler.h"
#include "tensor_engine/optim/optimizer.h"
#include "tensor_engine/optim/rates.h"

namespace hr::python {
namespace {

namespace rates = optim::rates;

using MomentTuple = std::tuple<std::uint8_t, double, double, double>;

template <class... Settings>
void bind_rate(py::module_& module, const char* name,
               double (*formula)(const optim::Moment&, Settings...)) {
  module.def(name, [formula](const MomentTuple& at, Settings... settings) {
    const auto [move, epoch, rate, base] = at;
    return formula({static_cast<optim::Moment::Move>(move), epoch, rate, base}, settings...);
  });
}

void bind_mixed_precision(py::module_& module) {
  using amp::GradScaler;
  using Tensors = std::vector<Tensor>;
  static constexpr auto kType = [](bool gpu) {
    return (gpu ? Device::cuda() : Device::cpu()).type;
  };
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  static constexpr auto kAddress = [](std::uintptr_t id) { return reinterpret_cast<void*>(id); };
  module.def("autocast_dtype", [](bool gpu) { return get_autocast_dtype(kType(gpu)); });
  module.def("set_autocast_dtype",
             [](std::optional<DType> dtype, bool gpu) { set_autocast_dtype(dtype, kType(gpu)); });
  using Numbers = std::tuple<double, double, double, std::int64_t, std::int64_t>;
  py::class_<GradScaler>(module, "GradScaler")
      .def(py::init([] { return GradScaler(); }))
      .def_property(
          "scaling",
          [](const GradScaler& self) {
            const auto& [scale, growth, backoff, interval, tracker] = self.scaling();
            return Numbers(scale, growth, backoff, interval, tracker);
          },
          [](GradScaler& self, const Numbers& numbers) {
            self.set_scaling(std::apply([](auto... all) { return amp::Scaling{all...}; }, numbers));
          })
      .def("scale", &GradScaler::scale)
      .def("unscale", [](GradScaler& self, std::uintptr_t id,
                         const Tensors& parameters) { self.unscale_(kAddress(id), parameters); })
      .def("admits_step",
           [](GradScaler& self, std::uintptr_t id, const Tensors& parameters) {
             return without_gil([&] { return self.admits_step(kAddress(id), parameters); });
           })
      .def("update", &GradScaler::update);
}

}  // namespace

void bind_optim(py::module_& module) {
  bind_mixed_precision(module);
  module.def("check_optimizer_options", optim::check_options);
  module.def("parameters_to_vector", nn::utils::parameters_to_vector);
  module.def("vector_to_parameters", nn::utils::vector_to_parameters);

  bind_rate(module, "step_rate", rates::step);
  bind_rate(module, "multi_step_rate", rates::multi_step);
  bind_rate(module, "constant_rate", rates::constant);
  bind_rate(module, "linear_rate", rates::linear);
  bind_rate(module, "exponential_rate", rates::exponential);
  bind_rate(module, "polynomial_rate", rates::polynomial);
  bind_rate(module, "cosine_rate", rates::cosine);
  module.def("anneal", rates::anneal);
  module.def("restart_period", rates::restart_period);
  module.def("triangle", rates::triangle);
  module.def("reduced_rate", rates::reduced);
  module.def("one_cycle", [](double epoch, std::int64_t total, double share, bool three_phase,
                             bool curved, double first, double peak, double last) {
    return rates::one_cycle(epoch, {total, share, three_phase, curved}, first, peak, last);
  });
  using Count = std::int64_t;
  using PlateauTuple = std::tuple<bool, bool, double, Count, Count, double, Count, Count>;
  module.def("observe_plateau", [](const PlateauTuple& given, double metric) {
    auto plateau = std::apply([](auto... each) { return rates::Plateau{each...}; }, given);
    const bool falls = rates::observe(plateau, metric);
    return std::tuple(falls, plateau.best, plateau.bad_epochs, plateau.cooling);
  });
}

}  // namespace hr::python
