/// Both ends of a call of a registered function.
#include <fmt/core.h>
#include <pthread.h>

#include <utility>

#include "base/text.h"
#include "tensor_engine/distributed/rpc/core.h"
#include "tensor_engine/profiler/profiler.h"

namespace hr::distributed::rpc {
namespace {

class Registry {
 public:
  static Registry& all() {
    static Registry& registry = *new Registry();
    return registry;
  }

  void add(const std::string& name, std::shared_ptr<const Function> function) {
    const std::lock_guard lock(mutex_);
    // The one that it replaces goes after the lock.
    functions_[name].swap(function);
  }

  std::shared_ptr<const Function> find(const std::string& name) {
    const std::lock_guard lock(mutex_);
    const auto found = functions_.find(name);
    return found == functions_.end() ? nullptr : found->second;
  }

 private:
  Registry() {
    const auto unlock = [] { all().mutex_.unlock(); };
    pthread_atfork([] { all().mutex_.lock(); }, unlock, unlock);
  }

  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<const Function>> functions_;
};

class Later final : public Object {
 public:
  explicit Later(Future<Value> result) : result(std::move(result)) {}

  std::string describe() const override { return "a future"; }
  std::string_view wire_name() const override { return "rpc.later"; }
  Value to_wire() const override { throw TypeError("a future cannot be sent"); }

  const Future<Value> result;
};

/// What the caller's profiler wants of the callee.
enum class Profiling : std::uint8_t { none, times, shapes };

/// Their times count from `origin`.
List to_values(const std::vector<profiler::Event>& events, double origin) {
  List values;
  for (const profiler::Event& event : events) {
    List shapes;
    for (const Dims& shape : event.shapes) {
      shapes.emplace_back(List(shape.begin(), shape.end()));
    }
    values.push_back(list_of(event.name, std::move(shapes), event.is_range, event.start - origin,
                             event.total, event.own, event.track));
  }
  return values;
}

/// The call itself, and what `remote` says happened inside it.
std::vector<profiler::Event> events_of(const profiler::Event& call, const List& remote) {
  std::vector<profiler::Event> events{call};
  double span = 0;
  for (const Value& each : remote) {
    profiler::Event event{.name = call.name + "#remote_op: " + each[0].as_string(),
                          .is_range = each[2].as_bool(),
                          .start = each[3].as_double(),
                          .total = each[4].as_double(),
                          .own = each[5].as_double(),
                          .track = static_cast<int>(each[6].as_int())};
    event.track = event.track == 0 ? call.track : event.track;
    for (const Value& shape : each[1].items()) {
      Dims& dims = event.shapes.emplace_back();
      for (const Value& size : shape.items()) {
        dims.push_back(size.as_int());
      }
    }
    span = std::max(span, event.start + event.total);
    events.push_back(std::move(event));
  }
  // The clocks of two machines differ, so the way there is taken to be as long as the way back.
  for (std::size_t i = 1; i < events.size(); ++i) {
    events[i].start += call.start + std::max(0.0, call.total - span) / 2;
  }
  return events;
}

enum class Mode : std::uint8_t { sync, async, remote };

Future<List> start_call(const Worker& worker, int to, Mode mode, const std::string& function,
                        List args, CallOptions options, Id kept = 0) {
  auto* profile = dynamic_cast<profiler::Profiler*>(dispatch::modes().observer);
  const Profiling profiling = profile == nullptr          ? Profiling::none
                              : profile->records_shapes() ? Profiling::shapes
                                                          : Profiling::times;
  const double start = profiler::now();
  Value parts = list_of(function, std::move(args), std::move(options.kwargs),
                        static_cast<int>(profiling), kept);
  Future<List> answer = worker.core()->request(
      to, {mode == Mode::remote ? Kind::remote : Kind::call, std::move(parts.items())},
      {"the call of " + quote(function), options.timeout, mode != Mode::async});
  if (profile == nullptr) {
    return answer;
  }
  const char* verb = mode == Mode::sync ? "sync" : mode == Mode::async ? "async" : "remote";
  profiler::Event call{.name = fmt::format("rpc_{}#{}({} -> {})", verb, function,
                                           worker.core()->options.name, worker.info(to).name),
                       .is_range = true,
                       .start = start,
                       .track = to + 1};
  return answer.then([call, inbox = profile->inbox()](const Future<List>& done) mutable {
    call.total = profiler::now() - call.start;
    inbox->add(events_of(call, done.error() ? List() : done.value().at(1).items()));
    return done.value();
  });
}

/// Never throws: a failure is the future's.
Future<Value> invoke(const std::string& name, const Call& call, Profiling profiling, List& events) {
  profiler::Profiler profile(profiling == Profiling::shapes);
  const double origin = profiler::now();
  const Promise<Value> outcome;
  if (profiling != Profiling::none) {
    profile.start();
  }
  try {
    const std::shared_ptr<const Function> function = Registry::all().find(name);
    if (!function) {
      throw std::invalid_argument(fmt::format(
          "no function is registered as {}. Register it before init_rpc.", quote(name)));
    }
    Value result = (*function)(call);
    if (const auto* deferred = result.object_if<Later>()) {
      outcome.follow(deferred->result);
    } else {
      outcome.set_value(std::move(result));
    }
  } catch (...) {
    outcome.set_error(std::current_exception());
  }
  if (dispatch::modes().observer == &profile) {
    profile.stop();
    events = to_values(profile.events(), origin);
  }
  return outcome.future();
}

}  // namespace

void register_function(const std::string& name, Function function) {
  if (name.empty() || !function) {
    throw std::invalid_argument("register_function needs a name and a function");
  }
  Registry::all().add(name, std::make_shared<Function>(std::move(function)));
}

Value later(Future<Value> result) {
  return std::make_shared<Later>(std::move(result));
}

void serve_call(Core& core, const Asker& asker, Message message) {
  List& parts = message.parts;
  const auto profiling = static_cast<Profiling>(parts.at(3).as_int());
  Call call{Worker(core.shared_from_this()), asker.rank, std::move(parts[1].items()),
            std::move(parts[2].fields()), message.kind == Kind::remote};
  std::optional<Promise<Value>> kept;
  if (call.is_kept) {
    kept = core.references.make(parts.at(4).as_int(), asker.rank);
  }
  core.serve(asker, [asker, name = parts[0].as_string(), call = std::move(call), profiling,
                     kept = std::move(kept)] {
    List events;
    const Future<Value> result = invoke(name, call, profiling, events);
    result.on_done([core = call.worker.core(), asker, is_kept = call.is_kept,
                    events = std::move(events)](const Future<Value>& done) {
      core->answer(asker, [&] { return List{is_kept ? Value() : done.value(), events}; });
    });
    // After the answer, so that a profile has this call by the time that `to_here` returns.
    if (kept) {
      kept->follow(result);
    }
  });
}

WorkerInfo Worker::info() const {
  return {core_->options.name, core_->options.rank};
}

WorkerInfo Worker::info(std::string_view name) const {
  core_->check_open();
  const int rank = core_->mesh.rank_of(name);
  if (rank < 0) {
    throw std::invalid_argument(fmt::format("this job has no worker named {}", quote(name)));
  }
  return {std::string(name), rank};
}

WorkerInfo Worker::info(int id) const {
  core_->check_open();
  if (id < 0 || id >= world_size()) {
    throw std::invalid_argument(
        fmt::format("this job has {} workers, and so none of rank {}", world_size(), id));
  }
  return {core_->mesh.name_of(id), id};
}

int Worker::world_size() const {
  return core_->options.world_size;
}

Value Worker::rpc_sync(std::string_view to, const std::string& function, List args,
                       CallOptions options) const {
  return start_call(*this, info(to).id, Mode::sync, function, std::move(args), std::move(options))
      .wait()
      .at(0);
}

Future<Value> Worker::rpc_async(std::string_view to, const std::string& function, List args,
                                CallOptions options) const {
  return start_call(*this, info(to).id, Mode::async, function, std::move(args), std::move(options))
      .then([](const Future<List>& done) { return done.value().at(0); });
}

RRef Worker::remote(std::string_view to, const std::string& function, List args,
                    CallOptions options) const {
  const int owner = info(to).id;
  const Id id = core_->next_id();
  const bool is_timed = options.timeout.has_value();
  const Future<List> making =
      start_call(*this, owner, Mode::remote, function, std::move(args), std::move(options), id);
  return RRef(std::make_shared<Holding>(core_, owner, id, is_timed ? making : Future<List>()));
}

Worker::Holdings Worker::holdings() const {
  core_->check_open();
  const auto [contexts, passes] = core_->passes.sizes();
  return {core_->references.size(), contexts, passes};
}

}  // namespace hr::distributed::rpc
