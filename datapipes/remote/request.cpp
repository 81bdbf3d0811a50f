#include "datapipes/remote/request.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "datapipes/remote/engine.h"
#include "datapipes/remote/transfer.h"

namespace hr::remote {

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string() : found->second;
}

void Response::raise(const char* action, const std::string& url, const std::string& advice) const {
  // The rest of an answer may repeat the request, secrets and all.
  std::string code = xml_text(body, "Code");
  if (code.size() > 60 ||
      !std::ranges::all_of(code, [](unsigned char c) { return std::isalpha(c) != 0; })) {
    code.clear();
  }
  if ((status == 404 || status == 410) && code != "NoSuchUpload") {
    throw FileError(ENOENT, public_name(url));
  }
  const std::string cause = status == 0 ? failure
                                        : fmt::format("the server answered {}{}{}", status,
                                                      code.empty() ? "" : " ", code);
  const std::string message =
      fmt::format("cannot {} {}{}: {}.{}{}", action, quote(public_name(url)),
                  attempts > 1 ? fmt::format(" after {} attempts", attempts) : "", cause,
                  advice.empty() ? "" : " ", advice);
  // A query that is signed for one file fails in many ways at the names beside it.
  const bool signed_for_another = without_query(url).size() < url.size() && is_http(url) &&
                                  (status == 400 || status == 401 || status == 403);
  if (signed_for_another || (status == 403 && (code.empty() || code == "AccessDenied"))) {
    throw Refused(message);
  }
  throw NetworkError(message);
}

Call::Call(Request request) : transfer_(std::make_shared<Transfer>(std::move(request))) {
  attend_to(transfer_);
}

Call::~Call() {
  std::unique_lock lock(transfer_->shared.mutex);
  if (!transfer_->shared.done) {
    transfer_->shared.abandoned = true;
    lock.unlock();
    attend_to(transfer_);
  }
}

void Call::await(bool any_bytes) {
  Transfer::Shared& shared = transfer_->shared;
  const auto ready = [&] { return shared.done || (any_bytes && !shared.response.body.empty()); };
  if (const std::scoped_lock lock(shared.mutex); ready()) {
    return;
  }
  if (!shared.urgent.exchange(true)) {
    attend_to(transfer_);
  }
  without_host_lock([&] {
    for (bool over = false; !over;) {
      const Clock::time_point start = Clock::now();
      std::unique_lock lock(shared.mutex);
      const std::uint64_t before = shared.received;
      const bool retrying = shared.retrying;
      over = shared.changed.wait_for(lock, kSlice, ready);
      const bool progress = shared.received != before;
      lock.unlock();
      keep_waiting(retrying ? std::chrono::duration<double>(Clock::now() - start).count() : 0);
      if (progress) {
        check_cancelled();
      }
    }
  });
}

Response Call::wait() {
  await(false);
  return std::move(transfer_->shared.response);
}

std::string Call::take() {
  await(true);
  Transfer::Shared& shared = transfer_->shared;
  std::unique_lock lock(shared.mutex);
  if (shared.done && !shared.response.ok()) {
    return {};
  }
  std::string part = std::exchange(shared.response.body, {});
  if (std::exchange(shared.full, false)) {
    lock.unlock();
    attend_to(transfer_);
  }
  return part;
}

}  // namespace hr::remote
