#include "loader/stats/timeline.h"

#include <fmt/core.h>
#include <unistd.h>

#include <memory>
#include <set>

#include "base/text.h"
#include "datapipes/storage/output.h"
#include "datapipes/writers/json_text.h"

namespace hr {
namespace {

std::string name_of_row(int row) {
  return row == Timeline::kLoop    ? "loop"
         : row == Timeline::kOrder ? "order"
                                   : fmt::format("worker {}", row - Timeline::kFirstWorker);
}

/// Exact, so that a span inside another is still inside it when read.
std::string microseconds(std::int64_t nanoseconds) {
  return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

}  // namespace

void Timeline::add(const Span& span) {
  if (spans_.size() < kMostSpans) {
    spans_.push_back(span);
  } else {
    spans_[oldest_] = span;
    oldest_ = (oldest_ + 1) % kMostSpans;
  }
}

void Timeline::write(const std::string& path, const std::vector<std::string>& names) const {
  const std::unique_ptr<Output> output = create_output(path);
  const auto put = [&](const std::string& text) {
    output->write({reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
  };
  std::vector<std::string> quoted;
  quoted.reserve(names.size());
  for (const std::string& name : names) {
    quoted.push_back(json_of(printable(name)));
  }
  const int pid = getpid();
  put(fmt::format(R"({{"displayTimeUnit":"ms","traceEvents":[{})"
                  R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":"headrace"}}}})",
                  "\n", pid));
  std::set<int> rows;
  for (std::size_t i = 0; i < spans_.size(); ++i) {
    const Span& span = spans_[(oldest_ + i) % spans_.size()];
    const std::string where = fmt::format(",\n{{\"pid\":{},\"tid\":{},", pid, span.row);
    if (rows.insert(span.row).second) {
      put(where + fmt::format(R"("ph":"M","name":"thread_name","args":{{"name":"{}"}}}})",
                              name_of_row(span.row)));
    }
    put(where + fmt::format(R"("ph":"X","name":{},"ts":{},"dur":{}}})", quoted.at(span.name),
                            microseconds(span.start), microseconds(span.duration)));
  }
  put("\n]}\n");
  output->commit();
}

}  // namespace hr
