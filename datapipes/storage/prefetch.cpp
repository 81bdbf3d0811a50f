#include "datapipes/storage/prefetch.h"

#include <algorithm>
#include <utility>

#include "datapipes/remote/hints.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/local_file.h"
#include "datapipes/storage/read_ahead.h"

namespace hr {
namespace {

thread_local PrefetchGroup* innermost = nullptr;

void start(std::vector<remote::Range> ranges, bool complete) noexcept {
  try {
    remote::hint(std::move(ranges), complete);
  } catch (const std::exception&) {
    // A hint that is lost costs only time.
  }
}

void read_ahead(const File& file) noexcept {
  try {
    // Opening a named pipe would wake its writer.
    if (file.size || !is_pipe(file.path)) {
      LocalFile::of(file)->read_ahead(file.offset, file.size.value_or(UINT64_MAX));
    }
  } catch (const std::exception&) {
    // Reading the file reports it.
  }
}

}  // namespace

PrefetchGroup::PrefetchGroup() : outer_(std::exchange(innermost, this)) {}

PrefetchGroup::~PrefetchGroup() {
  innermost = outer_;
  if (!ranges_.empty()) {
    start(std::move(ranges_), true);
  }
}

void prefetch(const File& file) {
  if (file.path.empty() || file.size == 0U) {
    return;
  }
  if (!is_url(file.path)) {
    if (is_reading_ahead()) {
      read_ahead(file);
    }
    return;
  }
  remote::Range range{file.path, file.version, file.offset,
                      std::min(file.size.value_or(UINT64_MAX), remote::kLargestRequest)};
  if (innermost == nullptr) {
    start({std::move(range)}, false);
  } else {
    innermost->ranges_.push_back(std::move(range));
    innermost->remote_ = true;
  }
}

}  // namespace hr
