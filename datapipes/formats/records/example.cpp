#include "datapipes/formats/records/example.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "datapipes/formats/records/bytes.h"

namespace hr {
namespace {

enum class Wire : std::uint8_t { varint = 0, fixed64 = 1, sized = 2, fixed32 = 5 };

// The fields of a Feature.
constexpr std::uint64_t kBytesList = 1;
constexpr std::uint64_t kFloatList = 2;
constexpr std::uint64_t kInt64List = 3;

std::uint64_t read_varint(ByteCursor& reader) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 70; shift += 7) {
    const auto byte = reader.number<std::uint8_t>();
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) {
      return value;
    }
  }
  throw Unreadable("a number in it has more than ten bytes");
}

struct Field {
  std::uint64_t number;
  Wire wire;
  /// Still encoded, so that one number reads as a packed run of one does.
  std::string_view bytes;

  std::string_view message() const {
    if (wire != Wire::sized) {
      throw Unreadable("it has a number where a message belongs");
    }
    return bytes;
  }
};

Field read_field(ByteCursor& reader) {
  const std::uint64_t tag = read_varint(reader);
  Field field{tag >> 3, static_cast<Wire>(tag & 7), reader.rest()};
  if (field.number == 0) {
    throw Unreadable("it has a field with the number 0");
  }
  switch (field.wire) {
    case Wire::varint:
      read_varint(reader);
      field.bytes.remove_suffix(reader.rest().size());
      return field;
    case Wire::fixed64:
    case Wire::fixed32:
      field.bytes = reader.take(field.wire == Wire::fixed64 ? 8 : 4);
      return field;
    case Wire::sized:
      field.bytes = reader.take(read_varint(reader));
      return field;
  }
  throw Unreadable("it has a field of an unknown wire type");
}

/// Visits the fields with this number, and skips the others as protobuf does.
template <class Visit>
void for_each(std::string_view message, std::uint64_t number, const Visit& visit) {
  for (ByteCursor reader(message); !reader.done();) {
    if (const Field field = read_field(reader); field.number == number) {
      visit(field);
    }
  }
}

/// One Feature. Its list may come in several pieces, and the last kind counts.
class Feature {
 public:
  explicit Feature(std::string_view message) {
    for (ByteCursor reader(message); !reader.done();) {
      const std::string_view rest = reader.rest();
      const Field field = read_field(reader);
      if (field.number <= kInt64List && field.number != kind_) {
        kind_ = field.number;
        lists_ = rest;
      }
    }
    for_each_run([&](const Field& run) { count_ += count_in(run); });
  }

  bool is_plural() const { return kind_ != 0 && count_ != 1; }

  Value value(const Buffer& record, bool plural) const {
    plural = plural || count_ != 1;
    if (kind_ == kBytesList) {
      List items;
      for_each_run([&](const Field& run) {
        const auto offset = static_cast<std::size_t>(run.bytes.data() - record.view().data());
        items.emplace_back(record.slice(offset, run.bytes.size()));
      });
      return plural ? Value(std::move(items)) : std::move(items.front());
    }
    return kind_ == kFloatList   ? numbers<float>(plural)
           : kind_ == kInt64List ? numbers<std::int64_t>(plural)
                                 : Value();
  }

 private:
  template <class Visit>
  void for_each_run(const Visit& visit) const {
    for_each(lists_, kind_, [&](const Field& list) { for_each(list.message(), 1, visit); });
  }

  std::int64_t count_in(const Field& run) const {
    const bool sized = run.wire == Wire::sized;
    const auto is_last = [](char byte) { return (byte & 0x80) == 0; };
    if (kind_ == kBytesList && sized) {
      return 1;
    }
    if (kind_ == kFloatList && (sized || run.wire == Wire::fixed32) && run.bytes.size() % 4 == 0) {
      return static_cast<std::int64_t>(run.bytes.size() / 4);
    }
    if (kind_ == kInt64List && (sized || run.wire == Wire::varint) &&
        (run.bytes.empty() || is_last(run.bytes.back()))) {
      return std::ranges::count_if(run.bytes, is_last);
    }
    throw Unreadable("the values of a feature do not fit its kind");
  }

  template <class T>
  Value numbers(bool plural) const {
    T single{};
    Tensor tensor = plural ? Tensor::empty({count_}, kDTypeOf<T>) : Tensor();
    T* target = plural ? tensor.data<T>() : &single;
    for_each_run([&](const Field& run) {
      for (ByteCursor reader(run.bytes); !reader.done();) {
        if constexpr (std::same_as<T, float>) {
          *target++ = reader.number<float>();
        } else {
          *target++ = static_cast<T>(read_varint(reader));
        }
      }
    });
    return plural ? Value(std::move(tensor)) : Value(single);
  }

  std::uint64_t kind_ = 0;
  std::string_view lists_;
  std::int64_t count_ = 0;
};

struct Entry {
  std::string_view name;
  /// A Feature, or the FeatureList of a SequenceExample.
  std::string_view message;
  bool sequence = false;

  template <class Visit>
  void for_each_feature(const Visit& visit) const {
    if (sequence) {
      for_each(message, 1, [&](const Field& step) { visit(Feature(step.message())); });
    } else {
      visit(Feature(message));
    }
  }
};

/// Sorted, since a writer's order changes from record to record.
std::vector<Entry> entries_of(std::string_view record) {
  std::vector<Entry> entries;
  for (ByteCursor reader(record); !reader.done();) {
    const Field map = read_field(reader);
    if (map.number > 2) {
      throw Unreadable("it is some other message, with a field " + std::to_string(map.number));
    }
    for_each(map.message(), 1, [&](const Field& pair) {
      Entry entry{.sequence = map.number == 2};
      for_each(pair.message(), 1, [&](const Field& key) { entry.name = key.message(); });
      for_each(pair.message(), 2, [&](const Field& value) { entry.message = value.message(); });
      entries.push_back(entry);
    });
  }
  std::ranges::stable_sort(entries, {}, &Entry::name);
  return entries;
}

}  // namespace

Value parse_example(const Buffer& record, const ExampleRules& rules) {
  const std::vector<Entry> entries = entries_of(record.view());
  Dict sample;
  sample.reserve(entries.size());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Entry& entry = entries[i];
    const bool replaced = i + 1 < entries.size() && entries[i + 1].name == entry.name;
    if (replaced && entries[i + 1].sequence != entry.sequence) {
      throw Unreadable(quote(entry.name) + " is both a context feature and a feature list");
    }
    if (replaced || (!rules.wanted.empty() && !rules.wanted.contains(entry.name))) {
      continue;
    }
    const bool plural = rules.plural.contains(entry.name);
    Value& value = sample.emplace_back(entry.name, List()).second;
    entry.for_each_feature([&](const Feature& feature) {
      (entry.sequence ? value.items().emplace_back() : value) = feature.value(record, plural);
    });
  }
  return sample;
}

void find_plural_features(const Buffer& record, FeatureNames& plural) {
  for (const Entry& entry : entries_of(record.view())) {
    entry.for_each_feature([&](const Feature& feature) {
      if (feature.is_plural()) {
        plural.emplace(entry.name);
      }
    });
  }
}

}  // namespace hr
