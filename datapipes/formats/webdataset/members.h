/// Reads the files that `group_by_key` makes samples of, and brings a sample's members together.
#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/recycling.h"
#include "datapipes/formats/options.h"
#include "datapipes/model/stage.h"
#include "datapipes/storage/file.h"

namespace hr {

class MemberCursor;

/// At the start of a local archive that can seek, it looks a few thousand members ahead. If some
/// lie apart, it takes in the whole archive and gives its members sample by sample.
class Members {
 public:
  /// Saving the input before every file would be slow; counts bridge the gap from a mark.
  struct Position {
    std::shared_ptr<const Value> mark;
    /// Tickets to pass over after the mark.
    std::uint64_t tickets = 0;
    /// Unless negative, an archive starts there, and this many of its members have been given.
    std::int64_t given = -1;
  };

  /// A file that belongs in a sample, or an error in the place of one.
  struct Member {
    File file;
    std::size_t key_length = 0;
    /// Its `field_hash`.
    std::uint64_t field = 0;
    /// Whether it is in another sample than the one before, even with the same key.
    bool breaks = false;
    /// Whether it is known to stand beside all the others of its sample.
    bool joined = false;
    std::exception_ptr error;
    /// Whether the input can go on after the error.
    bool survivable = false;
    Position position;

    std::string_view key() const { return std::string_view(file.name).substr(0, key_length); }
  };

  using Queue = std::deque<Member, Recycler<Member>>;

  Members(std::unique_ptr<Cursor> input, const GroupOptions& options, Key epoch);

  /// The next one, which stays the next until `pop`. Null at the end.
  Member* peek();
  void pop() { queue_.pop_front(); }

  Value save() const;
  void restore(const Value& state);

 private:
  bool read();
  bool read_file(Member& member);
  void look_ahead();
  std::size_t join(std::size_t count);
  bool continues_archive(std::size_t index) const;

  std::unique_ptr<Cursor> input_;
  /// The same, if it reads archives itself.
  MemberCursor* archives_;
  GroupOptions options_;
  Key epoch_;
  Queue queue_;
  std::shared_ptr<const Value> mark_;
  std::uint64_t since_mark_ = 0;
  /// Of the last member read. There is none after a restore in the middle of one.
  std::optional<std::string> archive_ = "";
};

}  // namespace hr
