/// The one path of a call: devices, names, observers, autograd, and the forms of an operator.
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "tensor_engine/core/accelerator.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/dispatch/autocast.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/dispatch/op.h"
#include "tensor_engine/dispatch/recorder.h"
#include "tensor_engine/dispatch/sparse_rules.h"

namespace hr::dispatch {
namespace {

const Recorder* recorder = nullptr;

/// Only a program that has them can make a sparse tensor.
const SparseRules* sparse_rules = nullptr;

bool may_have_history(const TensorImpl& impl) {
  return impl.autograd || (impl.base && impl.base->autograd);
}

/// What the arguments and the modes ask of one call.
struct Needs {
  bool gradient = false;
  bool names = false;
  bool sparse = false;
  Device device;
};

/// A tensor on the CPU with no dimensions goes with any device, as a number does.
void check_one_device(const Op& op, Arguments arguments, Device device) {
  for_each_tensor(op, arguments, [&](int parameter, const Tensor& tensor) {
    if (tensor.device() != device && (tensor.dim() > 0 || !tensor.device().is_cpu())) {
      throw Error(fmt::format("{}: expected all tensors on {}, but '{}' is on {}", op.name,
                              to_string(device), op.parameters[parameter].name,
                              to_string(tensor.device())));
    }
  });
}

/// A tensor that is written goes with no device but its own.
void check_target(const Op& op, const Tensor& target, Device device, std::string_view role) {
  if (target.device() != device) {
    throw Error(fmt::format("{}: expected all tensors on {}, but '{}' is on {}", op.name,
                            to_string(device), role, to_string(target.device())));
  }
}

bool asks_for_device(const Op& op, Arguments arguments) {
  return op.options_parameter >= 0 &&
         static_cast<const TensorOptions*>(arguments[op.options_parameter])->device;
}

Needs needs_of(const Op& op, Arguments arguments, const Modes& mode) {
  for (const std::uint8_t i : op.tensor_parameters) {
    const Parameter& parameter = op.parameters[i];
    const auto* list = static_cast<const std::vector<Tensor>*>(arguments[i]);
    if (!parameter.optional &&
        (parameter.is_tensor() ? arguments[i] == nullptr
                               : !std::ranges::all_of(*list, &Tensor::defined))) {
      throw TypeError(fmt::format("{}: '{}' is an undefined tensor", op.name, parameter.name));
    }
  }
  Needs needs;
  const bool recording = mode.grad_enabled && !mode.in_kernel && recorder != nullptr;
  for_each_tensor(op, arguments, [&](int /*parameter*/, const Tensor& tensor) {
    const TensorImpl& impl = *tensor.impl();
    needs.gradient =
        needs.gradient || (recording && may_have_history(impl) && recorder->requires_grad(tensor));
    needs.names = needs.names || (impl.names && !mode.names_ignored && !mode.in_kernel);
    needs.sparse = needs.sparse || impl.sparse;
    needs.device = needs.device.is_cpu() ? impl.storage->device() : needs.device;
  });
  if (!needs.device.is_cpu() && !op.mixes_devices && op.kind != Kind::composite) [[unlikely]] {
    check_one_device(op, arguments, needs.device);
  }
  if (op.tensor_parameters.empty()) {
    needs.device = working_device();
  }
  if (op.options_parameter >= 0) {
    const auto& options = *static_cast<const TensorOptions*>(arguments[op.options_parameter]);
    if (const std::optional<Device> asked = options.device) {
      needs.device = asked->is_cpu() ? Device::cpu() : accelerator().resolve(*asked);
    }
  }
  return needs;
}

const Body& body_of(const Op& op, const Needs& needs) {
  const Body& own = op.bodies[static_cast<std::size_t>(needs.device.type)];
  const bool anywhere = op.kind == Kind::composite || op.kind == Kind::view;
  const Body& body = anywhere && own.run == nullptr ? op.bodies[0] : own;
  if (body.run == nullptr) {
    throw Error(
        fmt::format("{} has no kernel for the {}", op.name, needs.device.is_cpu() ? "CPU" : "GPU"));
  }
  return body;
}

const Tensor& first_of(Arguments arguments) {
  return *static_cast<const Tensor*>(arguments[0]);
}

using ArgumentList = std::array<const void*, kMaxParameters>;

ArgumentList with_first(const Op& op, Arguments arguments, const Tensor& first) {
  ArgumentList list{};
  std::copy_n(arguments, op.parameters.size(), list.begin());
  list[0] = &first;
  return list;
}

ArgumentList defaults_of(const Op& op) {
  ArgumentList list{};
  std::ranges::transform(op.parameters, list.begin(),
                         [](const Parameter& parameter) { return parameter.default_value.get(); });
  return list;
}

Tensor cloned(const Tensor& tensor) {
  static const Op& op = find_operator("clone");
  return call(op, with_first(op, defaults_of(op).data(), tensor).data()).one;
}

/// A copy on the working device, which is another than its own only for a tensor of no dimensions.
Tensor own_copy(const Tensor& tensor) {
  if (tensor.dim() > 0 || tensor.device() == working_device()) {
    return cloned(tensor);
  }
  static const Op& copy = find_operator("copy");
  Tensor result = allocate({}, tensor.dtype());
  ArgumentList list = with_first(copy, defaults_of(copy).data(), result);
  list[1] = &tensor;
  call_in_place(copy, list.data());
  return result;
}

/// Puts a result where the caller wants it, unless the kernel already has.
void deliver(const Op& op, const Tensor& result, const Tensor& target, bool may_resize) {
  if (result.is_same(target)) {
    return;
  }
  if (!can_cast(result.dtype(), target.dtype())) {
    throw Error(fmt::format("{}: the result is {}, which cannot be written to a tensor of {}",
                            op.name, name_of(result.dtype()), name_of(target.dtype())));
  }
  if (result.shape() != target.shape()) {
    if (!may_resize) {
      throw Error(fmt::format("{}_: the result has shape {}, but the tensor has shape {}", op.name,
                              to_string(result.shape()), to_string(target.shape())));
    }
    static const Op& resize = find_operator("resize");
    ArgumentList list = with_first(resize, defaults_of(resize).data(), target);
    list[1] = &result.shape();
    call_in_place(resize, list.data());
  }
  static const Op& copy = find_operator("copy");
  ArgumentList list = with_first(copy, defaults_of(copy).data(), target);
  list[1] = &result;
  call_in_place(copy, list.data());
}

void check_writable(const Op& op, const Tensor& target) {
  if (target.storage()->read_only()) {
    throw Error(fmt::format("{}: cannot write to a read-only tensor. clone() it first.", op.name));
  }
  if (overlaps_itself(target) && op.name != "fill" && op.name != "zero") {
    throw Error(
        fmt::format("{}: several elements of the tensor to be written share one memory location. "
                    "clone() it first.",
                    op.name));
  }
}

/// Whether a write to `target` changes a tensor that requires a gradient. A view that was made
/// under no_grad requires none itself, but its base may.
bool changes_history(const Tensor& target, const Modes& mode) {
  const TensorImpl& impl = *target.impl();
  if (!mode.grad_enabled || mode.in_kernel || recorder == nullptr || !may_have_history(impl)) {
    return false;
  }
  return recorder->requires_grad(target) ||
         (impl.view_flaw == kMadeWithoutGrad && impl.base && impl.base->storage == impl.storage &&
          recorder->requires_grad(Tensor(impl.base)));
}

/// Runs a primitive's functional form.
Results compute(const Op& op, const Body& body, Arguments arguments, const Tensor* offer) {
  const Scoped inside(modes().in_kernel, true);
  if (op.kind != Kind::mutation) {
    return body(arguments, offer);
  }
  Tensor copy = op.mixes_devices ? cloned(first_of(arguments)) : own_copy(first_of(arguments));
  body(with_first(op, arguments, copy).data());
  return copy;
}

void mark_views(const Op& op, Arguments arguments, Results& results, const Modes& mode) {
  const std::uint8_t inherited = first_of(arguments).impl()->view_flaw;
  const std::uint8_t own = !mode.grad_enabled               ? kMadeWithoutGrad
                           : op.returns == Returns::tensors ? kOneOfSeveral
                                                            : kSoundView;
  for (const Tensor& view : results.all()) {
    if (view.impl()->base && !view.is_same(first_of(arguments))) {
      view.impl()->view_flaw = own == kMadeWithoutGrad || inherited == kSoundView ? own : inherited;
    }
  }
}

/// A view of a composite's temporary, such as a reshape that had to copy, is a tensor of its own.
void forget_unseen_base(TensorImpl& impl) {
  if (impl.base && impl.base.use_count() == 1 && !impl.base->autograd) {
    impl.base = nullptr;
    impl.view_flaw = kSoundView;
  }
}

Results run(const Op& op, Arguments arguments, const Needs& needs, const Modes& mode) {
  if (needs.sparse) [[unlikely]] {
    if (std::optional<Results> ruled = sparse_rules->call(op, arguments)) {
      return std::move(*ruled);
    }
  }
  const Body& body = body_of(op, needs);
  Results results;
  if (op.kind == Kind::composite) {
    const Scoped recording(modes().grad_enabled, mode.grad_enabled && !op.constant);
    results = body(arguments);
    if (op.returns_view && op.returns == Returns::tensors && !op.parameters.empty() &&
        op.parameters[0].is_tensor()) {
      mark_views(op, arguments, results, mode);
    } else if (results.one.defined()) {
      forget_unseen_base(*results.one.impl());
    }
  } else {
    auto node = needs.gradient && !op.constant ? recorder->before(op, arguments, false) : nullptr;
    results = compute(op, body, arguments, nullptr);
    if (op.kind == Kind::view && !op.constant) {
      mark_views(op, arguments, results, mode);
    } else {
      // That a kernel's result is a view of its own temporary is nobody's business.
      for (Tensor& result : results.all()) {
        if (result.defined() && (result.impl()->base || result.impl().use_count() > 1)) {
          result = detached(result);
        }
      }
    }
    // A view with nothing to do may return its argument, whose history stays.
    if (node && !(op.kind == Kind::view && results.one.is_same(first_of(arguments)))) {
      recorder->after(std::move(node), results.all(), false);
    }
  }
  if (op.options_parameter >= 0 &&
      static_cast<const TensorOptions*>(arguments[op.options_parameter])->requires_grad) {
    if (recorder == nullptr) {
      throw Error("requires_grad needs autograd, which this program was built without");
    }
    recorder->make_leaf(results.one);
  }
  return results;
}

void run_in_place(const Op& op, Arguments arguments, const Needs& needs, Modes& mode) {
  if (needs.sparse) [[unlikely]] {
    sparse_rules->call_in_place(op, arguments);
    return;
  }
  const Tensor& self = first_of(arguments);
  const Body& body = body_of(op, needs);
  if (op.kind == Kind::composite && !op.functional) {
    body(arguments);
    return;
  }
  if (op.returns_view) {
    const Tensor view = run(op, arguments, needs, mode).one;
    if (recorder != nullptr && may_have_history(*self.impl()) && !view.is_same(self)) {
      recorder->adopt(self, view);
    }
    rebind(self, view);
    return;
  }
  if (needs.device.is_cuda() && !op.mixes_devices) {
    check_target(op, self, needs.device, op.parameters[0].name);
  }
  check_writable(op, self);
  if (needs.gradient || changes_history(self, mode)) {
    recorder->check_write(self);
  }
  if (op.kind == Kind::composite) {
    // The operators inside may keep their input, which is about to change.
    const Tensor before = needs.gradient ? cloned(self) : self;
    ArgumentList list = with_first(op, arguments, before);
    for (const std::uint8_t i : op.tensor_parameters) {
      const auto* tensor = static_cast<const Tensor*>(list[i]);
      if (op.parameters[i].is_tensor() && tensor != nullptr && tensor->is_same(self)) {
        list[i] = &before;
      }
    }
    deliver(op, run(op, list.data(), needs, mode).one, self, false);
    return;
  }
  auto node = needs.gradient ? recorder->before(op, arguments, true) : nullptr;
  {
    const Scoped inside(mode.in_kernel, true);
    if (op.kind == Kind::mutation) {
      body(arguments);
    } else {
      deliver(op, body(arguments, &self).one, self, false);
    }
  }
  self.storage()->bump_version();
  if (node) {
    recorder->after(std::move(node), std::span(&self, 1), true);
  }
}

void run_out(const Op& op, Arguments arguments, std::span<const Tensor> outs, const Needs& needs,
             Modes& mode) {
  const std::size_t count = op.returns == Returns::tuple ? op.result_names.size() : 1;
  if (!op.has_out_form() || outs.size() != count || !std::ranges::all_of(outs, &Tensor::defined)) {
    throw TypeError(fmt::format("{}: out must be {} tensors", op.name, count));
  }
  if (needs.sparse || std::ranges::any_of(outs, &Tensor::is_sparse)) {
    throw Error(fmt::format("{}: out= does not go with sparse tensors", op.name));
  }
  bool gradient = needs.gradient && !op.constant;
  for (const Tensor& out : outs) {
    check_target(op, out, needs.device, "out");
    check_writable(op, out);
    gradient |= changes_history(out, mode);
  }
  const Scoped inside(mode.in_kernel, true);
  const Body& body = body_of(op, needs);
  // A result that can have no gradient, such as a comparison's, needs no recording.
  const auto refuse_gradient = [&](DType result) {
    if (gradient && !is_integral(result)) {
      throw Error(
          fmt::format("{}: out= cannot be differentiated, but an argument requires grad", op.name));
    }
  };
  refuse_gradient(outs[0].dtype());
  // A dtype that the call leaves open is out's, so that a sum into float32 is made in float32.
  const DType dtype = outs[0].dtype();
  ArgumentList list{};
  std::copy_n(arguments, op.parameters.size(), list.begin());
  TensorOptions options;
  if (op.options_parameter >= 0) {
    options = *static_cast<const TensorOptions*>(list[op.options_parameter]);
    options.dtype = options.dtype.value_or(dtype);
    list[op.options_parameter] = &options;
  } else if (const int open = op.find("dtype"); open >= 0 && list[open] == nullptr && op.method &&
                                                can_cast(first_of(arguments).dtype(), dtype)) {
    list[open] = &dtype;
  }
  Results results =
      op.kind == Kind::composite ? body(list.data()) : compute(op, body, list.data(), outs.data());
  for (std::size_t i = 0; i < count; ++i) {
    deliver(op, results.all()[i], outs[i], true);
    outs[i].storage()->bump_version();
  }
}

/// Runs `body`, which gives the results, for the observer and with the names of dimensions.
template <class Work>
Results attended(const Op& op, Arguments arguments, const Needs& needs, Modes& mode, bool in_place,
                 const Work& body) {
  // An observer may run any code, which is not to follow the device of this call.
  const auto work = [&] {
    const Scoped here(working_device(), needs.device);
    return body();
  };
  if (!needs.names && (mode.observer == nullptr || mode.in_kernel)) {
    return work();
  }
  const std::string name = in_place ? op.name + "_" : op.name;
  Observed observed(name, &op, arguments);
  Results results;
  if (needs.names) {
    if (op.name_rule == nullptr) {
      throw Error(fmt::format(
          "{} does not support named dimensions. Drop the names with rename(None) first.", name));
    }
    const auto names = std::make_shared<std::vector<std::string>>(op.name_rule(op, arguments));
    const bool any = !std::ranges::all_of(*names, &std::string::empty);
    const Scoped ignored(mode.names_ignored, true);
    results = work();
    for (const Tensor& result : results.all()) {
      result.impl()->names = any && names->size() == result.shape().size() ? names : nullptr;
    }
  } else {
    results = work();
  }
  observed.end(results.all());
  return results;
}

}  // namespace

Modes& modes() {
  thread_local Modes mode;
  return mode;
}

void install(const Recorder& new_recorder) {
  recorder = &new_recorder;
}

void install(const SparseRules& rules) {
  sparse_rules = &rules;
}

Observed::Observed(std::string_view name, const Op* op, Arguments arguments)
    : observer_(modes().in_kernel ? nullptr : modes().observer) {
  if (observer_ != nullptr) {
    observer_->begin(name, op, arguments);
  }
}

void Observed::end(std::span<const Tensor> results) noexcept {
  if (observer_ != nullptr) {
    std::exchange(observer_, nullptr)->end(results);
  }
}

bool is_followed(const Tensor& tensor) {
  const Modes& mode = modes();
  return tensor.is_sparse() ||
         (!mode.in_kernel &&
          (may_have_history(*tensor.impl()) || tensor.impl()->names || mode.observer != nullptr));
}

Results call(const Op& op, Arguments arguments) {
  Modes& mode = modes();
  const Needs needs = needs_of(op, arguments, mode);
  const std::optional<DType> low = mode.autocast[static_cast<std::size_t>(needs.device.type)];
  if (low && !mode.in_kernel) [[unlikely]] {
    const Precision precision = precision_of(op, needs.device);
    if (precision != Precision::given) {
      return call_autocast(op, arguments, precision == Precision::low ? *low : DType::float32);
    }
  }
  return attended(op, arguments, needs, mode, false,
                  [&] { return run(op, arguments, needs, mode); });
}

void call_in_place(const Op& op, Arguments arguments) {
  Modes& mode = modes();
  const Needs needs = needs_of(op, arguments, mode);
  attended(op, arguments, needs, mode, true, [&] {
    run_in_place(op, arguments, needs, mode);
    return needs.names || mode.observer != nullptr ? Results(first_of(arguments)) : Results();
  });
}

void call_out(const Op& op, Arguments arguments, std::span<const Tensor> outs) {
  Modes& mode = modes();
  Needs needs = needs_of(op, arguments, mode);
  if (needs.device.is_cpu() && !outs.empty() && outs[0].defined() && outs[0].device().is_cuda() &&
      !asks_for_device(op, arguments)) {
    needs.device = outs[0].device();
    check_one_device(op, arguments, needs.device);
  }
  attended(op, arguments, needs, mode, false, [&] {
    run_out(op, arguments, outs, needs, mode);
    return Results(std::vector<Tensor>(outs.begin(), outs.end()));
  });
}

}  // namespace hr::dispatch
