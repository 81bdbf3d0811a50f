#include "loader/data_loader.h"

#include <doctest/doctest.h>
#include <sys/wait.h>

#include <future>
#include <numeric>

#include "base/cancellation.h"
#include "base/error.h"

using hr::Value;

namespace {

class Counter final : public hr::MapPipe {
 public:
  explicit Counter(std::uint64_t size) : size_(size) {}

  std::string describe() const override { return "Counter()"; }
  std::uint64_t size() const override { return size_; }
  Value get(std::uint64_t index, const hr::Place& /*place*/) const override { return index; }

 private:
  std::uint64_t size_;
};

/// A source whose first read lasts until `release` is ready.
class Stuck final : public hr::IterPipe {
 public:
  explicit Stuck(std::shared_future<void> release) : release_(std::move(release)) {}

  std::string describe() const override { return "Stuck()"; }
  std::unique_ptr<hr::Cursor> open(const hr::Run& run) const override {
    hr::announce_reading("far/away.tar");
    release_.wait();
    return hr::open_cursor(nothing_, run);
  }

 private:
  std::shared_future<void> release_;
  Counter nothing_{0};
};

hr::Pipe count_to(std::uint64_t size) {
  return hr::Pipe(std::make_shared<Counter>(size));
}

std::vector<std::int64_t> flat(hr::DataLoader& loader) {
  std::vector<std::int64_t> all;
  for (const Value& batch : loader) {
    const hr::Tensor& numbers = batch.as_tensor();
    all.insert(all.end(), numbers.data<std::int64_t>(),
               numbers.data<std::int64_t>() + numbers.numel());
  }
  return all;
}

std::vector<std::int64_t> flat(hr::DataLoader&& loader) {
  return flat(loader);
}

hr::Pipe random_pipe(hr::Rng& rng) {
  hr::Pipe pipe = count_to(rng.below(300));
  for (std::uint64_t steps = rng.below(6); steps > 0; --steps) {
    switch (rng.below(4)) {
      case 0:
        pipe = pipe.map(
            [](const Value& n, hr::Rng& draws) { return n.as_int() * 7 + draws.below(7); });
        break;
      case 1:
        pipe = pipe.filter([](const Value& n) { return n.as_int() % 5 != 0; });
        break;
      case 2:
        pipe = pipe.shuffle(static_cast<std::int64_t>(1 + rng.below(50)));
        break;
      default:
        pipe = pipe.has_random_access() ? pipe.shuffle() : pipe;
    }
  }
  return pipe;
}

}  // namespace

TEST_CASE("any workers give what reading the pipe on one thread gives") {
  hr::Rng rng(hr::Key(11));
  for (std::uint64_t trial = 0; trial < 40; ++trial) {
    const hr::Pipe pipe = random_pipe(rng);
    const int workers = static_cast<int>(rng.below(5));
    const auto type = trial % 3 == 0 ? hr::WorkerType::process : hr::WorkerType::thread;
    hr::DataLoader loader(pipe, {.batch_size = 1 + rng.below(20),
                                 .num_workers = workers,
                                 .persistent_workers = workers > 0 && trial % 2 == 0,
                                 .seed = trial,
                                 .worker_type = type});
    for (std::uint64_t epoch = 0; epoch < 2; ++epoch) {
      std::vector<std::int64_t> expected;
      for (const Value& sample : pipe.epoch(epoch, trial)) {
        expected.push_back(sample.as_int());
      }
      INFO(pipe.describe());
      CHECK(flat(loader) == expected);
    }
  }
}

TEST_CASE("each epoch is another permutation, and set_epoch returns to one") {
  hr::DataLoader loader(count_to(100), {.batch_size = 7, .shuffle = true, .num_workers = 2});
  const auto first = flat(loader);
  auto second = flat(loader);
  CHECK(first != second);
  loader.set_epoch(0);
  CHECK(flat(loader) == first);
  std::ranges::sort(second);
  CHECK(second == flat(hr::DataLoader(count_to(100))));
  CHECK(loader.size() == 15);
  CHECK(loader.stats().samples == 300);
}

TEST_CASE("samplers, drop_last and collate_fn choose what is delivered") {
  using Numbers = std::vector<std::int64_t>;
  const hr::DistributedSampler second_rank(7, 2, 1, false);
  CHECK(flat(hr::DataLoader(count_to(7), {.sampler = second_rank})) == Numbers{1, 3, 5, 0});
  CHECK(flat(hr::DataLoader(count_to(7), {.batch_sampler = hr::BatchSampler(
                                              second_rank, 3, true)})) == Numbers{1, 3, 5});
  const auto last = [](const hr::List& samples) { return hr::collate({samples.back()}); };
  CHECK(
      flat(hr::DataLoader(count_to(7), {.batch_size = 3, .collate_fn = last, .drop_last = true})) ==
      Numbers{2, 5});
}

TEST_CASE("a program is forked only if it asks for processes or a timeout") {
  hr::DataLoader threads(count_to(100), {.num_workers = 2});
  const auto running = threads.begin();
  CHECK(waitpid(-1, nullptr, WNOHANG) == -1);
  CHECK(threads.explain().find("in 2 threads") != std::string::npos);
  threads.close();

  hr::DataLoader processes(count_to(100), {.num_workers = 2, .timeout = 60});
  const auto forked = processes.begin();
  CHECK(processes.worker_pids().size() == 2);
}

TEST_CASE("an error keeps its type, names its sample, and leaves the iterator usable") {
  const hr::Pipe pipe = count_to(3).map(
      [](const Value& n) { return n.as_int() == 1 ? throw hr::DataError("rotten") : n; });
  hr::DataLoader loader(pipe, {.num_workers = 1, .worker_type = hr::WorkerType::process});
  auto batch = loader.begin();
  CHECK_THROWS_WITH_AS(++batch, "rotten (in sample 1)", hr::DataError);
  CHECK(*(++batch)->as_tensor().data<std::int64_t>() == 2);

  std::vector<std::string> warnings;
  CHECK(flat(hr::DataLoader(pipe, {.on_error = hr::OnError::skip,
                                   .warn = [&](const auto& text) { warnings.push_back(text); }}))
            .size() == 2);
  CHECK(warnings == std::vector<std::string>{"left out sample 1: rotten"});
}

TEST_CASE("a timeout bounds a native read on the order side, and names the file") {
  std::promise<void> release;
  hr::DataLoader loader(hr::Pipe(std::make_shared<Stuck>(release.get_future().share())),
                        {.num_workers = 1, .timeout = 0.5});
  CHECK_THROWS_WITH_AS(loader.begin(),
                       "reading ahead passed the timeout of 0.5 s at 'far/away.tar'",
                       hr::WorkerTimeout);
  CHECK(waitpid(-1, nullptr, WNOHANG) == -1);
  release.set_value();
}

TEST_CASE("options that cannot work are refused when the loader is made") {
  const auto refused = [](const hr::Pipe& pipe, hr::LoaderOptions options) {
    CHECK_THROWS_AS(hr::DataLoader(pipe, std::move(options)), std::invalid_argument);
  };
  refused(count_to(9).batch(2), {});
  refused(count_to(9).batch(2).collate(), {.batch_size = 4});
  refused(count_to(9).shuffle(4), {.shuffle = true});
  refused(count_to(9), {.batch_size = 0});
  refused(count_to(9), {.timeout = 1});
  refused(count_to(9), {.shuffle = true, .sampler = hr::SequentialSampler(9)});
}
