/// Checkpoints, as safetensors files:
///
///   hr::save(hr::Dict{{"model", hr::to_value(model.state_dict())}, {"epoch", 3}}, path);
///   model.load_state_dict(hr::to_named_tensors(hr::load(path)["model"]));
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "tensor_engine/api/named_tensors.h"
#include "tensor_engine/saving/safetensors.h"
#include "value/value.h"

namespace hr {

/// The file appears whole or not at all, and is on the disk when this returns. Throws FileError,
/// TypeError for an Object in `value`, and std::invalid_argument past the format's limits.
void save(const Value& value, const std::string& path);
void save(const NamedTensors& state, const std::string& path);

/// The same bytes, piece by piece. A value that is refused gives none.
void save(const Value& value, const safetensors::Sink& sink);

/// Is given each tensor of a file, on the CPU, and the device that it was saved from. It returns
/// the tensor where it is wanted.
using MapLocation = std::function<Tensor(const Tensor&, Device)>;

/// What was saved, or a dict of tensors for a safetensors file of another program. The tensors have
/// their own memory, by default on the devices that they were saved from. Throws FileError, or a
/// DataError that names the file.
Value load(const std::string& path, const MapLocation& map_location = {});

/// The same for a file in memory. `name` is for messages.
Value load_from_bytes(std::string_view bytes, const std::string& name,
                      const MapLocation& map_location = {});

/// A `state_dict` as a dict, and back. The second throws TypeError for anything else.
Value to_value(const NamedTensors& state);
NamedTensors to_named_tensors(const Value& state);

}  // namespace hr
