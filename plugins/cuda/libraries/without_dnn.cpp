/// Takes the place of cuDNN's routines where the build has no header of it.

#include "plugins/cuda/libraries/libraries.h"

namespace hr::cuda {
namespace {

constexpr Status kAbsent{Status::Code::failed,
                         "headrace was built without cuDNN 9. Install it and build again, or set "
                         "backends.cudnn.enabled to False"};

}  // namespace

Status NvidiaLibraries::cudnn_version(std::size_t&) {
  return kAbsent;
}

Status NvidiaLibraries::convolve(LibraryCall&, const ConvolutionProblem&,
                                 const std::array<void*, 3>&) {
  return kAbsent;
}

Status NvidiaLibraries::pool(LibraryCall&, const MeanPooling&, void*, void*, bool) {
  return kAbsent;
}

Status NvidiaLibraries::normalize(LibraryCall&, const BatchNorm&, const void*,
                                  const RunningStatistics&, void*) {
  return kAbsent;
}

Status NvidiaLibraries::normalize_backward(LibraryCall&, const BatchNorm&, const void*, void*,
                                           void*, void*) {
  return kAbsent;
}

}  // namespace hr::cuda
