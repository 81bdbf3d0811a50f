/// Any bytes from a peer are either a DataError or messages that can be sent on unchanged.
#include <algorithm>
#include <cstdlib>
#include <vector>

#include "base/error.h"
#include "tensor_engine/distributed/rpc/frames.h"
#include "tensor_engine/distributed/rpc/message.h"
#include "value/wire.h"

namespace {

namespace rpc = hr::distributed::rpc;

constexpr std::uint64_t kLimit = std::uint64_t{1} << 40;

rpc::Message read(std::string_view frame) {
  return rpc::read(frame, [](std::int64_t owner, rpc::Id id) -> hr::Value {
    return std::make_shared<rpc::Reference>(static_cast<int>(owner), id);
  });
}

std::string written(rpc::Message message) {
  rpc::pack(message, kLimit);
  return std::string(rpc::write(std::move(message), kLimit).view());
}

void check(std::string_view frame) {
  std::string again;
  try {
    again = written(read(frame));
  } catch (const hr::DataError&) {
    return;
  } catch (const hr::TypeError&) {
    // More deeply nested than a sender allows.
    return;
  }
  if (written(read(again)) != again) {
    std::abort();
  }
}

/// What stands before the one part of a message, and before the parts of each object that it may
/// be. A fuzzer would take long to find these.
const std::vector<std::string>& openings() {
  static const std::vector<std::string> all = [] {
    std::string envelope = written({rpc::Kind::value, hr::List(1)});
    envelope.pop_back();
    std::vector<std::string> found{envelope};
    for (const char* name : {"rpc.reference", "rpc.sparse", "rpc.tracked", "saving.tagged"}) {
      std::string object = hr::to_wire(name);
      object[0] = static_cast<char>(hr::Value::Kind::object);
      found.push_back(envelope + object);
    }
    return found;
  }();
  return all;
}

void check_stream(std::string_view rest) {
  rpc::FrameReader reader(1 << 16);
  for (std::size_t piece = 1; !rest.empty(); piece *= 2) {
    const std::span<char> room = reader.room();
    const std::size_t count = rest.copy(room.data(), std::min(piece, room.size()));
    rest.remove_prefix(count);
    reader.filled(count);
    while (const std::optional<std::string_view> frame = reader.next()) {
      check(*frame);
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  for (const std::string& opening : openings()) {
    check(opening + bytes);
  }
  try {
    check_stream(bytes);
  } catch (const hr::DataError&) {
    // A frame past the limit.
  }
  return 0;
}
