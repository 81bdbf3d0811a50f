/// cuDNN's graph interface, for graphs of one convolution.
///
/// The engines stand for those of a real GPU. In the order of the heuristic: one that rounds its
/// inputs to 16 bits, one that never builds, one on tensor cores for channels in multiples of 8,
/// one whose order of additions varies, and a plain one with a workspace. The fallback needs none.

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <optional>

#include "tests/cuda/simulator/libraries/dnn.h"

using namespace sim;

namespace {

using Name = cudnnBackendAttributeName_t;
using Tensor = cudnnTensorStruct;

constexpr int kBad = CUDNN_STATUS_BAD_PARAM;
constexpr int kUnsupported = CUDNN_STATUS_NOT_SUPPORTED;

enum class Engine { narrowing, broken, tensor_cores, unordered, plain, fallback };

/// Its tensors are x, w and y.
struct Problem {
  std::size_t made = 0;
  std::array<Tensor, 3> tensors;
  std::array<Int, 3> ids{};
  std::array<Int, 3> alignments{};
  Windows windows;
  double alpha = 0;
  double beta = 0;

  /// The device of the graph's handle.
  int device = 0;
  Engine engine{};

  Int workspace_size() const { return engine == Engine::fallback ? 0 : 64 * tensors[0].count(); }
};

struct Descriptor {
  template <class T>
  std::vector<T> list(Name name, cudnnBackendAttributeType_t wanted) const {
    const auto found = attributes.find(name);
    require(found != attributes.end(), kBad, "a required attribute is not set");
    const auto& [given, bytes] = found->second;
    require(given == wanted, CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE, "an attribute's type is wrong");
    std::vector<T> values(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
    return values;
  }

  template <class T>
  T one(Name name, cudnnBackendAttributeType_t wanted) const {
    const std::vector<T> values = list<T>(name, wanted);
    require(values.size() == 1, kBad, "an attribute takes one value");
    return values[0];
  }

  std::vector<Int> integers(Name name) const { return list<Int>(name, CUDNN_TYPE_INT64); }
  const Descriptor& part(Name name) const;

  cudnnBackendDescriptorType_t type;
  std::map<Name, std::pair<cudnnBackendAttributeType_t, std::string>> attributes;
  bool finalized = false;

  /// From an operation on.
  std::optional<Problem> problem;
};

std::map<const void*, Descriptor*>& alive() {
  static auto* const kAlive = new std::map<const void*, Descriptor*>;
  return *kAlive;
}

Descriptor& descriptor_at(const void* address) {
  require(alive().contains(address), kBad, "that descriptor does not exist");
  return *alive()[address];
}

const Descriptor& finalized_at(const void* address, cudnnBackendDescriptorType_t type) {
  const Descriptor& found = descriptor_at(address);
  require(found.type == type, CUDNN_STATUS_BAD_PARAM_DESCRIPTOR_TYPE,
          "a descriptor's type is wrong");
  require(found.finalized, CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED, "a descriptor is not finalized");
  return found;
}

const Descriptor& Descriptor::part(Name name) const {
  const void* address = one<void*>(name, CUDNN_TYPE_BACKEND_DESCRIPTOR);
  return finalized_at(address, descriptor_at(address).type);
}

const Problem& problem_in(const Descriptor& owner, Name name, cudnnBackendDescriptorType_t type) {
  return *finalized_at(&owner.part(name), type).problem;
}

Problem read_operation(const Descriptor& operation) {
  // Each kind has its six attributes in a row: alpha, beta, the windows, and the tensors.
  Problem problem;
  int first = CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA;
  std::array names{CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
                   CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                   CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y};
  problem.made = 2;
  if (operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR) {
    first = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA;
    names = {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY};
    problem.made = 0;
  } else if (operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR) {
    first = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA;
    names = {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY};
    problem.made = 1;
  }
  for (std::size_t i = 0; i < 3; ++i) {
    const Descriptor& tensor = operation.part(names[i]);
    problem.tensors[i].describe(
        tensor.one<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE),
        tensor.integers(CUDNN_ATTR_TENSOR_DIMENSIONS), tensor.integers(CUDNN_ATTR_TENSOR_STRIDES));
    problem.ids[i] = tensor.one<Int>(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64);
    problem.alignments[i] = tensor.one<Int>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64);
  }
  const auto& [x, w, y] = problem.tensors;
  const bool wide = x.type == CUDA_R_64F;
  const auto number = [&](int name) -> double {
    return wide ? operation.one<double>(static_cast<Name>(name), CUDNN_TYPE_DOUBLE)
                : operation.one<float>(static_cast<Name>(name), CUDNN_TYPE_FLOAT);
  };
  problem.alpha = number(first);
  problem.beta = number(first + 1);
  const Descriptor& given = operation.part(static_cast<Name>(first + 2));
  Windows& windows = problem.windows;
  windows = {{w.sizes.begin() + 2, w.sizes.end()},
             given.integers(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
             given.integers(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS),
             given.integers(CUDNN_ATTR_CONVOLUTION_DILATIONS)};
  const Int rank = given.one<Int>(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64);
  for (const auto& list : {windows.kernel, windows.stride, windows.padding, windows.dilation}) {
    require(std::ssize(list) == rank, kBad, "a list does not have an entry for each dimension");
  }
  require(given.integers(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS) == windows.padding &&
              given.one<int>(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE) ==
                  CUDNN_CROSS_CORRELATION &&
              given.one<int>(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE) ==
                  (wide ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT),
          kUnsupported, "no engine has that padding, mode or type of sums");
  windows.check(x, y);
  require(w.type == x.type && y.sizes[1] == w.sizes[0] && x.sizes[1] % w.sizes[1] == 0 &&
              w.sizes[0] % (x.sizes[1] / w.sizes[1]) == 0,
          CUDNN_STATUS_BAD_PARAM_SHAPE_MISMATCH, "the weight does not fit");
  const auto all_lie = [&](bool last) {
    return std::ranges::all_of(problem.tensors, [&](const Tensor& it) { return it.lies(last); });
  };
  require(all_lie(false) || all_lie(true), CUDNN_STATUS_NOT_SUPPORTED_LAYOUT, "the layouts differ");
  return problem;
}

void finalize(Descriptor& it) {
  switch (it.type) {
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR:
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR:
      it.problem = read_operation(it);
      break;
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
      it.problem = it.part(CUDNN_ATTR_OPERATIONGRAPH_OPS).problem;
      require(it.problem.has_value(), kBad, "a graph holds operations");
      it.problem->device =
          it.one<cudnnHandle_t>(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE)->device;
      break;
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR:
      it.problem = problem_in(it, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH,
                              CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
      break;
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
      it.problem = problem_in(it, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG,
                              CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
      require(it.one<cudnnHandle_t>(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE)->device ==
                  it.problem->device,
              kBad, "the handle is another device's");
      require(it.problem->engine != Engine::broken, kUnsupported, "this engine never builds");
      break;
    default:
      break;
  }
  it.finalized = true;
}

std::vector<Engine> suggested(const Descriptor& heuristic) {
  if (heuristic.one<int>(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE) ==
      CUDNN_HEUR_MODE_FALLBACK) {
    return {Engine::fallback};
  }
  std::vector engines{Engine::narrowing, Engine::broken, Engine::tensor_cores, Engine::unordered,
                      Engine::plain};
  if (heuristic.problem->tensors[1].sizes[1] % 8 != 0) {
    std::erase(engines, Engine::tensor_cores);
  }
  return engines;
}

/// Fills a descriptor that the caller has only created.
void hand_over(const void* address, cudnnBackendDescriptorType_t type, const Problem& problem) {
  Descriptor& target = descriptor_at(address);
  require(target.type == type && !target.finalized, kBad, "a result needs a new descriptor");
  target.problem = problem;
  target.finalized = true;
}

/// Returns how many values there are.
Int get(const Descriptor& it, Name name, cudnnBackendAttributeType_t type, Int room, void* values) {
  const auto asks = [&](Name wanted, cudnnBackendDescriptorType_t of,
                        cudnnBackendAttributeType_t as) {
    return name == wanted && it.type == of && type == as;
  };
  auto* const descriptors = static_cast<void**>(values);
  if (asks(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
           CUDNN_TYPE_BACKEND_DESCRIPTOR)) {
    const std::vector<Engine> engines = suggested(it);
    Problem problem = *it.problem;
    for (Int i = 0; i < std::min(room, std::ssize(engines)); ++i) {
      problem.engine = engines[i];
      hand_over(descriptors[i], CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, problem);
    }
    return std::ssize(engines);
  }
  require(room >= 1, kBad, "there is no room for the attribute");
  if (asks(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
           CUDNN_TYPE_BACKEND_DESCRIPTOR)) {
    hand_over(descriptors[0], CUDNN_BACKEND_ENGINE_DESCRIPTOR, *it.problem);
    return 1;
  }
  if (asks(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
           CUDNN_TYPE_INT64)) {
    *static_cast<Int*>(values) = it.problem->workspace_size();
    return 1;
  }
  require(asks(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_BACKEND_ENGINE_DESCRIPTOR,
               CUDNN_TYPE_NUMERICAL_NOTE),
          kBad, "that attribute is wrong, or is not simulated");
  const Engine engine = it.problem->engine;
  *static_cast<cudnnBackendNumericalNote_t*>(values) =
      engine == Engine::narrowing      ? CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS
      : engine == Engine::tensor_cores ? CUDNN_NUMERICAL_NOTE_TENSOR_CORE
      : engine == Engine::unordered    ? CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC
                                       : CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP;
  return 1;
}

void convolve(const Problem& problem, const std::array<void*, 3>& data) {
  const auto& [x, w, y] = problem.tensors;
  const bool rounds = problem.engine == Engine::narrowing ||
                      (problem.engine == Engine::tensor_cores && x.type == CUDA_R_32F);
  std::array<std::vector<double>, 3> all;
  for (std::size_t i = 0; i < 3; ++i) {
    all[i] = i == problem.made ? std::vector<double>(problem.tensors[i].count())
                               : problem.tensors[i].open(data[i]).reals();
    if (rounds) {
      std::ranges::transform(all[i], all[i].begin(), as_tf32);
    }
  }
  const auto windows = problem.windows.pixels(x, y);
  const Int pixels = y.pixels();
  const Int per_group = w.sizes[0] / (x.sizes[1] / w.sizes[1]);
  const std::array<Int, 3> steps{x.strides[1], w.strides[1], 0};
  const std::size_t made = problem.made;
  const std::size_t left = (made + 1) % 3;
  const std::size_t right = (made + 2) % 3;
  for (Int i = 0, count = y.count(); i < count; ++i) {
    const Int sample = i / pixels / y.sizes[1];
    const Int filter = i / pixels % y.sizes[1];
    const std::vector<Int>& window = windows[i % pixels];
    for (Int tap = 0; tap < std::ssize(window); ++tap) {
      const std::array at{x.place(sample, filter / per_group * w.sizes[1], window[tap]),
                          w.place(filter, 0, tap), y.place(sample, filter, i % pixels)};
      for (Int c = 0; c < w.sizes[1] && window[tap] >= 0; ++c) {
        all[made][at[made] + c * steps[made]] +=
            all[left][at[left] + c * steps[left]] * all[right][at[right] + c * steps[right]];
      }
    }
  }
  // Another order of additions would change the last digits.
  static int runs = 0;
  const double wobble =
      problem.engine == Engine::unordered && x.type == CUDA_R_64F ? 1 + 0x1p-52 * (++runs % 2) : 1;
  const Elements result = problem.tensors[made].open(data[made]);
  for (Int i = 0; i < std::ssize(all[made]); ++i) {
    result.blend(i, problem.alpha, all[made][i] * wobble, problem.beta);
  }
}

}  // namespace

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t descriptorType,
                                           cudnnBackendDescriptor_t* descriptor) {
  return enter_dnn(__func__, [&] {
    auto* made = new Descriptor{descriptorType};
    *descriptor = alive()[made] = made;
  });
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  return enter_dnn(__func__, [&] {
    delete &descriptor_at(descriptor);
    alive().erase(descriptor);
  });
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, Name attributeName,
                                       cudnnBackendAttributeType_t attributeType, Int elementCount,
                                       const void* arrayOfElements) {
  return enter_dnn(__func__, [&] {
    Descriptor& it = descriptor_at(descriptor);
    require(!it.finalized, CUDNN_STATUS_NOT_INITIALIZED, "the descriptor is finalized");
    require(elementCount > 0 && arrayOfElements != nullptr, kBad, "an attribute needs values");
    constexpr std::array kWide{CUDNN_TYPE_INT64, CUDNN_TYPE_DOUBLE, CUDNN_TYPE_HANDLE,
                               CUDNN_TYPE_VOID_PTR, CUDNN_TYPE_BACKEND_DESCRIPTOR};
    const Int size = elementCount * (std::ranges::count(kWide, attributeType) > 0 ? 8 : 4);
    it.attributes[attributeName] = {attributeType,
                                    std::string(static_cast<const char*>(arrayOfElements), size)};
  });
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  return enter_dnn(__func__, [&] { finalize(descriptor_at(descriptor)); });
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor, Name attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       Int requestedElementCount, Int* elementCount,
                                       void* arrayOfElements) {
  return enter_dnn(__func__, [&] {
    *elementCount = get(finalized_at(descriptor, descriptor_at(descriptor).type), attributeName,
                        attributeType, requestedElementCount, arrayOfElements);
  });
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack) {
  return enter_dnn(__func__, [&] {
    const Problem& problem =
        *finalized_at(executionPlan, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR).problem;
    const Descriptor& pack = finalized_at(variantPack, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    const std::vector<Int> ids = pack.integers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    const auto given = pack.list<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR);
    require(ids.size() == given.size() && handle->device == problem.device, kBad,
            "the lists differ in length, or the plan is another device's");
    std::array<void*, 3> data{};
    for (std::size_t i = 0; i < 3; ++i) {
      require(std::ranges::count(ids, problem.ids[i]) == 1, kBad, "a tensor has no one address");
      data[i] = given[std::ranges::find(ids, problem.ids[i]) - ids.begin()];
      require(reinterpret_cast<std::intptr_t>(data[i]) % problem.alignments[i] == 0,
              CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER, "a tensor is less aligned than it said");
    }
    void* workspace = pack.one<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR);
    handle->queue(CUDNN_STATUS_EXECUTION_FAILED, [=] {
      spoil(workspace, problem.workspace_size());
      convolve(problem, data);
    });
  });
}
