/// What can be done with a ticket: run its work, name it, and send it to a worker.
#pragma once

#include <string>
#include <vector>

#include "datapipes/model/stage.h"

namespace hr {

/// Runs the steps. Files and images in the result are still lazy.
Value redeem(Ticket ticket, Key epoch, Allocator& allocator = heap_allocator());

/// The next sample of `cursor`, redeemed on the spot: for a stage that must see it to go on.
std::optional<Value> next_value(Cursor& cursor, Key epoch);

/// A ticket with no steps for the same sample, which keeps an error instead of throwing it.
Ticket settle(Ticket ticket, Key epoch);

/// Has the steps that `ticket` holds so far run under `epoch`, whatever key redeems it. For a stage
/// that opened its input with another key than its own.
void pin_epoch(Ticket& ticket, Key epoch);

/// Passes `MapPipe::expect` on for the samples that `ticket` will get.
void expect_ticket(const Ticket& ticket, Key epoch);

/// The file or key behind a ticket, printable, or "" if it has none.
std::string ticket_name(const Ticket& ticket, Key epoch);

/// Tickets as values. Steps refer to stages by their place in `stages`, which `stages_of` gives
/// alike in every process.
Value pack_ticket(Ticket ticket, const std::vector<const Stage*>& stages);
Ticket unpack_ticket(Value packed, const std::vector<const Stage*>& stages);

}  // namespace hr
