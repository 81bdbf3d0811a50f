#include "cli/sweep.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"
#include "cli/interruption.h"
#include "datapipes/model/ticket.h"

namespace hr::cli {
namespace {

/// Samples travel in chunks of about this size: enough to hide the cost of a hand-over, and few
/// enough to stay in the cache until they are written.
constexpr std::uint64_t kChunkBytes = std::uint64_t{512} << 10;
constexpr std::uint64_t kChunkSamples = 128;
constexpr std::uint64_t kFetchAhead = 256;

struct Chunk {
  std::vector<Visit> visits;
  std::vector<Visited> results;
  /// What stopped the order or the work, after the last result.
  std::exception_ptr error;
};

using ChunkPtr = std::shared_ptr<Chunk>;

class Visits {
 public:
  Visits(const Stage& stage, const SweepOptions& options)
      : stage_(stage), map_(as_map(stage)), options_(options), end_(options.end) {
    if (map_ != nullptr) {
      position_ = expected_ = options.first;
      end_ = std::min(end_, map_->size());
    } else {
      cursor_ = open_cursor(stage, {.epoch = options.epoch, .forgiving = true});
    }
  }

  /// Null at the end.
  ChunkPtr take(std::uint64_t count) {
    auto chunk = std::make_shared<Chunk>();
    try {
      while (chunk->visits.size() < count && position_ < end_) {
        check_cancelled();
        add_one(chunk->visits);
      }
    } catch (const std::exception&) {
      chunk->error = std::current_exception();
      end_ = 0;
    }
    return chunk->visits.empty() && !chunk->error ? nullptr : chunk;
  }

 private:
  std::uint64_t index_at(std::uint64_t position) const {
    return options_.order ? options_.order(position) : position;
  }

  void add_one(std::vector<Visit>& visits) {
    if (map_ != nullptr) {
      for (; options_.reads && expected_ < std::min(end_, position_ + kFetchAhead); ++expected_) {
        map_->expect(index_at(expected_), options_.epoch);
      }
      visits.emplace_back(stage_, options_.epoch, position_, index_at(position_));
    } else if (std::optional<Ticket> ticket = cursor_->next(); !ticket) {
      end_ = 0;
    } else if (position_ >= options_.first) {
      visits.emplace_back(stage_, options_.epoch, position_, position_, std::move(*ticket));
    }
    ++position_;
  }

  const Stage& stage_;
  const MapPipe* map_;
  const SweepOptions& options_;
  std::unique_ptr<Cursor> cursor_;
  std::uint64_t position_ = 0;
  std::uint64_t expected_ = 0;
  std::uint64_t end_;
};

void on_threads(int threads, const std::function<void()>& body) {
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism,
                                    static_cast<std::size_t>(threads));
  tbb::task_arena(threads).execute(body);
}

}  // namespace

Value Visit::sample() const {
  const MapPipe* map = as_map(*stage_);
  return map != nullptr ? map->get(index_, {epoch_, position_}) : redeem(ticket_, epoch_);
}

std::string Visit::name() const {
  const MapPipe* map = as_map(*stage_);
  const std::string name =
      map != nullptr ? map->name(index_, epoch_) : ticket_name(ticket_, epoch_);
  return name.empty() ? "sample " + std::to_string(index_) : name;
}

void sweep(const Stage& stage, const SweepOptions& options,
           const std::function<Visited(const Visit&)>& work) {
  Visits visits(stage, options);
  std::atomic<std::uint64_t> chunk_samples = 1;
  const auto hand_out = [&](tbb::flow_control& flow) {
    const CancellationScope scope(check_signals);
    ChunkPtr chunk = visits.take(chunk_samples);
    if (chunk == nullptr) {
      flow.stop();
    }
    return chunk;
  };
  const auto perform = [&](ChunkPtr chunk) {
    const CancellationScope scope(check_signals);
    std::uint64_t bytes = 1;
    try {
      for (const Visit& visit : chunk->visits) {
        bytes += chunk->results.emplace_back(work(visit)).bytes;
        // Where samples suddenly grow, the rest waits for its turn instead of filling the memory.
        if (bytes > 8 * kChunkBytes) {
          break;
        }
      }
    } catch (const std::exception&) {
      chunk->error = std::current_exception();
      chunk->visits.clear();
    }
    const std::uint64_t count = std::max<std::uint64_t>(chunk->results.size(), 1);
    chunk_samples = std::clamp<std::uint64_t>(kChunkBytes * count / bytes, 1,
                                              std::min(2 * count, kChunkSamples));
    return chunk;
  };
  const auto take_in = [&](const ChunkPtr& chunk) {
    const CancellationScope scope(check_signals);
    for (std::size_t i = 0; i < std::max(chunk->results.size(), chunk->visits.size()); ++i) {
      const Visited result =
          i < chunk->results.size() ? std::move(chunk->results[i]) : work(chunk->visits[i]);
      if (result.then) {
        result.then();
      }
    }
    if (chunk->error) {
      std::rethrow_exception(chunk->error);
    }
  };
  on_threads(options.threads, [&] {
    tbb::parallel_pipeline(
        4 * static_cast<std::size_t>(options.threads),
        tbb::make_filter<void, ChunkPtr>(tbb::filter_mode::serial_in_order, hand_out) &
            tbb::make_filter<ChunkPtr, ChunkPtr>(tbb::filter_mode::parallel, perform) &
            tbb::make_filter<ChunkPtr, void>(tbb::filter_mode::serial_in_order, take_in));
  });
}

void in_parallel(int threads, std::size_t count, const std::function<void(std::size_t)>& work) {
  on_threads(threads, [&] {
    tbb::parallel_for(std::size_t{0}, count, [&](std::size_t number) {
      const CancellationScope scope(check_signals);
      work(number);
    });
  });
}

std::string fault_of(const std::function<void()>& attempt) {
  try {
    attempt();
    return "";
  } catch (const NetworkError&) {
    throw;
  } catch (const DataError& error) {
    return error.what();
  } catch (const FileError& error) {
    return error.what();
  } catch (const TypeError& error) {
    return error.what();
  }
}

}  // namespace hr::cli
