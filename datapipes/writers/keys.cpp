#include "datapipes/writers/keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/digest.h"

namespace hr {

std::string safe_key(std::string_view key) {
  if (key.empty()) {
    return "%";
  }
  const std::size_t last_slash = key.rfind('/', key.size() < 2 ? 0 : key.size() - 2);
  const std::size_t base = last_slash == std::string_view::npos ? 0 : last_slash + 1;
  std::string safe;
  bool starts_part = true;
  bool hidden_part = false;
  for (std::size_t i = 0; i < key.size(); ++i) {
    const char c = key[i];
    const std::string_view part = starts_part ? key.substr(i, key.find('/', i) - i) : "";
    hidden_part = starts_part ? c == '.' : hidden_part;
    // Readers pass over "__meta__/…", manifests, and what macOS and Windows leave behind.
    const bool passed_over = part == "__MACOSX" ||
                             ((part == "Thumbs" || part == "headrace") && i == base) ||
                             (i == 0 && part.starts_with("__") && part.ends_with("__"));
    const bool encoded = c == '\0' || c == '\n' || passed_over ||
                         (c == '.' && (hidden_part || i >= base)) ||
                         (c == '/' && (starts_part || i + 1 == key.size()));
    safe += encoded ? fmt::format("%{:02X}", c) : std::string(1, c);
    starts_part = c == '/' && !encoded;
  }
  return safe;
}

std::string numbered_key(std::uint64_t number) {
  return fmt::format("{:09}", number);
}

bool KeySet::insert(std::string_view key) {
  if (2 * (count_ + 1) > slots_.size()) {
    const std::size_t size = std::max<std::size_t>(64, 2 * slots_.size());
    count_ = 0;
    for (const std::uint64_t hash : std::exchange(slots_, std::vector<std::uint64_t>(size))) {
      if (hash != 0) {
        insert_hash(hash);
      }
    }
  }
  return insert_hash(std::max<std::uint64_t>(Digest().add(key).bits(), 1));
}

bool KeySet::insert_hash(std::uint64_t hash) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t at = hash & mask;
  while (slots_[at] != 0 && slots_[at] != hash) {
    at = (at + 1) & mask;
  }
  const bool is_new = std::exchange(slots_[at], hash) == 0;
  count_ += is_new ? 1 : 0;
  return is_new;
}

std::string KeySet::claim(const Record& record, std::uint64_t position) {
  std::string key = safe_key(record.key);
  if (insert(key)) {
    return key;
  }
  // Of "a.jpg" and "a.png", the second is known by its whole name.
  key = record.origin.empty() ? key : safe_key(record.origin);
  while (!insert(key)) {
    key += fmt::format("~{}", position);
  }
  return key;
}

}  // namespace hr
