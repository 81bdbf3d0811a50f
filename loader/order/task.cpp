#include "loader/order/task.h"

#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "datapipes/model/ticket.h"
#include "value/object.h"

namespace hr {
namespace {

std::uint64_t count_in(const Value& value) {
  return static_cast<std::uint64_t>(value.as_int());
}

std::string key_text(const Value& key) {
  if (key.kind() == Value::Kind::integer) {
    return std::to_string(key.as_int());
  }
  if (key.kind() == Value::Kind::string) {
    return quote(key.as_string());
  }
  if (!key.is_sequence()) {
    return key.kind() == Value::Kind::object ? key.as_object()->text() : key.describe();
  }
  constexpr std::size_t kShown = 8;
  std::string text;
  for (std::size_t i = 0; i < std::min(key.items().size(), kShown); ++i) {
    text += (i == 0 ? "" : ", ") + key_text(key[i]);
  }
  text += key.items().size() > kShown ? ", ..." : "";
  return key.kind() == Value::Kind::tuple ? "(" + text + ")" : "[" + text + "]";
}

std::string sample_name(const std::string& number, const std::string& source) {
  return "sample " + number + (source.empty() ? "" : " ('" + source + "')");
}

std::string source_of(const MapPipe& pipe, const Value& key, Key epoch) {
  const bool in_range = key.kind() == Value::Kind::integer && count_in(key) < pipe.size();
  return in_range ? printable(pipe.name(count_in(key), epoch)) : std::string();
}

}  // namespace

Value BatchTask::pack() && {
  return list_of(static_cast<int>(kind), epoch.bits(), number, position, stride, std::move(items),
                 count, drop_last, unchecked, hinted);
}

BatchTask BatchTask::unpack(Value packed) {
  return {static_cast<Kind>(packed[0].as_int()),
          Key(count_in(packed[1])),
          count_in(packed[2]),
          count_in(packed[3]),
          count_in(packed[4]),
          std::move(packed[5].items()),
          count_in(packed[6]),
          packed[7].as_bool(),
          packed[8].as_bool(),
          packed[9].as_bool()};
}

std::string BatchTask::name(std::int64_t item, const WorkPlan& work) const {
  if (kind == Kind::pull) {
    return item < 0 ? "a batch of its replica" : fmt::format("sample {} of its replica", item);
  }
  if (item < 0) {
    return kind == Kind::keys ? "the batch of samples " + key_text(items)
           : items.empty()    ? "an empty batch"
                              : "the batch that starts with " + name(0, work);
  }
  const auto at = static_cast<std::size_t>(item);
  if (kind == Kind::keys) {
    // Past the end is a sample that was chosen to fill a hole.
    const Value key = at < items.size() ? items[at] : Value(at - items.size());
    return sample_name(key_text(key), source_of(*as_map(*work.pipe), key, epoch));
  }
  const Ticket ticket = unpack_ticket(items[at], stages_of(*work.pipe));
  return sample_name(std::to_string(position + at), ticket_name(ticket, epoch));
}

Value BatchResult::pack() && {
  List errors;
  for (BadSample& sample : bad) {
    errors.push_back(list_of(std::move(sample.sample), std::move(sample.error)));
  }
  return list_of(batch ? list_of(std::move(*batch)) : Value(), std::move(error), samples, replaced,
                 std::move(errors), exhausted, std::move(dataset), dropped);
}

BatchResult BatchResult::unpack(Value packed) {
  BatchResult result{packed[0].is_none() ? std::nullopt : std::optional(std::move(packed[0][0])),
                     std::move(packed[1]),
                     count_in(packed[2]),
                     count_in(packed[3]),
                     {},
                     packed[5].as_bool(),
                     std::move(packed[6]),
                     packed[7].as_bool()};
  for (const Value& sample : packed[4].items()) {
    result.bad.push_back({sample[0].as_string(), sample[1].as_string()});
  }
  return result;
}

}  // namespace hr
