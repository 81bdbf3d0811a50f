#include "cli/interruption.h"

#include <atomic>
#include <csignal>
#include <initializer_list>

#include "base/error.h"

namespace hr::cli {
namespace {

std::atomic<int> caught = 0;

void note_signal(int number) {
  caught = number;
}

}  // namespace

void catch_signals() {
  for (const int number : {SIGINT, SIGTERM}) {
    struct sigaction action{};
    // A shell has a background job ignore Ctrl-C.
    if (::sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
      action.sa_handler = note_signal;
      action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
      ::sigaction(number, &action, nullptr);
    }
  }
  // A limit on a file's size is then an error like a full disk.
  (void)std::signal(SIGXFSZ, SIG_IGN);
}

void check_signals() {
  if (caught != 0) {
    throw Cancelled();
  }
}

void resend_signal() {
  if (caught != 0) {
    (void)std::raise(caught);
  }
}

}  // namespace hr::cli
