/// Records the calls of primitives, from the derivatives in their definitions.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "base/error.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/autograd/history.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/dispatch/recorder.h"

namespace hr::autograd {
namespace {

using dispatch::Arguments;
using dispatch::Derivative;
using dispatch::Need;
using dispatch::Op;
using dispatch::Type;
using Tensors = std::vector<Tensor>;

/// The value of one need: a tensor, a list of them, or anything else.
struct Kept {
  Need need;
  SavedTensor tensor;
  std::vector<SavedTensor> list;
  std::shared_ptr<const void> other;
};

std::shared_ptr<const void> part_of(const Tensor& tensor, Need::Part part) {
  switch (part) {
    case Need::Part::strides:
      return std::make_shared<Dims>(tensor.defined() ? tensor.strides() : Dims());
    case Need::Part::offset:
      return std::make_shared<std::int64_t>(tensor.defined() ? tensor.storage_offset() : 0);
    case Need::Part::dtype:
      return std::make_shared<DType>(tensor.defined() ? tensor.dtype() : DType());
    default:
      return std::make_shared<Dims>(tensor.defined() ? tensor.shape() : Dims());
  }
}

class OpNode final : public Node {
 public:
  /// `starts[i]` is the first edge of parameter i, and the next one's is its end.
  using Starts = std::array<std::uint32_t, dispatch::kMaxParameters + 1>;

  OpNode(const Op& op, std::vector<Edge> edges, const Starts& starts)
      : Node(std::move(edges)), op_(op), starts_(starts) {}

  std::string name() const override {
    std::string text;
    bool upper = true;
    for (const char letter : op_.name.substr(op_.name.starts_with("nn.") ? 3 : 0)) {
      const bool gap = letter == '_' || letter == '.';
      if (!gap) {
        text += upper ? static_cast<char>(std::toupper(letter)) : letter;
      }
      upper = gap;
    }
    return text + "Backward0";
  }

  /// `written` is the tensor that the call is about to change, or undefined.
  void keep_arguments(Arguments arguments, const Tensor& written) {
    writes_view_ = written.defined() && written.impl()->base;
    for_each_need(false, [&](Kept& kept) { keep(kept, arguments[kept.need.index], written); });
  }

  void keep_results(std::span<const Tensor> results) {
    for_each_need(true, [&](Kept& kept) {
      const Tensor& result = results[kept.need.index];
      if (kept.need.part == Need::Part::whole) {
        kept.tensor = SavedTensor(result);
        holds_tensors_ = true;
      } else {
        kept.other = part_of(result, kept.need.part);
      }
    });
  }

  void apply(std::span<Tensor> gradients, std::span<const char> wanted,
             std::span<Tensor> results) override {
    if (std::ranges::none_of(gradients, &Tensor::defined)) {
      return;
    }
    const std::shared_ptr<const std::vector<Kept>> kept = current();
    const auto is_wanted = [&](int input) {
      return std::any_of(wanted.begin() + starts_[input], wanted.begin() + starts_[input + 1],
                         [](char flag) { return flag != 0; });
    };
    for (const int input : op_.tensor_parameters) {
      if (!op_.constant && is_wanted(input) && op_.derivative_of(input) == nullptr) {
        throw Error(fmt::format("the derivative of {} for '{}' is not implemented", op_.name,
                                op_.parameters[input].name));
      }
    }
    for (const Derivative& derivative : op_.derivatives) {
      Dims flags;
      for (const int input : derivative.inputs) {
        flags.push_back(is_wanted(input) ? 1 : 0);
      }
      if (op_.constant || derivative.body.run == nullptr || std::ranges::count(flags, 1) == 0) {
        continue;
      }
      dispatch::Results found = derive(derivative, gradients, kept.get(), flags);
      const std::span<Tensor> all = found.all();
      std::size_t next = 0;
      for (const int input : derivative.inputs) {
        for (std::size_t i = starts_[input]; i < starts_[input + 1] && next < all.size(); ++i) {
          Tensor& gradient = all[next++];
          results[i] = wanted[i] != 0 ? std::move(gradient) : Tensor();
        }
      }
    }
    // As in PyTorch, a leaf behind an undefined gradient gets zeros and not None.
    for (std::size_t i = writes_view_ ? starts_[1] : 0; i < results.size(); ++i) {
      if (wanted[i] != 0 && !results[i].defined()) {
        results[i] = zeros_for(edges()[i].node->slots()[edges()[i].slot]);
      }
    }
  }

  void release() override {
    std::shared_ptr<std::vector<Kept>> freed_after_the_lock;
    if (holds_tensors_) {
      const std::lock_guard lock(mutex_);
      freed_after_the_lock.swap(kept_);
    }
  }

 private:
  static Tensor zeros_for(const Slot& slot) { return zeros(slot.shape, {slot.dtype, slot.device}); }

  /// That of the forward call, some of whose results may be undefined.
  Device device() const {
    const auto on_gpu =
        std::ranges::find_if(slots(), [](const Slot& slot) { return slot.device.is_cuda(); });
    return on_gpu == slots().end() ? Device::cpu() : on_gpu->device;
  }

  bool has_edge(int input) const {
    return std::any_of(edges().begin() + starts_[input], edges().begin() + starts_[input + 1],
                       [](const Edge& edge) { return edge.node != nullptr; });
  }

  template <class Visit>
  void for_each_need(bool of_result, const Visit& visit) {
    for (const Derivative& derivative : op_.derivatives) {
      if (derivative.needs.empty() ||
          std::ranges::none_of(derivative.inputs, [this](int input) { return has_edge(input); })) {
        continue;
      }
      if (!kept_) {
        kept_ = std::make_shared<std::vector<Kept>>();
        kept_->reserve(derivative.needs.size());
      }
      for (const Need& need : derivative.needs) {
        if (need.of_result == of_result && need.part != Need::Part::wanted &&
            std::ranges::find(*kept_, need, &Kept::need) == kept_->end()) {
          visit(kept_->emplace_back(Kept{need}));
        }
      }
    }
  }

  SavedTensor saved(const Tensor& tensor, const Tensor& written) {
    holds_tensors_ |= tensor.defined();
    if (tensor.defined() && written.defined() && tensor.storage() == written.storage()) {
      const dispatch::Scoped plain(dispatch::modes().in_kernel, true);
      return SavedTensor(clone(tensor));
    }
    return SavedTensor(tensor);
  }

  void keep(Kept& kept, const void* value, const Tensor& written) {
    const dispatch::Parameter& parameter = op_.parameters[kept.need.index];
    if (parameter.is_tensor()) {
      const Tensor tensor = value == nullptr ? Tensor() : *static_cast<const Tensor*>(value);
      if (kept.need.part == Need::Part::whole) {
        kept.tensor = saved(tensor, written);
      } else {
        kept.other = part_of(tensor, kept.need.part);
      }
    } else if (parameter.type != Type::tensors) {
      kept.other = value == parameter.default_value.get()
                       ? parameter.default_value
                       : dispatch::copy_of(parameter.type, value);
    } else if (kept.need.part == Need::Part::whole) {
      for (const Tensor& tensor : *static_cast<const Tensors*>(value)) {
        kept.list.push_back(saved(tensor, written));
      }
    } else {
      auto shapes = std::make_shared<std::vector<Dims>>();
      for (const Tensor& tensor : *static_cast<const Tensors*>(value)) {
        shapes->push_back(tensor.defined() ? tensor.shape() : Dims());
      }
      kept.other = std::move(shapes);
    }
  }

  std::shared_ptr<const std::vector<Kept>> current() {
    const std::lock_guard lock(mutex_);
    if (holds_tensors_ && !kept_) {
      throw_released(*this);
    }
    return kept_;
  }

  /// What is unpacked for one derivative.
  struct Unpacked {
    std::array<const void*, dispatch::kMaxParameters> values{};
    std::array<Tensor, dispatch::kMaxParameters> tensors;
    std::vector<std::unique_ptr<Tensors>> lists;
  };

  const void* unpack(const Kept& kept, Tensor& tensor, Unpacked& unpacked) {
    const int index = kept.need.index;
    if (kept.need.part != Need::Part::whole) {
      return kept.other.get();
    }
    if (kept.need.of_result) {
      const bool tracked = is_grad_enabled() && !is_integral(slots()[index].dtype);
      tensor = kept.tensor.unpack(*this, tracked ? Edge{shared_from_this(), index} : Edge());
    } else if (op_.parameters[index].is_tensor()) {
      tensor = kept.tensor.unpack(*this, edges()[starts_[index]]);
    } else if (op_.parameters[index].type == Type::tensors) {
      Tensors& list = *unpacked.lists.emplace_back(std::make_unique<Tensors>());
      for (const SavedTensor& each : kept.list) {
        list.push_back(each.unpack(*this, edges()[starts_[index] + list.size()]));
      }
      return &list;
    } else {
      return kept.other.get();
    }
    return &tensor;
  }

  dispatch::Results derive(const Derivative& derivative, std::span<Tensor> gradients,
                           const std::vector<Kept>* kept, const Dims& wanted) {
    Unpacked unpacked;
    for (std::size_t i = 0; i < derivative.needs.size(); ++i) {
      const Need& need = derivative.needs[i];
      unpacked.values[i] =
          need.part == Need::Part::wanted
              ? &wanted
              : unpack(*std::ranges::find(*kept, need, &Kept::need), unpacked.tensors[i], unpacked);
    }
    // Only now, since unpacking may run a checkpoint's own code again.
    const dispatch::Scoped here(working_device(), device());
    if (!derivative.takes_all_gradients) {
      return gradients[0].defined() ? derivative.body(unpacked.values.data(), gradients.data())
                                    : dispatch::Results();
    }
    Tensors all(gradients.begin(), gradients.end());
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i] = all[i].defined() ? all[i] : zeros_for(slots()[i]);
    }
    return derivative.body(unpacked.values.data(), &all);
  }

  const Op& op_;
  Starts starts_;
  std::shared_ptr<std::vector<Kept>> kept_;
  bool holds_tensors_ = false;

  /// The base then gets a gradient on another path.
  bool writes_view_ = false;
};

bool is_constant(const Op& op, int input) {
  const Derivative* found = op.derivative_of(input);
  return op.constant || (found != nullptr && found->body.run == nullptr);
}

class OpRecorder final : public dispatch::Recorder {
 public:
  OpRecorder() { dispatch::install(*this); }

  bool requires_grad(const Tensor& tensor) const override { return tensor.requires_grad(); }
  void make_leaf(const Tensor& tensor) const override { tensor.requires_grad_(); }
  void check_write(const Tensor& tensor) const override { autograd::check_write(tensor); }

  std::shared_ptr<Node> before(const Op& op, Arguments arguments, bool in_place) const override {
    const Tensor written = in_place ? *static_cast<const Tensor*>(arguments[0]) : Tensor();
    if (in_place && is_integral(written.dtype())) {
      return nullptr;
    }
    std::vector<Edge> edges;
    edges.reserve(op.tensor_parameters.size());
    OpNode::Starts starts{};
    for (std::size_t i = 0; i < op.parameters.size(); ++i) {
      const auto add = [&](const Tensor* tensor) {
        const bool followed = tensor != nullptr && tensor->defined() &&
                              ((in_place && i == 0) || !is_constant(op, static_cast<int>(i)));
        edges.push_back(followed ? edge_of(*tensor) : Edge());
      };
      if (op.parameters[i].is_tensor()) {
        add(static_cast<const Tensor*>(arguments[i]));
      } else if (op.parameters[i].type == Type::tensors) {
        for (const Tensor& tensor : *static_cast<const Tensors*>(arguments[i])) {
          add(&tensor);
        }
      }
      starts[i + 1] = static_cast<std::uint32_t>(edges.size());
    }
    if (std::ranges::none_of(edges, [](const Edge& edge) { return edge.node != nullptr; })) {
      return nullptr;
    }
    auto node = std::make_shared<OpNode>(op, std::move(edges), starts);
    node->keep_arguments(arguments, written);
    return node;
  }

  void after(std::shared_ptr<Node> node, std::span<const Tensor> results,
             bool in_place) const override {
    static_cast<OpNode&>(*node).keep_results(results);
    for (const Tensor& result : results) {
      Edge edge = node->add_slot(result);
      if (in_place) {
        rebase_history(result, std::move(edge));
      } else if (result.defined() && !is_integral(result.dtype())) {
        set_history(result, std::move(edge));
      }
    }
  }

  void adopt(const Tensor& tensor, const Tensor& view) const override {
    if (is_grad_enabled() && tensor.requires_grad()) {
      autograd::check_write(tensor);
      set_history(tensor, edge_of(view));
    }
  }
};

const OpRecorder kRecorder;

}  // namespace
}  // namespace hr::autograd
