/// Lets Ctrl-C and SIGTERM unwind the command, so that it leaves no temporary file or upload.
#pragma once

namespace hr::cli {

/// The second signal of a kind ends the process at once.
void catch_signals();

/// Throws Cancelled once a signal has come. Each thread gives it to a CancellationScope.
void check_signals();

/// Ends the process by the signal that came, if one did, which is how a shell learns of it.
void resend_signal();

}  // namespace hr::cli
