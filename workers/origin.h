/// Lets an object tell that it has been copied into a forked child, where the threads that use it
/// are gone and its locks may be held for ever.
#pragma once

#include <sys/types.h>

#include <cstdint>

namespace hr {

class Origin {
 public:
  Origin();

  /// Whether this is the process that made it.
  bool is_here() const;

  /// Whether there has been a fork since, on either side of it.
  bool forked_since() const;

 private:
  pid_t pid_;
  std::uint64_t forks_;
};

}  // namespace hr
