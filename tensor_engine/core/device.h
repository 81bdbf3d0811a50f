/// Where a tensor's memory is.
#pragma once

#include <cstdint>
#include <string>

namespace hr {

struct Device {
  enum class Type : std::uint8_t { cpu, cuda };

  Type type = Type::cpu;

  /// In a request, -1 is the calling thread's current GPU. A tensor's is never negative.
  int index = 0;

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = -1) { return {Type::cuda, index}; }

  bool is_cpu() const { return type == Type::cpu; }
  bool is_cuda() const { return type == Type::cuda; }
  friend bool operator==(const Device&, const Device&) = default;
};

inline std::string to_string(Device device) {
  if (device.is_cpu()) {
    return "cpu";
  }
  return device.index < 0 ? "cuda" : "cuda:" + std::to_string(device.index);
}

}  // namespace hr
