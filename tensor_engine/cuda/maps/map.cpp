#include "tensor_engine/cuda/maps/map.h"

#include <cxxabi.h>
#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <memory>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cuda/kernels/map.h"
#include "tensor_engine/cuda/launch.h"
#include "tensor_engine/cuda/maps/levels.h"
#include "tensor_engine/cuda/maps/names.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::cuda {
namespace {

using gpu::Source;
using Ports = std::span<const Port>;

static_assert(gpu::kMapOperands == cpu::Plan::kMaxOperands);

enum class Form : std::uint8_t { flat, narrow, wide };

/// Below this many strided elements, packs gain too little to be worth another compilation.
constexpr std::int64_t kFewElements = 4096;

/// One call of `map`.
class Mapping {
 public:
  Mapping(Kernels& kernels, const std::type_info& functor, Ports ports)
      : kernels_(kernels), functor_(functor), ports_(ports), target_(*ports[0].tensor) {
    for (std::size_t k = 0; k < ports.size(); ++k) {
      const Tensor& tensor = *ports[k].tensor;
      if (k > 0 && tensor.device().is_cpu() && tensor.numel() == 1) {
        stored_[k] = ports[k].dtype;
        operands_.sources[k] = Source::value;
        cpu::convert(&operands_.values[k], stored_[k], tensor.raw_data(), tensor.dtype(), 1);
        continue;
      }
      if (tensor.device() != target_.device()) {
        throw Error(fmt::format("expected all tensors on {}, but one is on {}",
                                to_string(target_.device()), to_string(tensor.device())));
      }
      stored_[k] = tensor.dtype();
      sizes_[k] = static_cast<std::int64_t>(item_size(stored_[k]));
      operands_.data[k] = reinterpret_cast<char*>(tensor.raw_data());
      if (k > 0 && tensor.numel() == 1) {
        operands_.sources[k] = Source::repeated;
      } else {
        width_ = std::min(width_, 16 / sizes_[k]);
        contiguous_ = contiguous_ && tensor.numel() == target_.numel() && tensor.is_contiguous();
      }
    }
  }

  void run() {
    if (contiguous_) {
      run_flat();
      return;
    }
    std::array<const Tensor*, gpu::kMapOperands> tensors{};
    std::ranges::transform(ports_, tensors.begin(), &Port::tensor);
    const cpu::Plan plan(target_.shape(), std::span(tensors.data(), ports_.size()));
    const Levels levels = plan.levels();
    bool in_rows = levels[0].steps[0] == sizes_[0];
    for (std::size_t k = 1; k < ports_.size(); ++k) {
      if (is_adjacent(k) && levels[0].steps[k] == 0) {
        operands_.sources[k] = Source::repeated;
      }
      in_rows = in_rows && (!is_adjacent(k) || levels[0].steps[k] == sizes_[k]);
    }
    if (in_rows && levels[1].count == 1) {
      run_flat();
      return;
    }
    if (!in_rows || plan.count() < kFewElements || levels[0].count % width_ != 0 ||
        !are_packs_aligned(levels.subspan(1))) {
      width_ = 1;
    }
    if (fits_32_bits(levels)) {
      run_strided<std::int32_t>(Form::narrow, levels);
    } else {
      run_strided<std::int64_t>(Form::wide, levels);
    }
  }

 private:
  bool is_adjacent(std::size_t k) const { return operands_.sources[k] == Source::adjacent; }

  bool are_packs_aligned(Levels outer) const {
    for (std::size_t k = 0; k < ports_.size(); ++k) {
      auto bits = reinterpret_cast<std::intptr_t>(operands_.data[k]);
      for (const cpu::Plan::Level& level : outer) {
        bits |= level.steps[k];
      }
      if (is_adjacent(k) && (bits & (width_ * sizes_[k] - 1)) != 0) {
        return false;
      }
    }
    return true;
  }

  void run_flat() {
    width_ = are_packs_aligned({}) ? width_ : 1;
    const std::int64_t count = target_.numel();
    launch(kernel(Form::flat), grid_for((count - 1) / width_ + 1), gpu::FlatMap{operands_, count});
  }

  template <class Index>
  void run_strided(Form form, Levels levels) {
    gpu::StridedMap<Index> argument{operands_, offsets_of<Index, gpu::kMapOperands>(levels),
                                    static_cast<Index>(target_.numel() / width_)};
    if (width_ > 1) {
      argument.offsets.counts[0] = gpu::Divisor(static_cast<Index>(levels[0].count / width_));
      for (Index& step : argument.offsets.steps[0]) {
        step *= static_cast<Index>(width_);
      }
    }
    launch(kernel(form), grid_for(argument.count), argument);
  }

  Kernel kernel(Form form) const {
    std::uint64_t key = variant(form, width_, stored_[0]);
    for (std::size_t k = 1; k < ports_.size(); ++k) {
      key = key << 8 | static_cast<unsigned>(stored_[k]) << 4 |
            static_cast<unsigned>(ports_[k].dtype);
    }
    return kernels_.get(key, [&] { return name(form); });
  }

  std::string name(Form form) const {
    constexpr std::array kStarts{"map_flat<", "map_strided<int, ", "map_strided<long, "};
    std::string text = fmt::format("{}{}, {}, {}", kStarts[static_cast<std::size_t>(form)],
                                   type_name(functor_), width_, type_name(stored_[0]));
    for (std::size_t k = 1; k < ports_.size(); ++k) {
      text += fmt::format(", hr::gpu::In<{}, {}, {}>", k, type_name(stored_[k]),
                          type_name(ports_[k].dtype));
    }
    return text + ">";
  }

  Kernels& kernels_;
  const std::type_info& functor_;
  Ports ports_;
  const Tensor& target_;
  gpu::MapOperands operands_{};
  std::array<DType, gpu::kMapOperands> stored_{};
  std::array<std::int64_t, gpu::kMapOperands> sizes_{};

  /// The elements of a pack.
  std::int64_t width_ = 16;
  bool contiguous_ = true;
};

}  // namespace

std::string_view type_name(DType dtype) {
  constexpr std::array<std::string_view, kDTypeCount> kNames{"bool",
                                                             "unsigned char",
                                                             "signed char",
                                                             "short",
                                                             "int",
                                                             "long",
                                                             "hr::Float16",
                                                             "hr::BFloat16",
                                                             "float",
                                                             "double",
                                                             "std::complex<float>",
                                                             "std::complex<double>",
                                                             "unsigned short",
                                                             "unsigned",
                                                             "unsigned long"};
  return kNames[static_cast<std::size_t>(dtype)];
}

std::string type_name(const std::type_info& type) {
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), &std::free);
  if (!text) {
    throw std::bad_alloc();
  }
  return text.get();
}

// Never freed, since another thread may still launch while the program ends.
Functor::Functor(const char* header, const std::type_info& type)
    : type_(&type), kernels_(new Kernels("tensor_engine/cuda/kernels/map.h", header)) {}

void Functor::map(Ports ports) const {
  if (ports[0].tensor->numel() > 0) {
    const dispatch::Scoped here(working_device(), ports[0].tensor->device());
    Mapping(*kernels_, *type_, ports).run();
  }
}

}  // namespace hr::cuda
