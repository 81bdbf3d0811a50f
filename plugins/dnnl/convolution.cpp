/// Convolutions from oneDNN 2 or 3, each on the thread that calls it.
#include <pthread.h>

#include <algorithm>
#include <cstdint>
#include <dnnl.hpp>
#include <memory>
#include <mutex>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tensor_engine/cpu/convolution/dnnl_abi.h"

// Weak, so that they are those of whichever OpenMP library oneDNN has, and null if it has none.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] int omp_get_max_threads();
[[gnu::weak, gnu::visibility("default")]] void omp_set_num_threads(int count);
}

namespace hr::cpu {
namespace {

using Int = std::int64_t;
using Layout = dnnl::memory::desc;
using Sizes = dnnl::memory::dims;
using Tag = dnnl::memory::format_tag;

constexpr auto kFloat = dnnl::memory::data_type::f32;

/// Keeps oneDNN from starting threads, or from planning for them. The count is this thread's own,
/// and PyTorch may share it.
class Serial {
 public:
  Serial() : before_(omp_get_max_threads == nullptr ? 1 : omp_get_max_threads()) { set(1); }
  Serial(const Serial&) = delete;
  Serial& operator=(const Serial&) = delete;
  ~Serial() { set(before_); }

 private:
  void set(int count) const {
    if (before_ != 1) {
      omp_set_num_threads(count);
    }
  }

  int before_;
};

/// `front`, and then the axes that the convolution has.
Sizes with_axes(Sizes front, const ConvolutionSizes& sizes, const Axes& axes) {
  for (std::size_t axis = sizes.first_axis(); axis < axes.size(); ++axis) {
    front.push_back(axes[axis]);
  }
  return front;
}

Sizes shape_of(const ConvolutionSizes& sizes, Role role) {
  if (role == Role::input) {
    return with_axes({sizes.batch, sizes.groups * sizes.in_channels}, sizes, sizes.input);
  }
  if (role == Role::output) {
    return with_axes({sizes.batch, sizes.groups * sizes.out_channels}, sizes, sizes.output);
  }
  return with_axes(sizes.groups == 1 ? Sizes{sizes.out_channels, sizes.in_channels}
                                     : Sizes{sizes.groups, sizes.out_channels, sizes.in_channels},
                   sizes, sizes.kernel);
}

Layout given_layout(const DnnlProblem& problem, Role role) {
  const ConvolutionSizes& sizes = problem.sizes;
  const DnnlStrides& given = role == Role::input    ? problem.input_strides
                             : role == Role::weight ? problem.weight_strides
                                                    : problem.output_strides;
  Sizes strides;
  if (role == Role::weight && sizes.groups > 1) {
    strides.push_back(sizes.out_channels * given[0]);
  }
  for (Int dim = 0; dim < 2 + sizes.rank; ++dim) {
    strides.push_back(given[dim]);
  }
  return {shape_of(sizes, role), kFloat, strides};
}

/// Makes a primitive's description from the arguments of its operation, or an empty one.
template <class Primitive, class Hint, class... Parts>
typename Primitive::primitive_desc describe(const dnnl::engine& engine, const Hint& hint,
                                            const Parts&... parts) {
  dnnl::primitive_attr options;
  options.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return std::apply(
      [&](const auto&... forward) -> typename Primitive::primitive_desc {
#if DNNL_VERSION_MAJOR < 3
        return {typename Primitive::desc(parts...), options, engine, forward..., true};
#else
        return {engine, parts..., forward..., options, true};
#endif
      },
      hint);
}

/// oneDNN's choice of a kernel, and the layouts that it wants.
struct Choice {
  dnnl::primitive_desc description;
  Layout input;
  Layout weight;
  Layout output;
  Layout bias;

  /// The reference kernels are far slower than a product of matrices.
  bool is_fast() const {
    return description && !std::string_view(description.impl_info_str()).starts_with("ref");
  }
};

Choice choose(const dnnl::engine& engine, const DnnlProblem& problem, Tag images,
              const Layout& weight) {
  const ConvolutionSizes& sizes = problem.sizes;
  const Layout input(shape_of(sizes, Role::input), kFloat, images);
  const Layout output(shape_of(sizes, Role::output), kFloat, images);
  const Layout bias = (problem.extras & kWithBias) == 0
                          ? Layout()
                          : Layout({sizes.groups * sizes.out_channels}, kFloat, Tag::a);
  const Sizes stride = with_axes({}, sizes, sizes.stride);
  const Sizes before = with_axes({}, sizes, sizes.padding);
  Sizes gaps;
  Sizes after;
  for (std::size_t axis = sizes.first_axis(); axis < 3; ++axis) {
    gaps.push_back(sizes.dilation[axis] - 1);
    after.push_back(std::max<Int>(sizes.padding_after(axis), 0));
  }
  constexpr auto kDirect = dnnl::algorithm::convolution_direct;
  const auto forward = describe<dnnl::convolution_forward>(
      engine, std::tuple(), dnnl::prop_kind::forward_training, kDirect, input, weight, bias, output,
      stride, gaps, before, after);
  if (!forward) {
    return {};
  }
  if (problem.made == Role::output) {
    return {forward, forward.src_desc(), forward.weights_desc(), forward.dst_desc(), bias};
  }
  if (problem.made == Role::input) {
    const auto back = describe<dnnl::convolution_backward_data>(
        engine, std::tuple(forward), kDirect, input, weight, output, stride, gaps, before, after);
    return back
               ? Choice{back, back.diff_src_desc(), back.weights_desc(), back.diff_dst_desc(), bias}
               : Choice{};
  }
  const auto back = describe<dnnl::convolution_backward_weights>(
      engine, std::tuple(forward), kDirect, input, weight, bias, output, stride, gaps, before,
      after);
  return back ? Choice{back, back.src_desc(), back.diff_weights_desc(), back.diff_dst_desc(), bias}
              : Choice{};
}

Int elements_in(const Layout& layout) {
  return static_cast<Int>((layout.get_size() + 63) / 64 * 16);
}

/// Copies elements from one layout to another.
class Move {
 public:
  Move() = default;
  Move(const dnnl::engine& engine, const Layout& to, const Layout& from)
      : to_(to), from_(from), reorder_(dnnl::reorder::primitive_desc(engine, from, engine, to)) {}

  bool is_needed() const { return static_cast<bool>(reorder_); }

  void operator()(const dnnl::engine& engine, float* to, const float* from) const {
    const Serial serial;
    dnnl::memory source(from_, engine, const_cast<float*>(from));
    dnnl::memory target(to_, engine, to);
    reorder_.execute(dnnl::stream(engine), source, target);
  }

 private:
  Layout to_;
  Layout from_;
  dnnl::reorder reorder_;
};

class Kernel final : public DnnlKernel {
 public:
  Kernel(const dnnl::engine& engine, const DnnlProblem& problem, const Choice& choice)
      : engine_(engine),
        made_(problem.made),
        choice_(choice),
        primitive_(choice.description),
        scratchpad_(choice.description.scratchpad_desc()),
        scratch_size_(elements_in(scratchpad_)) {
    const Layout weight = given_layout(problem, Role::weight);
    if (made_ != Role::weight) {
      pack_ = Move(engine, choice.weight, weight);
    }
    if (made_ != Role::input) {
      unpack_ = Move(engine, weight, choice.weight);
    }
    input_ = image_for(problem, Role::input, choice.input);
    output_ = image_for(problem, Role::output, choice.output);
  }

  const Layout& packed_layout() const { return choice_.weight; }

  Int packed_size() const override { return elements_in(choice_.weight); }
  Int scratch_size() const override { return scratch_size_; }
  void pack(float* packed, const float* weight) const override { pack_(engine_, packed, weight); }
  void unpack(float* weight, const float* packed) const override {
    unpack_(engine_, weight, packed);
  }

  void run(const DnnlCall& call) const override {
    const Serial serial;
    float* const input = staged(input_, Role::input, call.input, call.scratch);
    float* const output = staged(output_, Role::output, call.output, call.scratch);
    std::unordered_map<int, dnnl::memory> arguments;
    const auto give = [&](int name, const Layout& layout, float* data) {
      if (!layout.is_zero()) {
        arguments.emplace(name, dnnl::memory(layout, engine_, data));
      }
    };
    give(made_ == Role::input ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC, choice_.input, input);
    give(made_ == Role::output ? DNNL_ARG_DST : DNNL_ARG_DIFF_DST, choice_.output, output);
    const bool sums = made_ == Role::weight;
    give(sums ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS, choice_.weight, call.packed);
    give(sums ? DNNL_ARG_DIFF_BIAS : DNNL_ARG_BIAS, choice_.bias, call.bias);
    give(DNNL_ARG_SCRATCHPAD, scratchpad_, call.scratch);
    primitive_.execute(dnnl::stream(engine_), arguments);
    if (made_ == Role::input && input_.move.is_needed()) {
      input_.move(engine_, call.input, input);
    } else if (made_ == Role::output && output_.move.is_needed()) {
      output_.move(engine_, call.output, output);
    }
  }

 private:
  /// How the input or the output passes through the scratch space, if oneDNN wants another layout.
  struct Image {
    Move move;
    Int place = 0;
  };

  Image image_for(const DnnlProblem& problem, Role role, const Layout& wanted) {
    const Layout given = given_layout(problem, role);
    if (given == wanted) {
      return {};
    }
    return {role == made_ ? Move(engine_, given, wanted) : Move(engine_, wanted, given),
            std::exchange(scratch_size_, scratch_size_ + elements_in(wanted))};
  }

  float* staged(const Image& image, Role role, float* given, float* scratch) const {
    if (!image.move.is_needed()) {
      return given;
    }
    if (role != made_) {
      image.move(engine_, scratch + image.place, given);
    }
    return scratch + image.place;
  }

  dnnl::engine engine_;
  Role made_;
  Choice choice_;
  dnnl::primitive primitive_;
  Layout scratchpad_;
  Int scratch_size_;
  Move pack_;
  Move unpack_;
  Image input_;
  Image output_;
};

struct ProblemHash {
  std::size_t operator()(const DnnlProblem& problem) const {
    const ConvolutionSizes& sizes = problem.sizes;
    auto hash = static_cast<std::size_t>(problem.made);
    for (const Axes& axes : {Axes{sizes.batch, sizes.in_channels, sizes.out_channels}, sizes.input,
                             sizes.kernel, sizes.padding}) {
      for (const Int value : axes) {
        hash = hash * 1000003 + static_cast<std::size_t>(value);
      }
    }
    return hash;
  }
};

/// Making a kernel compiles code, which takes about a millisecond.
class Cache {
 public:
  /// Held across a fork too, so that a child meets no lock of ours or oneDNN's that is taken.
  std::mutex mutex;

  std::shared_ptr<const Kernel> find(const DnnlProblem& problem, const Kernel* like) {
    const std::scoped_lock lock(mutex);
    if (!entries_.contains(problem)) {
      if (entries_.size() == kMostEntries) {
        entries_.erase(std::ranges::min_element(
            entries_, {}, [](const auto& entry) { return entry.second.last_use; }));
      }
      const Layout any(shape_of(problem.sizes, Role::weight), kFloat, Tag::any);
      entries_.emplace(problem, Entry{make(problem, any)});
    }
    Entry& entry = entries_.at(problem);
    entry.last_use = ++clock_;
    if (like == nullptr || !entry.best || entry.best->packed_layout() == like->packed_layout()) {
      return entry.best;
    }
    if (entry.imposed != like->packed_layout()) {
      entry.fitted = make(problem, like->packed_layout());
      entry.imposed = like->packed_layout();
    }
    return entry.fitted;
  }

 private:
  static constexpr std::size_t kMostEntries = 1024;

  struct Entry {
    std::shared_ptr<const Kernel> best;

    /// The kernel for another layout of the weight than that of the best.
    std::shared_ptr<const Kernel> fitted;
    Layout imposed;
    std::uint64_t last_use = 0;
  };

  std::shared_ptr<const Kernel> make(const DnnlProblem& problem, const Layout& weight) const {
    const Serial serial;
    // Images with their channels last need no move to a layout of oneDNN's.
    const bool last = problem.sizes.rank == 2 && problem.output_strides[1] == 1 &&
                      (problem.input_strides[1] == 1 || problem.sizes.in_channels == 1);
    Choice choice = last ? choose(engine_, problem, Tag::acdb, weight) : Choice{};
    if (!choice.is_fast() || std::string_view(choice.description.impl_info_str()).find("gemm") !=
                                 std::string_view::npos) {
      choice = choose(engine_, problem, Tag::any, weight);
    }
    return choice.is_fast() ? std::make_shared<Kernel>(engine_, problem, choice) : nullptr;
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  std::unordered_map<DnnlProblem, Entry, ProblemHash> entries_;
  std::uint64_t clock_ = 0;
};

/// Never freed, since threads may call operators while the program ends.
Cache* const cache = new Cache;

[[maybe_unused]] const int kAtFork = pthread_atfork(
    [] { cache->mutex.lock(); }, [] { cache->mutex.unlock(); }, [] { cache->mutex.unlock(); });

std::shared_ptr<const DnnlKernel> prepare(const DnnlProblem& problem, const DnnlKernel* like) {
  return cache->find(problem, static_cast<const Kernel*>(like));
}

constexpr DnnlProvider kProvider{prepare};

}  // namespace
}  // namespace hr::cpu

const hr::cpu::DnnlProvider* headrace_dnnl_provider_1() {
  return &hr::cpu::kProvider;
}
