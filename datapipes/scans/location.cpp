#include "datapipes/scans/location.h"

#include <utility>

#include "base/recycling.h"

namespace hr {

Location Location::of(std::uint64_t offset, std::uint64_t size,
                      const std::optional<Packing>& packing) {
  if (!packing) {
    return {.offset = offset, .size = size};
  }
  if (packing->method == Packing::Method::fault) {
    throw DataError(packing->fault);
  }
  return {Kind::packed,           packing->method, offset,       size,
          packing->unpacked_size, packing->check,  packing->skip};
}

Location Location::of(const File& member) {
  if (member.path.empty() && member.packing) {
    throw DataError(member.subject() + " is compressed twice, and cannot be read in place.");
  }
  return member.path.empty() ? Location{.kind = Kind::content, .content = member.carried.view()}
                             : of(member.offset, member.size.value_or(0), member.packing);
}

File Location::in(const File& archive, std::string name) const {
  File member{.archive = spare_string(archive.name), .name = std::move(name)};
  if (kind == Kind::content) {
    member.carried = Buffer::copy_of(content);
    return member;
  }
  member.path = spare_string(archive.path);
  member.version = spare_string(archive.version);
  member.offset = offset;
  member.size = size;
  if (kind == Kind::packed) {
    member.packing = Packing{method, unpacked_size, check, skip};
  }
  return member;
}

void Location::write(std::string& bytes, std::uint64_t& end) const {
  if (kind == Kind::content) {
    put_varint(bytes, 1);
    put_text(bytes, content);
    return;
  }
  put_varint(bytes, kind == Kind::range ? 0 : 2 + static_cast<std::uint64_t>(method));
  put_varint(bytes, offset >= end ? 2 * (offset - end) : 2 * (end - offset) - 1);
  put_varint(bytes, size);
  end = offset + size;
  if (kind == Kind::packed) {
    put_varint(bytes, unpacked_size);
    put_varint(bytes, skip);
    put_u64(bytes, check);
  }
}

Location Location::read(ByteReader& reader, std::uint64_t& end) {
  const std::uint64_t form = reader.varint();
  if (form == 1) {
    return {.kind = Kind::content, .content = reader.text()};
  }
  const std::uint64_t distance = reader.varint();
  Location location{.offset = distance % 2 == 0 ? end + distance / 2 : end - distance / 2 - 1,
                    .size = reader.varint()};
  if (form != 0) {
    if (form - 2 > static_cast<std::uint64_t>(Packing::Method::frames)) {
      throw Malformed();
    }
    location.kind = Kind::packed;
    location.method = static_cast<Packing::Method>(form - 2);
    location.unpacked_size = reader.varint();
    location.skip = reader.varint();
    location.check = reader.u64();
  }
  // So that no sum of them overflows.
  if ((location.offset | location.size | location.unpacked_size | location.skip) >> 62 != 0) {
    throw Malformed();
  }
  end = location.offset + location.size;
  return location;
}

}  // namespace hr
