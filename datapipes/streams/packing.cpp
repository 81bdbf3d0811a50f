#include "datapipes/streams/packing.h"

#include "base/error.h"
#include "datapipes/streams/frames.h"
#include "datapipes/streams/zip_member.h"

namespace hr {

Buffer Packing::unpack(const Buffer& packed, const std::function<std::string()>& subject) const {
  if (method >= Method::fault) {
    throw DataError(fault.empty() ? subject() + " is packed in an unknown way." : fault);
  }
  return method == Method::frames ? unpack_from_frames(*this, packed, subject)
                                  : unpack_zip_member(*this, packed, subject);
}

std::optional<Buffer> Packing::recall() const {
  return method == Method::frames ? recall_from_frames(*this) : std::nullopt;
}

Value Packing::to_wire() const {
  return list_of(static_cast<int>(method), unpacked_size, check, skip, fault);
}

Packing Packing::from_wire(const Value& wire) {
  const auto number = [&](std::size_t at) { return static_cast<std::uint64_t>(wire[at].as_int()); };
  return {static_cast<Method>(number(0)), number(1), number(2), number(3), wire[4].as_string()};
}

}  // namespace hr
