#include "datapipes/model/ticket.h"

#include <algorithm>
#include <utility>

#include "base/recycling.h"
#include "base/text.h"
#include "value/error_value.h"

namespace hr {
namespace {

const std::string* text_in(const Value* value) {
  return value != nullptr && value->kind() == Value::Kind::string ? &value->as_string() : nullptr;
}

std::string name_in(const Value& value) {
  if (value.kind() == Value::Kind::dict) {
    const std::string* key = text_in(value.find("__key__"));
    const std::string* url = text_in(value.find("__url__"));
    if (key == nullptr) {
      return {};
    }
    return url == nullptr || url->empty() ? *key : *url + "/" + *key;
  }
  const bool pair = value.kind() == Value::Kind::tuple && !value.items().empty();
  const std::string* path = text_in(pair ? &value[0] : &value);
  return path == nullptr ? std::string() : *path;
}

/// The pipe of which the ticket's value is an index, or null.
const MapPipe* indexed_pipe(const Ticket& ticket) {
  return ticket.steps.empty() ? nullptr : as_map(*ticket.steps.front().stage);
}

}  // namespace

Value redeem(Ticket ticket, Key epoch, Allocator& allocator) {
  if (!ticket.error.is_none()) {
    throw_captured(ticket.error);
  }
  Value value = std::move(ticket.value);
  if (!ticket.parts.empty()) {
    value = List();
    for (Ticket& part : ticket.parts) {
      value.items().push_back(redeem(std::move(part), epoch, allocator));
    }
  }
  for (const Ticket::Step& step : ticket.steps) {
    value =
        step.stage->work(std::move(value), {step.epoch.value_or(epoch), step.position, &allocator});
  }
  recycle(ticket.steps);
  return value;
}

std::optional<Value> next_value(Cursor& cursor, Key epoch) {
  std::optional<Ticket> ticket = cursor.next();
  if (!ticket) {
    return std::nullopt;
  }
  return redeem(std::move(*ticket), epoch);
}

Ticket settle(Ticket ticket, Key epoch) {
  Ticket failed(ticket_name(ticket, epoch));
  try {
    return redeem(std::move(ticket), epoch);
  } catch (const std::exception&) {
    if (is_interruption(std::current_exception())) {
      throw;
    }
    failed.error = capture_error(std::current_exception());
    return failed;
  }
}

void pin_epoch(Ticket& ticket, Key epoch) {
  for (Ticket& part : ticket.parts) {
    pin_epoch(part, epoch);
  }
  for (Ticket::Step& step : ticket.steps) {
    step.epoch = step.epoch.value_or(epoch);
  }
}

void expect_ticket(const Ticket& ticket, Key epoch) {
  for (const Ticket& part : ticket.parts) {
    expect_ticket(part, epoch);
  }
  if (const MapPipe* map = indexed_pipe(ticket)) {
    map->expect(static_cast<std::uint64_t>(ticket.value.as_int()),
                ticket.steps.front().epoch.value_or(epoch));
  }
}

std::string ticket_name(const Ticket& ticket, Key epoch) {
  constexpr std::size_t kLongest = 400;
  if (!ticket.parts.empty()) {
    return ticket_name(ticket.parts.front(), epoch);
  }
  const MapPipe* map = indexed_pipe(ticket);
  const std::string name = map != nullptr
                               ? map->name(static_cast<std::uint64_t>(ticket.value.as_int()),
                                           ticket.steps.front().epoch.value_or(epoch))
                               : name_in(ticket.value);
  return printable(std::string_view(name).substr(0, kLongest));
}

Value pack_ticket(Ticket ticket, const std::vector<const Stage*>& stages) {
  List parts;
  for (Ticket& part : ticket.parts) {
    parts.push_back(pack_ticket(std::move(part), stages));
  }
  List steps = spare_vector<Value>(2 * ticket.steps.size());
  for (const Ticket::Step& step : ticket.steps) {
    steps.emplace_back(std::ranges::find(stages, step.stage) - stages.begin());
    steps.push_back(step.epoch ? list_of(step.position, step.epoch->bits()) : Value(step.position));
  }
  recycle(ticket.steps);
  return spare_vector_of<Value>(std::move(ticket.value), std::move(parts), std::move(steps),
                                std::move(ticket.error));
}

Ticket unpack_ticket(Value packed, const std::vector<const Stage*>& stages) {
  Ticket ticket(std::move(packed[0]));
  for (Value& part : packed[1].items()) {
    ticket.parts.push_back(unpack_ticket(std::move(part), stages));
  }
  const List& steps = packed[2].items();
  ticket.steps = spare_vector<Ticket::Step>(steps.size() / 2);
  for (std::size_t i = 0; i + 1 < steps.size(); i += 2) {
    const Value& place = steps[i + 1];
    const bool pinned = place.is_sequence();
    ticket.steps.push_back({stages.at(static_cast<std::size_t>(steps[i].as_int())),
                            static_cast<std::uint64_t>((pinned ? place[0] : place).as_int())});
    if (pinned) {
      ticket.steps.back().epoch = Key(static_cast<std::uint64_t>(place[1].as_int()));
    }
  }
  ticket.error = std::move(packed[3]);
  return ticket;
}

}  // namespace hr
