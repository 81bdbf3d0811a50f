/// Streams augmented batches from WebDataset shards, with no Python.
///
///     stream_images FOLDER_OF_SHARDS [EPOCHS]
#include <headrace/data.h>

#include <chrono>
#include <cstdio>
#include <string>

namespace T = hr::transforms;  // NOLINT(readability-identifier-naming): torchvision's custom

namespace {

void stream(const std::string& path, int epochs) {
  const auto train =
      T::Compose({T::RandomResizedCrop(224), T::RandomHorizontalFlip(), T::ToTensor(),
                  T::Normalize({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225})});
  const hr::Pipe pipe = hr::ListDirFiles(path, "*.tar", {.recursive = true})
                            .load_files()
                            .read_from_tar()
                            .group_by_key()
                            .shuffle(10'000)
                            .decode()
                            .map(train, "jpg");

  hr::DataLoader loader(pipe, {.batch_size = 64, .num_workers = hr::usable_cpu_count()});
  std::printf("%s", loader.explain().c_str());
  for (int epoch = 0; epoch < epochs; ++epoch) {
    const auto start = std::chrono::steady_clock::now();
    double images = 0;
    double first_pixels = 0;
    for (const hr::Value& batch : loader) {
      const hr::Tensor& pixels = batch["jpg"].as_tensor();  // float32, [N, 3, 224, 224]
      images += static_cast<double>(pixels.size(0));
      first_pixels += *pixels.data<float>();
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::printf("epoch %d: %.0f images, checksum %.4f, %.0f images/s\n", epoch, images,
                first_pixels, images / taken.count());
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2 || argc > 3) {
    std::fprintf(stderr, "usage: stream_images FOLDER_OF_SHARDS [EPOCHS]\n");
    return 2;
  }
  try {
    stream(argv[1], argc == 3 ? std::stoi(argv[2]) : 1);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "stream_images: %s\n", error.what());
    return 1;
  }
}
