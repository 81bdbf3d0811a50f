#include "datapipes/model/transform.h"

#include <utility>

#include "value/object.h"

namespace hr {
namespace {

class Function final : public Transform {
 public:
  Function(std::function<Value(Value, const Draws&)> body, int random_steps)
      : body_(std::move(body)), random_steps_(random_steps) {}

  Value apply(Value input, const Draws& draws) const override {
    return body_(materialized(std::move(input)), draws);
  }
  bool judge(Value& sample, const Draws& draws) const override {
    sample = materialized(sample);
    return body_(sample, draws).as_bool();
  }
  std::string describe() const override { return "<function>"; }
  int random_steps() const override { return random_steps_; }

 private:
  std::function<Value(Value, const Draws&)> body_;
  int random_steps_;
};

}  // namespace

TransformPtr transform_of(std::function<Value(Value)> function) {
  auto body = [function = std::move(function)](Value input, const Draws& /*draws*/) {
    return function(std::move(input));
  };
  return std::make_shared<Function>(std::move(body), 0);
}

TransformPtr transform_of(std::function<Value(Value, Rng&)> function) {
  auto body = [function = std::move(function)](Value input, const Draws& draws) {
    Rng rng = draws.rng();
    return function(std::move(input), rng);
  };
  return std::make_shared<Function>(std::move(body), 1);
}

}  // namespace hr
