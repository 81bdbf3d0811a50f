#include "datapipes/formats/archives/kept_headers.h"

#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <string>
#include <utility>

#include "base/limits.h"
#include "base/recycling.h"
#include "datapipes/scans/bytes.h"
#include "datapipes/scans/cache_entry.h"
#include "datapipes/scans/parallel.h"
#include "datapipes/storage/local_file.h"

namespace hr {
namespace {

constexpr std::size_t kMostBytes = std::size_t{128} << 20;

// What a tar counts for on top of its record and its path.
constexpr std::size_t kTarCharge = 256;

// How often a record that is being given again is checked against its file.
constexpr std::uint64_t kEntriesPerLook = 64;

// A record may be this large, and a sixteenth of the tar so far. A tar of small members is read in
// long runs, and would gain nothing.
constexpr std::size_t kAllowance = std::size_t{16} << 10;
constexpr std::uint64_t kShare = 16;

std::chrono::nanoseconds time_of(const timespec& time) {
  // Held within two centuries of 1970, which nanoseconds can count.
  constexpr std::int64_t kFarthest = 6'000'000'000;
  return std::chrono::seconds(std::clamp<std::int64_t>(time.tv_sec, -kFarthest, kFarthest)) +
         std::chrono::nanoseconds(time.tv_nsec);
}

/// A file, and all that decides what a pass over it finds.
struct Stamp {
  Stamp(const struct stat& status, bool allow_missing_end)
      : file(status.st_dev, status.st_ino),
        size(status.st_size),
        modified(time_of(status.st_mtim)),
        changed(time_of(status.st_ctim)),
        lenient(allow_missing_end) {}

  bool operator==(const Stamp& other) const = default;

  /// Whether any change from now on will show.
  bool is_settled() const {
    return std::chrono::system_clock::now().time_since_epoch() - changed >= clock_tick(changed);
  }

  std::pair<std::uint64_t, std::uint64_t> file;
  std::int64_t size;
  std::chrono::nanoseconds modified;
  std::chrono::nanoseconds changed;
  bool lenient;
  std::uint64_t member_bytes = limits().member_bytes;
};

/// Each entry is its kind, how far it moves the place, how much of its name is the last one's, the
/// rest of that, and its target. A file goes on with 0 and its content, or else with one more than
/// how far before the place it starts, and its size.
struct Record {
  std::size_t cost() const { return path.size() + bytes.size() + kTarCharge; }

  std::string path;
  Stamp stamp;
  std::string bytes;
};

/// Nothing makes way when it is full: epochs go round, so that would evict what is needed next.
class Memory {
 public:
  /// Not a stage's own, since Python makes its stages anew for each epoch. It is never destroyed,
  /// since a reader may run through the exit.
  static Memory& current() {
    static Memory* memory = nullptr;
    const auto lock = lock_across_forks();
    memory = memory != nullptr ? memory : new Memory;
    return *memory;
  }

  std::shared_ptr<const Record> find(const std::string& path, const Stamp& stamp) {
    const auto lock = lock_across_forks();
    const auto found = records_.find(path);
    if (found == records_.end()) {
      return nullptr;
    }
    if (found->second->stamp == stamp) {
      return found->second;
    }
    used_ -= found->second->cost();
    records_.erase(found);
    return nullptr;
  }

  std::size_t room() const {
    const auto lock = lock_across_forks();
    return kMostBytes - used_;
  }

  void add(const std::shared_ptr<const Record>& record) {
    const std::size_t cost = record->cost();
    const auto lock = lock_across_forks();
    if (cost <= kMostBytes - used_ && records_.try_emplace(record->path, record).second) {
      used_ += cost;
    }
  }

 private:
  /// By path, so that a tar that is replaced makes way for its successor.
  std::map<std::string_view, std::shared_ptr<const Record>> records_;
  std::size_t used_ = 0;
};

class Recording final : public Entries {
 public:
  Recording(std::unique_ptr<Entries> entries, Record record)
      : entries_(std::move(entries)), record_(std::make_shared<Record>(std::move(record))) {}

  std::uint64_t place() const override { return entries_->place(); }
  bool in_place() const override { return true; }

  std::optional<Entry> next() override {
    // Taken out meanwhile, so that an error ends the record.
    std::shared_ptr<Record> record = std::move(record_);
    const std::uint64_t before = place();
    std::optional<Entry> entry = entries_->next();
    if (record == nullptr || untaken_ ||
        record->bytes.size() > std::min<std::uint64_t>(room_, kAllowance + before / kShare)) {
      return entry;
    }
    std::string& bytes = record->bytes;
    if (!entry) {
      bytes.shrink_to_fit();
      Memory::current().add(record);
      return entry;
    }
    const auto shared =
        static_cast<std::size_t>(std::ranges::mismatch(name_, entry->name).in1 - name_.begin());
    put_varint(bytes, static_cast<std::uint64_t>(entry->kind));
    put_varint(bytes, place() - before);
    put_varint(bytes, shared);
    put_text(bytes, std::string_view(entry->name).substr(shared));
    put_text(bytes, entry->target);
    name_ = entry->name;
    untaken_ = entry->kind == Entry::Kind::file;
    record_ = std::move(record);
    return entry;
  }

  File take(std::string name) override {
    File file = entries_->take(std::move(name));
    if (record_ == nullptr || file.packing || file.carried.size() > kAllowance) {
      return file;
    }
    if (file.path.empty()) {
      put_varint(record_->bytes, 0);
      put_text(record_->bytes, file.carried.view());
    } else {
      put_varint(record_->bytes, place() - file.offset + 1);
      put_varint(record_->bytes, *file.size);
    }
    untaken_ = false;
    return file;
  }

 private:
  std::unique_ptr<Entries> entries_;
  std::size_t room_ = Memory::current().room();
  /// Null once it is given up.
  std::shared_ptr<Record> record_;
  std::string name_;
  /// Whether the record lacks the content of the latest entry.
  bool untaken_ = false;
};

class Replay final : public Entries {
 public:
  Replay(FileReader tar, std::shared_ptr<const LocalFile> local,
         std::shared_ptr<const Record> record, ReadEntries read)
      : tar_(std::move(tar)),
        local_(std::move(local)),
        read_(std::move(read)),
        archive_(tar_.file().full_name()),
        record_(std::move(record)),
        rest_(record_->bytes) {}

  std::uint64_t place() const override { return anew_ ? anew_->place() : place_; }
  bool in_place() const override { return true; }

  std::optional<Entry> next() override {
    if (!anew_ && ++count_ % kEntriesPerLook == 0 &&
        Stamp(local_->status(), record_->stamp.lenient) != record_->stamp) {
      // A mere chmod or rename does this too, so the headers must tell whether it matters.
      anew_ = read_(tar_, place_);
    }
    if (anew_) {
      return anew_->next();
    }
    if (rest_.rest().empty()) {
      return std::nullopt;
    }
    const auto kind = static_cast<Entry::Kind>(rest_.varint());
    place_ += rest_.varint();
    name_.resize(rest_.varint());
    name_ += rest_.text();
    const std::string_view target = rest_.text();
    if (kind == Entry::Kind::file) {
      distance_ = rest_.varint();
      size_ = rest_.varint();
      content_ = rest_.take(distance_ == 0 ? size_ : 0);
    }
    return Entry{kind, spare_string(name_), std::string(target)};
  }

  File take(std::string name) override {
    if (anew_) {
      return anew_->take(std::move(name));
    }
    if (distance_ > 0) {
      return tar_.member(std::move(name), place_ + 1 - distance_, size_);
    }
    return {.archive = spare_string(archive_),
            .name = std::move(name),
            .carried = Buffer::copy_of(content_)};
  }

 private:
  FileReader tar_;
  std::shared_ptr<const LocalFile> local_;
  ReadEntries read_;
  std::string archive_;
  std::shared_ptr<const Record> record_;
  ByteReader rest_;
  std::uint64_t place_ = 0;
  std::uint64_t count_ = 0;
  /// Takes over if the file changes during the pass.
  std::unique_ptr<Entries> anew_;

  // Of the latest entry.
  std::string name_;
  std::uint64_t distance_ = 0;
  std::uint64_t size_ = 0;
  std::string_view content_;
};

}  // namespace

std::unique_ptr<Entries> entries_read_once(FileReader tar, bool allow_missing_end,
                                           ReadEntries read) {
  const bool whole = tar.file().offset == 0 && !tar.file().size;
  // The reader's own descriptor is asked, since the path may lead to another file by now.
  const std::shared_ptr<const LocalFile> local =
      whole ? tar.member("", 0, 0).opened.lock() : nullptr;
  if (local == nullptr) {
    return read(std::move(tar), 0);
  }
  Record fresh{tar.file().path, Stamp(local->status(), allow_missing_end)};
  if (std::shared_ptr<const Record> record = Memory::current().find(fresh.path, fresh.stamp)) {
    return std::make_unique<Replay>(std::move(tar), local, std::move(record), std::move(read));
  }
  // A change during the pass gives the file another stamp, so that record is never used.
  if (!fresh.stamp.is_settled() || std::cmp_not_equal(fresh.stamp.size, tar.size())) {
    return read(std::move(tar), 0);
  }
  return std::make_unique<Recording>(read(std::move(tar), 0), std::move(fresh));
}

}  // namespace hr
