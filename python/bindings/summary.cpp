/// The writer behind headrace.utils.tensorboard.
#include <pybind11/stl.h>

#include "python/bindings/training.h"
#include "tensor_engine/summary/summary_writer.h"

namespace hr::python {

using summary::SummaryWriter;
using summary::When;

void bind_summary(py::module_& module) {
  using Unlocked = py::call_guard<NoGil>;
  using Numbers = std::vector<double>;
  using MaybeInt = std::optional<std::int64_t>;
  using Text = const std::string&;
  py::class_<When>(module, "When").def(py::init<std::int64_t, std::optional<double>>());
  py::class_<SummaryWriter>(module, "SummaryWriter")
      .def(py::init([](Text log_dir, Text comment, MaybeInt purge_step, Text suffix) {
        const NoGil released;
        return std::make_unique<SummaryWriter>(log_dir,
                                               summary::WriterOptions{comment, purge_step, suffix});
      }))
      .def("log_dir", [](const SummaryWriter& self) { return py::bytes(self.log_dir().native()); })
      .def(
          "add_scalar",
          [](SummaryWriter& self, Text tag, double value, const When& when, std::uint8_t style) {
            self.add_scalar(tag, value, when, static_cast<summary::ScalarStyle>(style));
          },
          Unlocked())
      .def("add_scalars", &SummaryWriter::add_scalars, Unlocked())
      .def("add_image", &SummaryWriter::add_image, Unlocked())
      .def(
          "add_histogram",
          [](SummaryWriter& self, Text tag, const Tensor& values, const When& when,
             const decltype(summary::HistogramOptions::bins)& bins,
             MaybeInt max_bins) { self.add_histogram(tag, values, when, {bins, max_bins}); },
          Unlocked())
      .def(
          "add_histogram_raw",
          [](SummaryWriter& self, Text tag, const std::array<double, 5>& totals,
             const Numbers& limits, const Numbers& counts, const When& when) {
            const auto [min, max, num, sum, squares] = totals;
            self.add_histogram_raw(tag, {min, max, num, sum, squares, limits, counts}, when);
          },
          Unlocked())
      .def("add_text", &SummaryWriter::add_text, Unlocked())
      .def("add_hparams", &SummaryWriter::add_hparams, Unlocked())
      .def("flush", &SummaryWriter::flush, Unlocked())
      .def("close", &SummaryWriter::close, Unlocked());
}

}  // namespace hr::python
