/// The fields of a tar's headers: those of V7, ustar and GNU, and pax's records.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hr {

inline constexpr std::size_t kTarBlock = 512;

/// Whether `block` starts with a whole header whose checksum is right.
bool is_tar_header(std::string_view block);

bool is_zeros(std::string_view bytes);

/// These take a header. The size is absent if it is not a number, or is absurd.
char tar_type(std::string_view header);
std::optional<std::uint64_t> tar_size(std::string_view header);
std::string tar_name(std::string_view header);
std::string_view tar_link_target(std::string_view header);

/// What the headers before an entry's own say in its stead.
struct TarOverrides {
  std::string name;
  std::string target;
  std::optional<std::uint64_t> size;
  bool pax = false;
  bool sparse = false;

  /// Takes in the data of a pax header. False if it is garbled.
  bool add_pax(std::string_view records);
};

}  // namespace hr
