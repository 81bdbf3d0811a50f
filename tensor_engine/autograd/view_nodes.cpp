#include "tensor_engine/autograd/view_nodes.h"

#include <algorithm>
#include <utility>

#include "tensor_engine/api/operators.h"
#include "tensor_engine/autograd/history.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"

namespace hr::autograd {
namespace {

/// Where a tensor lies in its storage. If only one of a view and its base is complex, that one is
/// `split` into pairs of real numbers, so that both count in one unit.
struct Layout {
  Layout(const Tensor& tensor, const Tensor& partner)
      : shape(tensor.shape()),
        strides(tensor.strides()),
        offset(tensor.storage_offset()),
        split(is_complex(tensor.dtype()) && !is_complex(partner.dtype())) {
    if (split) {
      for (std::int64_t& stride : strides) {
        stride *= 2;
      }
      offset *= 2;
      shape.push_back(2);
      strides.push_back(1);
    }
  }

  Tensor in_units(const Tensor& gradient) const {
    return split ? view_as_real(gradient) : gradient;
  }
  Tensor from_units(const Tensor& gradient) const {
    return split ? view_as_complex(clone(gradient, MemoryFormat::contiguous)) : gradient;
  }

  /// Widens [low, high) to hold its elements.
  void cover(std::int64_t& low, std::int64_t& high) const {
    std::int64_t first = offset;
    std::int64_t last = offset;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      (strides[i] < 0 ? first : last) += std::max<std::int64_t>(shape[i] - 1, 0) * strides[i];
    }
    low = std::min(low, first);
    high = std::max(high, last + 1);
  }

  Dims shape;
  Dims strides;
  std::int64_t offset;
  bool split;
};

class ViewNode : public Node {
 public:
  ViewNode(std::vector<Edge> edges, const Tensor& base, const Tensor& view)
      : Node(std::move(edges)), base_(base, view), view_(view, base) {}

 protected:
  Layout base_;
  Layout view_;
};

class TakeView final : public ViewNode {
 public:
  using ViewNode::ViewNode;

  std::string name() const override { return "AsStridedBackward0"; }

  void apply(std::span<Tensor> gradients, std::span<const char> wanted,
             std::span<Tensor> results) override {
    if (gradients[0].defined() && wanted[0] != 0) {
      results[0] = base_.from_units(_as_strided_backward(view_.in_units(gradients[0]), base_.shape,
                                                         base_.strides, base_.offset, view_.shape,
                                                         view_.strides, view_.offset));
    }
  }
};

/// Its edges are the base before the write, and the value that was written.
class WriteBack final : public ViewNode {
 public:
  using ViewNode::ViewNode;

  std::string name() const override { return "CopySlices"; }

  void apply(std::span<Tensor> gradients, std::span<const char> wanted,
             std::span<Tensor> results) override {
    if (!gradients[0].defined()) {
      return;
    }
    const Tensor gradient = base_.in_units(gradients[0]);
    std::int64_t low = base_.offset;
    std::int64_t high = low;
    base_.cover(low, high);
    view_.cover(low, high);
    const Tensor memory = allocate({high - low}, gradient.dtype(), gradient.device());
    const Tensor whole = view_of(memory, base_.shape, base_.strides, base_.offset - low);
    const Tensor region = view_of(memory, view_.shape, view_.strides, view_.offset - low);
    if (whole.numel() != memory.numel() || !whole.is_dense()) {
      zero_(memory);
    }
    copy_(whole, gradient);
    if (wanted[1] != 0) {
      results[1] = view_.from_units(clone(region));
    }
    if (wanted[0] != 0) {
      zero_(region);
      results[0] = base_.from_units(whole);
    }
  }
};

}  // namespace

Edge view_of_base(const Tensor& view) {
  const Tensor base(view.impl()->base);
  return std::make_shared<TakeView>(std::vector{edge_of(base)}, base, view)->add_slot(view);
}

Edge write_to_base(const Tensor& view, Edge value) {
  const Tensor base(view.impl()->base);
  return std::make_shared<WriteBack>(std::vector{edge_of(base), std::move(value)}, base, view)
      ->add_slot(base);
}

}  // namespace hr::autograd
