#include "datapipes/formats/archives/archive_order.h"

#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "datapipes/formats/archives/archive.h"
#include "datapipes/model/ticket.h"
#include "sampler/permutation.h"

namespace hr {
namespace {

// Archives are permuted a window at a time, which nearly always holds them all. The bounds are for
// inputs that never end, or that carry their archives in memory.
constexpr std::size_t kWindowArchives = std::size_t{1} << 20;
constexpr std::size_t kWindowBytes = std::size_t{256} << 20;

}  // namespace

ArchiveOrder::ArchiveOrder(std::unique_ptr<Cursor> input, const Run& run, const char* stage)
    : input_(std::move(input)), epoch_(run.epoch), order_(run.archive_order), stage_(stage) {}

std::optional<File> ArchiveOrder::next() {
  fill_window();
  if (done_ >= window_.size()) {
    if (std::exchange(done_, 0) > 0) {
      throw Error("the saved state names an archive that this pipe does not have");
    }
    return std::nullopt;
  }
  const std::uint64_t index =
      order_ ? Permutation(window_.size(), order_->fold(windows_done_))[done_] : 0;
  try {
    File file = file_in_pair(redeem(window_[index], epoch_), stage_);
    advance();
    return file;
  } catch (const std::exception&) {
    if (!is_transient(std::current_exception())) {
      advance();
    }
    throw;
  }
}

void ArchiveOrder::fill_window() {
  if (window_.empty()) {
    window_start_ = input_->save();
  }
  const std::size_t most = order_ ? kWindowArchives : 1;
  while (!ended_ && window_.size() < most && window_bytes_ < kWindowBytes) {
    check_cancelled();
    std::optional<Ticket> ticket = input_->next();
    ended_ = !ticket;
    if (!ticket) {
      break;
    }
    // A user's open file is let go of at once, since a window may hold thousands.
    if (ticket->steps.empty() && ticket->parts.empty() && ticket->error.is_none()) {
      File file = file_in_pair(ticket->value, stage_);
      window_bytes_ += file.carried.size();
      ticket->value[1] = lazy_stream(std::move(file));
    }
    window_.push_back(std::move(*ticket));
  }
}

void ArchiveOrder::advance() {
  if (++done_ == window_.size()) {
    window_.clear();
    window_bytes_ = 0;
    done_ = 0;
    ++windows_done_;
  }
}

Value ArchiveOrder::save() const {
  return list_of(window_.empty() ? input_->save() : window_start_, windows_done_, done_);
}

void ArchiveOrder::restore(const Value& state) {
  input_->restore(state[0]);
  windows_done_ = static_cast<std::uint64_t>(state[1].as_int());
  done_ = static_cast<std::uint64_t>(state[2].as_int());
}

}  // namespace hr
