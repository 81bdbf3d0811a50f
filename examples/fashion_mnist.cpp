/// Trains the CNN of fashion_mnist.py without Python. Usage: fashion_mnist [FOLDER [EPOCHS]]
#include <headrace/headrace.h>

#include <chrono>
#include <cstdio>
#include <string>

namespace {

namespace nn = hr::nn;

constexpr std::int64_t kBatch = 128;

nn::Sequential small_cnn() {
  const nn::ConvOptions same{.padding = 1, .bias = false};
  return nn::Sequential(nn::Conv2d(1, 32, 3, same), nn::BatchNorm2d(32), nn::ReLU(true),
                        nn::MaxPool2d(2), nn::Conv2d(32, 64, 3, same), nn::BatchNorm2d(64),
                        nn::ReLU(true), nn::MaxPool2d(2), nn::Flatten(),
                        nn::Linear(64 * 7 * 7, 128), nn::ReLU(true), nn::Dropout(0.25),
                        nn::Linear(128, 10));
}

hr::Tensor images_of(const hr::Value& batch) {
  return hr::contiguous(batch["image"].as_tensor() / 128 - 1, hr::MemoryFormat::channels_last);
}

double accuracy(nn::Module& model, const hr::Pipe& test) {
  const hr::NoGradGuard unrecorded;
  model.eval();
  double right = 0;
  double count = 0;
  for (const hr::Value& batch : hr::DataLoader(test, {.batch_size = 250})) {
    const hr::Tensor& labels = batch["label"].as_tensor();
    right += hr::sum(hr::argmax(model(images_of(batch)), 1) == labels).item().to_double();
    count += static_cast<double>(labels.numel());
  }
  return right / count;
}

void train(const std::string& folder, int epochs) {
  hr::manual_seed(0);
  const hr::Pipe training = hr::datasets::open(folder, {.split = "train"});
  const hr::Pipe test = hr::datasets::open(folder, {.split = "test"});
  hr::DataLoader loader(training.shuffle(), {.batch_size = kBatch});
  nn::Sequential model = small_cnn();
  model.to(hr::MemoryFormat::channels_last);
  hr::optim::AdamW optimizer(model.parameters());
  const auto steps = epochs * static_cast<std::int64_t>(loader.size().value());
  hr::optim::OneCycleLR schedule(optimizer, {.max_lr = 3e-3, .total_steps = steps});

  for (int epoch = 1; epoch <= epochs; ++epoch) {
    const auto start = std::chrono::steady_clock::now();
    model.train();
    for (const hr::Value& batch : loader) {
      optimizer.zero_grad();
      nn::functional::cross_entropy(model(images_of(batch)), batch["label"].as_tensor()).backward();
      optimizer.step();
      schedule.step();
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::printf("epoch %d: %.0f s, test accuracy %.2f%%\n", epoch, taken.count(),
                100 * accuracy(model, test));
    std::fflush(stdout);
  }
}

}  // namespace

int main(int count, char** words) {
  try {
    train(count > 1 ? words[1] : "/usr/share/datasets/fashion-mnist",
          count > 2 ? std::stoi(words[2]) : 3);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "fashion_mnist: %s\n", error.what());
    return 1;
  }
}
