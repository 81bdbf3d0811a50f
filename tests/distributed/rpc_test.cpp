/// RPC through the C++ interface. The workers of a job are in this one process, on loopback.
#include "tensor_engine/distributed/rpc/rpc.h"

#include <doctest/doctest.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <future>
#include <random>
#include <thread>

#include "base/unique_fd.h"
#include "tensor_engine/distributed/rpc/autograd.h"
#include "tensor_engine/distributed/rpc/ledger.h"
#include "tensor_engine/distributed/rpc/optimizer.h"
#include "tensor_engine/engine.h"
#include "tensor_engine/optim/optimizers.h"

namespace hr::distributed::rpc {
namespace {

using doctest::Contains;

/// It is left in TIME_WAIT, so that the system gives it to nobody else before rank 0 binds it.
std::uint16_t free_port() {
  const UniqueFd server(socket(AF_INET, SOCK_STREAM, 0));
  const UniqueFd client(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* any = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int on = 1;
  REQUIRE(setsockopt(server.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0);
  REQUIRE(bind(server.get(), any, size) == 0);
  REQUIRE(getsockname(server.get(), any, &size) == 0);
  REQUIRE(listen(server.get(), 1) == 0);
  REQUIRE(connect(client.get(), any, size) == 0);
  close(accept(server.get(), nullptr, nullptr));
  return ntohs(address.sin_port);
}

Options options_of(int rank, int size, std::uint16_t port) {
  return {std::to_string(rank), rank, size, "127.0.0.1", port, "the secret of these tests"};
}

/// Three workers, named by their ranks.
class Job {
 public:
  Job() {
    register_function("same", [](const Call& call) { return call.args.at(0); });
    const std::uint16_t port = free_port();
    for (int rank = 0; rank < 3; ++rank) {
      agents_.emplace_back(options_of(rank, 3, port));
    }
    on_all([](const Agent& agent) { agent.join(); });
  }

  const Agent& operator[](std::size_t rank) const { return agents_[rank]; }

  /// At once, each on a thread of its own.
  void on_all(const std::function<void(const Agent&)>& body) const {
    std::vector<std::future<void>> runs;
    for (const Agent& agent : agents_) {
      if (!agent.is_closed()) {
        runs.push_back(std::async(std::launch::async, body, std::cref(agent)));
      }
    }
    for (std::future<void>& run : runs) {
      run.get();
    }
  }

  void shutdown() const {
    on_all([](const Agent& agent) { agent.shutdown(); });
  }

  bool comes_to_keep_nothing() const {
    const auto is_empty = [](const Agent& agent) {
      const auto [values, contexts, passes] = agent.holdings();
      return values + contexts + passes == 0;
    };
    const Deadline deadline = deadline_in(Seconds(60));
    while (!std::ranges::all_of(agents_, is_empty) && Clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return std::ranges::all_of(agents_, is_empty);
  }

 private:
  std::deque<Agent> agents_;
};

TEST_CASE("a call gives its result, or throws its error with the worker's name") {
  register_function("who", [](const Call& call) {
    return list_of(call.caller, call.worker.info().id, call.kwargs);
  });
  const Job job;
  CHECK(job[2].rpc_sync("1", "who", {}, {.kwargs = {{"k", 5}}}) == list_of(2, 1, Dict{{"k", 5}}));
  const Value large = arange(1 << 20);
  CHECK(job[0].rpc_async("2", "same", {large}).wait() == large);
  CHECK_THROWS_WITH_AS(job[0].rpc_sync("1", "same"), Contains("raised on worker '1'"),
                       std::out_of_range);
  CHECK_THROWS_WITH_AS(job[0].remote("1", "absent").to_here(),
                       Contains("no function is registered as 'absent'"), std::invalid_argument);
  job.shutdown();
  CHECK_THROWS_WITH_AS(job[0].rpc_sync("1", "who"), Contains("has been shut down"), Error);
}

TEST_CASE("a worker that is late or gone is named, and the others still shut down") {
  const Promise<Value> never;
  register_function("never", [result = never.future()](const Call&) { return later(result); });
  const Job job;
  CHECK_THROWS_WITH_AS(job[0].rpc_sync("1", "never", {}, {.timeout = Seconds(0.02)}),
                       Contains("worker '1' (rank 1) did not answer within 0.02 s"), DistError);
  const Future<Value> waiting = job[0].rpc_async("2", "never");
  job[2].close();
  CHECK_THROWS_WITH_AS(waiting.wait(), Contains("worker '2' (rank 2) is lost"), DistError);
  CHECK_THROWS_WITH_AS(job.shutdown(), Contains("the job has ended, but worker '2'"), DistError);
}

TEST_CASE("a worker with another secret is turned away, and both sides say so") {
  const auto blames_the_secret = [](Options options, Seconds timeout) {
    options.secret += options.name;
    options.timeout = timeout;
    try {
      Agent(std::move(options)).join();
    } catch (const DistError& error) {
      return std::string_view(error.what()).ends_with("it has another secret");
    }
    return false;
  };
  // Rank 0 waits for all of its timeout, and on a slow machine a short one ends before they meet.
  bool both = false;
  for (Seconds timeout(0.25); !both && timeout < Seconds(20); timeout *= 4) {
    const std::uint16_t port = free_port();
    auto first = std::async(std::launch::async, blames_the_secret, options_of(0, 2, port), timeout);
    both = blames_the_secret(options_of(1, 2, port), timeout) && first.get();
  }
  CHECK(both);
}

TEST_CASE("references that all workers pass around at once keep their values, and then none") {
  register_function("pass", [](const Call& call) -> Value {
    const std::int64_t hops = call.args.at(1).as_int();
    const std::string next = std::to_string((call.caller + hops) % 3);
    return hops == 0 ? call.args[0]
                     : later(call.worker.rpc_async(next, "pass", {call.args[0], hops - 1}));
  });
  const Job job;
  job.on_all([](const Agent& agent) {
    std::mt19937 draws(agent.info().id);
    const auto anyone = [&] { return std::to_string(draws() % 3); };
    std::vector<Future<Value>> returns;
    returns.reserve(100);
    for (int i = 0; i < 100; ++i) {
      const RRef made = i % 4 == 0 ? agent.keep(i) : agent.remote(anyone(), "same", {i});
      returns.push_back(agent.rpc_async(anyone(), "pass", {made, draws() % 4}));
    }
    for (int i = 0; i < 100; ++i) {
      CHECK(RRef(returns[i].wait()).to_here(Seconds(20)) == i);
    }
  });
  CHECK(job.comes_to_keep_nothing());
  job.shutdown();
}

TEST_CASE("trainers get the gradients of one process, and step on the owner") {
  register_function("times", [](const Call& call) -> Value {
    return call.args.at(0).as_tensor() * RRef(call.args.at(1)).to_here().as_tensor();
  });
  register_optimizer("sgd", [](std::vector<Tensor> parameters, const Call& call) {
    const optim::SGDOptions options{.lr = call.args.at(0).as_double()};
    return [sgd = std::make_shared<optim::SGD>(std::move(parameters), options)] { sgd->step(); };
  });
  const Job job;
  job.on_all([](const Agent& agent) {
    const RRef w = agent.remote("1", "same", {full({}, 2.0, {.requires_grad = true})});
    const Tensor x = full({}, 3.0, {.requires_grad = true});
    const DistributedOptimizer optimizer(agent, "sgd", {w}, {0.5});
    const AutogradContext context(agent);
    const Value xw = agent.rpc_sync("1", "times", {x, w});
    agent.rpc_sync("0", "times", {xw, w});
    backward(agent, context.id(), {agent.rpc_sync("2", "times", {xw, w}).as_tensor() + x});
    optimizer.step(context.id());
    // Of x w w + x.
    Gradients gradients = get_gradients(agent, context.id());
    std::erase_if(gradients, [&](const auto& pair) { return pair.first.impl() != x.impl(); });
    CHECK(gradients.at(0).second.item().to_double() == 5);
    CHECK(w.to_here().as_tensor().item().to_double() == 2 - 0.5 * 12);
  });
  CHECK(job.comes_to_keep_nothing());
  job.shutdown();
}

/// Workers that pass around references to one value of rank 0, whose notes it hears late.
class Model {
 public:
  explicit Model(unsigned seed) : draws_(seed) {
    held_[1] = 1;
    notes_[1].emplace_back([this] { ledger_.made(kId, 1); });
  }

  /// `calm` steps make no more references. False once there is nothing left to do.
  bool step(bool calm) {
    const int worker = static_cast<int>(draws_() % kWorkers);
    const int other = static_cast<int>(draws_() % kWorkers);
    const unsigned action = draws_() % 8;
    if (action < 2 && held_[worker] > 0 && !calm) {
      ++sent_[worker][other];
      notes_[worker].emplace_back([=, this] { ledger_.lent(kId, worker, other); });
    } else if (action == 2 && held_[worker] > 0) {
      --held_[worker];
      notes_[worker].emplace_back([=, this] { ledger_.dropped(kId, worker); });
    } else if (action < 6 && sent_[other][worker] > 0) {
      --sent_[other][worker];
      ++held_[worker];
      notes_[worker].emplace_back([=, this] { ledger_.got(kId, other, worker); });
    } else if (action > 5 && !notes_[worker].empty()) {
      notes_[worker].front()();
      notes_[worker].pop_front();
    }
    return is_referred_to() || !std::ranges::all_of(notes_, &Notes::empty);
  }

  bool is_referred_to() const {
    const auto any = [](const Counts& counts) { return counts != Counts{}; };
    return any(held_) || std::ranges::any_of(sent_, any);
  }

  Ledger& ledger() { return ledger_; }

 private:
  static constexpr int kWorkers = 4;
  static constexpr std::int64_t kId = 1;
  using Counts = std::array<int, kWorkers>;
  using Notes = std::deque<std::function<void()>>;

  std::mt19937 draws_;
  Ledger ledger_{0, kWorkers};
  Counts held_{};
  std::array<Counts, kWorkers> sent_{};
  std::array<Notes, kWorkers> notes_;
};

TEST_CASE("in whatever order notes arrive, a value is freed once, after its last reference") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Model model(seed);
    std::size_t freed = 0;
    bool going = true;
    for (int step = 0; going; ++step) {
      going = model.step(step > 200);
      freed += model.ledger().take().freed.size();
      if (freed > 0) {
        REQUIRE_FALSE(model.is_referred_to());
      }
    }
    REQUIRE(freed == 1);
    REQUIRE(model.ledger().size() == 0);
  }
}

TEST_CASE("a dead worker's references count until all the living have read its last message") {
  constexpr std::int64_t kPassedOn = 1;
  constexpr std::int64_t kKept = 2;
  Ledger ledger(0, 3);
  ledger.made(kPassedOn, 1);
  ledger.made(kKept, 1);
  ledger.lost(1, 0);
  CHECK(ledger.take().freed.empty());
  ledger.got(kPassedOn, 1, 2);
  ledger.lost(1, 2);
  CHECK(ledger.take().freed == std::vector{kKept});
  ledger.dropped(kPassedOn, 2);
  CHECK(ledger.take().freed == std::vector{kPassedOn});
}

}  // namespace
}  // namespace hr::distributed::rpc
