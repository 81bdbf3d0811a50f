#include "tensor_engine/distributed/rpc/mesh.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "value/wire_objects.h"

namespace hr::distributed::rpc {
namespace {

constexpr Seconds kProofTime(10);
constexpr std::size_t kMostStrangers = 64;

Value read_plain(std::string_view frame) {
  return from_wire_with(frame, [](std::string_view, const Value&) -> Value {
    throw DataError("its greeting holds an object");
  });
}

}  // namespace

Mesh::Mesh(const Options& options, Events& events)
    : options_(options),
      events_(events),
      transport_({options.secret, options.max_message_bytes, std::min(options.timeout, kProofTime),
                  kMostStrangers + static_cast<std::size_t>(options.world_size)},
                 *this),
      peers_(static_cast<std::size_t>(options.world_size)) {
  peers_[options.rank] = {.name = options.name, .ready = true};
}

Mesh::~Mesh() {
  transport_.stop();
}

void Mesh::join() {
  if (options_.world_size == 1) {
    return;
  }
  transport_.post([this, address = resolve(options_.host, options_.port)] {
    try {
      if (options_.rank == 0) {
        port_ = transport_.listen(address);
      } else {
        transport_.dial(address);
      }
    } catch (const std::exception& error) {
      fail(error.what());
    }
  });
  if (!joined_.future().wait_until(deadline_in(options_.timeout))) {
    const std::lock_guard lock(mutex_);
    fail(fmt::format("{} did not come within {:g} s{}", absentees(), options_.timeout.count(),
                     last_trouble_));
  }
  joined_.future().wait();
}

void Mesh::send(int to, Buffer frame) {
  if (to == options_.rank) {
    transport_.post([this, to, frame = std::move(frame)] {
      try {
        events_.received(to, frame.view());
      } catch (const std::exception&) {
        // There is no link to end. If this was a call, its deadline reports it.
      }
    });
    return;
  }
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Link> link = peers_[to].link;
  lock.unlock();
  if (link) {
    link->send(std::move(frame));
  }
}

std::string Mesh::name_of(int rank) const {
  const std::lock_guard lock(mutex_);
  return peers_[rank].name;
}

int Mesh::rank_of(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(peers_, name, &Peer::name);
  return found == peers_.end() || name.empty() ? -1 : static_cast<int>(found - peers_.begin());
}

std::string Mesh::describe(int rank) const {
  return fmt::format("worker {} (rank {})", quote(name_of(rank)), rank);
}

Value Mesh::hello() const {
  return Dict{{"rank", options_.rank},
              {"name", options_.name},
              {"world_size", options_.world_size},
              {"max_message_bytes", options_.max_message_bytes},
              {"port", port_}};
}

void Mesh::opened(const std::shared_ptr<Link>& link) {
  if (!link->dialled) {
    return;
  }
  // The address that reaches rank 0 is the one that the others can reach.
  if (port_ == 0) {
    port_ = transport_.listen({link->local_host, 0});
  }
  link->send(to_wire_buffer(hello()));
}

void Mesh::received(const std::shared_ptr<Link>& link, std::string_view frame) {
  if (link->rank < 0) {
    meet(link, read_plain(frame));
  } else if (!frame.empty()) {
    events_.received(link->rank, frame);
    return;
  } else {
    const std::lock_guard lock(mutex_);
    peers_[link->rank].ready = true;
  }
  advance();
}

std::string Mesh::objection_to(const Value& hello) const {
  const std::int64_t rank = hello["rank"].as_int();
  const std::string& name = hello["name"].as_string();
  const Value own = this->hello();
  for (const char* setting : {"world_size", "max_message_bytes"}) {
    if (hello[setting] != own[setting]) {
      return fmt::format("{} is {} on rank {}, but {} on rank {}", setting, hello[setting].as_int(),
                         rank, own[setting].as_int(), options_.rank);
    }
  }
  if (rank < 0 || rank >= options_.world_size || name.empty()) {
    return fmt::format("there can be no worker {} of rank {}", quote(name), rank);
  }
  if (!peers_[rank].name.empty()) {
    return fmt::format("{} and {} both have rank {}", quote(peers_[rank].name), quote(name), rank);
  }
  if (const int other = rank_of(name); other >= 0) {
    return fmt::format("ranks {} and {} are both named {}", other, rank, quote(name));
  }
  return "";
}

void Mesh::meet(const std::shared_ptr<Link>& link, const Value& hello) {
  const Value* refusal = hello.find("refusal");
  if (const std::string why = refusal != nullptr ? refusal->as_string() : objection_to(hello);
      !why.empty()) {
    if (!link->dialled) {
      link->send(to_wire_buffer(Dict{{"refusal", why}}));
    }
    // A job that has all its workers goes on.
    if (!complete_) {
      fail(why);
    }
    throw DistError(why);
  }
  if (!link->dialled) {
    List earlier;
    for (const Peer& peer : peers_) {
      if (peer.link && options_.rank == 0) {
        earlier.push_back(list_of(peer.link->remote.host, peer.port));
      }
    }
    Value answer = this->hello();
    answer.set("earlier", std::move(earlier));
    link->send(to_wire_buffer(answer));
  } else {
    for (const Value& peer : hello["earlier"].items()) {
      transport_.dial({peer[0].as_string(), static_cast<std::uint16_t>(peer[1].as_int())});
    }
  }
  const auto port = static_cast<std::uint16_t>(hello["port"].as_int());
  link->rank = static_cast<int>(hello["rank"].as_int());
  const std::lock_guard lock(mutex_);
  peers_[link->rank] = {hello["name"].as_string(), link, port};
  if (link->dialled) {
    last_trouble_.clear();
  }
}

void Mesh::advance() {
  if (!complete_ && std::ranges::none_of(peers_, &std::string::empty, &Peer::name)) {
    complete_ = true;
    transport_.stop_listening();
    for (const Peer& peer : peers_) {
      if (peer.link) {
        peer.link->send({});
      }
    }
  }
  if (std::ranges::all_of(peers_, &Peer::ready)) {
    joined_.set_value({});
  }
}

void Mesh::closed(Link& link, const std::string& why) {
  if (link.rank < 0) {
    if (link.dialled) {
      dial_failed(link.remote, why, true);
    }
    return;
  }
  // It may have given up on somebody else, who is then the one to name.
  if (!peers_[link.rank].ready) {
    fail(fmt::format("{} left ({}) while {} had not come", describe(link.rank), why, absentees()));
  }
  events_.lost(link.rank, why);
}

void Mesh::dial_failed(const Endpoint& endpoint, const std::string& why, bool final) {
  const std::string trouble = fmt::format("cannot connect to {}: {}", to_string(endpoint), why);
  if (final) {
    fail(trouble);
  }
  const std::lock_guard lock(mutex_);
  last_trouble_ = "; " + trouble;
}

void Mesh::turned_away(const Endpoint& remote) {
  const std::lock_guard lock(mutex_);
  last_trouble_ = fmt::format("; {} was turned away: it has another secret", to_string(remote));
}

std::string Mesh::absentees() const {
  // Only rank 0 can tell who else is there.
  if (peers_[0].name.empty()) {
    return "rank 0";
  }
  const bool all_met = std::ranges::none_of(peers_, &std::string::empty, &Peer::name);
  std::vector<int> ranks;
  for (int rank = 0; rank < options_.world_size; ++rank) {
    if (all_met ? !peers_[rank].ready : peers_[rank].name.empty()) {
      ranks.push_back(rank);
    }
  }
  return fmt::format("{} {}", ranks.size() == 1 ? "rank" : "ranks", fmt::join(ranks, ", "));
}

void Mesh::fail(const std::string& why) {
  joined_.set_error(std::make_exception_ptr(
      DistError(fmt::format("worker {} cannot join its job: {}", quote(options_.name), why))));
}

}  // namespace hr::distributed::rpc
