#include "datapipes/scans/string_table.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "datapipes/scans/bytes.h"

namespace hr {
namespace {

constexpr std::size_t kWord = sizeof(std::uint64_t);
constexpr std::array<std::uint8_t, kWord> kNoStrings = {};

std::uint64_t word_at(const Buffer& bytes, std::size_t number) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data() + number * kWord, kWord);
  return word;
}

}  // namespace

StringTable::StringTable() : bytes_(nullptr, kNoStrings) {}

StringTable StringTable::of(const Strings& strings) {
  Buffer bytes = joined({strings});
  return take(bytes);
}

Buffer StringTable::joined(std::initializer_list<Strings> tables) {
  std::vector<std::uint64_t> counts;
  std::size_t size = 0;
  for (const Strings& strings : tables) {
    std::uint64_t& count = counts.emplace_back();
    strings([&](std::string_view head, std::string_view tail) {
      ++count;
      size += head.size() + tail.size();
    });
    size += (count + 1) * kWord;
  }
  const std::pair<Buffer, std::uint8_t*> made = Buffer::allocate(size);
  char* word = reinterpret_cast<char*>(made.second);
  const std::uint64_t* count = counts.data();
  for (const Strings& strings : tables) {
    std::memcpy(word, count, kWord);
    char* characters = word + (*count++ + 1) * kWord;
    std::uint64_t end = 0;
    strings([&](std::string_view head, std::string_view tail) {
      end += head.copy(characters + end, head.size());
      end += tail.copy(characters + end, tail.size());
      word += kWord;
      std::memcpy(word, &end, kWord);
    });
    word = characters + end;
  }
  return made.first;
}

StringTable StringTable::take(Buffer& bytes) {
  ByteReader reader(bytes.view());
  const std::uint64_t count = reader.u64();
  if (count > bytes.size()) {
    throw Malformed();
  }
  reader.take(count * kWord);
  reader.take(word_at(bytes, count));
  const std::size_t length = bytes.size() - reader.rest().size();
  StringTable table(bytes.slice(0, length), count);
  bytes = bytes.slice(length, reader.rest().size());
  return table;
}

std::string_view StringTable::operator[](std::size_t index) const {
  const std::string_view characters = bytes_.view().substr((size_ + 1) * kWord);
  const std::uint64_t end = std::min<std::uint64_t>(word_at(bytes_, index + 1), characters.size());
  const std::uint64_t start = index == 0 ? 0 : std::min(word_at(bytes_, index), end);
  return characters.substr(start, end - start);
}

}  // namespace hr
