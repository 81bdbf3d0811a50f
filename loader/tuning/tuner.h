/// The rules by which `num_workers="auto"` chooses. It reads no clock and no file.
#pragma once

#include <cstdint>
#include <optional>

namespace hr {

struct Setting {
  int workers = 1;
  int prefetch_factor = 2;

  friend bool operator==(const Setting&, const Setting&) = default;
};

/// How a setting has done for a while.
struct Observation {
  double batches_per_second = 0;
  /// The shares of the time for which the loop waited, the workers worked, and the order side did.
  double waiting = 0;
  double busy = 0;
  double ordering = 0;
  /// In bytes: a batch, a worker without its batches, and what is still free.
  std::uint64_t batch_memory = 0;
  std::uint64_t worker_memory = 0;
  std::uint64_t free_memory = UINT64_MAX;
  int most_workers = 1;
};

/// It starts with one worker, since it cannot know before then what one takes.
class Tuner {
 public:
  static constexpr int kMostPrefetch = 16;

  explicit Tuner(int prefetch_factor)
      : setting_{1, prefetch_factor}, given_prefetch_(prefetch_factor) {}

  const Setting& setting() const { return setting_; }

  /// Takes an observation of the present setting, and may choose another.
  void observe(const Observation& seen);

 private:
  void save_memory();
  bool add_workers(const Observation& seen, std::uint64_t affordable);
  void drop_idle_workers(const Observation& seen);

  /// What more workers must do better than, in order to stay.
  struct Trial {
    int workers;
    double batches_per_second;
  };

  Setting setting_;
  int given_prefetch_;
  std::optional<Trial> trial_;
  /// In observations: until the next trial, after the next that fails, and of idle workers.
  int rest_ = 0;
  int next_rest_ = 4;
  int idle_for_ = 0;
};

}  // namespace hr
