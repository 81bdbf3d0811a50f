#include "tensor_engine/distributed/rpc/core.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/launch.h"
#include "base/text.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::distributed::rpc {
namespace {

constexpr std::size_t kShortestSecret = 16;
constexpr std::size_t kLongestName = 128;
constexpr std::uint64_t kLeastMessageLimit = std::uint64_t{64} << 10;
constexpr std::uint64_t kMostMessageLimit = std::uint64_t{1} << 40;
constexpr Seconds kLongestTimeout = std::chrono::days(360);
constexpr std::chrono::seconds kGraceTime(1);

// Errors must fit any limit, and requests that end together are found in one search.
constexpr std::size_t kLongestErrorText = 16 << 10;
constexpr std::chrono::milliseconds kBetweenAlarms(5);

template <class... Arguments>
void require(bool condition, fmt::format_string<Arguments...> text, Arguments&&... arguments) {
  if (!condition) {
    throw std::invalid_argument(fmt::format(text, std::forward<Arguments>(arguments)...));
  }
}

Seconds checked_timeout(Seconds timeout) {
  require(timeout > Seconds(0) && timeout.count() <= kLongestTimeout.count(),
          "a timeout must be above 0 and at most 360 days, not {:g} s: every call has a deadline",
          timeout.count());
  return timeout;
}

Options completed(Options options) {
  if (options.rank == -1 || options.world_size == -1) {
    const std::optional<JobPlace> place = place_in_job();
    require(place.has_value(),
            "give rank and world_size, or start under torchrun, mpirun or Slurm");
    options.rank = options.rank == -1 ? static_cast<int>(place->rank) : options.rank;
    options.world_size =
        options.world_size == -1 ? static_cast<int>(place->world_size) : options.world_size;
  }
  require(options.world_size >= 1 && options.world_size <= kMostWorkers,
          "world_size must be from 1 to {}, not {}", kMostWorkers, options.world_size);
  require(options.rank >= 0 && options.rank < options.world_size,
          "rank must be from 0 to {}, not {}", options.world_size - 1, options.rank);
  require(!options.name.empty() && options.name.size() <= kLongestName,
          "a worker's name must have 1 to {} bytes, not {}", kLongestName, options.name.size());
  require(options.threads >= 1 && options.threads <= kMostWorkers,
          "the number of threads must be from 1 to {}, not {}", kMostWorkers, options.threads);
  require(options.max_message_bytes >= kLeastMessageLimit &&
              options.max_message_bytes <= kMostMessageLimit,
          "max_message_bytes must be from 64 KiB to 1 TiB, not {}", options.max_message_bytes);
  checked_timeout(options.timeout);
  // A worker that is alone opens no socket.
  if (options.world_size == 1) {
    return options;
  }
  if (options.host.empty() || options.port == 0) {
    const JobAddress address = address_of_job();
    require(options.port != 0 || address.port <= UINT16_MAX - 2,
            "RPC listens on MASTER_PORT + 2, so MASTER_PORT cannot be {}", address.port);
    options.host = options.host.empty() ? address.host : options.host;
    options.port = options.port == 0 ? static_cast<std::uint16_t>(address.port + 2) : options.port;
  }
  if (const char* secret = std::getenv("HEADRACE_RPC_SECRET");
      secret != nullptr && options.secret.empty()) {
    options.secret = secret;
  }
  require(options.secret.size() >= kShortestSecret,
          "the workers of a job need one secret of at least {} bytes, and this one has {}. Start "
          "them all with the same HEADRACE_RPC_SECRET, such as one from `openssl rand -hex 32`.",
          kShortestSecret, options.secret.size());
  return options;
}

/// The parts of a Kind::error.
List describe(const std::exception_ptr& thrown, const Options& options) {
  const auto parts = [](std::string kind, std::string_view text, Value details = {}) {
    return List{std::move(kind), std::string(text.substr(0, kLongestErrorText)),
                std::move(details)};
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const ForeignError& error) {
    return options.describe_error ? parts("foreign", error.what(), options.describe_error(error))
                                  : parts("error", error.what());
  } catch (const RemoteError& error) {
    return parts("foreign", error.what(), error.details());
  } catch (const DistError& error) {
    return parts("dist", error.what());
  } catch (const Cancelled& error) {
    return parts("dist", error.what());
  } catch (const FileError& error) {
    return parts("error", error.what());
  } catch (...) {
    const Value captured = capture_error(thrown);
    return parts(captured[0].as_string(), captured_message(captured));
  }
}

std::exception_ptr error_in(const List& parts, const std::string& worker) {
  try {
    const std::string& kind = parts.at(0).as_string();
    const std::string text = fmt::format("{} (raised on {})", parts.at(1).as_string(), worker);
    if (kind == "foreign") {
      throw RemoteError(text, parts.at(2));
    }
    if (kind == "dist") {
      throw DistError(text);
    }
    throw_captured(list_of(kind, text));
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

Ambient& ambient() {
  thread_local Ambient own;
  return own;
}

Core::Core(Options given)
    : options(completed(std::move(given))),
      pool(options.threads, options.around_thread),
      references(*this),
      passes(*this),
      mesh(options, *this) {}

void Core::check_open() {
  if (is_inherited()) {
    throw Error("RPC belongs to the process that started it, and this one was forked from that");
  }
  if (closed_) {
    throw Error(fmt::format("RPC has been shut down on worker {}", quote(options.name)));
  }
}

Seconds Core::checked(Timeout timeout) const {
  return checked_timeout(timeout.value_or(options.timeout));
}

int Core::rank_in(std::int64_t number) const {
  if (number < 0 || number >= options.world_size) {
    throw DataError(fmt::format("a message speaks of rank {}, which this job lacks", number));
  }
  return static_cast<int>(number);
}

Core::Parcel Core::wrap(Message message, Context* context) {
  ReferenceList held = pack(message, options.max_message_bytes);
  for (const auto& reference : held) {
    references.check_own(*reference);
  }
  if (context != nullptr && !message.tracked.empty() && is_grad_enabled()) {
    message.send = passes.record_send(*context, message.tracked);
  }
  return {write(std::move(message), options.max_message_bytes), std::move(held)};
}

void Core::send(int to, Parcel parcel) {
  for (const auto& reference : parcel.references) {
    references.tell(reference->owner, Kind::lent, reference->id, to);
  }
  mesh.send(to, std::move(parcel.frame));
}

Future<List> Core::request(int to, Message message, Request how) {
  check_open();
  const Seconds timeout = checked(how.timeout);
  how.timeout = timeout;
  const Deadline deadline = deadline_in(timeout);
  const Id id = next_id();
  Ambient inherited = ambient();
  if (inherited.context && (inherited.context->core != this || !carries_context(message.kind))) {
    inherited.context = nullptr;
  }
  Context* context = inherited.context.get();
  message.request = id;
  message.depth = inherited.depth;
  message.context = context != nullptr ? context->id : 0;
  Pending pending{to, message.kind, std::move(how), deadline, inherited, {}};
  Future<List> future = pending.promise.future();
  Parcel parcel = wrap(std::move(message), context);

  std::unique_lock lock(mutex_);
  check_open();
  if (const auto loss = losses_.find(to); loss != losses_.end()) {
    pending.promise.set_error(loss_error(pending, loss->second));
    return future;
  }
  pending_.emplace(id, std::move(pending));
  if (deadline < alarm_) {
    alarm_ = deadline;
    mesh.transport().wake_at(deadline);
  }
  lock.unlock();

  send(to, std::move(parcel));
  if (context != nullptr) {
    passes.reached(*context, to);
  }
  return future;
}

void Core::note(int to, Kind kind, List parts) {
  send(to, wrap({kind, std::move(parts)}, nullptr));
}

void Core::answer(const Asker& asker, const std::function<List()>& make) {
  const auto wrapped = [&](Kind kind, List parts) {
    return wrap({kind, std::move(parts), asker.request}, asker.ambient.context.get());
  };
  const GradMode recording(true);
  Parcel parcel;
  try {
    parcel = wrapped(Kind::value, make());
  } catch (...) {
    const std::exception_ptr error = std::current_exception();
    try {
      parcel = wrapped(Kind::error, describe(error, options));
    } catch (const std::exception&) {
      const std::string text = captured_message(capture_error(error));
      parcel = wrapped(Kind::error, {"error", text.substr(0, kLongestErrorText)});
    }
  }
  send(asker.rank, std::move(parcel));
}

void Core::serve(const Asker& asker, Pool::Task task) {
  pool.post(asker.ambient.depth - 1,
            [self = shared_from_this(), around = asker.ambient, task = std::move(task)] {
              const AmbientScope inside(around);
              // What one call leaves set must not reach the next.
              const dispatch::Scoped fresh(dispatch::modes(), dispatch::Modes());
              task();
            });
}

void Core::received(int from, std::string_view frame) {
  Message message = read(
      frame, [&](std::int64_t owner, Id id) { return references.adopt(rank_in(owner), id, from); });
  passes.record_receipt(from, message);
  const List& parts = message.parts;
  Asker asker{from, message.request, {nullptr, message.depth + 1}};
  if (message.context != 0 && carries_context(message.kind)) {
    asker.ambient.context = passes.enter(message.context);
  }
  switch (message.kind) {
    case Kind::call:
    case Kind::remote:
      serve_call(*this, asker, std::move(message));
      break;
    case Kind::fetch:
      references.serve_fetch(asker, parts.at(0).as_int());
      break;
    case Kind::status:
      answer(asker, [this] { return status(); });
      break;
    case Kind::value:
    case Kind::error:
      take_answer(from, std::move(message));
      break;
    case Kind::lent:
    case Kind::got:
    case Kind::dropped:
    case Kind::lost:
      references.hear(from, message.kind, parts.at(0).as_int(), rank_in(parts.at(1).as_int()));
      break;
    case Kind::survey:
    case Kind::run:
    case Kind::gradients:
    case Kind::abandon:
    case Kind::release:
      passes.hear(asker, std::move(message));
      break;
    case Kind::finished:
      finish(parts.at(0).as_string());
      break;
  }
  // The context may have been released meanwhile, and then this is its last holder.
  if (asker.ambient.context) {
    pool.discard(std::move(asker.ambient.context));
  }
}

void Core::take_answer(int from, Message message) {
  std::unique_lock lock(mutex_);
  const auto found = pending_.find(message.request);
  // Its deadline has passed.
  if (found == pending_.end() || found->second.to != from) {
    return;
  }
  Pending pending = std::move(pending_.extract(found).mapped());
  lock.unlock();
  if (message.kind == Kind::error) {
    complete(std::move(pending), {}, error_in(message.parts, mesh.describe(from)));
  } else {
    complete(std::move(pending), std::move(message.parts), nullptr);
  }
}

void Core::complete(Pending pending, List parts, std::exception_ptr error) {
  auto set = [promise = std::move(pending.promise), parts = std::move(parts),
              error = std::move(error)]() mutable {
    error ? promise.set_error(std::move(error)) : promise.set_value(std::move(parts));
  };
  if (!pending.how.is_private) {
    // Its callbacks may make calls, which belong where this one did.
    pool.post(Pool::kUrgent, [around = std::move(pending.ambient), set = std::move(set)]() mutable {
      const AmbientScope inside(around);
      set();
    });
    return;
  }
  set();
  if (pending.ambient.context) {
    pool.discard(std::move(pending.ambient.context));
  }
}

Core::Pendings Core::take_pending(const std::function<bool(const Pending&)>& which) {
  Pendings taken;
  for (auto at = pending_.begin(); at != pending_.end();) {
    if (which(at->second)) {
      taken.push_back(std::move(at->second));
      at = pending_.erase(at);
    } else {
      ++at;
    }
  }
  return taken;
}

std::exception_ptr Core::loss_error(const Pending& pending, const std::string& why) const {
  return std::make_exception_ptr(DistError(fmt::format(
      "{} failed, since {} is lost: {}", pending.how.what, mesh.describe(pending.to), why)));
}

void Core::lost(int rank, const std::string& why) {
  std::unique_lock lock(mutex_);
  losses_[rank] = why;
  Pendings failed = take_pending([rank](const Pending& each) { return each.to == rank; });
  lock.unlock();
  for (Pending& pending : failed) {
    std::exception_ptr error = loss_error(pending, why);
    complete(std::move(pending), {}, std::move(error));
  }
  if (finished_.future().done()) {
    return;
  }
  for (int owner = 0; owner < options.world_size; ++owner) {
    references.tell(owner, Kind::lost, 0, rank);
  }
  passes.lost(rank);
}

bool Core::has_losses() {
  const std::lock_guard lock(mutex_);
  return !losses_.empty();
}

void Core::woken() {
  const Deadline now = Clock::now();
  std::unique_lock lock(mutex_);
  Pendings late = take_pending([now](const Pending& each) { return each.deadline <= now; });
  alarm_ = kNever;
  for (const auto& [id, pending] : pending_) {
    alarm_ = std::min(alarm_, std::max(pending.deadline, now + kBetweenAlarms));
  }
  mesh.transport().wake_at(alarm_);
  lock.unlock();
  for (Pending& pending : late) {
    const DistError error(fmt::format("{} timed out: {} did not answer within {:g} s",
                                      pending.how.what, mesh.describe(pending.to),
                                      pending.how.timeout->count()));
    complete(std::move(pending), {}, std::make_exception_ptr(error));
  }
}

void Core::close() {
  if (is_inherited()) {
    return;
  }
  std::unique_lock closing(closing_);
  if (closed_.exchange(true)) {
    return;
  }
  mesh.transport().stop();
  closing.unlock();
  std::unique_lock lock(mutex_);
  const Pendings unanswered = take_pending([](const Pending&) { return true; });
  lock.unlock();
  for (const Pending& pending : unanswered) {
    pending.promise.set_error(std::make_exception_ptr(
        DistError(fmt::format("{} on {} was given up, since RPC was shut down here",
                              pending.how.what, mesh.describe(pending.to)))));
  }
  // First so that whoever waits for these ends, and again for what the last tasks added.
  passes.clear();
  references.clear();
  pool.stop(Clock::now() + kGraceTime);
  passes.clear();
  references.clear();
}

}  // namespace hr::distributed::rpc
