/// Any file is refused by name, or gives a graph that can be saved and comes back the same.
#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/graph/file/file.h"
#include "tensor_engine/graph/file/format.h"
#include "tensor_engine/graph/interpreter.h"

namespace {

using namespace hr;
namespace format = graph::format;

constexpr std::string_view kValid =
    R"({"operators":[["add","Operand self","Operand other","Scalar alpha"],)"
    R"(["zeros","int[] size","Options options"],["cat","Tensor[] tensors","int dim"]],)"
    R"("tensors":[{"order":[1,0],"complex128":false,"number":false}],"nodes":[)"
    R"({"name":"x","kind":"input","arguments":[],"signature":"Dict[str, List[Tensor]]"},)"
    R"({"name":"w","kind":"parameter","target":"w","arguments":[],"tensor":0,)"
    R"("requires_grad":true},)"
    R"({"name":"i","kind":"builtin","builtin":"item","arguments":[["node",0],"a"]},)"
    R"({"name":"s","kind":"builtin","builtin":"size","arguments":[["node",1],0]},)"
    R"({"name":"z","kind":"call","operator":1,"arguments":[["list",["node",3],2],)"
    R"(["options",["dtype","float64"],["cpu"],false]],"dtype":"float64","shape":[2,2]},)"
    R"({"name":"a","kind":"call","operator":0,"in_place":true,"module_path":"m",)"
    R"("arguments":[["node",4],["complex","1","inf"],["float","0.5"]]},)"
    R"({"name":"c","kind":"call","operator":2,"arguments":[["list",["node",5],["node",1]],0]},)"
    R"({"name":"o","kind":"output","arguments":[["dict","y",["node",6]]],"signature":"Any"}]})";

safetensors::Sink into(std::string& file) {
  return [&](std::span<const std::uint8_t> bytes) {
    file.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
}

/// Chance alone never gets past the checksum, so the input mostly replaces a part of a valid text.
std::string file_of(std::string_view input) {
  if (input.size() < 3 || input[0] == '\xff') {
    return std::string(input);
  }
  const auto byte = [&](std::size_t i) { return static_cast<std::uint8_t>(input[i]); };
  std::string text(kValid);
  text.replace((byte(0) << 8 | byte(1)) % text.size(), byte(2), input.substr(3));
  safetensors::Contents contents{{{"w", ones({2, 2}, {.dtype = DType::float64})}}};
  contents.metadata.emplace(format::kVersionKey, "1");
  contents.metadata.emplace(format::kChecksumKey, format::checksum_of(text, contents.tensors));
  contents.metadata.emplace(format::kGraphKey, text);
  std::string file;
  safetensors::write(contents, into(file));
  return file;
}

std::string bytes_of(const graph::Graph& graph) {
  std::string file;
  save(graph, into(file));
  return file;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  return graph::load_from_bytes(file_of({"\0\0\0", 3}), "valid").size() == 8 ? 0
                                                                             : (std::abort(), 1);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  graph::Graph loaded;
  try {
    loaded = graph::load_from_bytes(file_of({reinterpret_cast<const char*>(data), size}), "forged");
  } catch (const DataError& error) {
    if (!is_utf8(error.what()) || !std::string_view(error.what()).starts_with("'forged' ")) {
      std::abort();
    }
    return 0;
  }
  const graph::Interpreter prepared(loaded);
  const std::string saved = bytes_of(loaded);
  const graph::Graph again = graph::load_from_bytes(saved, "saved");
  if (bytes_of(again) != saved || to_string(again) != to_string(loaded)) {
    std::abort();
  }
  return 0;
}
