#include "base/limits.h"

#include <atomic>
#include <stdexcept>
#include <string>

#include "base/limit_names.h"
#include "base/text.h"

namespace hr {
namespace {

/// Limits that were replaced are kept, since another thread may still be reading them.
struct Version {
  Limits limits;
  const Version* earlier = nullptr;
};

constexpr Version kDefaults;
std::atomic<const Version*> current = &kDefaults;

void check(const char* name, std::uint64_t value, std::uint64_t most) {
  if (value < 1 || value > most) {
    throw std::invalid_argument(std::string(name) + " must be from 1 to " + std::to_string(most) +
                                ", not " + std::to_string(value));
  }
}

}  // namespace

const Limits& limits() {
  return current.load(std::memory_order_acquire)->limits;
}

std::uint64_t& limit_named(Limits& limits, std::string_view name) {
  std::string known;
  for (const auto& [own_name, member] : kLimitNames) {
    if (name == own_name) {
      return limits.*member;
    }
    known += (known.empty() ? "" : ", ") + std::string(own_name);
  }
  throw std::invalid_argument("there is no limit " + quote(name) + ", only " + known);
}

void set_limits(const Limits& limits) {
  // Far above any real size, and far enough below overflow for the arithmetic on them.
  constexpr std::uint64_t kMost = std::uint64_t{1} << 48;
  check("member_bytes", limits.member_bytes, kMost);
  check("expansion", limits.expansion, kMost);
  check("image_pixels", limits.image_pixels, std::uint64_t{1} << 36);
  check("line_bytes", limits.line_bytes, kMost);
  check("nesting", limits.nesting, kDeepestNesting - 10);
  check("archive_nesting", limits.archive_nesting, kDeepestNesting);
  auto* version = new Version{limits, current.load()};
  while (!current.compare_exchange_weak(version->earlier, version)) {
  }
}

}  // namespace hr
