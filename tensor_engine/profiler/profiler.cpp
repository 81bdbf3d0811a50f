#include "tensor_engine/profiler/profiler.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "base/thread_id.h"

namespace hr::profiler {
namespace {

std::string text_of(const std::vector<Dims>& shapes) {
  std::string text;
  for (const Dims& shape : shapes) {
    text += (text.empty() ? "" : ", ") + to_string(shape);
  }
  return "[" + text + "]";
}

std::string escaped(std::string_view text) {
  std::string json;
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    json +=
        code < ' ' || c == '"' || c == '\\' ? fmt::format("\\u{:04x}", code) : std::string(1, c);
  }
  return json;
}

std::string duration(double microseconds) {
  return microseconds >= 1e6   ? fmt::format("{:.3f}s", microseconds / 1e6)
         : microseconds >= 1e3 ? fmt::format("{:.3f}ms", microseconds / 1e3)
                               : fmt::format("{:.3f}us", microseconds);
}

}  // namespace

double now() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration<double, std::micro>(time).count();
}

void Inbox::add(std::vector<Event> events) {
  const std::lock_guard lock(mutex_);
  std::ranges::move(events, std::back_inserter(events_));
}

std::vector<Event> Inbox::take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(events_, {});
}

Profiler::~Profiler() {
  if (dispatch::modes().observer == this) {
    dispatch::modes().observer = nullptr;
  }
}

void Profiler::start() {
  if (running_ || dispatch::modes().observer != nullptr) {
    throw Error("a profiler is running already");
  }
  running_ = true;
  thread_ = thread_id();
  dispatch::modes().observer = this;
}

void Profiler::stop() {
  if (dispatch::modes().observer != this) {
    throw Error("the profiler is not running on this thread");
  }
  while (!open_.empty()) {
    end({});
  }
  dispatch::modes().observer = nullptr;
  running_ = false;
  // Never locked in a forked child, where the thread that held it may be gone.
  if (const auto inbox = std::exchange(inbox_, nullptr); inbox && thread_ == thread_id()) {
    std::ranges::move(inbox->take(), std::back_inserter(events_));
  }
}

const std::shared_ptr<Inbox>& Profiler::inbox() {
  if (!inbox_) {
    inbox_ = std::make_shared<Inbox>();
  }
  return inbox_;
}

void Profiler::begin(std::string_view name, const dispatch::Op* op, dispatch::Arguments arguments) {
  Event& event = events_.emplace_back(Event{.name = std::string(name), .is_range = op == nullptr});
  if (record_shapes_ && op != nullptr) {
    dispatch::for_each_tensor(*op, arguments, [&](int /*parameter*/, const Tensor& tensor) {
      event.shapes.push_back(tensor.shape());
    });
  }
  open_.push_back(events_.size() - 1);
  event.start = now();
}

void Profiler::end(std::span<const Tensor> /*results*/) noexcept {
  if (open_.empty()) {
    return;
  }
  Event& event = events_[open_.back()];
  open_.pop_back();
  event.total = now() - event.start;
  event.own += event.total;
  if (!open_.empty()) {
    events_[open_.back()].own -= event.total;
  }
}

const std::vector<Event>& Profiler::events() const {
  if (running_) {
    throw Error("the profiler is still running");
  }
  return events_;
}

std::vector<Average> Profiler::averages(bool by_shapes) const {
  std::vector<Average> rows;
  std::map<std::pair<std::string_view, std::string>, std::size_t> places;
  for (const Event& event : events()) {
    const auto [place, added] =
        places.try_emplace({event.name, by_shapes ? text_of(event.shapes) : ""}, rows.size());
    if (added) {
      rows.push_back({event.name, by_shapes ? event.shapes : std::vector<Dims>()});
    }
    Average& row = rows[place->second];
    ++row.count;
    row.total += event.total;
    row.own += event.own;
  }
  return rows;
}

std::string Profiler::chrome_trace() const {
  std::string json;
  for (const Event& event : events()) {
    json += fmt::format(
        R"({}{{"ph": "X", "cat": "{}", "name": "{}", "pid": {}, "tid": {}, "ts": {:.3f}, )"
        R"("dur": {:.3f}, "args": {{{}}}}})",
        json.empty() ? "\n" : ",\n", event.is_range ? "user_annotation" : "cpu_op",
        escaped(event.name), getpid(), event.track == 0 ? thread_ : event.track, event.start,
        event.total, event.shapes.empty() ? "" : R"("Input Dims": )" + text_of(event.shapes));
  }
  return R"({"traceEvents": [)" + json + "\n]}\n";
}

std::string table(std::span<const Average> rows, std::size_t limit) {
  double all = 0;
  std::size_t width = 4;
  bool shaped = false;
  for (const Average& row : rows) {
    all += row.own;
    width = std::max(width, printable(row.name).size());
    shaped = shaped || !row.shapes.empty();
  }
  const auto line = [&](std::string_view name, const auto&... cells) {
    return fmt::format("{:<{}}", name, width) + (fmt::format("  {:>12}", cells) + ...);
  };
  const auto share = [all](double time) {
    return fmt::format("{:.2f}%", all > 0 ? 100 * time / all : 0);
  };
  const std::string head = line("Name", "Self CPU %", "Self CPU", "CPU total %", "CPU total",
                                "CPU time avg", "# of Calls") +
                           (shaped ? "  Input Shapes" : "");
  const std::string rule = std::string(head.size(), '-') + "\n";
  std::string text = head + "\n" + rule;
  for (const Average& row : rows.first(std::min(limit, rows.size()))) {
    text +=
        line(printable(row.name), share(row.own), duration(row.own), share(row.total),
             duration(row.total), duration(row.total / static_cast<double>(row.count)), row.count) +
        (shaped ? "  " + text_of(row.shapes) : "") + "\n";
  }
  return text + rule + "Self CPU time total: " + duration(all) + "\n";
}

}  // namespace hr::profiler
