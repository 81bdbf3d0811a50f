/// Decides when an owner may forget a value that others refer to.
///
/// Note [Counting references]
/// Each worker tells the owner when it sends a reference (`lent`), receives one (`got`) and lets
/// one go (`dropped`). Its own notes arrive in order; those of different workers arrive in any. The
/// owner counts the references that each worker holds, and those under way from each to each, which
/// is negative when a `got` overtakes its `lent`. While a reference exists, some count on the path
/// from its maker is not zero: the first worker on it whose `lent` is missing still counts as a
/// holder, since its `dropped` comes later.
///
/// A worker that dies may have passed references on without a `lent` that arrived. So each worker
/// also says `lost` when it has read the last message of the dead, which is after every `got` for
/// them. The counts of the dead are struck out when all the living have said so of all the dead.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

namespace hr::distributed::rpc {

/// Used by one thread at a time.
class Ledger {
 public:
  Ledger(int owner, int world_size);

  /// The value was asked for by the worker that is its first holder.
  void made(std::int64_t id, int by);
  void lent(std::int64_t id, int from, int to);
  void got(std::int64_t id, int from, int to);
  void dropped(std::int64_t id, int by);

  /// `witness`, which may be the owner, will hear no more from `dead`.
  void lost(int dead, int witness);

  struct Verdicts {
    /// Nobody can ask for these again.
    std::vector<std::int64_t> freed;
    /// These will never be made: their maker died before its request arrived.
    std::vector<std::int64_t> orphaned;
  };

  /// What has been decided since the last call.
  Verdicts take() { return std::exchange(verdicts_, {}); }

  std::size_t size() const { return entries_.size(); }

 private:
  /// From one worker to another; from kHeld for those that it holds.
  using Path = std::pair<int, int>;
  static constexpr int kHeld = -1;

  struct Entry {
    bool made = false;
    /// None is zero.
    std::map<Path, std::int64_t> counts;
  };

  bool is_struck(Path path) const;
  void count(std::int64_t id, Path path, int change);

  int owner_;
  std::unordered_map<std::int64_t, Entry> entries_;
  /// By witness.
  std::vector<std::set<int>> lost_;
  std::set<int> struck_;
  Verdicts verdicts_;
};

}  // namespace hr::distributed::rpc
