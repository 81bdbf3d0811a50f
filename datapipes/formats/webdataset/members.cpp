#include "datapipes/formats/webdataset/members.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "datapipes/formats/archives/read_archives.h"
#include "datapipes/formats/webdataset/joining.h"
#include "datapipes/formats/webdataset/webdataset.h"
#include "datapipes/model/ticket.h"
#include "datapipes/storage/access.h"
#include "datapipes/streams/compression.h"
#include "value/error_value.h"

namespace hr {
namespace {

constexpr std::uint64_t kTicketsPerMark = 256;
constexpr std::size_t kMembersAhead = 4096;
constexpr std::size_t kBytesAhead = std::size_t{32} << 20;
constexpr std::size_t kMostHeldBytes = std::size_t{256} << 20;

/// Whether reading ahead in the archive of `member` costs only its headers and smallest members.
bool archive_can_seek(const File& member) {
  if (member.archive.empty() || is_url(member.path)) {
    return false;
  }
  struct stat status{};
  if (::stat(member.archive.c_str(), &status) != 0) {
    return !member.path.empty();
  }
  try {
    return S_ISREG(status.st_mode) &&
           compression_of(head_of(File::at(member.archive), 16).view()) == Compression::none;
  } catch (const FileError&) {
    return false;
  }
}

/// The sample of each of the first `count`. Says whether any lie apart.
bool number_samples(const Members::Queue& members, std::size_t count,
                    std::vector<std::size_t>& numbers) {
  Joiner joiner;
  bool apart = false;
  numbers.clear();
  while (numbers.size() < count) {
    const std::string_view key = members[numbers.size()].key();
    std::size_t end = numbers.size();
    std::uint64_t fields = 0;
    for (; end < count && members[end].key() == key; ++end) {
      fields += members[end].field;
    }
    const std::size_t known = joiner.keys().size();
    numbers.resize(end, joiner.add_run(key, fields));
    apart = apart || joiner.keys().size() == known;
  }
  return apart;
}

}  // namespace

Members::Members(std::unique_ptr<Cursor> input, const GroupOptions& options, Key epoch)
    : input_(std::move(input)),
      archives_(dynamic_cast<MemberCursor*>(input_.get())),
      options_(options),
      epoch_(epoch) {}

Members::Member* Members::peek() {
  if (queue_.empty() && !read()) {
    return nullptr;
  }
  if (const Member& next = queue_.front(); next.position.given == 0 && !next.breaks) {
    look_ahead();
  }
  return &queue_.front();
}

/// Adds one to the queue, unless the input has ended.
bool Members::read() {
  Member member;
  try {
    for (bool first = false; member.key_length == 0;) {
      check_cancelled();
      member.survivable = false;
      if (mark_ == nullptr || since_mark_ >= kTicketsPerMark) {
        mark_ = std::make_shared<const Value>(input_->save());
        since_mark_ = 0;
      }
      member.position = {mark_, since_mark_};
      if (!read_file(member)) {
        return false;
      }
      File& file = member.file;
      first = first || file.first;
      file.first = first;
      member.key_length =
          (file.archive.empty() ? key_of(file.name, options_) : key_of_member(file.name, options_))
              .size();
    }
    member.field = field_hash(member.file.name, member.key_length);
    if (member.file.first || archive_ != member.file.archive) {
      member.position.given = archive_ ? 0 : -1;
      archive_ = member.file.archive;
    }
  } catch (const std::exception&) {
    if (is_interruption(std::current_exception()) || mark_ == nullptr) {
      throw;
    }
    member.error = std::current_exception();
    // A restore must not run into it again, and what follows it is a start either way.
    mark_.reset();
    archive_ = "";
  }
  queue_.push_back(std::move(member));
  return true;
}

/// False at the end of the input.
bool Members::read_file(Member& member) {
  if (archives_ != nullptr) {
    std::optional<File> file = archives_->next_member();
    if (!file) {
      return false;
    }
    ++since_mark_;
    member.file = std::move(*file);
    return true;
  }
  std::optional<Ticket> ticket = input_->next();
  if (!ticket) {
    return false;
  }
  ++since_mark_;
  member.survivable = true;
  member.file = file_in_pair(redeem(std::move(*ticket), epoch_), "group_by_key()");
  return true;
}

bool Members::continues_archive(std::size_t index) const {
  return !queue_[index].error && queue_[index].position.given < 0;
}

void Members::look_ahead() {
  queue_.front().breaks = true;
  if (!archive_can_seek(queue_.front().file)) {
    return;
  }
  const Position start = queue_.front().position;
  std::size_t count = 1;
  std::size_t held = 0;
  const auto take_in = [&](std::size_t most, std::size_t bytes) {
    while (count < most && held <= bytes && read() && continues_archive(count)) {
      held += sizeof(Member) + queue_[count++].file.carried.size();
    }
  };
  take_in(kMembersAhead, kBytesAhead);
  std::vector<std::size_t> numbers;
  if (number_samples(queue_, count, numbers)) {
    if (count == queue_.size()) {
      take_in(SIZE_MAX, kMostHeldBytes);
    }
    if (held > kMostHeldBytes) {
      throw DataError(fmt::format(
          "the members of the samples of {} lie apart, and it is too large for group_by_key() to "
          "join them. Read it with datasets.open, or pack it in the order of its names.",
          quote(queue_.front().file.archive)));
    }
    count = join(count);
  }
  // A state names the archive's start, since what is found ahead depends on it.
  for (std::size_t i = 0; i < count; ++i) {
    queue_[i].position = {start.mark, start.tickets, static_cast<std::int64_t>(i)};
  }
}

/// Sorts the first `count` by sample, and returns how many of them remain.
std::size_t Members::join(std::size_t count) {
  std::vector<std::size_t> numbers;
  number_samples(queue_, count, numbers);
  std::vector<std::size_t> sizes(count);
  for (const std::size_t number : numbers) {
    ++sizes[number];
  }
  // Before an error, a sample with fewer members than another may have lost some.
  const bool cut = count < queue_.size() && queue_[count].error;
  const std::size_t fewest = cut ? std::ranges::max(sizes) : 0;
  std::vector<std::pair<std::size_t, std::size_t>> order;
  for (std::size_t i = 0; i < count; ++i) {
    if (sizes[numbers[i]] >= fewest) {
      order.emplace_back(numbers[i], i);
    }
  }
  std::ranges::sort(order);
  Queue sorted;
  for (std::size_t i = 0; i < order.size(); ++i) {
    Member& member = sorted.emplace_back(std::move(queue_[order[i].second]));
    member.breaks = i == 0 || order[i].first != order[i - 1].first;
    member.joined = true;
  }
  if (count < queue_.size()) {
    sorted.push_back(std::move(queue_.back()));
  }
  queue_ = std::move(sorted);
  return order.size();
}

Value Members::save() const {
  if (!queue_.empty()) {
    const Position& position = queue_.front().position;
    return list_of(*position.mark, position.tickets, position.given);
  }
  const int given = archive_ == "" ? 0 : -1;
  return mark_ != nullptr ? list_of(*mark_, since_mark_, given) : list_of(input_->save(), 0, given);
}

void Members::restore(const Value& state) {
  const auto check = [](bool found) {
    if (!found) {
      throw DataError("the saved state names a file that this pipe does not have");
    }
  };
  mark_ = std::make_shared<const Value>(state[0]);
  input_->restore(state[0]);
  for (; since_mark_ < static_cast<std::uint64_t>(state[1].as_int()); ++since_mark_) {
    check(input_->next().has_value());
  }
  const std::int64_t given = state[2].as_int();
  if (given < 0) {
    archive_.reset();
  }
  for (std::int64_t i = 0; i < given; ++i) {
    check(peek() != nullptr);
    pop();
  }
}

}  // namespace hr
