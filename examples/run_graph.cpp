/// Runs a saved classifier on the lite runtime, and prints a line of logits for each image.
///
/// Usage: run_graph GRAPH IMAGES COUNT CHANNELS HEIGHT WIDTH, where IMAGES holds raw float32.
#include <headrace/lite.h>

#include <cstdio>
#include <fstream>
#include <string>

namespace {

void run(const std::vector<std::string>& arguments) {
  const hr::graph::Interpreter model(hr::graph::load(arguments.at(0)));
  hr::Dims shape;
  for (std::size_t i = 2; i < arguments.size(); ++i) {
    shape.push_back(std::stoll(arguments[i]));
  }
  const hr::Tensor images = hr::Tensor::empty(shape, hr::DType::float32);
  std::ifstream file(arguments.at(1), std::ios::binary);
  if (!file.read(reinterpret_cast<char*>(images.raw_data()),
                 static_cast<std::streamsize>(images.nbytes()))) {
    throw hr::DataError(arguments[1] + " does not hold that many numbers");
  }
  const hr::Tensor logits = model.run({images}).tensor().contiguous();
  for (std::int64_t i = 0; i < logits.numel(); ++i) {
    std::printf("%.9g%c", logits.data<float>()[i], (i + 1) % logits.size(-1) == 0 ? '\n' : ' ');
  }
}

}  // namespace

int main(int count, char** arguments) {
  try {
    run({arguments + 1, arguments + count});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "run_graph: %s\n", error.what());
    return 1;
  }
}
