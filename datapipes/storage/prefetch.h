/// Gathers hints of what will be read, to start them together.
#pragma once

#include <vector>

#include "datapipes/remote/range.h"

namespace hr {

struct File;

/// While it lives, `prefetch` on this thread only collects. Its destructor starts the requests,
/// with neighbours joined. Groups nest.
class PrefetchGroup {
 public:
  PrefetchGroup();
  PrefetchGroup(const PrefetchGroup&) = delete;
  PrefetchGroup& operator=(const PrefetchGroup&) = delete;
  ~PrefetchGroup();

  /// Whether any `prefetch` so far named a remote file.
  bool remote() const { return remote_; }

  /// Forgets what was collected.
  void discard() { ranges_.clear(); }

 private:
  friend void prefetch(const File& file);

  std::vector<remote::Range> ranges_;
  bool remote_ = false;
  PrefetchGroup* outer_;
};

}  // namespace hr
