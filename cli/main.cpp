/// The `headrace` program.
#include <cerrno>
#include <cstdio>
#include <exception>
#include <stdexcept>

#include "base/cancellation.h"
#include "base/error.h"
#include "cli/command_line.h"
#include "cli/interruption.h"
#include "cli/terminal.h"
#include "cli/vocabulary.h"
#include "datapipes/writers/json_text.h"

namespace hr::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongLine = 2;

bool print(const std::string& text) {
  return std::fwrite(text.data(), 1, text.size(), stdout) == text.size() &&
         std::fflush(stdout) == 0;
}

int run(std::vector<std::string> words) {
  Invocation invocation;
  const auto fail = [&](const char* message, int code) {
    complain("error", message + flag_hints(message));
    print(invocation.json ? json_of(Dict{{"error", message}}) + '\n' : "");
    return code;
  };
  try {
    const CancellationScope scope(check_signals);
    invocation = parse_command_line(std::move(words));
    const Report report = invocation.run();
    if (!print(invocation.json ? json_of(report.facts) + '\n' : report.text)) {
      throw_errno("write the report");
    }
    return report.passed ? 0 : kFailed;
  } catch (const Cancelled&) {
    return fail("stopped. A conversion goes on from here with --resume.", kFailed);
  } catch (const TypeError& error) {
    return fail(error.what(), kFailed);
  } catch (const std::invalid_argument& error) {
    return fail(error.what(), kWrongLine);
  } catch (const std::exception& error) {
    return fail(error.what(), kFailed);
  }
}

}  // namespace
}  // namespace hr::cli

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape): only out of memory
  hr::cli::catch_signals();
  const int code = hr::cli::run({arguments + 1, arguments + count});
  hr::cli::resend_signal();
  return code;
}
