#include "datapipes/formats/archives/archive.h"

#include <fmt/core.h>

#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/url.h"
#include "datapipes/formats/archives/opening.h"
#include "datapipes/formats/archives/tar_header.h"
#include "datapipes/formats/archives/zip.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/path.h"
#include "datapipes/streams/expansion.h"
#include "datapipes/streams/read_ahead.h"
#include "value/error_value.h"

namespace hr {
namespace {

// A bookmark is the two counts of bytes, and then each level's place, `plain` and `started`.
constexpr std::size_t kBookmarkHead = 2;
constexpr std::size_t kBookmarkLevel = 3;

// What an inner archive and a member count for on top of their size, since even empty ones cost.
constexpr std::uint64_t kArchiveCharge = std::uint64_t{16} << 10;
constexpr std::uint64_t kMemberCharge = 512;

Mark mark_at(const Archive::Bookmark& bookmark, std::size_t at) {
  return at < bookmark.size() ? Mark{bookmark[at], bookmark[at + 1] != 0} : Mark();
}

/// 0 if nothing tells.
std::uint64_t size_of(const File& file) {
  if (file.packing) {
    return file.packing->unpacked_size;
  }
  if (file.path.empty()) {
    return file.carried.size();
  }
  return file.size ? *file.size : can_seek(file) ? status_of(file.path).size : 0;
}

/// No bytes for what cannot even be decompressed.
Buffer first_block(const File& file) {
  try {
    return head_of_content(file, kTarBlock);
  } catch (const NetworkError&) {
    throw;
  } catch (const DataError&) {
    return {};
  }
}

}  // namespace

struct Archive::Level {
  std::unique_ptr<Members> members;
  /// Before the member that is being fetched, or that is the next level.
  Mark mark;
  bool started = false;
  bool in_place = false;
};

Archive::Archive(File file, ArchiveKind kind, ArchiveOptions options, Pass pass, Bookmark from)
    : file_(std::move(file)),
      kind_(kind),
      options_(std::move(options)),
      pass_(pass),
      from_(std::move(from)) {
  if (!from_.empty() && from_.size() % kBookmarkLevel != kBookmarkHead) {
    throw DataError("the saved state does not hold a position in an archive");
  }
}

Archive::~Archive() = default;

bool Archive::start() {
  // Whatever is read from a pipe is lost if its turn never comes.
  if (!opened_ && !opening_ && !file_.path.empty() && !file_.packing &&
      (is_url(file_.path) || !is_pipe(file_.path))) {
    try {
      opening_ =
          std::make_unique<Opening>(file_, kind_, options_, pass_, mark_at(from_, kBookmarkHead));
      streams_ = opening_->streams();
    } catch (const std::exception&) {
      if (is_interruption(std::current_exception())) {
        throw;
      }
    }
  }
  return streams_;
}

void Archive::open() {
  if (opened_) {
    return;
  }
  opened_ = true;
  if (rewound_ && !file_.path.empty() && !is_url(file_.path) && is_pipe(file_.path)) {
    throw Error(file_.subject() + " is a pipe, and cannot go on after an interruption or a fork.");
  }
  if (!from_.empty()) {
    inner_bytes_ = from_[0];
    outer_bytes_ = from_[1];
  }
  announce_reading(public_name(file_.path));
  enter(file_, kBookmarkHead);
  for (std::size_t at = kBookmarkHead + kBookmarkLevel; at < from_.size(); at += kBookmarkLevel) {
    std::optional<File> inner = levels_.back().members->next();
    if (!inner) {
      throw DataError(file_.subject() + " has fewer members than when the state was saved.");
    }
    enter(std::move(*inner), at);
  }
  from_.clear();
}

/// Opens `member` as the next level, at what `from_` has at `at`, if anything.
void Archive::enter(File member, std::size_t at) {
  const Mark mark = mark_at(from_, at);
  const bool unpacked = member.packing && member.packing->method != Packing::Method::stored;
  const bool reachable = levels_.empty() || (levels_.back().in_place && !unpacked);
  std::unique_ptr<Opening> opening = std::move(opening_);
  if (opening == nullptr) {
    opening = std::make_unique<Opening>(
        std::move(member), levels_.empty() ? kind_ : ArchiveKind::any, options_, pass_, mark);
  }
  std::unique_ptr<Members> members = opening->finish();
  in_place_ = reachable && members->in_place();
  levels_.push_back({std::move(members),
                     {mark.place, opening->is_plain_tar()},
                     at < from_.size() && from_[at + 2] != 0,
                     in_place_});
}

void Archive::leave() {
  levels_.pop_back();
  if (!levels_.empty()) {
    levels_.back().mark.place = levels_.back().members->place();
  }
}

void Archive::charge(std::uint64_t bytes) {
  inner_bytes_ = saturated_sum(inner_bytes_, bytes);
  if (!expands_too_far(0, inner_bytes_)) {
    return;
  }
  if (!outer_size_) {
    outer_size_ = size_of(file_);
  }
  // Of a pipe, only the members so far are known.
  const std::uint64_t size = *outer_size_ > 0 ? *outer_size_ : outer_bytes_;
  if (expands_too_far(size, inner_bytes_)) {
    levels_.clear();
    throw DataError(expansion_message(file_.subject(), size, inner_bytes_));
  }
}

std::optional<File> Archive::next_member() {
  while (!levels_.empty()) {
    check_cancelled();
    Level& level = levels_.back();
    std::optional<File> file = level.members->next();
    if (!file) {
      leave();
      continue;
    }
    const bool litter = is_litter(file->name);
    const bool inner = options_.nested && !litter && has_archive_extension(file->name);
    if (levels_.size() > 1 || inner) {
      outer_bytes_ = saturated_sum(outer_bytes_, levels_.size() == 1 ? size_of(*file) : 0);
      charge(saturated_sum(size_of(*file), inner ? kArchiveCharge : kMemberCharge));
    }
    if (inner) {
      entering_ = true;
      if (levels_.size() > limits().archive_nesting) {
        throw DataError(
            fmt::format("{} lies inside {} archives, which is past the limit. Raise it with "
                        "set_limits(archive_nesting=...).",
                        file->subject(), levels_.size()));
      }
      enter(std::move(*file), SIZE_MAX);
      entering_ = false;
      continue;
    }
    level.mark.place = level.members->place();
    if (litter) {
      continue;
    }
    if (pass_ == Pass::scan && file->packing && file->packing->method == Packing::Method::fault) {
      throw DataError(file->packing->fault);
    }
    file->first = !std::exchange(level.started, true);
    in_place_ = level.in_place;
    return file;
  }
  return std::nullopt;
}

std::optional<File> Archive::next() {
  while (true) {
    try {
      open();
      return next_member();
    } catch (const Forked&) {
      rewind();
    } catch (const std::exception&) {
      if (is_transient(std::current_exception())) {
        rewind();
      } else if (!from_.empty()) {
        from_.clear();
        levels_.clear();
      } else if (std::exchange(entering_, false)) {
        levels_.back().mark.place = levels_.back().members->place();
      } else if (!levels_.empty()) {
        leave();
      }
      throw;
    }
  }
}

bool Archive::ended() const {
  return opened_ && levels_.empty();
}

void Archive::rewind() {
  from_ = bookmark();
  levels_.clear();
  opened_ = false;
  entering_ = false;
  rewound_ = true;
}

Archive::Bookmark Archive::bookmark() const {
  if (!from_.empty() || levels_.empty()) {
    return from_;
  }
  Bookmark bookmark = {inner_bytes_, outer_bytes_};
  for (const Level& level : levels_) {
    bookmark.insert(bookmark.end(), {level.mark.place, level.mark.plain, level.started});
  }
  return bookmark;
}

std::unique_ptr<Archive> open_archive(const File& file, ArchiveKind kind,
                                      const ArchiveOptions& options, Pass pass) {
  auto archive = std::make_unique<Archive>(file, kind, options, pass);
  archive->open();
  return archive;
}

bool is_tar(const File& file) {
  return is_tar_header(first_block(file).view());
}

bool is_archive(const File& file) {
  return starts_as_archive(first_block(file).view());
}

bool starts_as_archive(std::string_view head) {
  return is_tar_header(head) || starts_as_zip(head) || starts_as_7z(head);
}

bool is_transient(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const NetworkError&) {
    return true;
  } catch (...) {
    return is_interruption(error);
  }
}

}  // namespace hr
