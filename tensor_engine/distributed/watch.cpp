#include "tensor_engine/distributed/watch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <xxhash.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace hr::distributed {
namespace {

using Kind = Signature::Kind;

/// For answers, and for what a rank sent just before it went.
constexpr Seconds kGrace(2);
constexpr Seconds kBetweenComparisons(1);
constexpr std::size_t kRemembered = 256;

/// Each takes a thread.
constexpr std::size_t kMostMessages = 1024;

// The answers that describe no call.
constexpr std::string_view kNotThere = "-";
constexpr std::string_view kUnknown = "?";

}  // namespace

Watch::Watch(std::shared_ptr<Job> job, std::uint64_t group, std::vector<int> members,
             std::function<void()> abort)
    : job_(std::move(job)), group_(group), members_(std::move(members)), abort_(std::move(abort)) {}

Watch::Ticket Watch::open(const Signature& signature, Seconds timeout) {
  const std::lock_guard lock(mutex_);
  if (is_closed_) {
    throw DistError("the process group has been destroyed");
  }
  if (!failure_.empty()) {
    throw DistError(failure_);
  }
  std::uint64_t number = 0;
  if (signature.is_collective()) {
    number = ++collectives_;
    recent_.push_back(signature);
    if (recent_.size() > kRemembered) {
      recent_.pop_front();
    }
  } else if (messages_open_ == kMostMessages) {
    throw Error(
        fmt::format("{} sends and receives are under way, which is the most that a group "
                    "takes. Wait for some of them first.",
                    kMostMessages));
  } else {
    ++messages_open_;
  }
  open_[++serial_] = {signature, number, timeout, Clock::now()};
  static_assert(std::has_unique_object_representations_v<Signature>);
  return {serial_,
          static_cast<std::uint32_t>(XXH3_64bits_withSeed(&signature, sizeof signature, number))};
}

void Watch::finish(const Ticket& ticket) {
  const std::lock_guard lock(mutex_);
  messages_open_ -= open_.at(ticket.serial).number == 0 ? 1 : 0;
  open_.erase(ticket.serial);
  if (inquiry_ && inquiry_->serial == ticket.serial) {
    inquiry_.reset();
  }
  changed_.notify_all();
}

std::string Watch::explain(const Ticket& ticket, const std::string& symptom) {
  std::unique_lock lock(mutex_);
  while (failure_.empty()) {
    if (!inquiry_) {
      inquire(ticket.serial, printable(symptom));
    }
    review();
    changed_.wait_for(lock, std::chrono::milliseconds(50), [this] { return !failure_.empty(); });
  }
  return failure_;
}

std::string Watch::explain(const Ticket& ticket, const WrongMessage& message) {
  const std::lock_guard lock(mutex_);
  fail(open_.at(ticket.serial), fmt::format("rank {} sent {} {}", members_.at(message.sender),
                                            message.sent.count, name_of(message.sent.dtype)));
  return failure_;
}

void Watch::close() {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  const auto is_idle = [this] { return open_.empty(); };
  changed_.wait_for(lock, kGrace, is_idle);
  std::uint64_t finished = collectives_;
  for (const auto& [serial, entry] : open_) {
    finished = entry.number == 0 ? finished : std::min(finished, entry.number - 1);
  }
  tell(Note::Kind::farewell, kEveryone, finished);
  if (!is_idle()) {
    adopt("the process group was destroyed before the call was done");
    changed_.wait_for(lock, kGrace, is_idle);
  }
}

void Watch::hear(const Note& note) {
  const std::lock_guard lock(mutex_);
  if (note.kind == Note::Kind::gone && note.from == 0) {
    has_hub_ = false;
    changed_.notify_all();
  }
  if (!std::ranges::binary_search(members_, note.from)) {
    return;
  }
  switch (note.kind) {
    case Note::Kind::gone:
      departed_.try_emplace(note.from, Departure{Clock::now(), {}});
      break;
    case Note::Kind::farewell:
      departed_[note.from] = {Clock::now(), note.number};
      break;
    case Note::Kind::parcel:
      parcels_[note.from].push_back(note.text);
      changed_.notify_all();
      break;
    case Note::Kind::failure:
      adopt(printable(note.text));
      break;
    case Note::Kind::question:
      tell(Note::Kind::answer, note.from, note.number, progress_at(note.number));
      break;
    case Note::Kind::answer:
      for (const auto& [serial, entry] : open_) {
        if (entry.number != note.number) {
          continue;
        }
        if (note.text != kNotThere && note.text != kUnknown &&
            note.text != describe(entry.signature)) {
          fail(entry, fmt::format("rank {} called {} instead", note.from, printable(note.text)));
        } else if (inquiry_ && inquiry_->serial == serial) {
          inquiry_->answers[note.from] = note.text;
        }
      }
      break;
    default:
      break;
  }
}

void Watch::tick() {
  const std::lock_guard lock(mutex_);
  review();
}

void Watch::post(int to, const std::string& bytes) {
  tell(Note::Kind::parcel, members_.at(to), 0, bytes);
}

std::string Watch::collect(int from) {
  std::unique_lock lock(mutex_);
  std::deque<std::string>& waiting = parcels_[members_.at(from)];
  changed_.wait(lock, [&] { return !waiting.empty() || !failure_.empty() || !has_hub_; });
  if (waiting.empty()) {
    throw DistError("rank 0, through which addresses are exchanged, has ended");
  }
  std::string bytes = std::move(waiting.front());
  waiting.pop_front();
  return bytes;
}

std::string Watch::describe(const Signature& signature) const {
  constexpr std::array kCalls = {"new_group",  "barrier",        "broadcast", "all_reduce",
                                 "all_gather", "reduce_scatter", "send",      "recv"};
  constexpr std::array kOps = {"SUM", "AVG", "PRODUCT", "MIN", "MAX", "BAND", "BOR", "BXOR"};
  const Kind kind = signature.kind;
  std::string text = kCalls.at(static_cast<std::size_t>(kind));
  if (kind == Kind::connect || kind == Kind::barrier) {
    return text;
  }
  if (kind == Kind::all_reduce || kind == Kind::reduce_scatter) {
    text += fmt::format("({})", kOps.at(static_cast<std::size_t>(signature.op)));
  }
  text += fmt::format(" of {} {}{}", signature.count, name_of(signature.dtype),
                      signature.on_gpu ? " on a GPU" : "");
  if ((kind == Kind::broadcast || !signature.is_collective()) && signature.peer != kAnyRank) {
    text +=
        fmt::format(" {} rank {}", kind == Kind::send ? "to" : "from", members_.at(signature.peer));
  }
  return text;
}

std::string Watch::progress_at(std::uint64_t number) const {
  if (number > collectives_) {
    return std::string(kNotThere);
  }
  if (number > 0 && collectives_ - number < recent_.size()) {
    return describe(recent_[recent_.size() - 1 - (collectives_ - number)]);
  }
  const auto found =
      std::ranges::find(open_, number, [](auto& each) { return each.second.number; });
  return number > 0 && found != open_.end() ? describe(found->second.signature)
                                            : std::string(kUnknown);
}

std::vector<int> Watch::partners(const Entry& entry) const {
  if (entry.number == 0 && entry.signature.peer != kAnyRank) {
    return {members_.at(entry.signature.peer)};
  }
  std::vector<int> others = members_;
  std::erase(others, job_->rank());
  return others;
}

/// Who has gone that the call needs, or nothing.
std::string Watch::departures(const Entry& entry, Seconds grace) const {
  if (departed_.empty()) {
    return "";
  }
  const std::vector<int> needed = partners(entry);
  std::vector<int> died;
  std::vector<int> left;
  for (const int rank : needed) {
    const auto found = departed_.find(rank);
    if (found == departed_.end()) {
      continue;
    }
    const auto& [when, finished] = found->second;
    const bool is_long_ago = Clock::now() - std::max(when, entry.opened) >= grace;
    if (finished && entry.number > 0 ? *finished < entry.number : is_long_ago) {
      (finished ? left : died).push_back(rank);
    }
  }
  if (!died.empty()) {
    return name_ranks(died) + " died";
  }
  // A message from anyone can still come from those who stay.
  const bool is_lost = !left.empty() && (entry.number > 0 || left.size() == needed.size());
  return is_lost ? name_ranks(left) + " left the group" : "";
}

/// Nothing, while there is more to learn.
std::string Watch::verdict(const Entry& entry, const Inquiry& inquiry) const {
  if (std::string gone = departures(entry, Seconds(0)); !gone.empty()) {
    return gone;
  }
  const std::vector<int> asked = partners(entry);
  std::vector<int> absent;
  std::vector<int> silent;
  for (const int rank : asked) {
    const auto answer = inquiry.answers.find(rank);
    if (answer != inquiry.answers.end() && answer->second == kNotThere) {
      absent.push_back(rank);
    } else if (answer == inquiry.answers.end() && !departed_.contains(rank)) {
      silent.push_back(rank);
    }
  }
  if (!silent.empty() && has_hub_ && Clock::now() < inquiry.ends) {
    return "";
  }
  std::vector<std::string> parts{inquiry.symptom};
  if (!has_hub_ && !asked.empty()) {
    parts.push_back(fmt::format("it needs {}, and rank 0, which relays their news, has ended",
                                name_ranks(asked)));
  } else if (!silent.empty() && !inquiry.answers.contains(job_->rank())) {
    parts.emplace_back("rank 0 did not answer");
  } else if (!silent.empty()) {
    // A rank that has not made the group cannot answer for it.
    const bool is_new = entry.signature.kind == Kind::connect;
    parts.push_back(name_ranks(silent) + (is_new ? " did not make the call" : " did not answer"));
  } else if (entry.number == 0 && !asked.empty()) {
    parts.push_back(name_ranks(asked) + " did not make the matching call");
  }
  if (!absent.empty()) {
    parts.push_back(name_ranks(absent) + " did not make the call");
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

void Watch::tell(Note::Kind kind, int to, std::uint64_t number, std::string text) {
  job_->send({kind, job_->rank(), to, group_, number, std::move(text)});
}

void Watch::inquire(std::uint64_t serial, std::string symptom) {
  inquiry_ = Inquiry{serial, std::move(symptom), deadline_in(kGrace), {}};
  // This rank is asked too, which shows whether the hub works.
  tell(Note::Kind::question, kEveryone, open_.at(serial).number);
}

void Watch::review() {
  if (!failure_.empty()) {
    return;
  }
  if (inquiry_) {
    const Entry& entry = open_.at(inquiry_->serial);
    if (const std::string cause = verdict(entry, *inquiry_); !cause.empty()) {
      fail(entry, cause);
    }
    return;
  }
  const Clock::time_point now = Clock::now();
  for (const auto& [serial, entry] : open_) {
    if (const std::string gone = departures(entry, kGrace); !gone.empty()) {
      return fail(entry, gone);
    }
    if (now - entry.opened >= entry.timeout) {
      return inquire(serial, fmt::format("its {:g} s are over", entry.timeout.count()));
    }
    if (entry.number > 0 && now - std::max(entry.opened, last_compared_) >= kBetweenComparisons) {
      last_compared_ = now;
      const auto next = std::ranges::upper_bound(members_, job_->rank());
      tell(Note::Kind::question, next == members_.end() ? members_[0] : *next, entry.number);
    }
  }
}

void Watch::fail(const Entry& entry, const std::string& cause) {
  if (failure_.empty()) {
    const std::string failure =
        fmt::format("{} failed on rank {}: {}", describe(entry.signature), job_->rank(), cause);
    tell(Note::Kind::failure, kEveryone, 0, failure);
    adopt(failure);
  }
}

void Watch::adopt(std::string failure) {
  if (failure_.empty()) {
    failure_ = std::move(failure);
    abort_();
    changed_.notify_all();
  }
}

}  // namespace hr::distributed
