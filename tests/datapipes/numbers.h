/// The simplest sources, and an executor that works as late as it can.
#pragma once

#include <memory>
#include <utility>

#include "datapipes/model/ticket.h"
#include "datapipes/pipe.h"

namespace hr::testing {

class Numbers final : public MapPipe {
 public:
  explicit Numbers(std::uint64_t size) : size_(size) {}

  std::string describe() const override { return "Numbers(" + std::to_string(size_) + ")"; }
  std::uint64_t size() const override { return size_; }
  Value get(std::uint64_t index, const Place& /*place*/) const override { return index; }

 private:
  std::uint64_t size_;
};

/// 0 to `size` - 1, with random access.
inline Pipe numbers(std::uint64_t size) {
  return Pipe(std::make_shared<Numbers>(size));
}

class LateExecutor final : public Executor {
 public:
  LateExecutor(Key epoch, std::size_t width) : epoch_(epoch), width_(width) {}

  Wait start(std::vector<Ticket> tickets, std::uint64_t /*number*/) override {
    return [tickets = std::move(tickets), epoch = epoch_]() mutable {
      for (Ticket& ticket : tickets) {
        ticket = settle(std::move(ticket), epoch);
      }
      return tickets;
    };
  }
  std::size_t width() const override { return width_; }

 private:
  Key epoch_;
  std::size_t width_;
};

/// All that `cursor` has left.
inline List rest_of(Cursor& cursor, Key epoch) {
  List rest;
  while (std::optional<Value> sample = next_value(cursor, epoch)) {
    rest.push_back(std::move(*sample));
  }
  return rest;
}

}  // namespace hr::testing
