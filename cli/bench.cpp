/// `headrace bench`.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <ctime>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/samples.h"
#include "cli/terminal.h"
#include "datapipes/model/ticket.h"
#include "datapipes/transforms/transforms.h"
#include "loader/data_loader.h"
#include "value/object.h"

namespace hr::cli {
namespace {

using Clock = std::chrono::steady_clock;

struct Rate {
  double samples_per_second = 0;
  /// The share of that time for which the process was on a core, summed over its threads.
  double cores = 0;
  /// What a loader said of itself.
  std::string bottleneck = {};
};

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  Rate rate(std::uint64_t samples) const {
    const double busy = static_cast<double>(std::clock() - start_ticks_) / CLOCKS_PER_SEC;
    return {static_cast<double>(samples) / seconds(), busy / seconds()};
  }

 private:
  Clock::time_point start_ = Clock::now();
  std::clock_t start_ticks_ = std::clock();
};

/// The first field of the first sample that is an image, or "".
std::string image_field(const Pipe& dataset) {
  const std::optional<Value> sample = next_value(*open_cursor(*dataset.stage(), {Key()}), Key());
  if (!sample) {
    throw Error("the dataset has no sample.");
  }
  for (const auto& [field, value] : sample->fields()) {
    if (const std::optional<File> file = file_of(*sample, field, value);
        file && is_image_field(field, *file)) {
      return field;
    }
  }
  return "";
}

/// The pipes that each do one step more than the last.
struct Ladder {
  std::vector<std::pair<std::string, Pipe>> steps;
  std::string recipe;
  bool stacks = false;
};

Ladder ladder_of(const Pipe& dataset, std::int64_t size) {
  constexpr std::int64_t kBuffer = 1000;
  const Pipe shuffled = dataset.has_random_access() ? dataset.shuffle() : dataset.shuffle(kBuffer);
  Ladder ladder;
  ladder.recipe = dataset.has_random_access() ? "shuffle()" : fmt::format("shuffle({})", kBuffer);
  ladder.recipe += ".decode()";
  ladder.steps.emplace_back(
      "read", shuffled.map([](Value sample) { return materialized(std::move(sample)); }));
  const std::string field = image_field(dataset);
  if (field.empty()) {
    ladder.steps.emplace_back("decode", shuffled.decode().map([](Value sample) {
      return materialized(std::move(sample));
    }));
    return ladder;
  }
  namespace t = transforms;
  const t::Compose train({t::RandomResizedCrop(size), t::RandomHorizontalFlip(), t::ToTensor(),
                          t::Normalize({0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F})});
  // Where images are of several formats, the field's name varies.
  const Pipe images = shuffled.decode().to_tuple(field + ";jpg;jpeg;png;webp").map(train, 0);
  ladder.steps.emplace_back("decode and transform", images);
  ladder.recipe += fmt::format(", RandomResizedCrop({}), flip, normalize", size);
  ladder.stacks = true;
  return ladder;
}

/// How fast the order alone can hand out samples.
Rate order_rate(const Pipe& pipe, double seconds) {
  const Stopwatch watch;
  std::uint64_t samples = 0;
  for (std::uint64_t epoch = 0; watch.seconds() < seconds; ++epoch) {
    const std::unique_ptr<Cursor> cursor =
        open_cursor(*pipe.stage(), {.epoch = Key(epoch), .forgiving = true});
    while (cursor->next() && (++samples % 64 != 0 || watch.seconds() < seconds)) {
      check_cancelled();
    }
  }
  return watch.rate(samples);
}

Rate loader_rate(const Pipe& pipe, bool stacks, int workers, const BenchArguments& arguments) {
  LoaderOptions options{.batch_size = arguments.batch_size,
                        .num_workers = workers,
                        .persistent_workers = workers > 0,
                        .on_error = OnError::skip,
                        .warn = [](const std::string& /*message*/) {}};
  if (!stacks) {
    options.collate_fn = [](List samples) { return Value(std::move(samples)); };
  }
  DataLoader loader(pipe, options);
  // From the start, since batches that were prefetched before a later one would count for nothing.
  const Stopwatch watch;
  while (true) {
    for (auto batch = loader.begin(); batch != DataLoader::end(); ++batch) {
      check_cancelled();
      if (watch.seconds() >= arguments.seconds) {
        LoaderStats stats = loader.stats();
        Rate rate = watch.rate(stats.samples);
        rate.bottleneck = std::move(stats.bottleneck);
        return rate;
      }
    }
  }
}

std::string rate_text(const Rate& rate) {
  return with_commas(static_cast<std::uint64_t>(rate.samples_per_second));
}

}  // namespace

Report bench(const Input& input, const BenchArguments& arguments) {
  const datasets::Dataset dataset = open_input(input);
  if (!std::ranges::all_of(stages_of(*dataset.stage()), &Stage::replayable)) {
    throw std::invalid_argument("bench needs a source that can be read again");
  }
  const Ladder ladder = ladder_of(dataset, arguments.size);
  std::vector<int> counts = arguments.workers;
  if (counts.empty()) {
    counts.push_back(0);
    for (int count = 1; count < input.threads; count *= 2) {
      counts.push_back(count);
    }
    counts.push_back(input.threads);
  }
  std::ranges::sort(counts);
  Progress progress("Measuring", counts.size() + 2);
  const auto measured = [&](const Rate& rate) {
    progress.advance();
    return rate;
  };

  Report report;
  report.text = fmt::format("{}, batches of {}\n\nworkers    samples/s   cores\n", ladder.recipe,
                            arguments.batch_size);
  std::vector<Rate> rates;
  List rows;
  for (const int count : counts) {
    const Rate& rate = rates.emplace_back(
        measured(loader_rate(ladder.steps.back().second, ladder.stacks, count, arguments)));
    rows.emplace_back(Dict{{"num_workers", count},
                           {"samples_per_second", rate.samples_per_second},
                           {"cores", rate.cores}});
    report.text += fmt::format("{:>7} {:>12} {:>7.1f}\n", count, rate_text(rate), rate.cores);
  }
  // The fewest workers that come near the best. With none, loading would not overlap training.
  const Rate best = std::ranges::max(rates, {}, &Rate::samples_per_second);
  const auto enough = std::ranges::find_if(rates, [&](const Rate& rate) {
    return rate.samples_per_second >= 0.95 * best.samples_per_second;
  });
  const int workers = std::max(counts[static_cast<std::size_t>(enough - rates.begin())], 1);

  const Rate order = measured(order_rate(ladder.steps.front().second, arguments.seconds / 4));
  const Rate read = measured(loader_rate(ladder.steps.front().second, false, workers, arguments));
  const std::string& last = ladder.steps.back().first;
  // A step limits the whole if it takes more than half of the whole's time.
  const auto limits = [&](const Rate& step) {
    return step.samples_per_second < 2 * best.samples_per_second;
  };
  const std::string limit = limits(order) ? "order" : limits(read) ? "read" : last;
  const char* advice =
      limit == "order"  ? "One thread finds the samples, so more workers will not help. Plain tar "
                          "or tar.zst shards from headrace convert will."
      : limit == "read" ? "Put the data on a faster disk, or into shards with headrace convert."
      : ladder.stacks   ? "It scales with cores. headrace convert --resize makes it cheaper."
                        : "It scales with cores.";
  report.text += fmt::format(
      "\nup to and with              samples/s\n{:<24} {:>12}\n{:<24} {:>12}\n{:<24} {:>12}\n\n"
      "The limit is: {}. {}\nThe fastest loader says: {}\nUse: DataLoader(pipe, batch_size={}, "
      "num_workers={}, "
      "persistent_workers=True)\n",
      "order", rate_text(order), "read", rate_text(read), last, rate_text(best), limit, advice,
      best.bottleneck, arguments.batch_size, workers);
  report.facts = {{"recipe", ladder.recipe},
                  {"throughput", std::move(rows)},
                  {"stages", Dict{{"order", order.samples_per_second},
                                  {"read", read.samples_per_second},
                                  {last, best.samples_per_second}}},
                  {"slowest_stage", limit},
                  {"bottleneck", best.bottleneck},
                  {"settings", Dict{{"batch_size", arguments.batch_size},
                                    {"num_workers", workers},
                                    {"persistent_workers", true}}}};
  return report;
}

}  // namespace hr::cli
