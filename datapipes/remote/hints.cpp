#include "datapipes/remote/hints.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <thread>
#include <tuple>
#include <utility>

#include "datapipes/remote/disk_cache.h"
#include "datapipes/remote/forking.h"
#include "datapipes/remote/shared_fetch.h"

namespace hr::remote {
namespace {

// Note [Hints]
// Hinted ranges are joined into spans, which stand in a line, as long as they are large. Those
// within kBudget of the line's start are fetched. A span leaves when all that was hinted in it has
// been read. Since a hint may be wrong, it also leaves when reading has got half the budget past
// it, or when nothing has been read for a minute.

constexpr std::uint64_t kBudget = std::uint64_t{256} << 20;
/// What a span counts for at least, and if it is a file of unknown size.
constexpr std::uint64_t kLeastCost = std::uint64_t{8} << 10;
constexpr std::uint64_t kGuessedCost = std::uint64_t{128} << 10;
constexpr std::size_t kMostSpans = 100'000;
/// The headers and padding between two members of a tar.
constexpr std::uint64_t kGap = 2048;
constexpr std::chrono::seconds kLife{60};

struct Span {
  explicit Span(Range range) : fetch(std::move(range), start_cached) {}

  SharedFetch fetch;
  /// The start and end of each range that is still to be read.
  std::map<std::uint64_t, std::uint64_t> wanted;
  std::uint64_t place = 0;
  std::uint64_t cost = 0;
  bool started = false;
};
using SpanPtr = std::shared_ptr<Span>;

class Hints {
 public:
  void add(std::vector<Range> ranges, bool complete) {
    const std::scoped_lock lock(mutex_);
    std::ranges::move(ranges, std::back_inserter(loose_));
    used_at_ = Clock::now();
    if (complete) {
      join_loose();
    }
    if (!running_) {
      start_thread("headrace-hints", [this] { run(); });
      running_ = true;
    }
    changed_.notify_one();
  }

  SpanPtr find(const Range& range) {
    const std::scoped_lock lock(mutex_);
    if (!loose_.empty()) {
      join_loose();
      changed_.notify_one();
    }
    return holder_of(range);
  }

  /// Notes that `span` has been read from `start` to `end`.
  void consume(Span& span, std::uint64_t start, std::uint64_t end) {
    const std::scoped_lock lock(mutex_);
    used_at_ = Clock::now();
    auto it = span.wanted.upper_bound(start);
    it = it == span.wanted.begin() ? it : std::prev(it);
    while (it != span.wanted.end() && it->first < end) {
      it = it->second > start && it->second <= end ? span.wanted.erase(it) : std::next(it);
    }
    if (span.wanted.empty()) {
      remove(span.place);
    }
    while (!line_.empty() && line_.begin()->first + kBudget / 2 < span.place) {
      remove(line_.begin()->first);
    }
    if (can_start()) {
      changed_.notify_one();
    }
  }

 private:
  using Key = std::tuple<std::string, std::uint64_t, std::uint64_t>;

  SpanPtr holder_of(const Range& range) const {
    auto it =
        by_url_.upper_bound(std::tuple(std::string_view(range.url), range.offset, UINT64_MAX));
    // Spans seldom overlap.
    for (int tries = 0; tries < 4 && it != by_url_.begin(); ++tries) {
      const Range& held = (--it)->second->fetch.range();
      if (held.url != range.url) {
        break;
      }
      if (range.end() <= held.end() &&
          (held.version.empty() || range.version.empty() || held.version == range.version)) {
        return it->second;
      }
    }
    return nullptr;
  }

  void join_loose() {
    std::vector<Range> fresh;
    for (Range& range : std::exchange(loose_, {})) {
      if (const SpanPtr span = holder_of(range)) {
        span->wanted.emplace(range.offset, range.end());
      } else {
        fresh.push_back(std::move(range));
      }
    }
    std::vector<std::size_t> order(fresh.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t i) {
      return std::tie(fresh[i].url, fresh[i].version, fresh[i].offset);
    });
    // By the first hint of each, so that what is needed first is asked for first.
    std::map<std::size_t, SpanPtr> spans;
    for (std::size_t i = 0; i < order.size();) {
      Range joined = fresh[order[i]];
      std::size_t first = order[i];
      std::map<std::uint64_t, std::uint64_t> wanted;
      for (; i < order.size() && adjoins(joined, fresh[order[i]]); ++i) {
        const Range& range = fresh[order[i]];
        joined.length = std::max(joined.end(), range.end()) - joined.offset;
        wanted.emplace(range.offset, range.end());
        first = std::min(first, order[i]);
      }
      (spans[first] = std::make_shared<Span>(std::move(joined)))->wanted = std::move(wanted);
    }
    for (const auto& [first, span] : spans) {
      line_up(span);
    }
  }

  static bool adjoins(const Range& joined, const Range& next) {
    return next.url == joined.url && next.version == joined.version &&
           next.offset <= joined.end() + kGap && next.end() - joined.offset <= kLargestRequest;
  }

  void line_up(const SpanPtr& span) {
    const Range& range = span->fetch.range();
    const bool unknown = range.length == kLargestRequest && range.version.empty();
    span->cost = unknown ? kGuessedCost : std::max(range.length, kLeastCost);
    span->place = std::exchange(line_end_, line_end_ + span->cost);
    line_.emplace(span->place, span);
    by_url_.emplace(Key(range.url, range.offset, span->place), span);
    if (line_.size() > kMostSpans) {
      remove(line_.begin()->first);
    }
  }

  void remove(std::uint64_t place) {
    if (const auto node = line_.extract(place)) {
      const Span& span = *node.mapped();
      by_url_.erase(Key(span.fetch.range().url, span.fetch.range().offset, place));
      held_ -= span.started ? span.cost : 0;
    }
  }

  bool can_start() const { return held_ < kBudget && line_.lower_bound(next_) != line_.end(); }

  /// Starting a request may wait for credentials, which is why it is done on a thread.
  void run() {
    std::unique_lock lock(mutex_);
    while (changed_.wait_until(lock, used_at_ + kLife, [this] {
      return can_start() || !loose_.empty();
    }) || Clock::now() < used_at_ + kLife) {
      if (can_start()) {
        SpanPtr span = line_.lower_bound(next_)->second;
        next_ = span->place + 1;
        span->started = true;
        held_ += span->cost;
        lock.unlock();
        start(*std::exchange(span, nullptr));
        lock.lock();
      } else if (!loose_.empty()) {
        lock.unlock();
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        lock.lock();
        join_loose();
      }
    }
    while (!line_.empty()) {
      remove(line_.begin()->first);
    }
    running_ = false;
  }

  static void start(Span& span) {
    try {
      span.fetch.start();
    } catch (const std::exception&) {
      // Whoever reads it will start it again.
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  bool running_ = false;
  Clock::time_point used_at_;
  std::vector<Range> loose_;
  std::map<std::uint64_t, SpanPtr> line_;
  std::map<Key, SpanPtr, std::less<>> by_url_;
  std::uint64_t line_end_ = 0;
  /// The place from which on no span has been started, and the cost of those that have.
  std::uint64_t next_ = 0;
  std::uint64_t held_ = 0;
};

class PartOfSpan final : public Fetch {
 public:
  PartOfSpan(SpanPtr span, const Range& range)
      : span_(std::move(span)), offset_(range.offset), length_(range.length) {}

  Piece get() override {
    Piece piece;
    try {
      piece = span_->fetch.get();
    } catch (const std::exception&) {
      process_wide<Hints>().consume(*span_, offset_, offset_ + length_);
      throw;
    }
    const std::size_t all = piece.bytes.size();
    const std::size_t lead = std::min(offset_ - span_->fetch.range().offset, all);
    const Buffer part = piece.bytes.slice(lead, std::min(length_, all - lead));
    // A member that is kept must not hold its neighbours in memory.
    piece.bytes = part.size() < all / 2 ? Buffer::copy_of(part.view()) : part;
    process_wide<Hints>().consume(*span_, offset_,
                                  lead + part.size() == all ? UINT64_MAX : offset_ + length_);
    return piece;
  }

 private:
  SpanPtr span_;
  std::uint64_t offset_;
  std::uint64_t length_;
};

}  // namespace

void hint(std::vector<Range> ranges, bool complete) {
  process_wide<Hints>().add(std::move(ranges), complete);
}

std::unique_ptr<Fetch> hinted(const Range& range) {
  SpanPtr span = process_wide<Hints>().find(range);
  return span == nullptr ? nullptr : std::make_unique<PartOfSpan>(std::move(span), range);
}

}  // namespace hr::remote
