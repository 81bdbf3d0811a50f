#include "tensor_engine/ops/losses/loss.h"

#include <stdexcept>

#include "base/text.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::ops {

Reduction reduction_named(std::string_view name, const std::string& text) {
  if (text != "mean" && text != "sum" && text != "none") {
    throw std::invalid_argument(
        fmt::format("{}: reduction must be 'mean', 'sum' or 'none', not {}", name, quote(text)));
  }
  return text == "mean" ? Reduction::mean : text == "sum" ? Reduction::sum : Reduction::none;
}

LossCall::LossCall(std::string_view name, const std::string& reduction,
                   std::initializer_list<const Tensor*> operands)
    : name_(name), reduction_(reduction_named(name, reduction)), dtype_(result_type(operands)) {
  dtype_ = is_integral(dtype_) ? get_default_dtype() : dtype_;
  cpu::require_dtype(name, dtype_, cpu::kReals);
}

Tensor LossCall::widened(const Tensor& tensor) const {
  const DType work = cpu::compute_dtype(dtype_);
  if (!tensor.defined() || tensor.dtype() == work) {
    return tensor;
  }
  cpu::require_dtype(name_, tensor.dtype(), cpu::kOrdered);
  return to(tensor, work);
}

Tensor LossCall::narrowed(const Tensor& tensor) const {
  return tensor.dtype() == dtype_ ? tensor : to(tensor, dtype_);
}

Tensor LossCall::reduced(const Tensor& losses, const Tensor& weight) const {
  const Tensor each = weight.defined() ? losses * widened(weight) : losses;
  if (reduction_ == Reduction::none) {
    return narrowed(each);
  }
  return narrowed(reduction_ == Reduction::mean ? mean(each) : sum(each));
}

void LossCall::check_same_shape(std::string_view title, const Tensor& tensor,
                                const Tensor& input) const {
  if (tensor.defined() && tensor.shape() != input.shape()) {
    throw std::invalid_argument(fmt::format("{}: {} has shape {}, but the input has {}", name_,
                                            title, to_string(tensor.shape()),
                                            to_string(input.shape())));
  }
}

void LossCall::check_broadcasts(std::string_view title, const Tensor& tensor,
                                const Tensor& input) const {
  if (!tensor.defined()) {
    return;
  }
  const Dims& shape = tensor.shape();
  if (tensor.dim() > input.dim() ||
      !std::equal(shape.begin(), shape.end(), input.shape().end() - shape.size(),
                  [](std::int64_t size, std::int64_t full) { return size == 1 || size == full; })) {
    throw Error(fmt::format("{}: {} of shape {} does not broadcast to the input's {}", name_, title,
                            to_string(shape), to_string(input.shape())));
  }
}

void LossCall::check_class_weight(const Tensor& weight, std::int64_t classes) const {
  if (!weight.defined()) {
    return;
  }
  if (weight.shape() != Dims{classes}) {
    throw Error(fmt::format("{}: weight has shape {}, but there are {} classes", name_,
                            to_string(weight.shape()), classes));
  }
  require(weight.dtype() == dtype_, "{}: weight is {}, but the input is {}", name_,
          name_of(weight.dtype()), name_of(dtype_));
  require(!weight.requires_grad() || !is_grad_enabled(), "{}: weight cannot require grad", name_);
}

void check_within(std::string_view name, std::string_view title, const Tensor& tensor,
                  std::int64_t low, std::int64_t high) {
  if (tensor.numel() == 0) {
    return;
  }
  const Tensor values = detach(tensor);
  for (const Tensor& extreme : {amin(values), amax(values)}) {
    const double value = extreme.item().to_double();
    require(value >= static_cast<double>(low) && value <= static_cast<double>(high),
            "{}: {} holds {}, but must be from {} to {}", name, title, value, low, high);
  }
}

}  // namespace hr::ops
