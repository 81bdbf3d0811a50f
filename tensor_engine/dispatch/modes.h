/// What changes the path of this thread's calls, and who may watch them.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "tensor_engine/dispatch/op.h"

namespace hr {
namespace dispatch {

/// Sees each call, those inside composites too, and named ranges such as a backward node.
class Observer {
 public:
  virtual ~Observer() = default;

  /// `op` and `arguments` are null for a range.
  virtual void begin(std::string_view name, const Op* op, Arguments arguments) = 0;

  /// There are no results for a range, or if the call threw.
  virtual void end(std::span<const Tensor> results) noexcept = 0;
};

struct Modes {
  bool grad_enabled = true;

  /// A kernel is running, so its calls are plain arithmetic.
  bool in_kernel = false;

  /// An outer call has taken care of the names of dimensions.
  bool names_ignored = false;
  Observer* observer = nullptr;

  /// For each type of device, the dtype of Precision::low while autocast is on.
  std::array<std::optional<DType>, 2> autocast;
};

/// This thread's.
Modes& modes();

/// Sets a variable until the end of the scope.
template <class T>
class [[nodiscard]] Scoped {
 public:
  Scoped(T& variable, T value) : variable_(variable), before_(std::exchange(variable, value)) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = before_; }

 private:
  T& variable_;
  T before_;
};

/// Shows its scope to the observer, if there is one.
class Observed {
 public:
  explicit Observed(std::string_view name, const Op* op = nullptr, Arguments arguments = nullptr);
  Observed(const Observed&) = delete;
  Observed& operator=(const Observed&) = delete;
  ~Observed() { end({}); }

  void end(std::span<const Tensor> results) noexcept;

 private:
  Observer* observer_;
};

/// Whether a call on this tensor must take the whole path: it may have a gradient or names, or
/// somebody is watching.
bool is_followed(const Tensor& tensor);

}  // namespace dispatch

inline bool is_grad_enabled() {
  return dispatch::modes().grad_enabled;
}

/// Turns the recording of gradients on or off for this thread, until the end of the scope.
struct GradMode : dispatch::Scoped<bool> {
  explicit GradMode(bool enabled) : Scoped(dispatch::modes().grad_enabled, enabled) {}
};

struct NoGradGuard : GradMode {
  NoGradGuard() : GradMode(false) {}
};

}  // namespace hr
