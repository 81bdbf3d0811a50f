#include "workers/worker_process.h"

#include "base/cancellation.h"
#include "base/error.h"
#include "value/error_value.h"
#include "workers/origin.h"
#include "workers/transport.h"

namespace hr {

void serve_tasks(const Work& work, const WorkerIdentity& identity, Channel& channel,
                 Board::Seat& seat) {
  const auto check = [&seat] {
    if (seat.cancelled.load(std::memory_order_relaxed)) {
      throw Cancelled();
    }
  };
  const CancellationScope scope(check, {}, [&](double excused) {
    seat.excused_microseconds += static_cast<std::int64_t>(excused * 1e6);
    check();
  });
  std::unique_ptr<Worker> worker;
  try {
    worker = work(identity);
    channel.send(Say::ready);
  } catch (const std::exception&) {
    channel.send(Say::start_error, capture_error(std::current_exception()));
  }
  seat.busy = false;
  channel.flush_all();

  const Origin origin;
  ResultSender sender;
  while (const std::optional<Message> message = channel.receive()) {
    if (message->what == Say::give_back) {
      sender.take_back(message->value());
      continue;
    }
    if (message->what == Say::expect) {
      if (worker != nullptr) {
        worker->expect(message->value());
      }
      continue;
    }
    seat.busy = true;
    try {
      Value result = worker->run(message->value(), {sender.allocator(), seat.item});
      seat.item = kNoItem;
      sender.send(channel, list_of(std::move(result), Value()));
    } catch (const std::exception&) {
      sender.send(channel, list_of(Value(), capture_error(std::current_exception())));
    }
    // User code that forked, and let its child run on to here.
    if (!origin.is_here()) {
      _exit(0);
    }
    channel.flush_all();
    seat.busy = false;
  }
}

}  // namespace hr
