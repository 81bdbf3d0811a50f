/// Fourier transforms and summaries, through the C++ interface.
#include <doctest/doctest.h>

#include <array>
#include <complex>
#include <numbers>

#include "base/fourier.h"
#include "base/protobuf.h"
#include "datapipes/formats/records/tfrecord_framing.h"
#include "tensor_engine/api/fft_operators.h"
#include "tensor_engine/engine.h"
#include "tensor_engine/summary/summary_writer.h"
#include "tests/datapipes/scratch_files.h"

namespace hr {
namespace {

using Complex = std::complex<double>;

Complex by_definition(const std::vector<double>& signal, std::size_t frequency) {
  Complex sum;
  for (std::size_t i = 0; i < signal.size(); ++i) {
    const auto turns = static_cast<double>(i * frequency) / static_cast<double>(signal.size());
    sum += signal[i] * std::polar(1.0, -2 * std::numbers::pi * turns);
  }
  return sum;
}

TEST_CASE("a real line of any length has the spectrum of the definition, and comes back") {
  std::vector<double> signal;
  for (int length = 1; length <= 80; ++length) {
    signal.push_back(std::sin(length * length));
    std::vector<Complex> spectrum(signal.size() / 2 + 1);
    std::vector<double> back(signal.size());
    auto* parts = reinterpret_cast<double*>(spectrum.data());
    fourier_transform({.length = length, .kind = FourierKind::from_real, .source_step = 1},
                      std::array{FourierLine<double>{signal.data(), parts}});
    fourier_transform(
        {.length = length, .kind = FourierKind::to_real, .inverse = true, .target_step = 1},
        std::array{FourierLine<double>{parts, back.data()}});
    double error = 0;
    for (std::size_t i = 0; i < signal.size(); ++i) {
      error += std::abs(spectrum[i / 2] - by_definition(signal, i / 2));
      error += std::abs(back[i] / length - signal[i]);
    }
    CHECK_MESSAGE(error < 1e-10, length);
  }
}

TEST_CASE("an orthonormal transform keeps the energy, and so its gradient") {
  manual_seed(1);
  const Tensor x = randn({6, 37}, {}, {.dtype = DType::float64, .requires_grad = true});
  sum(square(abs(fft::fftn(x, {}, {}, "ortho")))).backward();
  CHECK(allclose(x.grad(), x * 2));
  CHECK(allclose(fft::irfft(fft::rfft(x), 37), x));
}

TEST_CASE("a message has the bytes of the examples in protobuf's guide") {
  CHECK(Proto().integer(1, 150).bytes() == "\x08\x96\x01");
  CHECK(Proto().text(2, "testing").bytes() == "\x12\x07testing");
  CHECK(Proto().message(3, Proto().integer(1, 150)).bytes() == "\x1a\x03\x08\x96\x01");
}

TEST_CASE("a summary writer adds one record for each event, and none for a bad one") {
  const testing::ScratchFiles files;
  summary::SummaryWriter writer(files.root());
  writer.add_scalar("loss", 0.5, {.step = 1});
  writer.add_images("batch", rand({9, 1, 4, 4}));
  writer.add_histogram("weights", randn({100}), {}, {.bins = "auto"});
  writer.add_hparams({{"depth", 3}, {"bias", true}, {"name", "small"}}, {{"top1", 0.9}}, {}, ".");
  CHECK_THROWS_AS(writer.add_text("\xff", "text"), std::invalid_argument);
  CHECK_THROWS_AS(writer.add_image("none", Tensor()), std::invalid_argument);

  RecordStream stream(File::at(std::filesystem::directory_iterator(files.root())->path()));
  std::vector<std::string> events;
  while (const std::optional<Buffer> record = stream.next()) {
    events.emplace_back(data_of_record(*record).view());
  }
  REQUIRE(events.size() == 8);
  CHECK(events[0].ends_with("brain.Event:2"));
  CHECK(events[1].ends_with(Proto().text(1, "loss").float32(2, 0.5F).bytes()));
  CHECK(events[5].find(Proto().text(3, "small").bytes()) != std::string::npos);
}

}  // namespace
}  // namespace hr
