#include "tensor_engine/ops/pointwise/kernel.h"

#include <algorithm>
#include <cstring>

#include "tensor_engine/cpu/plan.h"
#include "tensor_engine/cpu/vector_math.h"
#include "tensor_engine/ops/device.h"

namespace hr::ops {
namespace {

constexpr std::size_t kMaxInputs = cpu::Plan::kMaxOperands - 1;
using InputList = std::span<const Tensor* const>;

std::size_t slot(DType dtype) {
  return static_cast<std::size_t>(dtype);
}

/// The input whose shape the result has, if all are contiguous and the rest have one element.
const Tensor* plain_model(InputList inputs) {
  const Tensor* model = inputs[0];
  for (const Tensor* input : inputs.subspan(1)) {
    if (model->numel() == 1 && input->dim() >= model->dim()) {
      model = input;
    } else if (input->numel() == 1 ? input->dim() > model->dim()
                                   : input->shape() != model->shape() || !input->is_contiguous()) {
      return nullptr;
    }
  }
  return model->is_contiguous() ? model : nullptr;
}

Dims common_shape(std::string_view name, InputList inputs) {
  Dims shape = inputs[0]->shape();
  try {
    for (const Tensor* input : inputs.subspan(1)) {
      shape = broadcast_shapes(shape, input->shape());
    }
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", name, error.what()));
  }
  return shape;
}

bool may_take(const Tensor& offer, const Dims& shape, DType dtype, InputList inputs) {
  return offer.defined() && offer.dtype() == dtype && offer.shape() == shape &&
         offer.device() == working_device() &&
         std::ranges::none_of(inputs, [&](const Tensor* input) {
           return !input->is_same(offer) && overlap(offer, *input) == Overlap::some;
         });
}

}  // namespace

void Kernel::add(DType input, DType result, cpu::Loop loop) {
  if ((traits_ & kSlow) != 0 || is_complex(input)) {
    loop.grain = (traits_ & kSlow) != 0 ? 1 << 12 : 1 << 15;
  }
  if ((traits_ & kLibrary) == kLibrary && is_floating(input)) {
    const cpu::Loop vectorised = cpu::vector_loop(name_, static_cast<int>(arity_), input);
    loop = vectorised.run != nullptr ? vectorised : loop;
  }
  loops_[slot(input)] = loop;
  results_[slot(input)] = result;
  added_ |= cpu::set_of(input);
}

void Kernel::replace(DType dtype, const cpu::Loop& loop) {
  loops_[slot(dtype)] = loop;
  results_[slot(dtype)] = dtype;
}

DType Kernel::common_dtype(InputList inputs) const {
  if ((traits_ & kLogical) != 0) {
    return DType::boolean;
  }
  inputs = inputs.subspan((traits_ & kMasked) != 0 ? 1 : 0);
  const auto nth = [&](std::size_t i) { return inputs[std::min(i, inputs.size() - 1)]; };
  DType dtype = inputs[0]->dtype();
  if (std::ranges::any_of(inputs, [&](auto* x) { return x->dtype() != dtype || is_number(*x); })) {
    dtype = inputs.size() <= 2 ? result_type({nth(0), nth(1)})
                               : result_type({nth(0), nth(1), nth(2), nth(3)});
  }
  return (traits_ & kFloating) != 0 && is_integral(dtype) ? get_default_dtype() : dtype;
}

Tensor Kernel::run(const Tensor& offer, InputList inputs, std::size_t settings) const {
  const InputList operands = inputs.first(inputs.size() - settings);
  const DType common = common_dtype(operands);
  const bool on_cpu = working_device().is_cpu();
  const bool as_it_is =
      on_cpu ? loops_[slot(common)].run != nullptr : (added_ & cpu::set_of(common)) != 0;
  const DType compute = as_it_is ? common : cpu::compute_dtype(common);
  const cpu::Loop& loop = loops_[slot(compute)];
  if (loop.run == nullptr) {
    cpu::refuse_dtype(name_, common);
  }
  const DType written = results_[slot(compute)];
  const DType dtype = written == compute ? common : written;

  const Tensor* model = plain_model(inputs);
  Tensor result;
  if (model != nullptr) {
    result =
        may_take(offer, model->shape(), dtype, inputs) ? offer : allocate(model->shape(), dtype);
  } else {
    const Dims shape = common_shape(name_, inputs);
    result = may_take(offer, shape, dtype, inputs)
                 ? offer
                 : allocate(shape, cpu::result_strides(shape, operands), dtype);
  }

  std::array<cpu::Port, kMaxInputs + 1> ports;
  std::array<Tensor, kMaxInputs> rounded;
  ports[0] = {&result, written};
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    const Tensor* input = inputs[k];
    if (compute != common && input->dtype() != common && k < operands.size() &&
        ((traits_ & kFineScalars) == 0 || input->dim() > 0)) {
      input = &(rounded[k] = device::converted(*input, common));
    }
    ports[k + 1] = {input, k == 0 && (traits_ & kMasked) != 0 ? DType::boolean : compute};
  }
  if (!on_cpu) {
    functor_->map(std::span(ports.data(), inputs.size() + 1));
    return result;
  }
  const bool is_short = model != nullptr && result.numel() <= cpu::kShort && dtype == written &&
                        (!result.is_same(offer) || result.is_contiguous());
  (is_short ? cpu::map_short : cpu::map)(loop, std::span(ports.data(), inputs.size() + 1));
  return result;
}

Tensor Kernel::operator()(const Tensor& offer, Inputs inputs,
                          std::initializer_list<Scalar> settings) const {
  if (settings.size() == 0) {
    return run(offer, inputs, 0);
  }
  std::array<const Tensor*, kMaxInputs> all{};
  std::array<Tensor, kMaxInputs> numbers;
  std::ranges::copy(inputs, all.begin());
  std::size_t count = inputs.size();
  for (const Scalar& setting : settings) {
    all[count] = &(numbers[count] = number_tensor(setting));
    ++count;
  }
  return run(offer, std::span(all.data(), count), settings.size());
}

Definition define_pointwise(std::string_view schema, std::string_view summary) {
  return define(schema, summary).names(names::broadcast);
}

Definition with_kernel(Definition definition, const Kernel& kernel) {
  const auto run = [](const void* closure, dispatch::Arguments arguments, const void* offer) {
    const auto& self = *static_cast<const Kernel*>(closure);
    std::array<const Tensor*, kMaxInputs> inputs;
    for (std::size_t k = 0; k < self.arity(); ++k) {
      inputs[k] = static_cast<const Tensor*>(arguments[k]);
    }
    const Tensor none;
    return dispatch::Results(self.run(offer == nullptr ? none : *static_cast<const Tensor*>(offer),
                                      std::span(inputs.data(), self.arity()), 0));
  };
  const dispatch::Op& op = definition.op();
  if (op.parameters.size() != kernel.arity() || op.tensor_parameters.size() != kernel.arity()) {
    throw std::logic_error(fmt::format("the functor of '{}' takes other values", op.text));
  }
  return definition
      .set(dispatch::Kind::writer, dispatch::Body{run, std::make_shared<Kernel>(kernel)})
      .anywhere();
}

bool has_zero(const Tensor& tensor, DType dtype) {
  if (!tensor.device().is_cpu()) {
    return !all(device::converted(tensor, dtype)).item().to_bool();
  }
  const Tensor truths = cpu::packed(cpu::converted(tensor, dtype), DType::boolean);
  return truths.numel() > 0 && std::memchr(truths.raw_data(), 0, truths.nbytes()) != nullptr;
}

Tensor conjugate(const Tensor& tensor) {
  if (!is_complex(tensor.dtype())) {
    return tensor;
  }
  return is_number(tensor) ? number_tensor(std::conj(tensor.item().to_complex()))
                           : conj_physical(tensor);
}

Tensor chain(const Tensor& grad, const Tensor& factor) {
  return mul(grad, conjugate(factor));
}

Tensor chain(const Tensor& grad, const Scalar& factor) {
  return factor == 1 ? grad : chain(grad, number_tensor(factor));
}

Tensor chain_over(const Tensor& grad, const Tensor& divisor) {
  return div(grad, conjugate(divisor));
}

Tensor same_gradient(const Tensor& grad) {
  return grad;
}

Tensor zero_gradient(const Tensor& grad) {
  Tensor zeros = allocate(grad.shape(), grad.dtype(), grad.device());
  device::fill(zeros, 0);
  return zeros;
}

}  // namespace hr::ops
