/// The `headrace-lite` program, which shows and runs saved graphs.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "base/error.h"
#include "base/text.h"
#include "lite/needs.h"
#include "tensor_engine/graph/file/file.h"
#include "tensor_engine/graph/interpreter.h"
#include "tensor_engine/graph/tensors.h"
#include "tensor_engine/saving/file.h"

namespace {

using namespace hr;

constexpr std::string_view kUsage = R"(Usage:
  headrace-lite show GRAPH                 print the graph
  headrace-lite operators GRAPH...         list the operators that the graphs need
  headrace-lite run GRAPH INPUTS OUTPUTS   run it; both are safetensors files
  headrace-lite --version

INPUTS has a tensor for each input, by its name. OUTPUTS gets "output", or for a nested result
"output.0", "output.KEY" and so on.

It exits with 0 if all went well, 1 for bad data or a failure, and 2 for a wrong line.
)";

constexpr int kFailed = 1;
constexpr int kWrongLine = 2;

void run(const std::string& path, const std::string& from, const std::string& to) {
  const graph::Interpreter model(graph::load(path));
  graph::Node::Keywords inputs;
  try {
    for (const auto& [name, tensor] : safetensors::read_file(from).tensors) {
      inputs.emplace_back(name, tensor);
    }
  } catch (const DataError& error) {
    throw DataError(quote(from) + " " + error.what());
  }
  safetensors::Contents outputs;
  graph::map_tensors(model.run({}, inputs), "output",
                     [&](const Tensor& x, const std::string& name) {
                       return outputs.tensors.emplace_back(name, x).second;
                     });
  safetensors::write_file(outputs, to);
}

int perform(std::string_view verb, const std::vector<std::string>& paths) {
  const auto asks_for_help = [](std::string_view word) { return word == "--help" || word == "-h"; };
  if (asks_for_help(verb) || std::ranges::any_of(paths, asks_for_help)) {
    fmt::print("{}", kUsage);
  } else if (verb == "--version" && paths.empty()) {
    fmt::print("headrace-lite {}\n", HEADRACE_VERSION);
  } else if (verb == "show" && paths.size() == 1) {
    fmt::print("{}\n", to_string(graph::load(paths[0])));
  } else if (verb == "operators" && !paths.empty()) {
    std::set<std::string> names;
    for (const std::string& path : paths) {
      names = lite::operators_for(path);
    }
    for (const std::string& name : names) {
      fmt::print("{}\n", name);
    }
  } else if (verb == "run" && paths.size() == 3) {
    run(paths[0], paths[1], paths[2]);
  } else {
    fmt::print(stderr, "error: the line is none of these.\n\n{}", kUsage);
    return kWrongLine;
  }
  if (std::fflush(stdout) != 0) {
    throw_errno("write the report");
  }
  return 0;
}

}  // namespace

int main(int count, char** arguments) {
  try {
    return perform(count > 1 ? arguments[1] : "",
                   {arguments + std::min(count, 2), arguments + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", hr::printable(error.what()).c_str());
    return kFailed;
  }
}
