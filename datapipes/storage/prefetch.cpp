#include "datapipes/storage/prefetch.h"

#include <utility>

#include "datapipes/storage/access.h"

namespace hr {
namespace {

thread_local PrefetchGroup* innermost = nullptr;

}  // namespace

PrefetchGroup::PrefetchGroup() : outer_(std::exchange(innermost, this)) {}

PrefetchGroup::~PrefetchGroup() {
  innermost = outer_;
}

Value PrefetchGroup::release() {
  List released;
  for (remote::Range& range : std::exchange(ranges_, {})) {
    released.push_back(
        list_of(std::move(range.url), std::move(range.version), range.offset, range.length));
  }
  return released;
}

void PrefetchGroup::adopt(const Value& released) {
  for (const Value& range : released.items()) {
    ranges_.push_back({range[0].as_string(), range[1].as_string(),
                       static_cast<std::uint64_t>(range[2].as_int()),
                       static_cast<std::uint64_t>(range[3].as_int())});
    remote_ = true;
  }
}

void prefetch(const File& file) {
  if (innermost != nullptr && is_url(file.path)) {
    innermost->ranges_.push_back({file.path, file.version, file.offset, file.size.value_or(0)});
    innermost->remote_ = true;
  }
}

}  // namespace hr
