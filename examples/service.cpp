/// Classifies the images of tar and tar.gz shards, round and round, until SIGTERM or SIGINT. It
/// prints a key and a class for each, and the next run goes on with the very next image.
///
///     service FOLDER_OF_SHARDS GRAPH STATE_FILE
#include <headrace/data.h>
#include <headrace/engine.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <fstream>
#include <future>
#include <string>

namespace T = hr::transforms;

namespace {

constexpr std::size_t kModelThreads = 2;

std::atomic<bool> stopping = false;

hr::Pipe images_in(const std::string& folder) {
  return hr::ListDirFiles(folder, {"*.tar", "*.tar.gz"})
      .load_files()
      .read_from_tar()
      .group_by_key()
      .repeat()
      .select({"__key__", "jpg"})
      .decode()
      .map(T::Compose({T::Resize(256), T::CenterCrop(224), T::ToTensor()}), "jpg");
}

void classify(const hr::graph::Interpreter& model, const hr::Value& batch) {
  const hr::Tensor classes = hr::argmax(model.run({batch["jpg"].as_tensor()}).tensor(), 1);
  const std::int64_t* next = classes.data<std::int64_t>();
  for (const hr::Value& key : batch["__key__"].items()) {
    std::printf("%s %ld\n", key.as_string().c_str(), *next++);
  }
  std::fflush(stdout);
}

/// Returns once every batch that the loader has delivered is done, as its state will say.
void serve(hr::DataLoader& loader, const hr::graph::Interpreter& model) {
  std::deque<std::future<void>> running;
  try {
    const hr::CancellationScope scope([] {
      if (stopping) {
        throw hr::Cancelled();
      }
    });
    for (const hr::Value& batch : loader) {
      if (running.size() == kModelThreads) {
        running.front().get();
        running.pop_front();
      }
      running.push_back(std::async(std::launch::async, classify, model, batch));
    }
  } catch (const hr::Cancelled&) {
    // The loader's workers have ended.
  }
  for (std::future<void>& each : running) {
    each.get();
  }
}

void save(const std::string& state, const std::string& path) {
  if (!(std::ofstream(path + ".new") << state << std::flush)) {
    throw std::runtime_error("cannot write " + path + ".new");
  }
  std::filesystem::rename(path + ".new", path);
}

}  // namespace

int main(int count, char** words) try {
  if (count != 4) {
    std::fprintf(stderr, "usage: service FOLDER_OF_SHARDS GRAPH STATE_FILE\n");
    return 2;
  }
  for (const int number : {SIGTERM, SIGINT}) {
    std::signal(number, [](int /*number*/) { stopping = true; });
  }
  const hr::graph::Interpreter model(hr::graph::load(words[2]));
  hr::DataLoader loader(images_in(words[1]),
                        {.batch_size = 8, .num_workers = 2, .on_error = hr::OnError::skip});
  if (std::ifstream saved(words[3]); saved) {
    loader.load_state_dict(std::string(std::istreambuf_iterator<char>(saved), {}));
  }
  serve(loader, model);
  save(loader.state_dict(), words[3]);

  const hr::LoaderStats stats = loader.stats();
  std::fprintf(stderr, "%lu images, %lu skipped. %s\n", stats.samples, stats.skipped,
               stats.bottleneck.c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "service: %s\n", error.what());
  return 1;
}
