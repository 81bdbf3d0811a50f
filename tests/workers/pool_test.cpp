#include "workers/pool.h"

#include <doctest/doctest.h>
#include <sys/wait.h>

#include <csignal>
#include <future>
#include <set>
#include <thread>

#include "base/error.h"
#include "value/error_value.h"
#include "workers/mapping.h"
#include "workers/process_pool.h"
#include "workers/relay_pool.h"
#include "workers/slab_allocator.h"

using namespace std::chrono_literals;
using hr::Value;

namespace {

/// A task is [command, number].
class Obedient final : public hr::Worker {
 public:
  explicit Obedient(int index) : index_(index) {}

  Value run(Value task, const hr::TaskContext& context) override {
    const std::string& command = task[0].as_string();
    context.at(7);
    if (command == "fill") {
      const hr::Tensor filled = hr::Tensor::empty({50'000}, hr::DType::int64, context.allocator());
      std::fill_n(filled.data<std::int64_t>(), filled.numel(), task[1].as_int());
      return filled;
    }
    if (command == "throw") {
      throw hr::DataError("as told");
    }
    if (command == "die") {
      raise(SIGKILL);
    }
    if (command == "resist") {
      std::signal(SIGTERM, SIG_IGN);
      std::this_thread::sleep_for(1h);
    }
    while (command == "loop") {
      std::this_thread::sleep_for(1ms);
      context.at(8);
    }
    return command == "who" ? Value(index_) : task[1];
  }

 private:
  int index_;
};

std::unique_ptr<hr::Worker> obedient(const hr::WorkerIdentity& identity) {
  return std::make_unique<Obedient>(identity.index);
}

std::unique_ptr<hr::Pool> make_pool(bool processes, int workers) {
  return processes
             ? hr::process_pool(obedient, {.workers = workers})
             : hr::thread_pool(obedient, workers, 5s, std::make_shared<hr::SlabAllocator>(false));
}

std::future<hr::Outcome> submit(hr::Pool& pool, const char* command, Value argument = {},
                                int worker = hr::kAnyWorker, std::uint64_t group = 0) {
  auto promise = std::make_shared<std::promise<hr::Outcome>>();
  pool.submit({hr::list_of(command, std::move(argument)), worker, group,
               [promise](hr::Outcome outcome) { promise->set_value(std::move(outcome)); }});
  return promise->get_future();
}

template <class Condition>
void await(Condition condition) {
  for (int i = 0; i < 20'000 && !condition(); ++i) {
    std::this_thread::sleep_for(1ms);
  }
  REQUIRE(condition());
}

hr::Failure await_failure(const hr::Pool& pool) {
  await([&] { return pool.failure().has_value(); });
  return pool.failure().value_or(hr::Failure());
}

/// A far worker that starts, and then answers every task with `reply`.
class Distant final : public hr::Relay {
 public:
  explicit Distant(Reply reply) : reply_(std::move(reply)) {}

  void send(const std::string& /*task*/) override { busy_ = true; }
  Reply poll() override { return busy_ ? reply_ : Reply{Reply::Kind::answered}; }

 private:
  Reply reply_;
  bool busy_ = false;
};

hr::Failure failure_after(const hr::Relay::Reply& reply) {
  const std::unique_ptr<hr::Pool> pool = hr::relay_pool(
      [reply](int /*index*/) { return std::make_unique<Distant>(reply); }, {.timeout = 10ms});
  submit(*pool, "who");
  return await_failure(*pool);
}

bool has_children() {
  return waitpid(-1, nullptr, WNOHANG) != -1;
}

}  // namespace

TEST_CASE("both pools keep one contract") {
  bool processes = false;
  SUBCASE("threads") {}
  SUBCASE("processes") {
    processes = true;
  }
  std::unique_ptr<hr::Pool> pool = make_pool(processes, 3);

  std::vector<std::future<hr::Outcome>> futures;
  futures.reserve(60);
  for (int i = 0; i < 60; ++i) {
    futures.push_back(submit(*pool, "fill", i));
  }
  std::vector<hr::Tensor> kept;
  for (std::size_t i = 0; i < futures.size(); ++i) {
    const hr::Tensor tensor = futures[i].get().result.as_tensor();
    if (i % 5 == 0) {
      kept.push_back(tensor);
    }
  }

  for (const int worker : {2, 0, 1, 2}) {
    CHECK(submit(*pool, "who", {}, worker).get().result.as_int() == worker);
  }

  CHECK_THROWS_WITH_AS(hr::throw_captured(submit(*pool, "throw").get().error), "as told",
                       hr::DataError);

  // Far more than a socket holds, in both directions.
  const std::string large(3'000'000, 'x');
  CHECK(submit(*pool, "echo", large).get().result.as_string() == large);

  auto running = submit(*pool, "loop", {}, 0, 9);
  auto waiting = submit(*pool, "echo", 1, 0, 9);
  await([&] { return pool->standings()[0].item == 8; });
  pool->cancel(9);
  CHECK_THROWS_AS(hr::throw_captured(running.get().error), hr::Cancelled);
  CHECK_THROWS_AS(waiting.get(), std::future_error);
  CHECK(submit(*pool, "echo", 2, 0).get().result.as_int() == 2);

  pool.reset();
  CHECK_FALSE(has_children());
  for (std::size_t i = 0; i < kept.size(); ++i) {
    const std::int64_t* data = kept[i].data<std::int64_t>();
    CHECK(std::count(data, data + 50'000, 5 * i) == 50'000);
  }
}

TEST_CASE("large shared memory starts where a huge page does, whatever was mapped before it") {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  std::vector<std::unique_ptr<hr::Mapping>> held;
  for (const std::size_t size : {kHugePage, kHugePage + 1, 3 * kHugePage - 4096, 2 * kHugePage}) {
    const hr::UniqueFd file = hr::memory_file("test", size);
    const hr::Mapping& writer = *held.emplace_back(std::make_unique<hr::Mapping>(file.get(), size));
    const hr::Mapping& reader = *held.emplace_back(std::make_unique<hr::Mapping>(file.get(), size));
    CHECK(reinterpret_cast<std::uintptr_t>(writer.data()) % kHugePage == 0);
    CHECK(reinterpret_cast<std::uintptr_t>(reader.data()) % kHugePage == 0);
    writer.populate(size);
    writer.data()[size - 1] = std::byte{7};
    CHECK(reader.data()[size - 1] == std::byte{7});
  }
}

TEST_CASE("a slab is used again once its tensor has died") {
  for (const bool processes : {false, true}) {
    const auto pool = make_pool(processes, 1);
    const auto address = [&] {
      return submit(*pool, "fill", 1).get().result.as_tensor().raw_data();
    };
    std::set<const std::byte*> addresses;
    for (int i = 0; i < 50; ++i) {
      addresses.insert(address());
    }
    CHECK(addresses.size() <= 3);
  }
}

TEST_CASE("a timeout kills the worker and says where it stood") {
  const auto pool = hr::process_pool(obedient, {.workers = 2, .timeout = 500ms});
  submit(*pool, "resist", 42, 1);
  const hr::Failure failure = await_failure(*pool);
  CHECK(failure.kind == hr::Failure::Kind::timeout);
  CHECK(failure.standing.worker == 1);
  CHECK(failure.standing.item == 7);
  CHECK(failure.standing.task == hr::list_of("resist", 42));
  pool->close();
  CHECK_FALSE(has_children());
}

TEST_CASE("a worker that ignores SIGTERM is killed at the join deadline") {
  const auto pool = hr::process_pool(obedient, {.workers = 1, .join_timeout = 400ms});
  submit(*pool, "resist");
  await([&] { return pool->standings()[0].item == 7 && pool->pids()[0] != 0; });
  const int pid = pool->pids()[0];
  const auto start = std::chrono::steady_clock::now();
  pool->close();
  CHECK(std::chrono::steady_clock::now() - start >= 400ms);
  CHECK(kill(pid, 0) == -1);
}

TEST_CASE("a task that kills twice fails the pool, however many restarts are left") {
  const auto pool = hr::process_pool(obedient, {.workers = 2, .max_restarts = 10});
  submit(*pool, "die");
  const hr::Failure failure = await_failure(*pool);
  CHECK(failure.repeated);
  CHECK(failure.cause.starts_with("was killed by SIGKILL"));
  CHECK(pool->take_restarts() == 1);
}

TEST_CASE("a worker that cannot start fails either pool with its own error") {
  const hr::Work refuse = [](const auto&) -> std::unique_ptr<hr::Worker> {
    throw std::out_of_range("no");
  };
  CHECK_THROWS_AS(hr::throw_captured(await_failure(*hr::process_pool(refuse, {})).error),
                  std::out_of_range);
  CHECK_THROWS_AS(hr::throw_captured(await_failure(*hr::thread_pool(refuse, 1, 5s, nullptr)).error),
                  std::out_of_range);
}

TEST_CASE("a resized pool loses no task, and gives none to a worker that is not wanted") {
  for (const bool processes : {false, true}) {
    const std::unique_ptr<hr::Pool> pool =
        processes ? hr::process_pool(obedient, {.workers = 4, .at_first = 1})
                  : hr::thread_pool(obedient, 4, 5s, std::make_shared<hr::SlabAllocator>(false), 1);
    CHECK(pool->standings().size() == 1);
    std::vector<std::future<hr::Outcome>> filled;
    for (const int workers : {4, 2, 3, 1, 4, 1, 4, 2}) {
      pool->resize(workers);
      const Value last = submit(*pool, "who", {}, workers - 1).get().result;
      CHECK(last.as_int() == workers - 1);
      for (int i = 0; i < 10; ++i) {
        CHECK(submit(*pool, "who").get().result.as_int() < workers);
      }
      for (int i = 0; i < 10; ++i) {
        filled.push_back(submit(*pool, "fill", filled.size()));
      }
    }
    await([&] { return pool->standings().size() == 2; });
    for (std::size_t i = 0; i < filled.size(); ++i) {
      const hr::Tensor tensor = filled[i].get().result.as_tensor();
      CHECK(tensor.data<std::int64_t>()[49'999] == i);
    }
    CHECK(!pool->failure());
    CHECK(pool->take_restarts() == 0);
  }
}

TEST_CASE("a far worker that is only slow is not said to be lost") {
  const hr::Failure slow = failure_after({});
  CHECK(slow.kind == hr::Failure::Kind::timeout);
  CHECK(slow.cause.empty());
  const hr::Failure lost =
      failure_after({hr::Relay::Reply::Kind::lost, hr::Buffer::copy_of("its node died")});
  CHECK(lost.kind == hr::Failure::Kind::death);
  CHECK(lost.cause == "was lost (its node died)");
}
