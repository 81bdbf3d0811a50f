/// The bytes in which a Value travels between two processes of one headrace version. It is not
/// a storage format.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "value/value.h"

namespace hr {

/// Tensors from this size up are worth moving outside the message.
inline constexpr std::size_t kAttachmentBytes = std::size_t{64} << 10;

/// Large tensors go to `attachments`, if given, for the transport to carry as it sees fit.
/// Throws TypeError for nesting past the limit.
std::string to_wire(const Value& value, std::vector<Tensor>* attachments = nullptr);

/// Throws DataError for bytes that `to_wire` did not write.
Value from_wire(std::string_view bytes, const std::vector<Tensor>& attachments = {});

/// Define one at namespace scope for each `Object::wire_name()`. `revive` gets what `to_wire`
/// returned. It runs on the supervisor's thread, so it must not block or call into Python.
struct WireReviver {
  WireReviver(std::string_view name, Value (*revive)(const Value&)) noexcept;
};

}  // namespace hr
