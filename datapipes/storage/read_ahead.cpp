#include "datapipes/storage/read_ahead.h"

#include <sys/resource.h>

#include <utility>

namespace hr {
namespace {

thread_local bool reading_ahead = false;

/// The count includes what the thread had read ahead, so it keeps rising while the cache is cold.
bool went_to_disk() {
  thread_local long seen = -1;
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return std::exchange(seen, usage.ru_inblock) != usage.ru_inblock;
}

}  // namespace

ReadAhead::ReadAhead() : outer_(std::exchange(reading_ahead, went_to_disk())) {}

ReadAhead::~ReadAhead() {
  reading_ahead = outer_;
}

bool is_reading_ahead() {
  return reading_ahead;
}

}  // namespace hr
