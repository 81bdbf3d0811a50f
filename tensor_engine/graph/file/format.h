/// What the writer and the reader of a graph's file agree on. Names are stored, never the numbers
/// of an enum.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "tensor_engine/dispatch/schema.h"
#include "tensor_engine/saving/safetensors.h"

namespace hr::graph::format {

inline constexpr int kVersion = 1;

// Keys of the metadata.
inline constexpr std::string_view kVersionKey = "headrace.graph.version";
inline constexpr std::string_view kGraphKey = "headrace.graph";
inline constexpr std::string_view kChecksumKey = "headrace.graph.checksum";

/// In the order of MemoryFormat, and of Group::Kind.
inline constexpr std::array<std::string_view, 4> kMemoryFormats{
    "contiguous", "preserve", "channels_last", "channels_last_3d"};
inline constexpr std::array<std::string_view, 4> kGroups{"list", "tuple", "dict", "slice"};

/// "int[] stride", which tells overloads apart and survives a new parameter.
std::string spelling_of(const dispatch::Parameter& parameter);

/// Of the graph's text and of each tensor, which must be contiguous and on the CPU.
std::string checksum_of(std::string_view graph, const NamedTensors& tensors);

}  // namespace hr::graph::format
