/// libjpeg-turbo alone, decoding the crops of a recipe and doing nothing with them.
/// Usage: bare_jpeg train|val THREADS IMAGES, with one path a line on stdin.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <iostream>
#include <random>
#include <string>
#include <thread>
#include <vector>

// It needs <cstdio> first.
#include <jpeglib.h>

namespace {

struct Crop {
  JDIMENSION top;
  JDIMENSION left;
  JDIMENSION height;
  JDIMENSION width;
};

Crop centred(double height, double width, double crop_height, double crop_width) {
  const auto whole = [](double length) { return static_cast<JDIMENSION>(std::lround(length)); };
  const JDIMENSION rows = std::max(whole(crop_height), 1U);
  const JDIMENSION columns = std::max(whole(crop_width), 1U);
  return {(whole(height) - rows) / 2, (whole(width) - columns) / 2, rows, columns};
}

/// As RandomResizedCrop draws it.
Crop random_crop(JDIMENSION height, JDIMENSION width, std::mt19937& rng) {
  using Uniform = std::uniform_real_distribution<double>;
  using Place = std::uniform_int_distribution<JDIMENSION>;
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double area = Uniform(0.08, 1)(rng) * height * width;
    const double ratio = std::exp(Uniform(std::log(0.75), -std::log(0.75))(rng));
    const auto rows = static_cast<JDIMENSION>(std::lround(std::sqrt(area / ratio)));
    const auto columns = static_cast<JDIMENSION>(std::lround(std::sqrt(area * ratio)));
    if (rows > 0 && columns > 0 && rows <= height && columns <= width) {
      return {Place(0, height - rows)(rng), Place(0, width - columns)(rng), rows, columns};
    }
  }
  return centred(height, width, std::min<double>(height, width / 0.75),
                 std::min<double>(width, height / 0.75));
}

void decode(jpeg_decompress_struct& info, bool train, std::mt19937& rng,
            std::vector<JSAMPLE>& pixels) {
  jpeg_read_header(&info, TRUE);
  info.out_color_space = info.num_components == 4 ? JCS_CMYK : JCS_EXT_RGBA;
  jpeg_start_decompress(&info);
  const double edge = std::min(info.image_height, info.image_width) * 224.0 / 256;
  Crop crop = train ? random_crop(info.image_height, info.image_width, rng)
                    : centred(info.image_height, info.image_width, edge, edge);
  jpeg_crop_scanline(&info, &crop.left, &crop.width);
  jpeg_skip_scanlines(&info, crop.top);
  pixels.resize(std::max(pixels.size(), std::size_t{4} * crop.width));
  JSAMPROW row = pixels.data();
  while (info.output_scanline < crop.top + crop.height) {
    jpeg_read_scanlines(&info, &row, 1);
  }
  jpeg_abort_decompress(&info);
}

void work(const std::vector<std::string>& paths, bool train, std::atomic<long>& left,
          unsigned seed) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct info{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&info);
  std::mt19937 rng(seed);
  std::vector<char> bytes;
  std::vector<JSAMPLE> pixels;
  for (long number = --left; number >= 0; number = --left) {
    std::ifstream file(paths[static_cast<std::size_t>(number) % paths.size()], std::ios::ate);
    const auto size = static_cast<std::size_t>(file.tellg());
    bytes.resize(std::max(bytes.size(), size));
    file.seekg(0).read(bytes.data(), static_cast<std::streamsize>(size));
    jpeg_mem_src(&info, reinterpret_cast<unsigned char*>(bytes.data()), size);
    decode(info, train, rng, pixels);
  }
  jpeg_destroy_decompress(&info);
}

/// Unlike getrusage's, it does not start from the parent's.
double peak_megabytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024 / 1e6;
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> paths;
  for (std::string line; std::getline(std::cin, line);) {
    paths.push_back(line);
  }
  const long workers = argc == 4 ? std::strtol(argv[2], nullptr, 10) : 0;
  const long images = argc == 4 ? std::strtol(argv[3], nullptr, 10) : 0;
  if (workers < 1 || images < 1 || paths.empty()) {
    return 2;
  }
  const bool train = std::string(argv[1]) == "train";
  std::atomic<long> left = images;
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t used = std::clock();
  std::vector<std::thread> threads(static_cast<std::size_t>(workers));
  for (unsigned i = 0; i < threads.size(); ++i) {
    threads[i] = std::thread([&, i] { work(paths, train, left, i); });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::printf(R"({"rate": %f, "cpu_ms": %f, "peak_mb": %f, "version": %d})",
              images / seconds.count(), 1000.0 * (std::clock() - used) / CLOCKS_PER_SEC / images,
              peak_megabytes(), LIBJPEG_TURBO_VERSION_NUMBER);
  return 0;
}
