#include "tensor_engine/distributed/hub.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <list>
#include <map>

namespace hr::distributed {
namespace {

class Hub {
 public:
  Hub(UniqueFd listener, int world_size, Deadline deadline)
      : listener_(std::move(listener)), world_size_(world_size), ends_(deadline) {}

  void serve() {
    const auto has_unsent = [](const Guest& guest) { return guest.line.has_unsent(); };
    while (Clock::now() < ends_ && (!is_ending_ || std::ranges::any_of(guests_, has_unsent))) {
      std::vector<pollfd> polled{{listener_.get(), POLLIN, 0}};
      for (const Guest& guest : guests_) {
        polled.push_back(guest.line.interest());
      }
      ::poll(polled.data(), polled.size(), 1000);
      auto state = polled.begin();
      for (auto guest = guests_.begin(); guest != guests_.end();) {
        const bool stays = (++state)->revents == 0 || hear(*guest);
        guest = stays ? std::next(guest) : guests_.erase(guest);
      }
      if (listener_ && polled[0].revents != 0) {
        if (UniqueFd socket{
                ::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
          guests_.push_back({Line(std::move(socket))});
        }
      }
    }
  }

 private:
  struct Guest {
    Line line;

    /// -1 until it is admitted.
    int rank = -1;
  };

  /// Whether the guest is still there.
  bool hear(Guest& guest) {
    for (Note& note : guest.line.exchange()) {
      if (guest.rank >= 0) {
        note.from = guest.rank;
        relay(note);
      } else if (note.kind != Note::Kind::hello || !admit(guest, note)) {
        return false;
      }
    }
    if (!guest.line.is_open() && guest.rank >= 0) {
      members_.erase(guest.rank);
      if (guest.rank == 0) {
        is_ending_ = true;
        listener_.reset();
        ends_ = deadline_in(Seconds(2));
      } else {
        relay({Note::Kind::gone, guest.rank, kEveryone});
      }
    }
    return guest.line.is_open();
  }

  bool admit(Guest& guest, const Note& hello) {
    std::string obstacle;
    if (std::cmp_not_equal(hello.number, world_size_)) {
      obstacle = fmt::format("its world size is {}, and rank 0's is {}", hello.number, world_size_);
    } else if (hello.from < 0 || hello.from >= world_size_ || members_.contains(hello.from) ||
               !listener_) {
      obstacle = "another process has that rank";
    }
    if (!obstacle.empty()) {
      guest.line.send({.kind = Note::Kind::refusal, .text = obstacle});
      return false;
    }
    guest.rank = hello.from;
    ends_ = guest.rank == 0 ? kNever : ends_;
    if (std::ssize(members_) + 1 == world_size_) {
      listener_.reset();
    }
    for (const auto& [rank, line] : members_) {
      guest.line.send({Note::Kind::joined, rank});
    }
    members_[guest.rank] = &guest.line;
    relay({Note::Kind::joined, guest.rank, kEveryone});
    return true;
  }

  void relay(const Note& note) {
    if (note.to == kEveryone) {
      for (const auto& [rank, line] : members_) {
        line->send(note);
      }
    } else if (const auto found = members_.find(note.to); found != members_.end()) {
      found->second->send(note);
    }
  }

  UniqueFd listener_;
  int world_size_;
  Deadline ends_;
  bool is_ending_ = false;
  std::list<Guest> guests_;
  std::map<int, Line*> members_;
};

}  // namespace

Future<Done> start_hub(UniqueFd listener, int world_size, Deadline deadline) {
  const Promise<Done> ended;
  start_thread(
      [ended, hub = std::make_shared<Hub>(std::move(listener), world_size, deadline)]() mutable {
        hub->serve();
        hub.reset();
        ended.set_value({});
      });
  return ended.future();
}

}  // namespace hr::distributed
