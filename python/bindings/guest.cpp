#include "python/bindings/guest.h"

#include <unistd.h>

#include "loader/work/batch_worker.h"
#include "python/bindings/convert.h"
#include "python/bindings/module.h"
#include "value/wire.h"

namespace hr::python {
namespace {

class PythonGuest final : public Guest {
 public:
  PythonGuest(py::handle job, const WorkerIdentity& identity) {
    if (identity.kind == WorkerIdentity::Kind::thread) {
      thread_.emplace();
    }
    with_python([&] {
      const char* kind = identity.kind == WorkerIdentity::Kind::process  ? "process"
                         : identity.kind == WorkerIdentity::Kind::thread ? "thread"
                                                                         : "caller";
      const py::object worker =
          helper("_loader.worker", "Worker")(job, kind, identity.index, identity.stack_fd);
      worker_ = Ref(worker);
      seeds_ = worker.attr("seeds_each_task").cast<bool>();
      restores_ = worker.attr("restores_seeds").cast<bool>();
      all_python_ = job.attr("all_python").cast<bool>();
      intake_ = job.attr("intake").cast<Intake>();
    });
  }

  Value perform(Key key, const std::function<Value()>& task) override {
    // Taken once for the batch, where it would otherwise be for each sample.
    const std::optional<Gil> gil = all_python_ ? std::make_optional<Gil>() : std::nullopt;
    if (seeds_) {
      with_python([&] { worker_.get().attr("seed")(key.bits()); });
    }
    Value result;
    try {
      result = task();
    } catch (const std::exception&) {
      restore();
      throw;
    }
    restore();
    return result;
  }

  std::unique_ptr<Replica> open_replica(Key epoch) override {
    return with_python(
        [&] { return python_replica(worker_.get().attr("open_replica")(epoch.bits()), intake_); });
  }

  Value save(std::int64_t pulled, bool ended) override {
    return with_python([&] { return from_python(worker_.get().attr("save")(pulled, ended)); });
  }

 private:
  /// Keeps a thread's Python state, and so its threading.local values, from one call to the next.
  class PythonThread {
   public:
    PythonThread() : state_(PyEval_SaveThread()) {}
    PythonThread(const PythonThread&) = delete;
    PythonThread& operator=(const PythonThread&) = delete;
    ~PythonThread() { restore_thread(state_); }

   private:
    Gil made_;
    PyThreadState* state_;
  };

  void restore() const {
    if (restores_) {
      with_python([&] { worker_.get().attr("restore")(); });
    }
  }

  std::optional<PythonThread> thread_;
  Ref worker_;
  bool seeds_ = false;
  bool restores_ = false;
  bool all_python_ = false;
  Intake intake_ = Intake::untouched;
};

/// Raises it in the main thread, as soon as that runs Python code again.
void raise_later(py::error_already_set error) {
  const auto raise = [](void* held) {
    std::unique_ptr<py::error_already_set>(static_cast<py::error_already_set*>(held))->restore();
    return -1;
  };
  Py_AddPendingCall(raise, new py::error_already_set(std::move(error)));
}

class PythonLauncher final : public Launcher {
 public:
  explicit PythonLauncher(py::handle starter)
      : starter_(starter.is_none() ? Ref() : Ref(starter)) {}

  pid_t start(int socket, int ours, const Work& work) override {
    if (!starter_) {
      return Launcher::start(socket, ours, work);
    }
    return with_python([&] { return starter_.get().attr("start")(socket).cast<pid_t>(); });
  }

  bool reap(pid_t pid) override {
    if (!starter_) {
      return Launcher::reap(pid);
    }
    return with_python([&] {
      const auto ask = [&] { return starter_.get().attr("reap")().cast<bool>(); };
      try {
        return ask();
      } catch (py::error_already_set& interruption) {
        // From the handler of a signal that came while the workers stopped, maybe in a destructor.
        const bool reaped = ask();
        raise_later(std::move(interruption));
        return reaped;
      }
    });
  }

  pid_t fork() override {
    return with_python([] {
      const py::object freeze = py::module_::import("gc").attr("freeze");
      PyOS_BeforeFork();
      const pid_t pid = ::fork();
      const int code = errno;
      if (pid == 0) {
        // A collection writes to every object that it visits, which would copy the parent's pages.
        const int enabled = PyGC_Disable();
        PyOS_AfterFork_Child();
        freeze();
        std::ignore = enabled != 0 ? PyGC_Enable() : 0;
      } else {
        PyOS_AfterFork_Parent();
      }
      errno = code;
      return pid;
    });
  }

  void flush() override {
    with_python([] { helper("_loader.worker", "flush")(); });
    Launcher::flush();
  }

  void finish() override {
    flush();
    with_python([] { helper("_loader.worker", "finish")(); });
  }

 private:
  Ref starter_;
};

/// In a spawned template. Each worker unpickles a job of its own, as it would under PyTorch.
void serve_as_template(int socket, pid_t owner, py::handle load_plan) {
  const Work work = [load_plan](const WorkerIdentity& identity) {
    return batch_workers(with_python([&] { return load_plan().cast<const Plan&>().work; }))(
        identity);
  };
  PythonLauncher launcher{py::none()};
  const NoGil released;
  run_template(UniqueFd(socket), owner, work, launcher);
}

/// One worker of a plan, for a pool that starts its processes and moves their bytes itself.
class TaskRunner {
 public:
  TaskRunner(const Plan& plan, int index)
      : worker_(batch_workers(plan.work)({WorkerIdentity::Kind::process, index})) {}

  /// From the wire form of a task's payload, that of its Outcome as the list [result, error].
  py::bytes run(const std::string& payload) {
    std::string outcome;
    {
      const NoGil released;
      try {
        outcome =
            to_wire(list_of(worker_->run(from_wire(payload), {heap_allocator(), item_}), Value()));
      } catch (const std::exception&) {
        outcome = to_wire(list_of(Value(), capture_error(std::current_exception())));
      }
    }
    return {outcome};
  }

 private:
  std::unique_ptr<Worker> worker_;
  std::atomic<std::int64_t> item_ = kNoItem;
};

}  // namespace

std::function<std::unique_ptr<Guest>(const WorkerIdentity&)> guests_of(py::handle job) {
  return [job = std::make_shared<Ref>(job)](const WorkerIdentity& identity) {
    return std::make_unique<PythonGuest>(job->get(), identity);
  };
}

std::shared_ptr<Launcher> python_launcher(py::handle starter) {
  return std::make_shared<PythonLauncher>(starter);
}

void bind_guest(py::module_& module) {
  module.def("serve_as_template", &serve_as_template);
  module.def("stack_signal", &stack_signal);
  const py::class_<PoolHandle> pools(module, "PoolFactory");
  py::class_<TaskRunner>(module, "TaskRunner")
      .def(py::init<const Plan&, int>())
      .def("run", &TaskRunner::run);
}

}  // namespace hr::python
