#include "datapipes/formats/text/streamed_rows.h"

#include <algorithm>
#include <utility>

#include "datapipes/formats/text/text_file.h"
#include "datapipes/scans/identity.h"
#include "datapipes/storage/access.h"
#include "datapipes/streams/compression.h"
#include "sampler/permutation.h"

namespace hr {
namespace {

std::uint64_t count_in(const Value& value) {
  return static_cast<std::uint64_t>(value.as_int());
}

class StreamedRows final : public IterPipe, public HasClasses {
 public:
  StreamedRows(const Source& source, SyntaxPtr syntax)
      : paths_(source.paths),
        encoding_(source.options.encoding),
        description_(source.description),
        syntax_(std::move(syntax)) {}

  std::string describe() const override { return description_; }
  std::string identity() const override {
    return identity_.get([&] { return identity_of_files(paths_) + ", as " + syntax_->name(); });
  }
  bool replayable() const override {
    return std::ranges::none_of(
        paths_, [](const std::string& path) { return !is_url(path) && is_pipe(path); });
  }
  bool survives_errors() const override { return true; }
  bool defers() const override { return true; }
  std::map<std::string, std::int64_t> class_to_idx() const override {
    return syntax_->class_to_idx();
  }

  std::unique_ptr<Cursor> open(const Run& run) const override {
    // Plain files keep their order, as they do where they are local and have random access.
    const bool permuted =
        run.archive_order && paths_.size() > 1 && replayable() &&
        compression_of(head_of(File::at(paths_.front()), 16).view()) != Compression::none;
    return std::make_unique<Rows>(*this, permuted ? run.archive_order : std::nullopt);
  }

  /// Takes (path, file, offset, line, bytes). The path is what names the ticket.
  Value work(Value ticket, const Place& /*place*/) const override {
    const List& parts = ticket.items();
    try {
      if (parts[4].is_none()) {
        throw DataError(too_long());
      }
      return syntax_->parse(parts[4].as_bytes().view(), count_in(parts[1]));
    } catch (const DataError& error) {
      throw_at(parts[0].as_string(), {count_in(parts[2]), count_in(parts[3])}, error.what());
    }
  }

 private:
  class Rows final : public Cursor {
   public:
    Rows(const StreamedRows& stage, std::optional<Key> order) : stage_(stage) {
      if (order) {
        order_.emplace(stage.paths_.size(), *order);
      }
    }

    std::optional<Ticket> next() override {
      for (; turn_ < stage_.paths_.size(); end_file()) {
        const std::size_t file = order_ ? (*order_)[turn_] : turn_;
        if (const std::optional<Row> row = next_row(stage_.paths_[file])) {
          Ticket ticket(tuple_of(public_name(stage_.paths_[file]), file, row->place.offset,
                                 row->place.line,
                                 row->too_long ? Value() : Value(reader_->share(*row))));
          ticket.steps.push_back({&stage_, 0});
          return ticket;
        }
      }
      return std::nullopt;
    }

    Value save() const override { return list_of(turn_, place_.offset, place_.line); }

    void restore(const Value& state) override {
      turn_ = count_in(state[0]);
      place_ = {count_in(state[1]), count_in(state[2])};
      reader_.reset();
    }

   private:
    std::optional<Row> next_row(const std::string& path) {
      try {
        if (!reader_) {
          reader_.emplace(open_text(File::at(path), stage_.encoding_, place_.offset), path,
                          *stage_.syntax_, place_);
        }
        std::optional<Row> row = reader_->next();
        place_ = reader_->place();
        return row;
      } catch (const std::exception& error) {
        // Any other fault is not the file's, and whoever asks again goes on from the same row.
        const bool damaged = (dynamic_cast<const DataError*>(&error) != nullptr &&
                              dynamic_cast<const NetworkError*>(&error) == nullptr) ||
                             dynamic_cast<const FileError*>(&error) != nullptr;
        reader_.reset();
        if (damaged) {
          end_file();
        }
        throw;
      }
    }

    void end_file() {
      ++turn_;
      place_ = {};
      reader_.reset();
    }

    const StreamedRows& stage_;
    std::optional<Permutation> order_;
    std::uint64_t turn_ = 0;
    RowPlace place_;
    std::optional<RowReader> reader_;
  };

  std::vector<std::string> paths_;
  std::string encoding_;
  std::string description_;
  SyntaxPtr syntax_;
  LazyIdentity identity_;
};

}  // namespace

StagePtr streamed_rows_stage(const Source& source, SyntaxPtr syntax) {
  return std::make_shared<StreamedRows>(source, std::move(syntax));
}

}  // namespace hr
