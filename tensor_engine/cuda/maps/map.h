/// Runs a functor on the elements of tensors of any strides and dtypes, on a GPU.
#pragma once

#include <initializer_list>
#include <span>
#include <typeinfo>

#include "tensor_engine/cpu/map.h"

namespace hr::cuda {

class Kernels;
using cpu::Port;

/// A struct without state whose `operator()` takes elements. Its kernels are compiled when they
/// are first needed, for the dtypes at hand.
class Functor {
 public:
  /// The one for `F`, which lives as long as the program. `header` is the path of the embedded
  /// header that defines it.
  template <class F>
  static const Functor& of(const char* header) {
    static const Functor functor(header, typeid(F));
    return functor;
  }

  /// As cpu::map: the first port is the target, and the caller vouches that the others, at most
  /// five, broadcast to its shape and overlap it element for element or not at all. The functor
  /// gets each input as its port's dtype, and its result is cast to the target's own. An input on
  /// the CPU must have one element, and is passed by value.
  void map(std::span<const Port> ports) const;
  void map(std::initializer_list<Port> ports) const { map(std::span(ports)); }

 private:
  Functor(const char* header, const std::type_info& type);

  const std::type_info* type_;
  Kernels* kernels_;
};

}  // namespace hr::cuda
