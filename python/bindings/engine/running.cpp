#include "python/bindings/engine/running.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "python/bindings/engine/objects.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/dispatch/dim_names.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::python {
namespace {

using dispatch::Arguments;
using dispatch::Op;
using dispatch::Results;
using dispatch::Returns;
using dispatch::Type;
using dispatch::names::argument;
using Impls = std::vector<const TensorImpl*>;

/// Guarded by the GIL. The threads that made them do not survive a fork.
std::vector<const Impls*>& lists_in_use() {
  static auto& lists = *new std::vector<const Impls*>();
  [[maybe_unused]] static const int hooked =
      pthread_atfork(nullptr, nullptr, [] { lists.clear(); });
  return lists;
}

/// How many elements a list of sizes or counts stands for, or a number for a range's end.
double scale_of(Type type, const void* value) {
  double scale = 1;
  if (type == Type::integers) {
    for (const std::int64_t size : *static_cast<const Dims*>(value)) {
      scale *= std::max(static_cast<double>(size), 1.0);
    }
  } else if (type == Type::integer) {
    scale = static_cast<double>(*static_cast<const std::int64_t*>(value));
  } else if (type == Type::scalar) {
    scale = static_cast<const Scalar*>(value)->to_complex().real();
  }
  return std::max(std::abs(scale), 1.0);
}

/// A guess that errs on the long side: it only costs a handover of the GIL.
bool is_long(const Form& form, Arguments arguments) {
  const Op& op = *form.op;
  if (op.kind == dispatch::Kind::view || form.rebinds) {
    return false;
  }
  double sum = 0;
  double product = 1;
  const Tensor* first = nullptr;
  dispatch::for_each_tensor(op, arguments, [&](int /*parameter*/, const Tensor& tensor) {
    const auto count = static_cast<double>(tensor.numel());
    sum += count;
    // Tensors of different shapes may broadcast, or multiply, to something far larger.
    product *= first == nullptr || tensor.dim() != first->dim() ||
                       (tensor.dim() > 1 && tensor.shape() != first->shape())
                   ? count
                   : 1;
    first = first == nullptr ? &tensor : first;
  });
  // A copy from a GPU waits for all the work before it.
  if (first != nullptr && first->device().is_cuda() && op.name == "to") {
    return true;
  }
  for (const Slot& slot : form.slots) {
    const bool sizes = slot.type == Type::integers && !slot.is_dim && !op.returns_view;
    if ((sizes || first == nullptr) && arguments[slot.target] != nullptr) {
      sum = std::max(sum, 1.0) * scale_of(slot.type, arguments[slot.target]);
    }
  }
  return sum >= kLongWork || product >= 64 * kLongWork;
}

Impls tensors_of(const Op& op, Arguments arguments) {
  Impls impls;
  dispatch::for_each_tensor(op, arguments, [&](int /*parameter*/, const Tensor& tensor) {
    impls.push_back(tensor.impl().get());
  });
  return impls;
}

template <class Work>
auto perform(const Form& form, Arguments arguments, const Work& work) {
  // Python can run inside another call, as a finalizer does, and must not take over its device.
  std::optional<dispatch::Scoped<Device>> by_default;
  if (form.op->tensor_parameters.empty()) {
    by_default.emplace(working_device(), Device::cpu());
  }
  if (!is_long(form, arguments)) [[likely]] {
    return work();
  }
  const Working working(tensors_of(*form.op, arguments));
  return work();
}

/// An `out` may be resized, so without the GIL the kernel writes through an alias of it.
void run_out(const Form& form, Arguments arguments, std::span<const Tensor> outs) {
  const Op& op = *form.op;
  bool named = false;
  dispatch::for_each_tensor(op, arguments, [&](int /*parameter*/, const Tensor& tensor) {
    named = named || tensor.impl()->names;
  });
  if (named || !is_long(form, arguments) || std::ranges::any_of(outs, dispatch::is_followed)) {
    wait_until_unused(outs);
    dispatch::call_out(op, arguments, outs);
    return;
  }
  std::vector<Tensor> aliases(outs.size());
  std::ranges::transform(outs, aliases.begin(), detached);
  {
    const Working working(tensors_of(op, arguments));
    dispatch::call_out(op, arguments, aliases);
  }
  for (std::size_t i = 0; i < outs.size(); ++i) {
    if (outs[i].shape() != aliases[i].shape() || outs[i].storage() != aliases[i].storage()) {
      wait_until_unused(outs[i]);
      rebind(outs[i], aliases[i]);
    }
  }
}

py::object sequence_of(const Form& form, std::span<const Tensor> tensors) {
  if (form.unwraps && tensors.size() == 1) {
    return wrap(tensors[0]);
  }
  py::object tuple =
      owned(form.tuple_type != nullptr ? PyStructSequence_New(form.tuple_type)
                                       : PyTuple_New(static_cast<Py_ssize_t>(tensors.size())));
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    PyTuple_SET_ITEM(tuple.ptr(), i, wrap(tensors[i]).release().ptr());
  }
  return tuple;
}

}  // namespace

Working::Listed::Listed(Impls used) : tensors(std::move(used)) {
  lists_in_use().push_back(&tensors);
}

Working::Listed::~Listed() {
  std::erase(lists_in_use(), &tensors);
}

void wait_until_unused(std::span<const Tensor> tensors) {
  const auto holds_one = [&](const Impls* list) {
    return std::ranges::any_of(tensors, [&](const Tensor& tensor) {
      return std::ranges::find(*list, tensor.impl().get()) != list->end();
    });
  };
  while (std::ranges::any_of(lists_in_use(), holds_one)) {
    const NoGil released;
    check_cancelled();
    usleep(50);
  }
}

py::object run(const Form& form, const Values& values) {
  const Arguments arguments = values.data();
  if (form.handler != nullptr) {
    return form.handler(arguments);
  }
  const Op& op = *form.op;
  if (form.in_place) {
    const auto& self = argument<Tensor>(arguments, 0);
    if (form.rebinds || self.is_sparse()) {
      // Its layout or its parts are replaced, so no other thread may be reading them.
      wait_until_unused(self);
      dispatch::call_in_place(op, arguments);
    } else {
      perform(form, arguments, [&] { dispatch::call_in_place(op, arguments); });
    }
    return wrap(self);
  }
  Results results;
  if (values[kOutValue] == nullptr) [[likely]] {
    results = perform(form, arguments, [&] { return dispatch::call(op, arguments); });
  } else {
    results = op.returns == Returns::tuple
                  ? Results(argument<std::vector<Tensor>>(arguments, kOutValue))
                  : Results(argument<Tensor>(arguments, kOutValue));
    run_out(form, arguments, results.all());
    if (values[kRequiresGradValue] != nullptr && argument<bool>(arguments, kRequiresGradValue)) {
      results.one.requires_grad_();
    }
  }
  if (values[kNamesValue] != nullptr) {
    dispatch::names::assign(op.name, results.one,
                            argument<dispatch::names::Names>(arguments, kNamesValue));
  }
  if (op.returns == Returns::tensor) [[likely]] {
    return wrap(std::move(results.one));
  }
  return op.returns == Returns::boolean ? py::bool_(*results.one.data<bool>())
                                        : sequence_of(form, results.all());
}

}  // namespace hr::python
