#include "tensor_engine/distributed/reducer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "base/text.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/autograd/current_pass.h"
#include "tensor_engine/autograd/hooks.h"
#include "tensor_engine/autograd/node.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/distributed/parts.h"

namespace hr::distributed {
namespace {

/// So that the transfer starts early.
constexpr std::size_t kFirstBucketBytes = 1 << 20;

struct Member {
  std::string name;
  Tensor parameter;

  /// As it was when the reducer was made, without its elements.
  Dims shape;
  Dims strides;
  DType dtype{};
  Device device;

  std::size_t bucket = 0;
  std::int64_t offset = 0;

  /// Whether it is in its bucket, and whether any pass has reached it since the last average.
  bool is_packed = false;
  bool is_used = false;
};

struct Bucket {
  std::vector<std::size_t> members;
  std::int64_t count = 0;
  Tensor block;
  std::size_t packed = 0;
  Future<Tensor> result;
};

bool lies_in(const Tensor& gradient, const Tensor& block, const Member& member) {
  return gradient.defined() && gradient.storage() == block.storage() &&
         gradient.storage_offset() == member.offset && gradient.strides() == member.strides;
}

}  // namespace

std::vector<Tensor> GradBucket::gradients() const {
  std::vector<Tensor> views;
  std::int64_t offset = 0;
  for (const Tensor& parameter : parameters) {
    views.push_back(part_of(buffer, offset, parameter.shape(), strides_like(parameter)));
    offset += parameter.numel();
  }
  return views;
}

class Reducer::State : public std::enable_shared_from_this<State> {
 public:
  State(ProcessGroup group, const ReducerOptions& options)
      : group_(std::move(group)), options_(options) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    for (const autograd::HookHandle& handle : handles_) {
      handle.remove();
    }
  }

  void watch(const NamedTensors& parameters) {
    for (const auto& [name, tensor] : parameters) {
      if (!tensor.requires_grad()) {
        frozen_.emplace_back(name, tensor);
        continue;
      }
      handles_.push_back(autograd::register_post_accumulate_grad_hook(
          tensor, [weak = weak_from_this(), index = members_.size()](const Tensor&) {
            if (const std::shared_ptr<State> self = weak.lock()) {
              self->arrive(index);
            }
          }));
      members_.push_back(
          {name, tensor, tensor.shape(), strides_like(tensor), tensor.dtype(), tensor.device()});
    }
    if (members_.empty()) {
      throw Error("DistributedDataParallel needs a module with a parameter that requires grad");
    }
    std::vector<std::size_t> backwards(members_.size());
    std::iota(backwards.rbegin(), backwards.rend(), 0);
    deal(backwards);
  }

  void after_forward(const std::vector<Tensor>& outputs, bool reduce) {
    // A forward call that a checkpoint repeats changes nothing.
    if (autograd::current_pass() != nullptr) {
      return;
    }
    for (const auto& [name, tensor] : frozen_) {
      if (tensor.requires_grad()) {
        throw Error(fmt::format(
            "parameter {} was frozen when DistributedDataParallel was made, so its gradient would "
            "not be averaged. Wrap the module again, or freeze parameters only after wrapping it.",
            quote(name)));
      }
    }
    is_expected_ = reduce;
    // A rank must take part even if its pass reaches no parameter.
    const auto reached = [weak = weak_from_this()](std::vector<Tensor>&,
                                                   const std::vector<Tensor>&) {
      if (const auto self = weak.lock(); self && autograd::current_pass()->reaches_all_leaves) {
        self->begin();
      }
    };
    for (const Tensor& output : outputs) {
      if (const auto node = reduce ? autograd::grad_fn(output) : nullptr) {
        autograd::register_hook(*node, reached, true);
      }
    }
  }

  CommHook hook;

 private:
  /// Fills the buckets in the order in which gradients are expected.
  void deal(const std::vector<std::size_t>& order) {
    std::vector<Bucket> closed;
    std::vector<Bucket> open;
    for (const std::size_t index : order) {
      Member& member = members_.at(index);
      auto bucket = std::ranges::find_if(open, [&](const Bucket& each) {
        const Member& first = members_[each.members[0]];
        return first.dtype == member.dtype && first.device == member.device;
      });
      bucket = bucket == open.end() ? open.emplace(bucket) : bucket;
      bucket->members.push_back(index);
      member.offset = std::exchange(bucket->count, bucket->count + member.parameter.numel());
      const std::size_t most = closed.empty() ? std::min(kFirstBucketBytes, options_.bucket_bytes)
                                              : options_.bucket_bytes;
      if (static_cast<std::size_t>(bucket->count) * item_size(member.dtype) >= most) {
        closed.push_back(std::move(*bucket));
        open.erase(bucket);
      }
    }
    buckets_ = std::move(closed);
    buckets_.insert(buckets_.end(), open.begin(), open.end());
    for (std::size_t i = 0; i < buckets_.size(); ++i) {
      for (const std::size_t index : buckets_[i].members) {
        members_[index].bucket = i;
      }
    }
  }

  /// Starts a round, unless one is under way. It ends with its pass, even if that throws.
  void begin() {
    if (!round_.expired()) {
      return;
    }
    const auto round = std::make_shared<Done>();
    round_ = round;
    autograd::current_pass()->at_end.emplace_back(
        [round, self = shared_from_this()] { self->finish(); });
    is_expected_ = false;
    launched_ = 0;
    arrivals_.clear();
    for (Bucket& bucket : buckets_) {
      bucket.packed = 0;
      bucket.result = {};
    }
    for (Member& member : members_) {
      member.is_packed = false;
    }
  }

  void arrive(std::size_t index) {
    members_[index].is_used = true;
    if (is_expected_) {
      begin();
    }
    if (round_.expired()) {
      return;
    }
    if (members_[index].is_packed) {
      throw Error(
          fmt::format("parameter {} got a second gradient, from a pass inside the backward "
                      "pass. DistributedDataParallel may have sent the first already.",
                      quote(members_[index].name)));
    }
    pack(index);
  }

  /// Puts the gradient in its bucket, and sends the buckets that are full and due.
  void pack(std::size_t index) {
    const NoGradGuard unrecorded;
    Member& member = members_[index];
    Bucket& bucket = buckets_[member.bucket];
    const Tensor& parameter = member.parameter;
    const Tensor gradient = parameter.grad();
    if (parameter.shape() != member.shape || parameter.dtype() != member.dtype ||
        parameter.device() != member.device) {
      throw Error(
          fmt::format("parameter {} has changed its shape, dtype or device since "
                      "DistributedDataParallel was made",
                      quote(member.name)));
    }
    if (gradient.defined() && gradient.is_sparse()) {
      throw Error(fmt::format("DistributedDataParallel cannot average the sparse gradient of {}",
                              quote(member.name)));
    }
    if (bucket.packed == 0 && !is_free(bucket)) {
      bucket.block = allocate({bucket.count}, member.dtype, member.device);
    }
    const Tensor part = part_of(bucket.block, member.offset, member.shape, member.strides);
    if (!gradient.defined()) {
      zero_(part);
    } else if (!hook) {
      mul_out(part, detached(gradient), 1.0 / group_.size());
    } else if (!lies_in(gradient, bucket.block, member)) {
      copy_(part, detached(gradient));
    }
    member.is_packed = true;
    ++bucket.packed;
    arrivals_.push_back(index);
    while (launched_ < buckets_.size() &&
           buckets_[launched_].packed == buckets_[launched_].members.size()) {
      launch(launched_++);
    }
  }

  /// Whether only the parameters' present gradients can see its memory.
  bool is_free(const Bucket& bucket) const {
    const auto is_inside = [&](std::size_t index) {
      return lies_in(members_[index].parameter.grad(), bucket.block, members_[index]);
    };
    return bucket.block.defined() && bucket.block.storage().use_count() ==
                                         1 + std::ranges::count_if(bucket.members, is_inside);
  }

  void launch(std::size_t index) {
    Bucket& bucket = buckets_[index];
    if (!hook) {
      bucket.result = group_.all_reduce(bucket.block).then([](const Future<Done>& done) {
        done.value();
        return Tensor();
      });
      return;
    }
    GradBucket given{index, index + 1 == buckets_.size(), detached(bucket.block), {}};
    for (const std::size_t member : bucket.members) {
      given.parameters.push_back(members_[member].parameter);
    }
    bucket.result = hook(given);
  }

  void finish() {
    const NoGradGuard unrecorded;
    if (!options_.find_unused_parameters) {
      check_all_used();
    }
    for (std::size_t i = members_.size(); i-- > 0;) {
      if (!members_[i].is_packed) {
        pack(i);
      }
    }
    for (Bucket& bucket : buckets_) {
      take_result(bucket);
    }
    // Only now, since a hook may make calls of its own until its future is done.
    const Tensor used = Tensor::empty({std::ssize(members_)}, DType::boolean);
    for (std::size_t i = 0; i < members_.size(); ++i) {
      used.data<bool>()[i] = std::exchange(members_[i].is_used, false);
    }
    if (options_.find_unused_parameters) {
      group_.all_reduce(used, ReduceOp::bor).wait();
    }
    for (std::size_t i = 0; i < members_.size(); ++i) {
      if (used.data<bool>()[i]) {
        unpack(members_[i]);
      }
    }
    if (!std::exchange(is_settled_, true)) {
      const Tensor order = Tensor::empty({std::ssize(members_)}, DType::uint64);
      const std::span indices(order.data<std::uint64_t>(), members_.size());
      std::ranges::copy(arrivals_, indices.begin());
      group_.broadcast(order, 0).wait();
      deal({indices.begin(), indices.end()});
    }
  }

  void check_all_used() const {
    std::vector<std::string> names;
    for (const Member& member : members_) {
      if (!member.is_used && member.parameter.requires_grad()) {
        names.push_back(quote(member.name));
      }
    }
    if (!names.empty()) {
      const std::size_t shown = std::min<std::size_t>(names.size(), 10);
      throw Error(fmt::format(
          "the backward pass of rank {} gave no gradient to {}{}. If that is meant, make "
          "DistributedDataParallel with find_unused_parameters=True.",
          group_.members()[group_.rank()], fmt::join(std::span(names).first(shown), ", "),
          shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : ""));
    }
  }

  void take_result(Bucket& bucket) const {
    // Twice, so that a call that is late fails first, and names the rank to blame.
    const Seconds patience = 2 * group_.options().timeout;
    if (hook && !bucket.result.wait_until(deadline_in(patience))) {
      throw DistError(fmt::format("the future of a communication hook was not done after {} s",
                                  patience.count()));
    }
    const Tensor result = std::exchange(bucket.result, {}).wait();
    if (!result.defined()) {
      return;
    }
    if (result.shape() != bucket.block.shape()) {
      throw Error(fmt::format("a communication hook gave shape {} for a bucket of shape {}",
                              to_string(result.shape()), to_string(bucket.block.shape())));
    }
    if (result.dtype() != bucket.block.dtype() || overlap(result, bucket.block) != Overlap::same) {
      copy_(bucket.block, result);
    }
  }

  void unpack(const Member& member) const {
    const Tensor& block = buckets_[member.bucket].block;
    const Tensor gradient = member.parameter.grad();
    if (lies_in(gradient, block, member)) {
      return;
    }
    const Tensor part = part_of(block, member.offset, member.shape, member.strides);
    if (!gradient.defined() || gradient.requires_grad()) {
      member.parameter.set_grad(is_settled_ ? part : clone(part));
    } else if (is_settled_ && gradient.storage().use_count() == 1 && gradient.owns_memory()) {
      rebind(gradient, part);
    } else {
      // Its memory is someone else's too, or the buckets are about to be dealt again.
      copy_(gradient, part);
    }
  }

  ProcessGroup group_;
  ReducerOptions options_;
  std::vector<Member> members_;
  NamedTensors frozen_;
  std::vector<Bucket> buckets_;
  std::vector<autograd::HookHandle> handles_;
  bool is_expected_ = false;

  /// Whether the buckets follow the order in which rank 0's first gradients came.
  bool is_settled_ = false;
  std::weak_ptr<Done> round_;
  std::size_t launched_ = 0;
  std::vector<std::size_t> arrivals_;
};

Reducer::Reducer(ProcessGroup group, const NamedTensors& parameters, const ReducerOptions& options)
    : state_(std::make_shared<State>(std::move(group), options)) {
  state_->watch(parameters);
}

void Reducer::after_forward(const std::vector<Tensor>& outputs, bool reduce) {
  state_->after_forward(outputs, reduce);
}

void Reducer::set_hook(CommHook hook) {
  if (state_->hook) {
    throw Error("register_comm_hook can only be called once");
  }
  state_->hook = std::move(hook);
}

}  // namespace hr::distributed
