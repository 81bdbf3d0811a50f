#include "loader/resume/bookmark.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace hr {
namespace {

using Runs = std::map<std::uint64_t, std::uint64_t>;

/// Joined where they touch, and without what lies before `done`.
Runs tidied(const Runs& runs, std::uint64_t done) {
  Runs joined;
  for (const auto& [first, end] : runs) {
    if (!joined.empty() && first <= joined.rbegin()->second) {
      joined.rbegin()->second = std::max(joined.rbegin()->second, end);
    } else if (end > done) {
      joined.emplace(first, end);
    }
  }
  return joined;
}

std::uint64_t count_in(const Value& value) {
  if (value.as_int() < 0) {
    throw std::out_of_range("a count is negative");
  }
  return static_cast<std::uint64_t>(value.as_int());
}

}  // namespace

bool Position::is_ahead(std::uint64_t number) const {
  const auto after = ahead.upper_bound(number);
  return after != ahead.begin() && number < std::prev(after)->second;
}

Value Position::pack() const {
  if (mark.error) {
    std::rethrow_exception(mark.error);
  }
  List runs;
  for (const auto& [first, end] : ahead) {
    runs.push_back(list_of(first, end));
  }
  return Dict{{"batches", mark.batches},
              {"samples", mark.samples},
              {"cursor", mark.cursor},
              {"ahead", runs},
              {"start", start},
              {"seen", seen},
              {"bad", bad},
              {"workers", workers},
              {"turn", turn}};
}

Position Position::unpack(const Value& packed) {
  try {
    Position position{
        .mark = {count_in(packed["batches"]), count_in(packed["samples"]), packed["cursor"]},
        .start = count_in(packed["start"]),
        .seen = count_in(packed["seen"]),
        .bad = count_in(packed["bad"]),
        .workers = packed["workers"].items(),
        .turn = count_in(packed["turn"])};
    for (const Value& run : packed["ahead"].items()) {
      position.ahead.emplace(count_in(run[0]), count_in(run[1]));
    }
    return position;
  } catch (const std::logic_error& error) {
    throw DataError(std::string("the state's position is damaged: ") + error.what());
  }
}

void Bookmark::add(Delivery delivery) {
  const std::scoped_lock lock(mutex_);
  position_.seen += delivery.seen;
  position_.bad += delivery.bad;
  if (!delivery.dataset.is_none()) {
    const auto worker = static_cast<std::size_t>(delivery.worker);
    position_.workers.resize(std::max(position_.workers.size(), worker + 1));
    std::swap(position_.workers[worker], delivery.dataset);
    position_.turn = worker + 1;
  }
  if (const auto next = runs_.find(delivery.mark.batches); next != runs_.end()) {
    std::swap(delivery.mark, next->second);
    runs_.erase(next);
  }
  const auto after = runs_.lower_bound(delivery.first);
  if (delivery.first == position_.mark.batches) {
    std::swap(position_.mark, delivery.mark);
  } else if (after != runs_.begin() && std::prev(after)->second.batches == delivery.first) {
    std::swap(std::prev(after)->second, delivery.mark);
  } else {
    runs_.emplace(delivery.first, std::move(delivery.mark));
  }
}

Position Bookmark::position() const {
  const std::scoped_lock lock(mutex_);
  Position position = position_;
  for (const auto& [first, mark] : runs_) {
    position.ahead[first] = std::max(position.ahead[first], mark.batches);
  }
  position.ahead = tidied(position.ahead, position.mark.batches);
  return position;
}

Bookmark::Phase Bookmark::phase() const {
  const std::scoped_lock lock(mutex_);
  return phase_;
}

void Bookmark::enter(Phase phase) {
  const std::scoped_lock lock(mutex_);
  phase_ = std::max(phase_, phase);
}

}  // namespace hr
