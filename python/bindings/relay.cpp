/// A pool whose workers Python starts and reaches, as `headrace.ray` does.
#include "python/bindings/guest.h"
#include "python/bindings/module.h"
#include "workers/relay_pool.h"

namespace hr::python {
namespace {

class PythonRelay final : public Relay {
 public:
  explicit PythonRelay(py::handle line) : line_(line) {}
  PythonRelay(const PythonRelay&) = delete;
  PythonRelay& operator=(const PythonRelay&) = delete;

  ~PythonRelay() override {
    try {
      with_python([&] { line_.get().attr("stop")(); });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the cluster is gone too
    }
  }

  void send(const std::string& task) override {
    with_python([&] { line_.get().attr("send")(py::bytes(task)); });
  }

  Reply poll() override {
    return with_python([&]() -> Reply {
      const py::object reply = line_.get().attr("poll")();
      if (reply.is_none()) {
        return {};
      }
      if (py::isinstance<py::str>(reply)) {
        return {Reply::Kind::lost, Buffer::copy_of(reply.cast<std::string>())};
      }
      const auto bytes = reply.cast<std::string_view>();
      const auto* data = reinterpret_cast<const std::uint8_t*>(bytes.data());
      return {Reply::Kind::answered, {std::make_shared<Ref>(reply), {data, bytes.size()}}};
    });
  }

 private:
  Ref line_;
};

/// `open` is called once for each pool, and gives the function that connects to a worker.
std::shared_ptr<Pool> pool_of(const Ref& open, const Plan& plan) {
  const auto connect = with_python([&] { return std::make_shared<Ref>(open.get()()); });
  // A successor could not know how far its predecessor's own dataset had come.
  const bool replaceable = plan.work->pipe != nullptr && !plan.work->keeps_state;
  return relay_pool(
      [connect](int index) {
        return with_python([&] { return std::make_unique<PythonRelay>(connect->get()(index)); });
      },
      {plan.options.num_workers, Seconds(plan.options.timeout), Seconds(plan.options.join_timeout),
       replaceable ? plan.options.max_worker_restarts : 0});
}

}  // namespace

void bind_relay(py::module_& module) {
  module.def("relay_pools", [](py::handle open) {
    return PoolHandle{
        [open = std::make_shared<Ref>(open)](const Plan& plan) { return pool_of(*open, plan); }};
  });
}

}  // namespace hr::python
