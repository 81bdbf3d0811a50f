/// The state of the random operators.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/philox.h"

namespace hr {

/// A shared handle, safe to use from several threads. Each random call takes one key from it.
class Generator {
 public:
  explicit Generator(std::uint64_t seed = 0) { set_state(seed, 0); }

  const Generator& manual_seed(std::uint64_t seed) const { return set_state(seed, 0); }
  std::uint64_t initial_seed() const { return state_->seed; }
  std::uint64_t drawn() const { return state_->drawn; }
  const Generator& set_state(std::uint64_t seed, std::uint64_t drawn) const {
    state_->seed = seed;
    state_->drawn = drawn;
    return *this;
  }

  Key next_key() const { return Key(state_->seed).fold(++state_->drawn); }

 private:
  struct State {
    std::atomic<std::uint64_t> seed;
    std::atomic<std::uint64_t> drawn;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// The one that is used when a call names none.
const Generator& default_generator();

inline const Generator& manual_seed(std::uint64_t seed) {
  return default_generator().manual_seed(seed);
}

}  // namespace hr
