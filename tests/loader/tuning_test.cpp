/// The loader's timing, its diagnosis and its tuning.
#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <sstream>

#include "base/cpu_count.h"
#include "base/stage_clock.h"
#include "datapipes/codecs/json.h"
#include "loader/data_loader.h"
#include "loader/stats/diagnosis.h"
#include "loader/stats/timeline.h"
#include "loader/stats/timing_budget.h"
#include "loader/tuning/tuner.h"

using hr::Value;

namespace {

constexpr std::uint64_t kMegabyte = 1 << 20;

/// A loop that takes `demand` batches a second at most, from workers that each make 10 as long as
/// there are no more of them than `useful`.
struct Machine {
  int cores = 64;
  int useful = 1000;
  double demand = 1e9;
  std::uint64_t memory = UINT64_MAX / 2;

  static std::uint64_t used_by(const hr::Setting& setting) {
    return kMegabyte *
           static_cast<std::uint64_t>(setting.workers * (110 + 10 * setting.prefetch_factor));
  }

  /// Every setting that the tuner goes through.
  std::vector<hr::Setting> run(hr::Tuner& tuner, int observations) const {
    std::vector<hr::Setting> settings;
    for (int i = 0; i < observations; ++i) {
      const hr::Setting now = tuner.setting();
      const double supply = 10.0 * std::min(now.workers, useful);
      const double rate = std::min(supply, demand);
      tuner.observe({rate, 1 - rate / demand, rate / supply, 0, 10 * kMegabyte, 100 * kMegabyte,
                     memory - std::min(memory, used_by(now)), cores});
      settings.push_back(tuner.setting());
    }
    return settings;
  }
};

int most_workers(const std::vector<hr::Setting>& settings) {
  return std::ranges::max(settings, {}, &hr::Setting::workers).workers;
}

class Counter final : public hr::MapPipe {
 public:
  std::string describe() const override { return "Counter()"; }
  std::uint64_t size() const override { return 600; }
  Value get(std::uint64_t index, const hr::Place& /*place*/) const override { return index; }
};

void spin(std::int64_t nanoseconds) {
  const std::int64_t end = hr::monotonic_nanoseconds() + nanoseconds;
  while (hr::monotonic_nanoseconds() < end) {
  }
}

template <class Write>
Value written_by(const Write& write) {
  std::string folder = std::filesystem::temp_directory_path() / "trace-XXXXXX";
  REQUIRE(mkdtemp(folder.data()) != nullptr);
  write(folder + "/trace.json");
  std::stringstream text;
  text << std::ifstream(folder + "/trace.json").rdbuf();
  CHECK(std::filesystem::remove_all(folder) == 2);
  return hr::decode_json(text.str(), "the trace")["traceEvents"];
}

}  // namespace

TEST_CASE("tuning grows to the cores, and follows a quota that falls") {
  hr::Tuner tuner(2);
  const auto settings = Machine{.cores = 200}.run(tuner, 50);
  CHECK(settings[7].workers == 200);
  CHECK(most_workers(settings) == 200);
  CHECK(tuner.setting() == hr::Setting{200, 2});
  CHECK(Machine{.cores = 3}.run(tuner, 1).back().workers == 3);
}

TEST_CASE("tuning keeps enough workers for the loop, and not many more") {
  hr::Tuner tuner(2);
  Machine{}.run(tuner, 20);
  const auto settings = Machine{.demand = 95}.run(tuner, 200);
  CHECK(std::ranges::min(settings, {}, &hr::Setting::workers).workers >= 10);
  CHECK(tuner.setting().workers <= 19);
}

TEST_CASE("workers that bring nothing are given up, and tried ever more rarely") {
  hr::Tuner tuner(2);
  const auto settings = Machine{.useful = 4}.run(tuner, 300);
  CHECK(most_workers(settings) == 8);
  CHECK(std::ranges::count(settings, 8, &hr::Setting::workers) <= 7);
}

TEST_CASE("tuning never passes the memory, and gives back when there is less") {
  for (std::uint64_t megabytes = 300; megabytes < 8000; megabytes += 370) {
    hr::Tuner tuner(2);
    const Machine roomy{.memory = megabytes * kMegabyte};
    const auto settings = roomy.run(tuner, 60);
    CHECK(Machine::used_by({most_workers(settings), 2}) < roomy.memory);
    CHECK(Machine::used_by(tuner.setting()) + 400 * kMegabyte > roomy.memory);
    const Machine tight{.memory = roomy.memory / 2};
    tight.run(tuner, 20);
    CHECK(Machine::used_by(tuner.setting()) <= tight.memory);
  }
}

TEST_CASE(
    "a loop that waits while the workers idle gets a longer queue, unless the order is slow") {
  hr::Tuner tuner(3);
  hr::Observation seen{.waiting = 0.3, .busy = 0.4, .ordering = 0.95, .most_workers = 8};
  tuner.observe(seen);
  CHECK(tuner.setting() == hr::Setting{1, 3});
  seen.ordering = 0.1;
  for (const int expected : {6, 12, 16, 16}) {
    tuner.observe(seen);
    CHECK(tuner.setting() == hr::Setting{1, expected});
  }
}

TEST_CASE("a budget times every slow event, and of quick ones few that stand for all") {
  for (const std::int64_t each : {500, 20'000, 1'000'000}) {
    hr::TimingBudget budget(true);
    budget.restart(0);
    constexpr std::int64_t kEvents = 200'000;
    std::int64_t timed = 0;
    std::int64_t counted = 0;
    std::int64_t spanned = 0;
    for (std::int64_t event = 1; event <= kEvents; ++event) {
      if (const std::int64_t weight = budget.due(); weight > 0) {
        ++timed;
        counted += weight;
        spanned += budget.pay(event * each, 300);
      }
    }
    CHECK(spanned == counted * each);
    CHECK(timed * 300 < counted * each / 400);
    CHECK((each == 1'000'000 ? timed == counted : counted > kEvents - 2100));
  }
}

TEST_CASE("a scope's time is not counted for the scope around it") {
  const int stage = 0;
  const std::vector<const void*> stages = {&stage};
  const std::int64_t start = hr::monotonic_nanoseconds();
  hr::StageClock clock(stages);
  {
    const hr::Timed outer(&stage);
    const hr::Timed inner(hr::Activity::decode);
    const hr::Timed unknown(&stages);
    spin(2'000'000);
  }
  const std::vector<std::int64_t> times = clock.nanoseconds();
  const std::int64_t decode = times[static_cast<std::size_t>(hr::Activity::decode)];
  CHECK(decode >= 2'000'000);
  CHECK(times.at(hr::kActivities) + decode <= hr::monotonic_nanoseconds() - start);
}

TEST_CASE("the sentence names what to change") {
  const hr::Findings busy{.totals = {.loop = 10,
                                     .waited = 6,
                                     .work = 39,
                                     .capacity = 40,
                                     .tasks = 100,
                                     .calls = 100,
                                     .epochs = 1},
                          .setup = {.workers = 4, .prefetch_factor = 2, .processes = true},
                          .cores = 4,
                          .stage = "decode",
                          .stage_share = 0.62};
  const auto says = [&](const char* words, const auto& change) {
    hr::Findings found = busy;
    change(found);
    const std::string sentence = hr::diagnose(found);
    CHECK_MESSAGE(sentence.find(words) != std::string::npos, sentence);
    CHECK(sentence.find(". ") == std::string::npos);
  };
  says("60% of its time, most of all on decode (62% of the work), with every core busy",
       [](auto&) {});
  says("Too few", [](auto& it) { it.totals = {}; });
  says("change nothing", [](auto& it) { it.totals.waited = 0.2; });
  says("only for the first batch", [](auto& it) { it.totals.starting = 5.9; });
  says("raise num_workers to 16", [](auto& it) { it.cores = 16; });
  says("raise num_workers to 16, unless", [](auto& it) { it.on_core = 0.25; });
  says("num_workers=\"auto\"", [](auto& it) { it.setup.workers = 0; });
  says("prefetch_factor to 4", [](auto& it) { it.totals.work = 12; });
  says("larger batch_size", [](auto& it) { it.totals.work = 0.001; });
  says("Python objects", [](auto& it) { it.totals.converting = 5; });
  says("faster disk", [](auto& it) { it.stage = "read"; });
  says("more workers will not help", [](auto& it) {
    it.totals.work = 12;
    it.totals.order = 9;
  });
  says("persistent_workers=True", [](auto& it) {
    it.totals.epochs = 5;
    it.totals.starting = 4;
  });
  says("worker_type=\"process\"", [](auto& it) {
    it.setup = {.workers = 4, .foreign = true};
    it.on_core = 0.25;
  });
}

TEST_CASE("a timeline keeps the latest spans, and writes any name") {
  hr::Timeline timeline;
  constexpr auto kMost = static_cast<std::int64_t>(hr::Timeline::kMostSpans);
  for (std::int64_t i = 0; i < kMost + 5; ++i) {
    timeline.add({i * 1000, 1500, hr::Timeline::kFirstWorker + 3, 0});
  }
  const Value events =
      written_by([&](const std::string& path) { timeline.write(path, {"\"\\\xff{}"}); });
  REQUIRE(events.items().size() == hr::Timeline::kMostSpans + 2);
  CHECK(events[1]["args"]["name"].as_string() == "worker 3");
  CHECK(events[2]["name"].as_string() == "\"\\\\xff{}");
  CHECK(events[2]["ts"].as_double() == 5);
  CHECK(events[2]["dur"].as_double() == 1.5);
  CHECK(events.items().back()["ts"].as_double() == kMost + 4);
}

TEST_CASE("any workers give the same batches, and account for a stage's time") {
  const hr::Pipe pipe = hr::Pipe(std::make_shared<Counter>()).shuffle().map([](Value sample) {
    spin(400'000);
    return sample;
  });
  std::optional<hr::List> expected;
  for (const auto& [workers, type] : {std::pair(0, hr::WorkerType::automatic),
                                      {hr::kAutoWorkers, hr::WorkerType::thread},
                                      {hr::kAutoWorkers, hr::WorkerType::process}}) {
    hr::DataLoader loader(pipe, {.batch_size = 10, .num_workers = workers, .worker_type = type});
    hr::List batches;
    for (const Value& batch : loader) {
      batches.push_back(batch);
    }
    CHECK((batches == expected.value_or(batches)));
    expected = batches;

    const hr::LoaderStats stats = loader.stats();
    CHECK(stats.stages.at(0).name == "map(<function>)");
    CHECK(stats.stages.at(0).seconds > 0.1);
    CHECK(stats.wait_share > 0);
    CHECK(stats.num_workers <= hr::usable_cpu_count());
    CHECK((stats.num_workers == 0) == (workers == 0));
    std::set<std::string> names;
    const Value events = written_by([&](const std::string& path) { loader.trace(path); });
    for (const Value& event : events.items()) {
      names.insert(event["name"].as_string());
    }
    for (const char* name : {"start", "wait", "order", "task", "map(<function>)", "collate"}) {
      CHECK_MESSAGE(names.contains(name), name);
    }
  }
}
