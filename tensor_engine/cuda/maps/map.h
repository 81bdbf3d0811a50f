/// Runs a functor on the elements of tensors of any strides and dtypes, on a GPU.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <typeinfo>

#include "tensor_engine/cpu/map.h"

namespace hr::cuda {

using cpu::Port;

/// A struct without state whose `operator()` takes elements, and the header of kernels that
/// defines it. Its kernels are compiled when they are first needed.
class Functor {
 public:
  Functor(std::string_view header, const std::type_info& type);
  ~Functor();

  /// The one for `F`, which lives as long as the program.
  template <class F>
  static const Functor& of(std::string_view header) {
    static const Functor& functor = *new Functor(header, typeid(F));
    return functor;
  }

  /// As cpu::map: the first port is the target, and the caller vouches that the others, at most
  /// five, broadcast to its shape and overlap it element for element or not at all. The functor
  /// gets each input as its port's dtype, and its result is cast to the target's own. An input on
  /// the CPU has one element, and is passed by value.
  void map(std::span<const Port> ports) const;
  void map(std::initializer_list<Port> ports) const { map(std::span(ports)); }

 private:
  struct Kernels;
  Kernels* kernels_;
};

}  // namespace hr::cuda
