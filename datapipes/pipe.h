/// Pipes as users write them: a source, then a chain of methods.
#pragma once

#include <cstdint>
#include <utility>

#include "datapipes/model/stage.h"

namespace hr {

/// An immutable description of samples and their order. Cheap to copy, safe to share.
class Pipe {
 public:
  explicit Pipe(StagePtr stage) : stage_(std::move(stage)) {}

  const StagePtr& stage() const { return stage_; }

 private:
  StagePtr stage_;
};

}  // namespace hr
