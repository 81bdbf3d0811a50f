/// Parquet files and Arrow IPC files and streams, as datasets.
#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <unordered_set>
#include <utility>

#include "base/cancellation.h"
#include "base/limits.h"
#include "base/text.h"
#include "datapipes/formats/file_names.h"
#include "datapipes/formats/records/arrow_ipc.h"
#include "datapipes/formats/records/arrow_provider.h"
#include "datapipes/formats/records/arrow_stack.h"
#include "datapipes/formats/records/arrow_values.h"
#include "datapipes/formats/records/block_cache.h"
#include "datapipes/formats/records/bytes.h"
#include "datapipes/formats/records/formats.h"
#include "datapipes/formats/records/parquet_plan.h"
#include "datapipes/formats/records/rows.h"
#include "datapipes/scans/scan_cache.h"
#include "datapipes/storage/access.h"
#include "datapipes/streams/expansion.h"
#include "value/error_value.h"

namespace hr {
namespace {

// What the cache is charged for a block or a footer, besides its data.
constexpr std::uint64_t kOverheadBytes = 16 << 10;

/// A row group or a record batch.
struct Group {
  /// What `batches` may point into.
  std::vector<Buffer> messages;
  std::vector<std::unique_ptr<ArrowBatch>> batches;
  Starts starts;
  std::vector<ArrowType> types;
  /// Where each of `types` stands among the children of a batch.
  std::vector<std::size_t> places;
  std::uint64_t bytes = 0;
};

struct Row {
  std::shared_ptr<const Group> group;
  const ArrowArray& batch;
  std::int64_t index;

  const ArrowArray& column(std::size_t number) const {
    return *batch.children[group->places[number]];
  }
};

/// Runs `body`, and names `subject()` in what Arrow or our own parsers refuse.
template <class Subject, class Body>
auto blaming(const Subject& subject, const Body& body) {
  try {
    return body();
  } catch (const std::exception& error) {
    if (dynamic_cast<const Error*>(&error) != nullptr &&
        dynamic_cast<const Unreadable*>(&error) == nullptr) {
      throw;
    }
    std::string_view cause = std::string_view(error.what()).substr(0, 1000);
    cause = cause.substr(0, cause.find_last_not_of(". \n") + 1);
    throw DataError(fmt::format("{} cannot be read: {}.", subject(), printable(cause)));
  }
}

void check_unpacked_size(std::uint64_t size, std::uint64_t packed, const std::string& subject) {
  if (size > limits().member_bytes) {
    throw Unreadable(fmt::format(
        "it takes {} bytes, past the limit member_bytes of {}. Read fewer columns=, or raise that "
        "with set_limits()",
        with_commas(size), with_commas(limits().member_bytes)));
  }
  if (expands_too_far(packed, size)) {
    throw DataError(expansion_message(subject, packed, size));
  }
}

/// The most that `check_unpacked_size` lets pass.
std::uint64_t most_unpacked(std::uint64_t packed) {
  return std::min(limits().member_bytes, most_expanded(packed));
}

std::vector<std::string> names_in(const ArrowSchema& schema) {
  std::vector<std::string> names;
  names.reserve(static_cast<std::size_t>(schema.n_children));
  for (std::int64_t i = 0; i < schema.n_children; ++i) {
    names.emplace_back(schema.children[i]->name == nullptr ? "" : schema.children[i]->name);
  }
  return names;
}

class TableRows : public SourceRows {
 public:
  const std::vector<std::string>& class_names() const { return class_names_; }

  Value get(std::uint64_t index, const Place& /*place*/) const final {
    const Starts::Spot spot = groups_.find(index);
    const std::size_t file = extents_[spot.part].file;
    check_file(file);
    const Row row = row_at(spot);
    const std::string& path = source_.paths[file];
    Dict sample;
    std::uint64_t room = most_unpacked(row.group->bytes);
    sample.reserve(row.group->types.size());
    for (std::size_t i = 0; i < row.group->types.size(); ++i) {
      const ArrowType& type = row.group->types[i];
      const auto subject = [&] {
        return fmt::format("column {} in row {} of {}", quote(type.name), files_.find(index).row,
                           quote(path));
      };
      sample.emplace_back(type.name, blaming(subject, [&] {
                            return arrow_value(type, row.column(i), row.index, path, room);
                          }));
    }
    return sample;
  }

  Fetched find_all(const List& keys, Allocator* stacks,
                   const std::function<void(std::int64_t)>& at) const final {
    try {
      return {.batch = stacks != nullptr ? stack(keys, *stacks, at) : std::nullopt};
    } catch (const NetworkError&) {
      throw;  // Its retries are spent.
    } catch (const std::exception&) {
      if (is_interruption(std::current_exception())) {
        throw;
      }
      return {};  // `get` throws it again, for the samples that it concerns.
    }
  }

 protected:
  TableRows(const Source& source, const char* group_noun)
      : SourceRows(source), provider_(arrow_provider()), group_noun_(group_noun) {}

  /// Fills `messages`, `batches` and `bytes`.
  virtual Group read_group(std::size_t file, std::size_t number) const = 0;
  virtual void check_file(std::size_t /*file*/) const {}

  auto naming(std::size_t file) const {
    return [this, file] { return quote(source_.paths[file]); };
  }

  void add_file(std::size_t file, std::span<const std::int64_t> rows) {
    const std::uint64_t before = groups_.total();
    for (std::size_t number = 0; number < rows.size(); ++number) {
      if (rows[number] < 0) {
        throw DataError(naming(file)() + " is damaged: it has a negative number of rows.");
      }
      extents_.push_back({file, number, static_cast<std::uint64_t>(rows[number])});
      groups_.add(extents_.back().rows);
    }
    files_.add(groups_.total() - before);
  }

  /// Takes the first file's, and refuses at once the columns that cannot be read.
  void adopt_schema(const ArrowSchema& schema) {
    const std::vector<std::string> names = names_in(schema);
    const std::vector<std::string>& wanted = source_.options.columns;
    choose_columns(names, wanted, naming(0)());
    features_ = HubFeature::describe(schema, naming(0)());
    class_names_ = HubFeature(&features_).class_names(wanted.empty() ? names : wanted);
    Group group;
    blaming(naming(0), [&] { find_columns(schema, group); });
    if (std::ranges::all_of(group.types, ArrowStack::takes)) {
      for (const ArrowType& type : group.types) {
        stacked_names_.push_back(type.name);
      }
    }
  }

  const ArrowProvider& provider_;

 private:
  struct Extent {
    std::size_t file;
    std::size_t number;
    std::uint64_t rows;
  };

  Row row_at(Starts::Spot spot) const {
    auto group = cache_.get<Group>(spot.part, [&] { return load_group(extents_[spot.part]); });
    const Starts::Spot place = group->starts.find(spot.row);
    const ArrowArray& batch = group->batches[place.part]->array;
    return {std::move(group), batch, batch.offset + static_cast<std::int64_t>(place.row)};
  }

  /// Row by row, since the groups of a shuffled batch may not all fit in memory.
  std::optional<Value> stack(const List& keys, Allocator& allocator,
                             const std::function<void(std::int64_t)>& at) const {
    const auto is_index = [this](const Value& key) {
      return key.kind() == Value::Kind::integer &&
             static_cast<std::uint64_t>(key.as_int()) < size();
    };
    if (stacked_names_.empty() || keys.empty() || !std::ranges::all_of(keys, is_index)) {
      return std::nullopt;
    }
    std::vector<ArrowStack> columns;
    columns.reserve(stacked_names_.size());
    for (const std::string& name : stacked_names_) {
      columns.emplace_back(name, std::ssize(keys), allocator);
    }
    std::unordered_set<std::size_t> checked;
    for (std::int64_t number = 0; const Value& key : keys) {
      at(number++);
      const Starts::Spot spot = groups_.find(static_cast<std::uint64_t>(key.as_int()));
      if (const std::size_t file = extents_[spot.part].file; checked.insert(file).second) {
        check_file(file);
      }
      const Row row = row_at(spot);
      if (row.group->types.size() != columns.size()) {
        return std::nullopt;
      }
      for (std::size_t i = 0; i < columns.size(); ++i) {
        if (!columns[i].put(row.group->types[i], row.column(i), row.index)) {
          return std::nullopt;
        }
      }
    }
    Dict batch;
    for (const ArrowStack& column : columns) {
      batch.emplace_back(column.name(), column.tensor());
    }
    return batch;
  }

  void find_columns(const ArrowSchema& schema, Group& group) const {
    const std::vector<std::string> names = names_in(schema);
    group.places = choose_columns(names, source_.options.columns, "it");
    for (const std::size_t place : group.places) {
      group.types.emplace_back(*schema.children[place], HubFeature(&features_).field(names[place]));
    }
  }

  BlockCache::Block load_group(const Extent& extent) const {
    const auto subject = [&] {
      return fmt::format("{} {} of {}", group_noun_, extent.number, naming(extent.file)());
    };
    return blaming(subject, [&] {
      announce_reading(public_name(source_.paths[extent.file]));
      const auto group = std::make_shared<Group>(read_group(extent.file, extent.number));
      for (const std::unique_ptr<ArrowBatch>& batch : group->batches) {
        group->starts.add(static_cast<std::uint64_t>(batch->array.length));
      }
      if (!group->batches.empty()) {
        find_columns(group->batches.front()->schema, *group);
      }
      if (group->starts.total() != extent.rows) {
        throw Unreadable(fmt::format("it has {} rows instead of {}",
                                     with_commas(group->starts.total()), with_commas(extent.rows)));
      }
      return BlockCache::Block{group, group->bytes + kOverheadBytes};
    });
  }

  const char* group_noun_;
  std::vector<Extent> extents_;
  Starts groups_;
  Value features_;
  std::vector<std::string> class_names_;
  /// The columns, if `ArrowStack` takes them all.
  std::vector<std::string> stacked_names_;
  BlockCache cache_;
};

/// Gives `body` the file. What storage throws does not pass through Arrow, which would lose its
/// type.
template <class Body>
auto with_input(const File& file, std::uint64_t size, const Body& body) {
  std::exception_ptr failure;
  const ParquetInput input{size, [&](std::uint64_t offset, std::span<std::uint8_t> target) {
                             try {
                               check_cancelled();
                               FileReader(range_of(file, offset, target.size())).read_at(0, target);
                             } catch (const std::exception&) {
                               failure = std::current_exception();
                             }
                             return !failure;
                           }};
  try {
    return body(input);
  } catch (const std::exception&) {
    std::rethrow_exception(failure ? failure : std::current_exception());
  }
}

class ParquetRows final : public TableRows {
 public:
  explicit ParquetRows(const Source& source) : TableRows(source, "row group") {
    for (std::size_t i = 0; i < source.paths.size(); ++i) {
      File& file = parquets_.emplace_back(seekable(File::at(source.paths[i])));
      if (!file.path.empty() && !is_url(file.path)) {
        file.version = status_of(file.path).version;
      }
      sizes_.push_back(FileReader(file).size());
      const Buffer rows = cached_scan("parquet-1", file, [&] {
        const std::vector<std::int64_t> counts =
            blaming(naming(i), [&] { return footer(i)->rows(); });
        return Buffer::copy_of({reinterpret_cast<const char*>(counts.data()), 8 * counts.size()});
      });
      add_file(i, {reinterpret_cast<const std::int64_t*>(rows.data()), rows.size() / 8});
    }
    if (!parquets_.empty()) {
      adopt_schema(blaming(naming(0), [&] { return footer(0)->schema(); })->schema);
    }
  }

 private:
  std::shared_ptr<const ParquetFooter> footer(std::size_t file) const {
    return footers_.get<ParquetFooter>(file, [&] {
      const std::shared_ptr<const ParquetFooter> opened =
          with_input(parquets_[file], sizes_[file],
                     [&](const ParquetInput& input) { return provider_.open_parquet(input); });
      return BlockCache::Block{opened, kOverheadBytes * (1 + opened->rows().size())};
    });
  }

  Group read_group(std::size_t file, std::size_t number) const override {
    const std::shared_ptr<const ParquetFooter> opened = footer(file);
    const std::vector<std::int64_t> rows = opened->rows();
    if (number >= rows.size()) {
      throw Unreadable("the file has changed since it was opened");
    }
    const auto place = static_cast<int>(number);
    const std::vector<ParquetChunk> chunks = opened->chunks(place, source_.options.columns);
    // A run of equal values is one short page, however many rows it makes.
    const std::int64_t least = std::max(least_bytes(chunks), rows[number]);
    check_unpacked_size(static_cast<std::uint64_t>(least), sizes_[file], naming(file)());
    Group group;
    group.batches = with_input(parquets_[file], sizes_[file], [&](const ParquetInput& input) {
      return opened->read(input, place, plan_for(chunks, most_unpacked(sizes_[file])));
    });
    for (const std::unique_ptr<ArrowBatch>& batch : group.batches) {
      group.bytes += batch->bytes;
    }
    check_unpacked_size(group.bytes, sizes_[file], naming(file)());
    return group;
  }

  std::vector<File> parquets_;
  std::vector<std::uint64_t> sizes_;
  BlockCache footers_;
};

class IpcRows final : public TableRows {
 public:
  explicit IpcRows(const Source& source) : TableRows(source, "batch") {
    const bool lenient = source.options.allow_missing_end;
    for (std::size_t i = 0; i < source.paths.size(); ++i) {
      const File file = seekable(File::at(source.paths[i]));
      const Region& region = regions_.emplace_back(file);
      layouts_.emplace_back(cached_scan(lenient ? "arrow-open-ended-1" : "arrow-1", file,
                                        [&] { return IpcLayout::scan(region, lenient); }));
      add_file(i, layouts_.back().rows());
    }
    if (!regions_.empty()) {
      const Buffer schema = blaming(naming(0), [&] { return layouts_[0].schema(regions_[0]); });
      adopt_schema(
          blaming(naming(0), [&] { return provider_.read_ipc({schema.span()}, {}); })->schema);
    }
  }

 private:
  void check_file(std::size_t file) const override { regions_[file].check(); }

  Group read_group(std::size_t file, std::size_t number) const override {
    const Region& region = regions_[file];
    IpcLayout::Messages messages = layouts_[file].batch(region, number);
    check_unpacked_size(messages.unpacked_bytes, region.size(), naming(file)());
    Group group{.messages = std::move(messages.all)};
    std::vector<std::span<const std::uint8_t>> spans;
    for (const Buffer& message : group.messages) {
      spans.push_back(message.span());
      group.bytes += region.resident() == nullptr ? message.size() : 0;
    }
    group.batches.push_back(provider_.read_ipc(spans, source_.options.columns));
    // Arrow joins a dictionary to its deltas in memory of its own.
    const bool in_place = messages.unpacked_bytes == 0 && spans.size() == 2;
    group.bytes += in_place ? 0 : group.batches.front()->bytes;
    return group;
  }

  std::vector<Region> regions_;
  std::vector<IpcLayout> layouts_;
};

template <class Rows>
StagePtr open_rows(const Source& source) {
  return std::make_shared<Rows>(source);
}

bool is_parquet(const std::string& path, std::string_view head) {
  // The first page's header follows, and text that starts with these letters has no such byte.
  return head.size() > 4 && head.starts_with("PAR1") &&
         (head[4] == 0x15 || content_extension(path) == "parquet");
}

bool is_arrow(const std::string& path, std::string_view head) {
  return starts_as_ipc(head) || content_extension(path) == "arrow";
}

}  // namespace

const Format kParquetFormat{"parquet", is_parquet, open_rows<ParquetRows>};
const Format kArrowFormat{"arrow", is_arrow, open_rows<IpcRows>};

std::vector<std::string> class_names_of(const Stage& stage) {
  const auto* rows = dynamic_cast<const TableRows*>(&stage);
  return rows == nullptr ? std::vector<std::string>() : rows->class_names();
}

}  // namespace hr
