/// `headrace inspect`.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "cli/samples.h"
#include "cli/sweep.h"
#include "cli/terminal.h"
#include "datapipes/codecs/image_header.h"
#include "datapipes/storage/access.h"
#include "datapipes/writers/record.h"

namespace hr::cli {
namespace {

struct FieldFacts {
  std::string name;
  std::string type;
  std::uint64_t bytes = 0;
  /// "3x375x500", of an image.
  std::string shape;
};

/// Counts what it is given. Past a bound on how many differ, new ones count as one.
class Histogram {
 public:
  void add(const std::string& item) {
    ++counts_[counts_.size() < kMostKinds || counts_.contains(item) ? item : "(others)"];
  }

  std::vector<std::pair<std::string, std::uint64_t>> commonest_first() const {
    std::vector<std::pair<std::string, std::uint64_t>> rows(counts_.begin(), counts_.end());
    std::ranges::stable_sort(rows,
                             [](const auto& a, const auto& b) { return a.second > b.second; });
    return rows;
  }

  Value facts() const {
    const auto rows = commonest_first();
    return Dict(rows.begin(), rows.end());
  }

  std::string text(std::string_view title) const {
    constexpr std::size_t kShown = 12;
    constexpr std::uint64_t kBar = 30;
    const auto rows = commonest_first();
    std::string text =
        rows.empty() ? "" : fmt::format("\n{} ({}):\n", title, with_commas(rows.size()));
    for (std::size_t i = 0; i < std::min(rows.size(), kShown); ++i) {
      const auto& [item, count] = rows[i];
      text +=
          fmt::format("  {:<24} {:>11}  {}\n", printable(item.substr(0, 60)), with_commas(count),
                      std::string(std::max<std::uint64_t>(count * kBar / rows[0].second, 1), '#'));
    }
    if (rows.size() > kShown) {
      text += fmt::format("  and {} more, down to {}\n", with_commas(rows.size() - kShown),
                          counted(rows.back().second, "sample"));
    }
    return text;
  }

 private:
  static constexpr std::size_t kMostKinds = 100'000;
  std::map<std::string, std::uint64_t> counts_;
};

struct FieldTotals {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::uint64_t least = UINT64_MAX;
  std::uint64_t most = 0;
  Histogram types;
};

std::string type_of(const Value& value) {
  constexpr std::array kNames = {"none",   "bool", "int",  "float", "str",   "bytes",
                                 "tensor", "list", "list", "dict",  "object"};
  return value.kind() == Value::Kind::tensor
             ? fmt::format("{} tensor", name_of(value.as_tensor().dtype()))
             : kNames.at(static_cast<std::size_t>(value.kind()));
}

image::Header header_of(const FileReader& reader, const Buffer& head) {
  const std::string name = reader.file().full_name();
  try {
    return image::read_header(head.span(), name);
  } catch (const DataError&) {
    // Metadata can push the header far in, and a TIFF's may be at the end.
    return image::read_header(reader.read_at(0, reader.size()).span(), name);
  }
}

FieldFacts facts_of(const Value& sample, const std::string& field, const Value& value) {
  const std::optional<File> file = file_of(sample, field, value);
  if (!file) {
    return {field, type_of(value), size_of_field(value)};
  }
  const FileReader reader(*file);
  const Buffer head = reader.read_at(0, kRecognizeBytes);
  const std::optional<MediaFormat> format = recognize(head.span());
  FieldFacts facts{field, std::string(format ? name_of(*format) : "bytes"), reader.size()};
  if (is_image_field(field, File::holding(head, field))) {
    const image::Header header = header_of(reader, head);
    facts.shape = fmt::format("{}x{}x{}", header.channels, header.size.height, header.size.width);
  }
  return facts;
}

class Inspection {
 public:
  void add(const std::vector<FieldFacts>& sample, const std::optional<std::string>& label) {
    for (const FieldFacts& field : sample) {
      FieldTotals& totals = fields_[field.name];
      ++totals.count;
      totals.bytes += field.bytes;
      totals.least = std::min(totals.least, field.bytes);
      totals.most = std::max(totals.most, field.bytes);
      totals.types.add(field.type);
      bytes_ += field.bytes;
      if (!field.shape.empty()) {
        shapes_.add(field.shape);
      }
    }
    if (label) {
      classes_.add(*label);
    }
  }

  void add_to(Report& report) const {
    report.text += fmt::format("size      {}\n\n{:<18} {:>11} {:>10} {:>10} {:>10}  type\n",
                               size_text(bytes_), "field", "samples", "least", "mean", "most");
    Dict fields;
    for (const auto& [name, totals] : fields_) {
      fields.emplace_back(name, Dict{{"samples", totals.count},
                                     {"bytes", totals.bytes},
                                     {"min_bytes", totals.least},
                                     {"max_bytes", totals.most},
                                     {"types", totals.types.facts()}});
      std::vector<std::string> types;
      for (const auto& [type, count] : totals.types.commonest_first()) {
        types.push_back(count == totals.count ? type
                                              : fmt::format("{} {}", with_commas(count), type));
      }
      report.text += fmt::format("{:<18} {:>11} {:>10} {:>10} {:>10}  {}\n", printable(name),
                                 with_commas(totals.count), size_text(totals.least),
                                 size_text(totals.bytes / totals.count), size_text(totals.most),
                                 fmt::join(types, ", "));
    }
    report.facts.insert(report.facts.end(), {{"bytes", bytes_},
                                             {"fields", std::move(fields)},
                                             {"classes", classes_.facts()},
                                             {"image_shapes", shapes_.facts()}});
    report.text += classes_.text("classes") + shapes_.text("image shapes");
  }

 private:
  std::uint64_t bytes_ = 0;
  std::map<std::string, FieldTotals> fields_;
  Histogram classes_;
  Histogram shapes_;
};

}  // namespace

Report inspect(const Input& input, std::optional<std::uint64_t> most) {
  const datasets::Dataset dataset = open_input(input);
  const std::vector<std::string> classes = dataset.classes();
  const std::optional<std::uint64_t> length = length_of(*dataset.stage());
  SweepOptions options{.threads = input.threads, .end = most.value_or(UINT64_MAX)};
  if (dataset.has_random_access() && options.end < dataset.size()) {
    // Evenly spread, since datasets are often sorted by class.
    options.order = [size = dataset.size(), count = options.end](std::uint64_t position) {
      return position * (size / count) + std::min(position, size % count);
    };
  }
  Inspection inspection;
  Faults faults(20);
  std::uint64_t seen = 0;
  Progress progress("Inspecting", length ? std::optional(std::min(*length, options.end)) : most);
  sweep(*dataset.stage(), options, [&](const Visit& visit) {
    std::vector<FieldFacts> facts;
    std::optional<std::string> label;
    const std::string fault = fault_of([&] {
      const Value sample = visit.sample();
      label = class_of(sample, classes);
      for (const auto& [field, value] : sample.fields()) {
        if (!is_bookkeeping(field)) {
          facts.push_back(facts_of(sample, field, value));
        }
      }
    });
    return Visited{[&, facts, label, fault, name = fault.empty() ? "" : visit.name()] {
      fault.empty() ? inspection.add(facts, label) : faults.add(name, fault);
      ++seen;
      progress.advance();
    }};
  });

  const std::optional<std::uint64_t> samples = length || seen == options.end ? length : seen;
  Report report{{{"format", dataset.format()},
                 {"samples", samples ? Value(*samples) : Value()},
                 {"inspected", seen},
                 {"random_access", dataset.has_random_access()},
                 {"bad", faults.count()},
                 {"errors", faults.list()}}};
  report.text =
      fmt::format("format    {}, {}\nsamples   {}{}\n", dataset.format(),
                  dataset.has_random_access() ? "random access" : "a stream",
                  samples ? with_commas(*samples) : "not counted",
                  samples == seen ? "" : fmt::format("; what follows is of {}", with_commas(seen)));
  inspection.add_to(report);
  if (faults.count() > 0) {
    report.text += fmt::format("\n{} could not be read:\n{}", counted(faults.count(), "sample"),
                               faults.text());
  }
  return report;
}

}  // namespace hr::cli
