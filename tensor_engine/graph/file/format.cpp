#include "tensor_engine/graph/file/format.h"

#include "base/digest.h"

namespace hr::graph::format {

std::string spelling_of(const dispatch::Parameter& parameter) {
  static constexpr std::array<std::string_view, 15> kTypes{
      "Tensor", "Operand", "Tensor[]",     "Scalar", "int",   "float",     "bool",   "int[]",
      "DType",  "Device",  "MemoryFormat", "str",    "str[]", "Generator", "Options"};
  return std::string(kTypes.at(static_cast<std::size_t>(parameter.type))) + " " + parameter.name;
}

std::string checksum_of(std::string_view graph, const NamedTensors& tensors) {
  Digest digest;
  digest.add(graph);
  for (const auto& [name, tensor] : tensors) {
    digest.add(name).add(name_of(tensor.dtype())).add(to_string(tensor.shape()));
    digest.add({reinterpret_cast<const char*>(tensor.raw_data()), tensor.nbytes()});
  }
  return digest.hex();
}

}  // namespace hr::graph::format
