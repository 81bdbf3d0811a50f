/// A graph and its tensors as one file, whose format docs/reference/deployment.md gives.
#pragma once

#include <string>
#include <string_view>

#include "tensor_engine/graph/graph.h"
#include "tensor_engine/saving/safetensors.h"

namespace hr::graph {

/// The file appears whole or not at all. Throws what `graph.check()` does, TypeError for an
/// argument that only this process understands, and FileError.
void save(const Graph& graph, const std::string& path);
void save(const Graph& graph, const safetensors::Sink& sink);

/// A graph that passes `check()`, with its tensors on the CPU. Throws FileError, or a DataError
/// that names the file if it is damaged, is newer, or needs operators that this program lacks.
Graph load(const std::string& path);

/// The same for a file in memory. `name` is for messages.
Graph load_from_bytes(std::string_view bytes, const std::string& name);

}  // namespace hr::graph
