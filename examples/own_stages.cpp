/// Two sources and a stage of one's own. It checks what it gets, so it is also a test.
#include <headrace/data.h>

#include <cstdio>

namespace {

/// With random access, shuffling, sharding and resuming need nothing more.
struct Squares : hr::MapPipe {
  std::string describe() const override { return "Squares()"; }
  std::uint64_t size() const override { return 100; }
  hr::Value get(std::uint64_t i, const hr::Place& /*place*/) const override { return i * i; }
};

/// A stream opens a cursor, which says where it stands.
struct Countdown : hr::IterPipe {
  struct Count : hr::Cursor {
    std::optional<hr::Ticket> next() override {
      return left > 0 ? std::optional(hr::Ticket(left--)) : std::nullopt;
    }
    hr::Value save() const override { return left; }
    void restore(const hr::Value& state) override { left = state.as_int(); }

    std::int64_t left = 10;
  };

  std::string describe() const override { return "Countdown()"; }
  std::unique_ptr<hr::Cursor> open(const hr::Run& /*run*/) const override {
    return std::make_unique<Count>();
  }
};

std::int64_t sum_of_doubles() {
  const hr::Pipe pipe = hr::Pipe(std::make_shared<Squares>())
                            .shuffle()
                            .mix({hr::Pipe(std::make_shared<Countdown>())}, {.weights = {9, 1}})
                            .map([](const hr::Value& x) { return 2 * x.as_int(); });
  std::printf("%s\n", pipe.describe().c_str());
  std::int64_t sum = 0;
  for (const hr::Value& batch : hr::DataLoader(pipe, {.batch_size = 8, .num_workers = 2})) {
    const hr::Tensor& numbers = batch.as_tensor();
    for (std::int64_t i = 0; i < numbers.numel(); ++i) {
      sum += numbers.data<std::int64_t>()[i];
    }
  }
  return sum;
}

}  // namespace

int main() {
  try {
    return sum_of_doubles() == 2 * (99 * 100 * 199 / 6 + 55) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "own_stages: %s\n", error.what());
    return 1;
  }
}
