#include "datapipes/formats/webdataset/group.h"

#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "datapipes/formats/webdataset/webdataset.h"
#include "datapipes/model/ticket.h"
#include "value/error_value.h"

namespace hr {
namespace {

constexpr const char* kName = "group_by_key()";

// A sample ends only when the next one's first file has been read, so the state must come from
// before that file. Saving the input before every file would be slow; a count bridges the gap.
constexpr std::uint64_t kFilesPerMark = 64;

class GroupCursor final : public Cursor {
 public:
  GroupCursor(std::unique_ptr<Cursor> input, Key epoch) : input_(std::move(input)), epoch_(epoch) {}

  std::optional<Ticket> next() override {
    // An error drops these, since the sample may lack a file.
    std::vector<File> fields;
    if (ahead_) {
      fields.push_back(std::move(*ahead_));
      ahead_.reset();
    }
    while (std::optional<File> file = next_field()) {
      if (!fields.empty() && !same_sample(fields.front(), *file)) {
        ahead_ = std::move(file);
        break;
      }
      fields.push_back(std::move(*file));
    }
    if (fields.empty()) {
      return std::nullopt;
    }
    Ticket ticket(sample_name(fields.front()));
    try {
      ticket.value = sample_of(std::move(fields));
    } catch (const DataError&) {
      ticket.error = capture_error(std::current_exception());
    }
    return ticket;
  }

  Value save() const override {
    return list_of(mark_ ? *mark_ : input_->save(), since_mark_ - (ahead_ ? 1 : 0));
  }

  void restore(const Value& state) override {
    mark_ = state[0];
    input_->restore(state[0]);
    for (; since_mark_ < static_cast<std::uint64_t>(state[1].as_int()); ++since_mark_) {
      if (!input_->next()) {
        throw DataError("the saved state names a file that this pipe does not have");
      }
    }
  }

 private:
  std::optional<File> next_field() {
    while (true) {
      check_cancelled();
      if (!mark_ || since_mark_ >= kFilesPerMark) {
        mark_ = input_->save();
        since_mark_ = 0;
      }
      std::optional<Ticket> ticket = input_->next();
      if (!ticket) {
        return std::nullopt;
      }
      ++since_mark_;
      if (File file = file_in_pair(redeem(std::move(*ticket), epoch_), kName); is_field(file)) {
        return file;
      }
    }
  }

  std::unique_ptr<Cursor> input_;
  Key epoch_;
  std::optional<File> ahead_;
  std::optional<Value> mark_;
  std::uint64_t since_mark_ = 0;
};

class Group final : public IterPipe {
 public:
  explicit Group(StagePtr input) : IterPipe({std::move(input)}) {}

  std::string describe() const override { return kName; }
  bool reads_input() const override { return true; }

  std::unique_ptr<Cursor> open(const Run& run) const override {
    Run upstream = run;
    upstream.executor = nullptr;
    return std::make_unique<GroupCursor>(open_cursor(*inputs().front(), upstream), run.epoch);
  }
};

}  // namespace

StagePtr group_stage(StagePtr input, const GroupOptions& /*options*/) {
  return std::make_shared<Group>(std::move(input));
}

}  // namespace hr
