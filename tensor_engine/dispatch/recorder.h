/// What the call path asks of autograd. A program that is linked without autograd has no recorder.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "tensor_engine/dispatch/op.h"

namespace hr::autograd {
class Node;
}

namespace hr::dispatch {

/// The values of TensorImpl::view_flaw.
enum ViewFlaw : std::uint8_t { kSoundView, kMadeWithoutGrad, kOneOfSeveral, kMadeInFunction };

class Recorder {
 public:
  virtual ~Recorder() = default;

  virtual bool requires_grad(const Tensor& tensor) const = 0;
  virtual void make_leaf(const Tensor& tensor) const = 0;

  /// Throws unless a write to `tensor` can be recorded.
  virtual void check_write(const Tensor& tensor) const = 0;

  /// Called around a primitive, if one of its arguments requires a gradient. `before` may return
  /// null, and `after` is then not called.
  virtual std::shared_ptr<autograd::Node> before(const Op& op, Arguments arguments,
                                                 bool in_place) const = 0;
  virtual void after(std::shared_ptr<autograd::Node> node, std::span<const Tensor> results,
                     bool in_place) const = 0;

  /// `tensor` is about to take the layout of `view`, its own view.
  virtual void adopt(const Tensor& tensor, const Tensor& view) const = 0;
};

void install(const Recorder& recorder);

}  // namespace hr::dispatch
