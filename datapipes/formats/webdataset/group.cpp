#include "datapipes/formats/webdataset/group.h"

#include <fmt/core.h>

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/formats/webdataset/joining.h"
#include "datapipes/formats/webdataset/members.h"
#include "datapipes/formats/webdataset/webdataset.h"
#include "value/error_value.h"

namespace hr {
namespace {

using Member = Members::Member;

Ticket failed(std::string name, const std::exception_ptr& error) {
  Ticket ticket(std::move(name));
  ticket.error = capture_error(error);
  return ticket;
}

[[noreturn]] void throw_apart(const File& file, std::string_view key) {
  throw DataError(fmt::format(
      "{} lies apart from earlier members of sample {}, and a stream cannot go back to join them. "
      "Pack the archive in the order of its names (tar --sort=name), or give datasets.open a plain "
      "tar or a zip.",
      file.subject(), quote(key)));
}

class GroupCursor final : public Cursor {
 public:
  GroupCursor(std::unique_ptr<Cursor> input, const GroupOptions& options, const Run& run)
      : members_(std::move(input), options, run.epoch), forgiving_(run.forgiving) {}

  std::optional<Ticket> next() override {
    Member* member = members_.peek();
    if (member == nullptr) {
      return std::nullopt;
    }
    if (member->error) {
      return pass_error(*member);
    }
    if (member->position.given == 0) {
      detector_.clear();
    }
    const std::size_t key_length = member->key_length;
    const bool may_be_apart = !member->joined && !member->file.archive.empty();
    files_.clear();
    std::uint64_t fields = 0;
    const auto key = [&] { return std::string_view(files_.front().name).substr(0, key_length); };
    do {
      fields += member->field;
      files_.push_back(std::move(member->file));
      members_.pop();
      member = members_.peek();
    } while (member != nullptr && !member->error && !member->breaks && member->key() == key() &&
             member->file.archive == files_.front().archive);

    // Before an error, a sample may lack a file, unless it looks like the one before it.
    const auto shape = static_cast<std::uint32_t>(fields);
    if (member != nullptr && member->error && shape != shape_) {
      return pass_error(*member);
    }
    shape_ = shape;
    name_.assign(files_.front().archive).append(files_.front().archive.empty() ? "" : "/");
    name_.append(key());
    try {
      if (may_be_apart && detector_.is_apart(key(), fields)) {
        throw_apart(files_.front(), key());
      }
      return Ticket(sample_of(files_, key_length));
    } catch (const DataError&) {
      return failed(name_, std::current_exception());
    }
  }

  Value save() const override { return list_of(members_.save(), shape_); }

  void restore(const Value& state) override {
    members_.restore(state[0]);
    shape_ = static_cast<std::uint32_t>(state[1].as_int());
  }

 private:
  Ticket pass_error(const Member& member) {
    const std::exception_ptr error = member.error;
    const bool forgiven = forgiving_ && member.survivable;
    members_.pop();
    if (!forgiven) {
      std::rethrow_exception(error);
    }
    return failed("the rest of a file", error);
  }

  Members members_;
  bool forgiving_;
  ApartDetector detector_;
  /// Stands for the fields of the last sample.
  std::uint32_t shape_ = 0;
  /// Of the sample being made. They are kept here for their capacity.
  std::vector<File> files_;
  std::string name_;
};

class Group final : public IterPipe {
 public:
  Group(StagePtr input, const GroupOptions& options)
      : IterPipe({std::move(input)}), options_(options) {}

  std::string describe() const override {
    return options_.last_dot ? "group_by_key(last_dot=True)" : "group_by_key()";
  }
  bool reads_input() const override { return true; }

  std::unique_ptr<Cursor> open(const Run& run) const override {
    Run upstream = run;
    upstream.executor = nullptr;
    return std::make_unique<GroupCursor>(open_cursor(*inputs().front(), upstream), options_, run);
  }

 private:
  GroupOptions options_;
};

}  // namespace

StagePtr group_stage(StagePtr input, const GroupOptions& options) {
  return std::make_shared<Group>(std::move(input), options);
}

}  // namespace hr
