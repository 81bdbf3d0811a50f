/// The pool of a loader that has no workers.
#include <utility>

#include "value/error_value.h"
#include "workers/pool.h"

namespace hr {
namespace {

class InlinePool final : public Pool {
 public:
  InlinePool(const Work& work, std::shared_ptr<Allocator> allocator)
      : worker_(work({})), allocator_(std::move(allocator)) {}

  void submit(Task task) override {
    Outcome outcome;
    try {
      outcome.result = worker_->run(std::move(task.payload), {*allocator_, item_});
    } catch (const std::exception&) {
      if (is_interruption(std::current_exception())) {
        throw;
      }
      outcome.error = capture_error(std::current_exception());
    }
    task.done(std::move(outcome));
  }

  void cancel(std::uint64_t /*group*/) override {}
  std::optional<Failure> failure() const override { return std::nullopt; }
  std::vector<Standing> standings() const override { return {}; }
  bool is_open() const override { return true; }
  void close() override {}

 private:
  std::unique_ptr<Worker> worker_;
  std::shared_ptr<Allocator> allocator_;
  std::atomic<std::int64_t> item_ = kNoItem;
};

}  // namespace

std::unique_ptr<Pool> inline_pool(const Work& work, std::shared_ptr<Allocator> allocator) {
  return std::make_unique<InlinePool>(work, std::move(allocator));
}

}  // namespace hr
