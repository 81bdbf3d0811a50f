#include "datapipes/formats/archives/read_archives.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "base/error.h"
#include "base/recycling.h"
#include "base/text.h"
#include "datapipes/formats/archives/archive_order.h"
#include "datapipes/formats/archives/zip_names.h"
#include "value/error_value.h"

namespace hr {
namespace {

// The streams that are read side by side: the current one, and those that come next.
constexpr std::size_t kStreams = 4;

const char* stage_name(ArchiveKind kind) {
  return kind == ArchiveKind::tar   ? "read_from_tar()"
         : kind == ArchiveKind::zip ? "read_from_zip()"
                                    : "read_from_archive()";
}

/// Whether asking it for paths early is harmless. A generator may wait for a shard to be written,
/// or delete the one before.
bool is_listing(const Stage& input) {
  return std::ranges::all_of(stages_of(input), [](const Stage* stage) {
    const auto* pipe = dynamic_cast<const IterPipe*>(stage);
    return pipe == nullptr ||
           (stage->inputs().empty() ? pipe->length().has_value() : !pipe->reads_input());
  });
}

class ArchivesCursor final : public MemberCursor {
 public:
  ArchivesCursor(ArchiveOrder order, ArchiveKind kind, const ArchiveOptions& options, bool listing)
      : order_(std::move(order)), kind_(kind), options_(options), listing_(listing) {}

  std::optional<Ticket> next() override {
    std::optional<File> member = next_member();
    if (!member) {
      return std::nullopt;
    }
    std::string name = member->full_name();
    return Ticket(Tuple{spare_vector_of<Value>(std::move(name), lazy_stream(std::move(*member)))});
  }

  std::optional<File> next_member() override {
    while (!turns_.empty() || add_turn()) {
      Turn& turn = turns_.front();
      if (turn.error) {
        const std::exception_ptr error = turn.error;
        turns_.pop_front();
        std::rethrow_exception(error);
      }
      if (!turn.begun) {
        look_ahead();
        turn.begun = true;
      }
      try {
        if (std::optional<File> member = turn.archive->next()) {
          return member;
        }
      } catch (const std::exception&) {
        if (turn.archive->ended()) {
          turns_.pop_front();
        }
        throw;
      }
      turns_.pop_front();
    }
    return std::nullopt;
  }

  Value save() const override {
    const Turn* turn = turns_.empty() ? nullptr : &turns_.front();
    const Archive::Bookmark mark =
        turn != nullptr && turn->archive ? turn->archive->bookmark() : from_;
    return list_of(turn != nullptr ? turn->before : order_.save(), List(mark.begin(), mark.end()));
  }

  void restore(const Value& state) override {
    order_.restore(state[0]);
    for (const Value& number : state[1].items()) {
      from_.push_back(static_cast<std::uint64_t>(number.as_int()));
    }
  }

 private:
  /// An archive, or what was thrown in its place.
  struct Turn {
    Value before;  // the order's state
    std::unique_ptr<Archive> archive;
    std::exception_ptr error;
    bool begun = false;
  };

  bool add_turn() {
    Turn turn{order_.save()};
    try {
      std::optional<File> file = order_.next();
      if (!file && !from_.empty()) {
        from_.clear();
        throw Error("the saved state names an archive that this pipe does not have");
      }
      if (!file) {
        return false;
      }
      turn.archive = std::make_unique<Archive>(std::move(*file), kind_, options_, Pass::read,
                                               std::exchange(from_, {}));
    } catch (const std::exception&) {
      if (is_interruption(std::current_exception())) {
        throw;
      }
      turn.error = std::current_exception();
    }
    turns_.push_back(std::move(turn));
    return true;
  }

  /// Only bytes are read early. Members and errors keep their order.
  void look_ahead() {
    if (!turns_.front().archive->start()) {
      return;
    }
    while (turns_.size() < kStreams && !turns_.back().error &&
           (listing_ || order_.has_more_at_hand()) && add_turn()) {
      if (turns_.back().archive) {
        turns_.back().archive->start();
      }
    }
  }

  ArchiveOrder order_;
  ArchiveKind kind_;
  const ArchiveOptions& options_;
  bool listing_;
  std::deque<Turn> turns_;
  Archive::Bookmark from_;  // restored, until its archive is reached
};

class ReadArchives final : public IterPipe {
 public:
  ReadArchives(StagePtr input, ArchiveKind kind, ArchiveOptions options)
      : IterPipe({std::move(input)}), kind_(kind), options_(std::move(options)) {}

  std::string describe() const override {
    std::string text = stage_name(kind_);
    const auto add = [&](bool given, const std::string& argument) {
      if (given) {
        text.insert(text.size() - 1, (text.ends_with("()") ? "" : ", ") + argument);
      }
    };
    add(!options_.encoding.empty(), "encoding=" + quote(options_.encoding));
    add(options_.allow_missing_end, "allow_missing_end=True");
    add(options_.nested, "nested=True");
    return text;
  }

  bool reads_input() const override { return true; }
  bool survives_errors() const override { return true; }

  std::unique_ptr<Cursor> open(const Run& run) const override {
    Run upstream = run;
    upstream.executor = nullptr;
    if (run.archive_order) {
      upstream.archive_order = run.archive_order->fold(UINT64_MAX);
    }
    const Stage& input = *inputs().front();
    return std::make_unique<ArchivesCursor>(
        ArchiveOrder(open_cursor(input, upstream), run, stage_name(kind_)), kind_, options_,
        is_listing(input));
  }

 private:
  ArchiveKind kind_;
  ArchiveOptions options_;
};

}  // namespace

StagePtr read_archives_stage(StagePtr input, ArchiveKind kind, const ArchiveOptions& options) {
  // This refuses an unknown encoding now, rather than at the first zip.
  const ZipNames names(options.encoding);
  return std::make_shared<ReadArchives>(std::move(input), kind, options);
}

}  // namespace hr
