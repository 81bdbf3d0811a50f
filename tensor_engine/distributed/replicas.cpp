#include "tensor_engine/distributed/replicas.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <sstream>

#include "base/text.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/distributed/parts.h"

namespace hr::distributed {
namespace {

constexpr std::size_t kMostBytesTogether = 16 << 20;

std::int64_t agreed(std::int64_t number, const std::function<Future<Done>(const Tensor&)>& call) {
  const Tensor one = Tensor::empty({1}, DType::int64);
  *one.data<std::int64_t>() = number;
  call(one).wait();
  return *one.data<std::int64_t>();
}

std::string text_of_rank(const ProcessGroup& group, std::string text, int rank) {
  text.resize(static_cast<std::size_t>(
      agreed(std::ssize(text), [&](const Tensor& size) { return group.broadcast(size, rank); })));
  const Tensor bytes = Tensor::empty({std::ssize(text)}, DType::uint8);
  std::copy_n(text.data(), text.size(), bytes.data<std::uint8_t>());
  group.broadcast(bytes, rank).wait();
  return {reinterpret_cast<const char*>(bytes.raw_data()), text.size()};
}

std::string describe(const Tensor& tensor) {
  const Dims strides = strides_like(tensor);
  return fmt::format("{} {}{}{}{}", name_of(tensor.dtype()), to_string(tensor.shape()),
                     tensor.is_contiguous() ? "" : " with strides " + to_string(strides),
                     tensor.device().is_cuda() ? " on a GPU" : "",
                     tensor.requires_grad() ? " (trained)" : "");
}

void copy_together(const ProcessGroup& group, const std::vector<Tensor>& tensors) {
  // A large parameter needs no copy. A buffer does, to be left alone if it is the same already.
  if (tensors[0].nbytes() >= kMostBytesTogether && tensors.size() == 1 &&
      tensors[0].requires_grad()) {
    group.broadcast(tensors[0], 0).wait();
    return;
  }
  std::int64_t count = 0;
  for (const Tensor& tensor : tensors) {
    count += tensor.numel();
  }
  const Tensor block = allocate({count}, tensors[0].dtype(), tensors[0].device());
  const auto for_each_part = [&](auto action) {
    std::int64_t offset = 0;
    for (const Tensor& tensor : tensors) {
      action(detached(tensor), part_of(block, offset, tensor.shape()));
      offset += tensor.numel();
    }
  };
  if (group.rank() == 0) {
    for_each_part([](const Tensor& tensor, const Tensor& part) { copy_(part, tensor); });
  }
  group.broadcast(block, 0).wait();
  if (group.rank() != 0) {
    for_each_part([](const Tensor& tensor, const Tensor& part) {
      // A write would spoil a constant that an earlier forward call has saved.
      if (!tensor.device().is_cpu() || !identical(tensor, part)) {
        copy_(tensor, part);
      }
    });
  }
}

}  // namespace

void check_replicas(const ProcessGroup& group, const NamedTensors& tensors) {
  std::string list;
  for (const auto& [name, tensor] : tensors) {
    list += fmt::format("{}\n{}\n", quote(name), describe(tensor));
  }
  std::istringstream ours(list);
  std::istringstream theirs(text_of_rank(group, list, 0));
  const auto next = [](std::istream& lines) {
    std::pair<std::string, std::string> entry;
    std::getline(std::getline(lines, entry.first), entry.second);
    return entry;
  };
  const auto show = [](const std::pair<std::string, std::string>& entry) {
    return entry.first.empty() ? "nothing more" : entry.first + ", " + entry.second;
  };
  std::string difference;
  while (difference.empty() && (ours || theirs)) {
    const auto here = next(ours);
    if (const auto there = next(theirs); here.second != there.second) {
      difference = fmt::format("where rank {} has {}, rank {} has {}", group.members()[0],
                               show(there), group.members()[group.rank()], show(here));
    }
  }
  const std::int64_t first =
      agreed(difference.empty() ? group.size() : group.rank(),
             [&](const Tensor& rank) { return group.all_reduce(rank, ReduceOp::min); });
  if (first < group.size()) {
    throw Error("the ranks' models differ: " +
                text_of_rank(group, difference, static_cast<int>(first)));
  }
}

void copy_from_first(const ProcessGroup& group, const std::vector<Tensor>& tensors) {
  struct Batch {
    std::vector<Tensor> tensors;
    std::size_t bytes = 0;
  };
  std::vector<Batch> batches;
  for (const Tensor& tensor : tensors) {
    if (tensor.is_sparse()) {
      throw std::invalid_argument("a sparse parameter or buffer cannot be sent to other ranks");
    }
    auto batch = std::ranges::find_if(batches, [&](const Batch& each) {
      return each.tensors[0].dtype() == tensor.dtype() &&
             each.tensors[0].device() == tensor.device() &&
             each.bytes + tensor.nbytes() <= kMostBytesTogether;
    });
    batch = batch == batches.end() ? batches.emplace(batch) : batch;
    batch->tensors.push_back(tensor);
    batch->bytes += tensor.nbytes();
  }
  for (const Batch& batch : batches) {
    copy_together(group, batch.tensors);
  }
}

}  // namespace hr::distributed
