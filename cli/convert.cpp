/// `headrace convert`.
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "cli/convert_report.h"
#include "cli/fields.h"
#include "cli/labels.h"
#include "cli/reencode.h"
#include "cli/samples.h"
#include "cli/sweep.h"
#include "cli/terminal.h"
#include "datapipes/formats/records/tfrecord_writer.h"
#include "datapipes/storage/access.h"
#include "sampler/permutation.h"

namespace hr::cli {
namespace {

/// For a source without random access, whose samples wait in memory.
constexpr std::int64_t kShuffleBuffer = 2000;
constexpr std::size_t kFaultsShown = 1000;

using ContentHash = std::pair<std::uint64_t, std::uint64_t>;

ContentHash hash_of(const Record& record) {
  ContentHash hash;
  for (const auto& [field, value] : record.fields) {
    const bool typed = value.kind() != Value::Kind::bytes;
    const Buffer bytes =
        typed ? Buffer::copy_of(encode_tfrecord(Dict{{field, value}})) : value.as_bytes();
    const XXH128_hash_t part = XXH3_128bits_withSeed(
        bytes.data(), bytes.size(), Digest().add(field).add(hash.first).add(hash.second).bits());
    hash = {part.low64, part.high64};
  }
  return hash;
}

/// With a slash at its end, and no link in it.
std::string resolved(const std::string& path) {
  std::error_code ignored;
  const std::string full =
      is_url(path)
          ? path
          : std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored).string();
  return full.ends_with('/') ? full : full + '/';
}

void check_apart(const std::vector<std::string>& sources, const std::string& destination) {
  const std::string target = resolved(destination);
  for (const std::string& path : sources) {
    const std::string source = resolved(path);
    if (!is_pipe(path) && (source.starts_with(target) || target.starts_with(source))) {
      throw std::invalid_argument(fmt::format(
          "{} and {} lie one inside the other. Choose a destination apart from the source.",
          quote(public_name(path)), quote(public_name(destination))));
    }
  }
}

std::string reading_options(const OpenOptions& options) {
  std::string types;
  for (const auto& [column, type] : options.types) {
    types += fmt::format("{}={},", column, type);
  }
  return fmt::format("root={} encoding={} delimiter={} header={} types={} last_dot={} {} {} {}",
                     options.root.empty() ? "" : public_name(resolved(options.root)),
                     options.encoding, options.delimiter,
                     options.header ? *options.header ? "yes" : "no" : "", types, options.last_dot,
                     options.dtype, options.sequence_length, options.stride);
}

class Conversion {
 public:
  Conversion(const Input& input, const ConvertArguments& arguments)
      : input_(input), arguments_(arguments), source_(open_input(input)), pipe_(source_) {
    check_apart(source_.paths(), arguments.destination);
    const std::vector<const Stage*> stages = stages_of(*source_.stage());
    replayable_ = std::ranges::all_of(stages, &Stage::replayable);
    if (!replayable_ && (arguments.resume || arguments.parts > 1)) {
      throw std::invalid_argument("--resume and --part need a source that can be read again");
    }
    if (!arguments.labels.empty()) {
      labels_.emplace(arguments, input.options.encoding);
    }
    size_ = length_of(*source_.stage());
    if (arguments.shuffle && source_.has_random_access()) {
      order_.emplace(source_.size(), Key(arguments.seed).fold(0));
    } else if (arguments.shuffle) {
      complain("warning",
               fmt::format("this source has no random access, so it is shuffled through a "
                           "buffer of {}. Convert it twice for a whole shuffle.",
                           counted(kShuffleBuffer, "sample")));
      pipe_ = source_.shuffle(kShuffleBuffer);
    }
    if (size_) {
      dealing_.emplace(*size_, Key(arguments.seed).fold(1));
    }
  }

  Report run() {
    Job job = this->job();
    if (labels_ && replayable_) {
      check_labels();
    }
    const Destination destination(arguments_.destination, job);
    if (destination.is_whole()) {
      Report report = arguments_.dry_run
                          ? report_on({}, "Would write", 0)
                          : report_on(join_parts(arguments_.destination), "Already wrote", 0);
      report.text = arguments_.dry_run ? "Nothing is left to write.\n" : report.text;
      return report;
    }
    WriterOptions options = arguments_.writer;
    options.classes = labels_ && labels_->has_label() ? labels_->classes() : source_.classes();
    series_.reserve(job.splits.size());
    for (std::size_t split = 0; split < job.splits.size(); ++split) {
      series_.emplace_back(destination.place(split), options, arguments_.dry_run);
    }
    const double seconds = write_all();

    Totals totals;
    for (std::size_t split = 0; split < series_.size(); ++split) {
      series_[split].finish();
      totals[job.splits[split]] = series_[split].done();
    }
    if (arguments_.parts == 1 && !arguments_.dry_run) {
      join_parts(arguments_.destination);
    }
    Report report = report_on(totals, arguments_.dry_run ? "Would write" : "Wrote", seconds);
    if (arguments_.parts > 1) {
      report.text += fmt::format("Once all {} parts are written, run: headrace join {}\n",
                                 arguments_.parts, quote(public_name(arguments_.destination)));
    }
    return report;
  }

 private:
  /// What a worker made of one sample.
  struct Prepared {
    std::size_t split = 0;
    std::uint64_t position = 0;
    /// Whether an earlier run stored it, so that only its hash is wanted.
    bool done = false;
    Record record;
    std::optional<ContentHash> hash;
    std::optional<std::uint64_t> row;
    std::size_t images = 0;
    std::string fault;
    std::string name;
  };

  Report report_on(const Totals& totals, const std::string& verb, double seconds) const {
    Report report = report_of(totals, arguments_.destination, verb);
    report.facts.emplace_back("errors", faults_.list());
    report.facts.emplace_back("seconds", seconds);
    report.text = (faults_.count() > 0 ? "Skipped:\n" : "") + faults_.text() + report.text;
    return report;
  }

  Job job() const {
    const ConvertArguments& given = arguments_;
    Job job{.part = given.part,
            .parts = given.parts,
            .resume = given.resume,
            .overwrite = given.writer.overwrite,
            .dry = given.dry_run};
    std::string source;
    for (const Stage* stage :
         replayable_ ? stages_of(*source_.stage()) : std::vector<const Stage*>()) {
      source += (source.empty() ? "" : ".") + stage->identity();
    }
    std::string splits;
    job.splits.resize(given.splits.empty() ? 1 : 0);
    for (const auto& [name, share] : given.splits) {
      job.splits.push_back(name);
      splits += fmt::format("{}{}={}", splits.empty() ? "" : ",", name, share);
    }
    const auto flag = [](bool on) { return on ? "on" : "off"; };
    job.settings = {
        {"the source", source},
        {"--format", fmt::format("{} {}", name_of(given.writer.format),
                                 given.images.format ? name_of(*given.images.format) : "")},
        {"--shard-size", std::to_string(given.writer.shard_size)},
        {"--shard-samples", std::to_string(given.writer.shard_samples)},
        {"--shuffle", flag(given.shuffle)},
        {"--seed", std::to_string(given.seed)},
        {"--split", splits},
        {"--labels",
         labels_ ? labels_->identity() + " " + given.labels_on + " " + given.label_column : ""},
        {"--select", fmt::format("{}", fmt::join(given.select, ","))},
        {"the way it is read", reading_options(input_.options)},
        {"--resize", std::to_string(given.images.edge)},
        {"--quality", given.images.quality ? std::to_string(*given.images.quality) : ""},
        {"--dedup", flag(given.dedup)}};
    return job;
  }

  /// Joins the table by names alone, so that a mismatch is found before anything is written.
  void check_labels() {
    std::uint64_t unread = 0;
    Progress progress("Matching labels", size_);
    sweep(*source_.stage(), {.threads = input_.threads, .reads = false}, [&](const Visit& visit) {
      Value sample;
      if (!fault_of([&] { sample = visit.sample(); }).empty()) {
        return Visited{[&] { ++unread; }};
      }
      std::string key = key_of(sample, visit.index());
      const std::uint64_t row = labels_->row_of(origin_of(sample, key), key);
      return Visited{[&, row, key = std::move(key)] {
        labels_->use(row, key);
        progress.advance();
      }};
    });
    labels_->check_all_used(unread);
  }

  /// Exact shares where the size is known, and otherwise a draw for each sample.
  std::size_t split_of(std::uint64_t index) const {
    if (arguments_.splits.size() < 2) {
      return 0;
    }
    const double place = dealing_ && index < size_.value_or(0)
                             ? (static_cast<double>((*dealing_)[index]) + 0.5) /
                                   static_cast<double>(size_.value_or(0))
                             : Rng(Key(arguments_.seed).fold(2).fold(index)).uniform();
    std::size_t split = 0;
    for (double end = arguments_.splits[0].second;
         place >= end && split + 1 < arguments_.splits.size();) {
      end += arguments_.splits[++split].second;
    }
    return split;
  }

  double write_all() {
    // Where the size is unknown, the parts take turns instead of ranges.
    const auto boundary = [&](std::uint64_t part) {
      const std::uint64_t size = size_.value_or(0);
      return size / arguments_.parts * part + std::min(part, size % arguments_.parts);
    };
    SweepOptions options{.threads = input_.threads,
                         .first = boundary(arguments_.part),
                         .end = size_ && arguments_.part + 1 < arguments_.parts
                                    ? boundary(arguments_.part + 1)
                                    : UINT64_MAX,
                         .epoch = Key(arguments_.seed)};
    std::vector<std::uint64_t> next;
    next.reserve(series_.size());
    for (const Series& series : series_) {
      next.push_back(series.done().next);
    }
    if (!arguments_.dedup) {
      options.first = std::max(options.first, std::ranges::min(next));
    }
    if (order_) {
      options.order = [&order = *order_](std::uint64_t position) { return order[position]; };
    }
    const std::uint64_t end = std::min(options.end, size_.value_or(0));
    Progress progress("Converting",
                      size_ ? std::optional(end - std::min(end, options.first)) : std::nullopt);
    sweep(*pipe_.stage(), options, [&](const Visit& visit) {
      auto prepared =
          std::make_shared<Prepared>(Prepared{split_of(visit.index()), visit.position()});
      prepared->done = visit.position() < next[prepared->split];
      if ((prepared->done && !arguments_.dedup) ||
          (!size_ && visit.position() % arguments_.parts != arguments_.part)) {
        return Visited{[&] { progress.advance(); }};
      }
      std::uint64_t bytes = 0;
      prepared->fault = fault_of([&] { prepare(visit, *prepared, bytes); });
      prepared->name = prepared->fault.empty() ? "" : visit.name();
      return Visited{[&, prepared] {
                       store(*prepared);
                       progress.advance();
                     },
                     bytes};
    });
    if (labels_ && !replayable_) {
      labels_->check_all_used(faults_.count());
    }
    return progress.seconds();
  }

  void prepare(const Visit& visit, Prepared& prepared, std::uint64_t& bytes) const {
    Value sample = visit.sample();
    std::string key = key_of(sample, visit.index());
    std::string origin = origin_of(sample, key);
    if (arguments_.writer.overwrite &&
        (source_.format() == "manifest" || source_.format() == "coco")) {
      // A table may name files anywhere, and those in the destination are about to be removed.
      for (const auto& [field, value] : sample.fields()) {
        if (const std::optional<File> file = file_in(value, ""); file && !file->path.empty()) {
          check_apart({file->path}, arguments_.destination);
        }
      }
    }
    if (labels_) {
      const std::uint64_t row = labels_->row_of(origin, key);
      labels_->apply(row, sample);
      prepared.row = row;
    }
    const ShardFormat format = arguments_.writer.format;
    prepared.record =
        record_of(stored_fields(std::move(sample), source_.format(), format, arguments_.select),
                  std::move(key), format);
    prepared.record.origin = std::move(origin);
    for (const auto& [field, value] : prepared.record.fields) {
      bytes += size_of_field(value);
    }
    if (arguments_.dedup) {
      prepared.hash = hash_of(prepared.record);
    }
    if (arguments_.images.is_wanted() && !prepared.done) {
      prepared.images = reencode_images(prepared.record, arguments_.images);
    }
  }

  void store(Prepared& prepared) {
    const bool duplicate = prepared.hash && !seen_.insert(*prepared.hash).second;
    if (prepared.done) {
      return;
    }
    if (labels_ && prepared.row && !replayable_) {
      labels_->use(*prepared.row, prepared.record.key);
    }
    const bool annotated =
        prepared.images > 1 || (prepared.images > 0 && source_.format() == "coco");
    if (annotated && !std::exchange(warned_, true)) {
      complain("warning",
               "every image is encoded as a photograph, masks too, and boxes are not moved or "
               "scaled with it.");
    }
    Series& series = series_[prepared.split];
    if (duplicate) {
      series.count_duplicate();
    } else if (prepared.fault.empty()) {
      series.add(std::move(prepared.record), prepared.position);
    } else if (arguments_.skip_errors) {
      series.count_skipped();
      faults_.add(prepared.name, prepared.fault);
    } else {
      throw DataError(fmt::format("{}: {}\nTo go on without such samples, add {}--on-error skip.",
                                  printable(prepared.name), prepared.fault,
                                  replayable_ && !arguments_.dry_run ? "--resume " : ""));
    }
  }

  const Input& input_;
  const ConvertArguments& arguments_;
  datasets::Dataset source_;
  Pipe pipe_;
  bool replayable_ = true;
  bool warned_ = false;
  std::optional<std::uint64_t> size_;
  std::optional<Permutation> order_;
  std::optional<Permutation> dealing_;
  std::optional<Labels> labels_;
  std::vector<Series> series_;
  std::set<ContentHash> seen_;
  Faults faults_{kFaultsShown};
};

}  // namespace

Report convert(const Input& input, const ConvertArguments& arguments) {
  if (arguments.parts > 1 && (arguments.dedup || arguments.writer.format == ShardFormat::folder)) {
    throw std::invalid_argument(
        "--part cannot go with --dedup or --format folder, which must see every sample");
  }
  check_apart(input.paths, arguments.destination);
  if (!arguments.labels.empty()) {
    check_apart({arguments.labels}, arguments.destination);
  }
  return Conversion(input, arguments).run();
}

}  // namespace hr::cli
