#include "datapipes/transforms/geometric_step.h"

#include <utility>

namespace hr::image {
namespace {

class PhiloxChance final : public Chance {
 public:
  explicit PhiloxChance(const Draws& draws) : rng_(draws.rng()) {}

  double uniform(double low, double high) override { return rng_.uniform(low, high); }
  std::int64_t below(std::int64_t bound) override {
    return static_cast<std::int64_t>(rng_.below(static_cast<std::uint64_t>(bound)));
  }

 private:
  Rng rng_;
};

}  // namespace

Placement GeometricStep::place(Size size, const Draws& draws) const {
  PhiloxChance chance(draws);
  return place(size, chance);
}

Value GeometricStep::apply(Value input, const Draws& draws) const {
  const Placement placement = place(size_of(input), draws);
  return placed(std::move(input), placement);
}

}  // namespace hr::image
