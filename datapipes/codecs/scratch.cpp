#include "datapipes/codecs/scratch.h"

#include <future>

namespace hr::image {

void with_scratch(const std::function<void()>& work) {
  thread_local bool busy = false;
  if (busy) {
    std::async(std::launch::async, work).get();
    return;
  }
  busy = true;
  try {
    work();
  } catch (...) {
    busy = false;
    throw;
  }
  busy = false;
}

}  // namespace hr::image
