/// Has the kernel read a batch's local files side by side, while they are not in its cache.
#pragma once

namespace hr {

/// Make one before each batch. If this thread has read from a disk since the one before, then
/// `prefetch` of a local file starts reading it for as long as this lives. With a warm cache it
/// costs one system call.
class ReadAhead {
 public:
  ReadAhead();
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead();

 private:
  bool outer_;
};

/// Whether local files are worth naming to `prefetch` now, on this thread.
bool is_reading_ahead();

}  // namespace hr
