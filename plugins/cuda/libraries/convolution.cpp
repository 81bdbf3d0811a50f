/// Convolutions on cuDNN's graph interface.
///
/// A problem is a graph of one operation. cuDNN suggests engines for it, the best first, and the
/// plan is the first that the switches allow and that runs in the memory there is.

#include <memory>
#include <optional>
#include <vector>

#include "plugins/cuda/libraries/dnn.h"

namespace hr::cuda {
namespace {

using Data = std::array<void*, 3>;
using Alignments = std::array<std::int64_t, 3>;

/// By role.
constexpr std::array<std::int64_t, 3> kIds{'x', 'w', 'y'};

/// How many plans a benchmark times.
constexpr int kMostTimed = 10;

class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t made = nullptr;
    HR_CALL(kDnn, cudnnBackendCreateDescriptor, type, &made);
    raw_.reset(made, HR_SYMBOL(kDnn, cudnnBackendDestroyDescriptor));
  }

  cudnnBackendDescriptor_t raw() const { return raw_.get(); }

  void set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const void* values,
           std::int64_t count = 1) const {
    HR_CALL(kDnn, cudnnBackendSetAttribute, raw(), name, type, count, values);
  }

  void set(cudnnBackendAttributeName_t name, const Descriptor& other) const {
    const std::array values{other.raw()};
    set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, &values);
  }

  /// Returns how many values there are.
  std::int64_t get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, void* values,
                   std::int64_t room = 1) const {
    std::int64_t count = 0;
    HR_CALL(kDnn, cudnnBackendGetAttribute, raw(), name, type, room, &count, values);
    return count;
  }

  void finalize() const { HR_CALL(kDnn, cudnnBackendFinalize, raw()); }

  /// False if it is not supported.
  bool try_to_finalize() const;

 private:
  std::shared_ptr<void> raw_;
};

/// Whether a call was done. Throws unless it was, or another engine may do it.
bool is_done(cudnnStatus_t status, const char* call) {
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED ||
      status == CUDNN_STATUS_INTERNAL_ERROR_COMPILATION_FAILED) {
    return false;
  }
  must(status, call);
  return true;
}

bool Descriptor::try_to_finalize() const {
  return is_done(HR_SYMBOL(kDnn, cudnnBackendFinalize)(raw()), "cudnnBackendFinalize");
}

/// The names of an operation and of its attributes.
struct Operation {
  cudnnBackendDescriptorType_t type;
  cudnnBackendAttributeName_t alpha;
  cudnnBackendAttributeName_t beta;
  cudnnBackendAttributeName_t windows;
  std::array<cudnnBackendAttributeName_t, 3> tensors;
};

#define HR_OPERATION(type, kind, input, weight, output)        \
  Operation {                                                  \
    CUDNN_BACKEND_OPERATION_CONVOLUTION_##type##_DESCRIPTOR,   \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_ALPHA,       \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_BETA,        \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_CONV_DESC, { \
      CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_##input,       \
          CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_##weight,  \
          CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_##output   \
    }                                                          \
  }

/// By the role that is made.
constexpr std::array kOperations{HR_OPERATION(BACKWARD_DATA, BWD_DATA, DX, W, DY),
                                 HR_OPERATION(BACKWARD_FILTER, BWD_FILTER, X, DW, DY),
                                 HR_OPERATION(FORWARD, FORWARD, X, W, Y)};

Descriptor describe_tensor(const ConvolutionProblem& problem, std::size_t role,
                           std::int64_t alignment) {
  const Images& images = problem.tensors[role];
  const cudnnDataType_t type = dnn_type(problem.dtype);
  Descriptor tensor(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  tensor.set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, &type);
  tensor.set(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, images.sizes.data(), images.dims);
  tensor.set(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, strides_of(images).data(), images.dims);
  tensor.set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, &kIds[role]);
  tensor.set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, &alignment);
  tensor.finalize();
  return tensor;
}

Descriptor describe_windows(const ConvolutionProblem& problem) {
  const std::int64_t rank = problem.tensors[0].dims - 2;
  const cudnnDataType_t sums = dnn_type(std::max(problem.dtype, DType::float32));
  const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
  Descriptor windows(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  windows.set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, &sums);
  windows.set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, &mode);
  windows.set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, &rank);
  windows.set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, &problem.padding, rank);
  windows.set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, &problem.padding, rank);
  windows.set(CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, &problem.dilation, rank);
  windows.set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, &problem.stride, rank);
  windows.finalize();
  return windows;
}

/// The graph, after the descriptors that it refers to.
std::vector<Descriptor> describe_graph(cudnnHandle_t handle, const ConvolutionProblem& problem,
                                       const Alignments& alignments) {
  const Operation& names = kOperations[static_cast<std::size_t>(problem.made)];
  const Descriptor operation(names.type);
  std::vector<Descriptor> parts;
  for (std::size_t role = 0; role < 3; ++role) {
    parts.push_back(describe_tensor(problem, role, alignments[role]));
    operation.set(names.tensors[role], parts.back());
  }
  parts.push_back(describe_windows(problem));
  operation.set(names.windows, parts.back());
  const auto number = problem.dtype == DType::float64 ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT;
  operation.set(names.alpha, number, Coefficient(problem.dtype, 1).get());
  operation.set(names.beta, number, Coefficient(problem.dtype, 0).get());
  operation.finalize();
  const Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation);
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, static_cast<void*>(&handle));
  graph.finalize();
  parts.insert(parts.end(), {operation, graph});
  return parts;
}

/// Configurations of engines.
std::vector<Descriptor> suggestions(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
  const Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph);
  heuristic.set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, &mode);
  std::vector<Descriptor> found;
  if (!heuristic.try_to_finalize()) {
    return found;
  }
  std::vector<cudnnBackendDescriptor_t> raw;
  const auto fetch = [&] {
    return heuristic.get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                         static_cast<void*>(raw.data()), std::ssize(raw));
  };
  for (std::int64_t count = fetch(); count > 0; --count) {
    raw.push_back(found.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).raw());
  }
  found.erase(found.begin() + std::min(fetch(), std::ssize(found)), found.end());
  return found;
}

bool is_allowed(const Descriptor& configuration, const ConvolutionProblem& problem) {
  const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  std::array raw{engine.raw()};
  configuration.get(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, &raw);
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes{};
  const std::int64_t count = engine.get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                                        &notes, std::ssize(notes));
  return std::none_of(
      notes.begin(), notes.begin() + std::min(count, std::ssize(notes)), [&](auto note) {
        return note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
               (note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC && problem.deterministic) ||
               (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && problem.dtype == DType::float32 &&
                !problem.tf32);
      });
}

struct Plan {
  /// What `plan` refers to.
  std::vector<Descriptor> parts;
  Descriptor plan{CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR};
  std::int64_t workspace_size = 0;
};

/// One call, which tries plans.
class Search {
 public:
  Search(LibraryCall& call, cudnnHandle_t handle, const Data& data)
      : call_(call), handle_(handle), data_(data) {}

  /// False if there is no memory for it, or its engine refuses after all.
  bool run(const Plan& plan) {
    const std::array memory{plan.workspace_size > 0 ? call_.lend(plan.workspace_size) : nullptr};
    if (plan.workspace_size > 0 && memory[0] == nullptr) {
      lacked_memory_ = true;
      return false;
    }
    const Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    pack.set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, &data_, 3);
    pack.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, &kIds, 3);
    pack.set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, &memory);
    pack.finalize();
    return is_done(HR_SYMBOL(kDnn, cudnnBackendExecute)(handle_, plan.plan.raw(), pack.raw()),
                   "cudnnBackendExecute");
  }

  /// Returns a plan that has run.
  Plan choose(const ConvolutionProblem& problem, const Alignments& alignments) {
    const std::vector<Descriptor> graph = describe_graph(handle_, problem, alignments);
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      std::vector<Plan> working;
      for (const Descriptor& configuration : suggestions(graph.back(), mode)) {
        Plan plan{graph};
        if (is_allowed(configuration, problem) && build(plan, configuration) && run(plan)) {
          working.push_back(std::move(plan));
        }
        // The winner of a race would differ from one process to the next.
        if (std::ssize(working) == (problem.benchmark && !problem.deterministic ? kMostTimed : 1)) {
          break;
        }
      }
      if (!working.empty()) {
        return working.size() == 1 ? working[0] : fastest(working);
      }
    }
    if (lacked_memory_) {
      lack_workspace();
    }
    throw Failure(
        "cuDNN has no engine for this convolution. Try a smaller batch, or set "
        "backends.cudnn.enabled to False");
  }

 private:
  bool build(Plan& plan, const Descriptor& configuration) {
    plan.parts.push_back(configuration);
    plan.plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
    plan.plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE,
                  static_cast<void*>(&handle_));
    return plan.plan.try_to_finalize() &&
           plan.plan.get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
                         &plan.workspace_size) == 1;
  }

  /// Each has run once, which has loaded its kernels.
  Plan fastest(const std::vector<Plan>& plans) {
    const auto mark = [&] {
      cudaEvent_t made = nullptr;
      HR_CUDA(cudaEventCreateWithFlags, &made, cudaEventDefault);
      std::shared_ptr<CUevent_st> event(made, cudaEventDestroy);
      HR_CUDA(cudaEventRecord, made, native(call_.stream));
      return event;
    };
    const Plan* best = plans.data();
    std::optional<float> least;
    for (const Plan& plan : plans) {
      // So that the allocator's time is not counted.
      call_.lend(plan.workspace_size);
      const auto start = mark();
      const bool ran = run(plan);
      const auto end = mark();
      float time = 0;
      HR_CUDA(cudaEventSynchronize, end.get());
      HR_CUDA(cudaEventElapsedTime, &time, start.get(), end.get());
      if (ran && (!least || time < *least)) {
        best = &plan;
        least = time;
      }
    }
    return *best;
  }

  LibraryCall& call_;
  cudnnHandle_t handle_;
  const Data& data_;
  bool lacked_memory_ = false;
};

struct Session : DnnSession {
  PlanCache<std::pair<ConvolutionProblem, Alignments>, Plan, 4096> plans;
};

}  // namespace

Status NvidiaLibraries::convolve(LibraryCall& call, const ConvolutionProblem& problem,
                                 const Data& data) {
  return attempt(call.stream.device, [&] {
    // An engine may rely on up to 32 bytes, so a plan serves one alignment.
    Alignments alignments{};
    std::ranges::transform(data, alignments.begin(), [](void* address) {
      const auto bits = reinterpret_cast<std::intptr_t>(address) | 32;
      return bits & -bits;
    });
    Lease<Session> session(call);
    Search search(call, session->on(call), data);
    const Plan* known = session->plans.find({problem, alignments});
    if (known == nullptr || !search.run(*known)) {
      session->plans.keep({problem, alignments}, search.choose(problem, alignments));
    }
  });
}

}  // namespace hr::cuda
