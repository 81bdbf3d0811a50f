#include "tensor_engine/distributed/process_group.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/plugin.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/cuda/streams.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/distributed/lanes.h"
#include "tensor_engine/distributed/parts.h"
#include "tensor_engine/distributed/watch.h"

namespace hr::distributed {
namespace {

using Kind = Signature::Kind;
using Tensors = std::vector<Tensor>;

/// What the threads of a group's calls need, and keep until they end.
struct Links {
  std::shared_ptr<Watch> watch;

  /// Guards `nccl`, which is made by the first call that needs it.
  std::mutex mutex;
  std::unique_ptr<Transport> gloo;
  std::unique_ptr<Transport> nccl;

  void each(void (Transport::*action)()) {
    std::unique_lock lock(mutex);
    const std::array transports{gloo.get(), nccl.get()};
    lock.unlock();
    for (Transport* transport : transports) {
      if (transport != nullptr) {
        (transport->*action)();
      }
    }
  }
};

struct Request {
  Call call;
  Parts input;
  Parts output;
  Tensor spare;

  /// Of a GPU's tensors: the caller's stream.
  std::optional<cuda::Stream> stream;

  /// For NCCL: the point in that stream at which they are ready.
  std::shared_ptr<cuda::Event> ready;
};

/// Carries out the call, or throws the reason why the group has failed.
int carry_out(Links& links, const Request& request, const Watch::Ticket& ticket, int ranks) {
  const Call& call = request.call;
  std::string failure;
  try {
    if (call.on_gpu) {
      // NCCL asks CUDA for the thread's GPU.
      cuda::set_device(request.stream->device());
      const cuda::Stream own(cuda::RawStream{request.stream->device(), call.stream});
      own.wait_event(*request.ready);
    }
    const int sender = (call.on_gpu ? links.nccl : links.gloo)->run(call);
    if (call.op == ReduceOp::avg && !call.on_gpu) {
      div_(request.output.block(), ranks);
    }
    request.output.unpack();
    return sender;
  } catch (const WrongMessage& message) {
    failure = links.watch->explain(ticket, message);
  } catch (const std::exception& error) {
    failure = links.watch->explain(ticket, error.what());
  }
  // If rank 0 is gone, only this tells the others.
  links.gloo->close();
  throw DistError(failure);
}

void check_timeout(Seconds timeout) {
  if (!(timeout.count() > 0)) {
    throw std::invalid_argument(fmt::format("timeout must be positive, not {}", timeout.count()));
  }
}

/// `list` has a part like `one` for each of `ranks`.
void check_parts(const char* call, const Tensors& list, const Tensor& one, int ranks) {
  if (list.size() != 1 && std::ssize(list) != ranks) {
    throw std::invalid_argument(fmt::format("{} needs a tensor for each of {} ranks, and has {}",
                                            call, ranks, list.size()));
  }
  const std::int64_t count = one.numel() * (ranks / std::ssize(list));
  for (const Tensor& each : list) {
    if (each.numel() != count || each.dtype() != one.dtype() || each.device() != one.device()) {
      throw std::invalid_argument(fmt::format(
          "{} needs {} {} on {} to go with a tensor of shape {}, but has {} {} on {}", call, count,
          name_of(one.dtype()), to_string(one.device()), to_string(one.shape()), each.numel(),
          name_of(each.dtype()), to_string(each.device())));
    }
  }
}

Future<Done> without_value(const Future<int>& future) {
  return future.then([](const Future<int>& done) { done.value(); });
}

}  // namespace

class ProcessGroup::State {
 public:
  State(Membership job, std::vector<int> members, const GroupOptions& options)
      : members(std::move(members)),
        options(options),
        rank(static_cast<int>(std::ranges::find(this->members, job->rank()) -
                              this->members.begin())),
        job_(std::move(job)),
        host_(job_->host()) {
    const std::uint64_t group = job_->next_group(this->members);
    const auto abort = [weak = std::weak_ptr(links_)] {
      if (const std::shared_ptr<Links> links = weak.lock()) {
        links->each(&Transport::abort);
      }
    };
    // The watch keeps the job's memory, but not this rank in the job.
    links_->watch = std::make_shared<Watch>(job_->shared_from_this(), group, this->members, abort);
    links_->gloo = open("gloo", "process groups");
    job_->listen(group, links_->watch);
  }

  void destroy() {
    std::unique_lock lock(mutex_);
    const Membership job = std::exchange(job_, nullptr);
    lock.unlock();
    if (job) {
      links_->watch->close();
      links_->each(&Transport::close);
      lanes_->stop();
    }
  }

  bool is_inherited() const { return ::getpid() != process_; }

  Membership job() {
    check_process();
    const std::lock_guard lock(mutex_);
    return job_ ? job_ : throw DistError("the process group has been destroyed");
  }

  /// A call that works in `tensor`, or else between it and `parts`.
  Request request(const char* name, Signature signature, const Tensor& tensor, Parts::Use use,
                  const Tensors& parts = {}) const {
    check_process();
    Request made;
    Call& call = made.call;
    static_cast<Signature&>(call) = signature;
    call.dtype = tensor.dtype();
    call.item_size = item_size(call.dtype);
    call.count = static_cast<std::uint64_t>(tensor.numel());
    call.on_gpu = tensor.device().is_cuda() && options.backend == Backend::nccl;
    const bool reduces = call.kind == Kind::all_reduce || call.kind == Kind::reduce_scatter;
    if (reduces) {
      call.combine = combiner(name, call.op, call.dtype);
    }
    if (call.on_gpu && (call.op >= ReduceOp::band || call.peer == kAnyRank ||
                        (reduces && call.dtype == DType::int16))) {
      throw std::invalid_argument(fmt::format(
          "{}: NCCL has no bitwise ops, reduces no int16, and receives only from a given rank",
          name));
    }
    const Device device = call.on_gpu ? tensor.device() : Device::cpu();
    const NoGradGuard unrecorded;
    made.output = Parts(name, {tensor}, use, device);
    if (call.kind == Kind::all_gather) {
      made.input = std::exchange(made.output, Parts(name, parts, Parts::kWritten, device));
    } else if (call.kind == Kind::reduce_scatter) {
      made.input = Parts(name, parts, Parts::kRead, device);
      if (!call.on_gpu) {
        made.spare = allocate(made.input.block().shape(), call.dtype, device);
        call.spare = made.spare.raw_data();
      }
    }
    call.input = made.input.data();
    call.output = made.output.data();
    if (tensor.device().is_cuda()) {
      made.stream = cuda::current_stream(tensor.device().index);
    }
    return made;
  }

  Future<int> start(Request request, std::optional<Seconds> timeout = {}) {
    check_process();
    Call& call = request.call;
    const std::lock_guard lock(mutex_);
    if (call.on_gpu) {
      const cuda::Stream own = nccl_stream(request.stream->device());
      call.stream = own.handle();
      call.is_stream_idle = [own] { return own.query(); };
      request.ready = std::make_shared<cuda::Event>();
      request.ready->record(*request.stream);
    }
    const Watch::Ticket ticket = links_->watch->open(call, timeout.value_or(options.timeout));
    call.tag = call.is_collective() ? ticket.tag : call.tag;
    const Promise<int> promise;
    // Gloo's messages need not wait for its collectives. NCCL takes one call at a time.
    const std::size_t lane = call.is_collective() || call.on_gpu ? 0 : 1;
    lanes_->post(lane, [links = links_, request = std::move(request), ticket, promise,
                        ranks = size()](const std::function<void()>& release) mutable {
      // Callbacks, too, go on where the caller was.
      std::optional<cuda::StreamGuard> stream;
      std::exception_ptr error;
      int sender = 0;
      request.call.posted = release;
      try {
        if (request.stream) {
          stream.emplace(*request.stream);
        }
        sender = carry_out(*links, request, ticket, ranks);
      } catch (...) {
        error = std::current_exception();
      }
      release();
      links->watch->finish(ticket);
      // Whoever sees the future done may count the holders of the tensors.
      request = {};
      error ? promise.set_error(error) : promise.set_value(sender);
    });
    return promise.future();
  }

  int size() const { return static_cast<int>(members.size()); }

  void check_peer(const char* call, int peer, bool may_be_self) const {
    if (peer < 0 || peer >= size() || (peer == rank && !may_be_self)) {
      throw std::invalid_argument(
          fmt::format("{} on rank {} of {} cannot be with rank {}", call, rank, size(), peer));
    }
  }

  const std::vector<int> members;
  const GroupOptions options;
  const int rank;

 private:
  void check_process() const {
    if (is_inherited()) {
      throw Error("a process group cannot be used in a process that was forked from its own");
    }
  }

  std::unique_ptr<Transport> open(const char* plugin, const char* needed_by) const {
    auto* const make =
        reinterpret_cast<MakeTransport*>(plugin_entry(plugin, "headrace_transport", needed_by));
    const double seconds = std::min(options.timeout.count(), 60.0);
    return std::unique_ptr<Transport>(make({rank, size(), host_, seconds, links_->watch.get()}));
  }

  const cuda::Stream& nccl_stream(int device) {
    if (!nccl_stream_) {
      std::unique_ptr<Transport> nccl = open("nccl", "collectives on a GPU");
      nccl_stream_ = cuda::Stream::reserved(device);
      const std::lock_guard lock(links_->mutex);
      links_->nccl = std::move(nccl);
    }
    if (nccl_stream_->device() != device) {
      throw std::invalid_argument(
          fmt::format("this rank uses cuda:{} in this group, and so cannot use cuda:{}",
                      nccl_stream_->device(), device));
    }
    return *nccl_stream_;
  }

  /// Held while a call takes its place in the order.
  std::mutex mutex_;
  Membership job_;
  std::string host_;
  pid_t process_ = ::getpid();
  std::shared_ptr<Links> links_ = std::make_shared<Links>();
  std::shared_ptr<Lanes> lanes_ = std::make_shared<Lanes>();
  std::optional<cuda::Stream> nccl_stream_;
};

ProcessGroup::ProcessGroup(const Membership& job, std::vector<int> members,
                           const GroupOptions& options)
    : state_(new State(job, std::move(members), options), [](State* state) {
        // A forked child has none of the threads, and shares the connections.
        if (!state->is_inherited()) {
          state->destroy();
          delete state;
        }
      }) {
  state_->start({{{Kind::connect}}}).wait();
}

int ProcessGroup::rank() const {
  return state_->rank;
}

int ProcessGroup::size() const {
  return state_->size();
}

const GroupOptions& ProcessGroup::options() const {
  return state_->options;
}

const std::vector<int>& ProcessGroup::members() const {
  return state_->members;
}

Future<Done> ProcessGroup::all_reduce(const Tensor& tensor, ReduceOp op) const {
  return without_value(state_->start(
      state_->request("all_reduce", {.kind = Kind::all_reduce, .op = op}, tensor, Parts::kBoth)));
}

Future<Done> ProcessGroup::broadcast(const Tensor& tensor, int source) const {
  state_->check_peer("broadcast", source, true);
  return without_value(
      state_->start(state_->request("broadcast", {.kind = Kind::broadcast, .peer = source}, tensor,
                                    source == rank() ? Parts::kRead : Parts::kWritten)));
}

Future<Done> ProcessGroup::all_gather(const Tensors& outputs, const Tensor& input) const {
  check_parts("all_gather", outputs, input, size());
  return without_value(state_->start(
      state_->request("all_gather", {Kind::all_gather}, input, Parts::kRead, outputs)));
}

Future<Done> ProcessGroup::reduce_scatter(const Tensor& output, const Tensors& inputs,
                                          ReduceOp op) const {
  check_parts("reduce_scatter", inputs, output, size());
  return without_value(
      state_->start(state_->request("reduce_scatter", {.kind = Kind::reduce_scatter, .op = op},
                                    output, Parts::kWritten, inputs)));
}

Future<Done> ProcessGroup::barrier(std::optional<Seconds> timeout) const {
  check_timeout(timeout.value_or(options().timeout));
  return without_value(state_->start({{{Kind::barrier}}}, timeout));
}

Future<Done> ProcessGroup::send(const Tensor& tensor, int destination, int tag) const {
  state_->check_peer("send", destination, false);
  Request request =
      state_->request("send", {.kind = Kind::send, .peer = destination}, tensor, Parts::kRead);
  request.call.tag = static_cast<std::uint32_t>(tag);
  return without_value(state_->start(std::move(request)));
}

Future<int> ProcessGroup::recv(const Tensor& tensor, int source, int tag) const {
  if (source != kAnyRank || size() == 1) {
    state_->check_peer("recv", source, false);
  }
  Request request =
      state_->request("recv", {.kind = Kind::recv, .peer = source}, tensor, Parts::kWritten);
  request.call.tag = static_cast<std::uint32_t>(tag);
  return state_->start(std::move(request));
}

std::optional<ProcessGroup> ProcessGroup::new_group(std::vector<int> ranks,
                                                    const GroupOptions& options) const {
  check_timeout(options.timeout);
  const Membership job = state_->job();
  std::ranges::sort(ranks);
  if (ranks.empty() || ranks.front() < 0 || ranks.back() >= job->world_size() ||
      std::ranges::adjacent_find(ranks) != ranks.end()) {
    throw std::invalid_argument(fmt::format(
        "new_group needs one or more different ranks from 0 to {}", job->world_size() - 1));
  }
  if (!std::ranges::binary_search(ranks, job->rank())) {
    return std::nullopt;
  }
  return ProcessGroup(job, std::move(ranks), options);
}

void ProcessGroup::destroy() const {
  if (!state_->is_inherited()) {
    state_->destroy();
  }
}

ProcessGroup init_process_group(const GroupOptions& options, const std::string& init_method,
                                int rank, int world_size) {
  check_timeout(options.timeout);
  const auto job = std::make_shared<Job>(init_method, rank, world_size, options.timeout);
  job->start();
  const ProcessGroup::Membership membership(job.get(), [job](Job*) { job->leave(); });
  std::vector<int> everyone(static_cast<std::size_t>(job->world_size()));
  std::iota(everyone.begin(), everyone.end(), 0);
  return {membership, std::move(everyone), options};
}

}  // namespace hr::distributed
