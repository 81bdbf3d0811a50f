#include "datapipes/streams/packing.h"

#include "base/error.h"
#include "datapipes/streams/inflate.h"

namespace hr {

Buffer Packing::unpack(Buffer packed, const std::function<std::string()>& subject) const {
  if (deflated) {
    // One byte more shows whether the data goes on.
    const auto [unpacked, data] = Buffer::allocate(unpacked_size + 1);
    Inflater inflater(Inflater::Framing::raw, packed, subject());
    packed = unpacked.slice(0, inflater.read({data, unpacked.size()}));
  }
  if (packed.size() != unpacked_size || crc32_of(packed.span()) != crc) {
    throw DataError(subject() + " is damaged: its size or CRC-32 is not what the archive states.");
  }
  return packed;
}

Value Packing::to_wire() const {
  return list_of(deflated, unpacked_size, crc);
}

Packing Packing::from_wire(const Value& wire) {
  return {wire[0].as_bool(), static_cast<std::uint64_t>(wire[1].as_int()),
          static_cast<std::uint32_t>(wire[2].as_int())};
}

}  // namespace hr
