#include "tensor_engine/distributed/rpc/ledger.h"

#include <algorithm>

#include "tensor_engine/distributed/rpc/message.h"

namespace hr::distributed::rpc {

Ledger::Ledger(int owner, int world_size)
    : owner_(owner), lost_(static_cast<std::size_t>(world_size)) {}

void Ledger::made(std::int64_t id, int by) {
  entries_[id].made = true;
  count(id, {kHeld, by}, 1);
}

void Ledger::lent(std::int64_t id, int from, int to) {
  count(id, {from, to}, 1);
}

void Ledger::got(std::int64_t id, int from, int to) {
  count(id, {kHeld, to}, 1);
  count(id, {from, to}, -1);
}

void Ledger::dropped(std::int64_t id, int by) {
  count(id, {kHeld, by}, -1);
}

void Ledger::lost(int dead, int witness) {
  lost_[witness].insert(dead);
  const std::set<int>& all_dead = lost_[owner_];
  for (int worker = 0; worker < std::ssize(lost_); ++worker) {
    if (!all_dead.contains(worker) && !std::ranges::includes(lost_[worker], all_dead)) {
      return;
    }
  }
  struck_ = all_dead;
  for (auto at = entries_.begin(); at != entries_.end();) {
    auto& [id, entry] = *at;
    std::erase_if(entry.counts, [this](const auto& each) { return is_struck(each.first); });
    if (!entry.made && struck_.contains(maker_of(id))) {
      entry.made = true;
      verdicts_.orphaned.push_back(id);
    }
    if (entry.made && entry.counts.empty()) {
      verdicts_.freed.push_back(id);
      at = entries_.erase(at);
    } else {
      ++at;
    }
  }
}

bool Ledger::is_struck(Path path) const {
  return struck_.contains(path.first) || struck_.contains(path.second);
}

void Ledger::count(std::int64_t id, Path path, int change) {
  Entry& entry = entries_[id];
  entry.counts[path] += change;
  if (entry.counts[path] == 0 || is_struck(path)) {
    entry.counts.erase(path);
  }
  if (entry.made && entry.counts.empty()) {
    entries_.erase(id);
    verdicts_.freed.push_back(id);
  }
}

}  // namespace hr::distributed::rpc
