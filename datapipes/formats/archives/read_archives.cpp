#include "datapipes/formats/archives/read_archives.h"

#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "datapipes/model/ticket.h"
#include "sampler/permutation.h"
#include "value/error_value.h"

namespace hr {
namespace {

// Archives are permuted a window at a time, which nearly always holds them all. The bounds are for
// inputs that never end, or that carry their archives in memory.
constexpr std::size_t kWindowArchives = std::size_t{1} << 20;
constexpr std::size_t kWindowBytes = std::size_t{256} << 20;

const char* stage_name(ArchiveKind kind) {
  return kind == ArchiveKind::tar   ? "read_from_tar()"
         : kind == ArchiveKind::zip ? "read_from_zip()"
                                    : "read_from_archive()";
}

class ArchivesCursor final : public Cursor {
 public:
  ArchivesCursor(std::unique_ptr<Cursor> input, ArchiveKind kind, const Run& run)
      : input_(std::move(input)), kind_(kind), epoch_(run.epoch), order_(run.archive_order) {}

  std::optional<Ticket> next() override {
    while (has_archive()) {
      try {
        if (std::optional<File> member = next_member()) {
          std::string name = member->full_name();
          return Ticket(tuple_of(std::move(name), lazy_stream(std::move(*member))));
        }
      } catch (const std::exception&) {
        archive_.reset();
        if (!is_interruption(std::current_exception())) {
          leave_archive();
        }
        throw;
      }
      leave_archive();
    }
    return std::nullopt;
  }

  Value save() const override {
    return list_of(window_start_ ? *window_start_ : input_->save(), windows_done_, archives_done_,
                   members_done_);
  }

  void restore(const Value& state) override {
    input_->restore(state[0]);
    windows_done_ = static_cast<std::uint64_t>(state[1].as_int());
    archives_done_ = static_cast<std::uint64_t>(state[2].as_int());
    members_done_ = static_cast<std::uint64_t>(state[3].as_int());
  }

 private:
  bool has_archive() {
    if (!window_start_) {
      window_start_ = input_->save();
    }
    const std::size_t most = order_ ? kWindowArchives : 1;
    while (!ended_ && window_.size() < most && window_bytes_ < kWindowBytes) {
      check_cancelled();
      std::optional<Ticket> ticket = input_->next();
      ended_ = !ticket;
      if (ticket) {
        window_.push_back(without_descriptor(std::move(*ticket)));
      }
    }
    if (archives_done_ >= window_.size() && (archives_done_ > 0 || members_done_ > 0)) {
      throw DataError("the saved state names an archive that this pipe does not have");
    }
    return !window_.empty();
  }

  /// A user's open file is let go of at once, since a window may hold thousands.
  Ticket without_descriptor(Ticket ticket) {
    if (ticket.steps.empty() && ticket.parts.empty() && ticket.error.is_none()) {
      File file = file_in_pair(ticket.value, stage_name(kind_));
      window_bytes_ += file.carried.size();
      ticket.value[1] = lazy_stream(std::move(file));
    }
    return ticket;
  }

  std::optional<File> next_member() {
    if (archive_ == nullptr) {
      const std::uint64_t index =
          order_ ? Permutation(window_.size(), order_->fold(windows_done_))[archives_done_] : 0;
      const File file = file_in_pair(redeem(window_[index], epoch_), stage_name(kind_));
      archive_ = open_archive(file, kind_);
      for (std::uint64_t i = 0; i < members_done_; ++i) {
        if (!archive_->next()) {
          throw DataError(file.subject() + " has fewer members than when the state was saved.");
        }
      }
    }
    std::optional<File> member = archive_->next();
    ++members_done_;
    return member;
  }

  void leave_archive() {
    archive_.reset();
    members_done_ = 0;
    if (++archives_done_ == window_.size()) {
      window_.clear();
      window_start_.reset();
      window_bytes_ = 0;
      archives_done_ = 0;
      ++windows_done_;
    }
  }

  std::unique_ptr<Cursor> input_;
  ArchiveKind kind_;
  Key epoch_;
  std::optional<Key> order_;
  std::vector<Ticket> window_;
  std::optional<Value> window_start_;  // the input's state before it
  std::size_t window_bytes_ = 0;
  std::unique_ptr<Archive> archive_;
  std::uint64_t windows_done_ = 0;
  std::uint64_t archives_done_ = 0;
  std::uint64_t members_done_ = 0;
  bool ended_ = false;
};

class ReadArchives final : public IterPipe {
 public:
  ReadArchives(StagePtr input, ArchiveKind kind) : IterPipe({std::move(input)}), kind_(kind) {}

  std::string describe() const override { return stage_name(kind_); }
  bool reads_input() const override { return true; }

  std::unique_ptr<Cursor> open(const Run& run) const override {
    Run upstream{.epoch = run.epoch};
    if (run.archive_order) {
      upstream.archive_order = run.archive_order->fold(UINT64_MAX);
    }
    return std::make_unique<ArchivesCursor>(open_cursor(*inputs().front(), upstream), kind_, run);
  }

 private:
  ArchiveKind kind_;
};

}  // namespace

StagePtr read_archives_stage(StagePtr input, ArchiveKind kind, const ArchiveOptions& /*options*/) {
  return std::make_shared<ReadArchives>(std::move(input), kind);
}

}  // namespace hr
