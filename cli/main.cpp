/// The `headrace` program.
#include <algorithm>
#include <cstdio>
#include <exception>
#include <stdexcept>

#include "base/cancellation.h"
#include "base/error.h"
#include "cli/command_line.h"
#include "cli/hints.h"
#include "cli/interruption.h"
#include "cli/terminal.h"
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
  // Known before the line is parsed, so that a wrong one is reported as JSON too.
  const auto flags_end = std::ranges::find(words, "--");
  const bool json = std::find(words.begin(), flags_end, "--json") != flags_end;
  const bool converts = !words.empty() && words.front() == "convert";
  const auto fail = [&](const char* message, int code) {
    complain("error", message + flag_hints(message));
    print(json ? json_of(Dict{{"error", message}}) + '\n' : "");
    return code;
  };
  try {
    const CancellationScope scope(check_signals);
    const Invocation invocation = parse_command_line(std::move(words));
    const Report report = invocation.run();
    if (!print(invocation.json ? json_of(report.facts) + '\n' : report.text)) {
      throw_errno("write the report");
    }
    return report.passed ? 0 : kFailed;
  } catch (const Cancelled&) {
    return fail(converts ? "stopped. A conversion goes on from here with --resume." : "stopped.",
                kFailed);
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
