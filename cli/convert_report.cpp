#include "cli/convert_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "base/url.h"
#include "cli/terminal.h"
#include "datapipes/storage/path.h"
#include "datapipes/transforms/image.h"

namespace hr::cli {

Report report_of(const Totals& totals, const std::string& destination, const std::string& verb) {
  Report report;
  Outcomes all;
  Manifest whole;
  Dict splits;
  for (const auto& [split, total] : totals) {
    all += total.outcomes;
    append_manifest(whole, total.manifest);
    std::uint64_t bytes = 0;
    for (const Manifest::Shard& shard : total.manifest.shards) {
      bytes += shard.size;
    }
    const std::string folder =
        public_name(split.empty() ? destination : join_path(destination, split));
    const std::string shards =
        total.manifest.format == "folder"
            ? ""
            : fmt::format(" in {} ({})", counted(total.manifest.shards.size(), "shard"),
                          size_text(bytes));
    report.text += fmt::format("{} {}{} to {}.\n", verb, counted(total.outcomes.written, "sample"),
                               shards, quote(folder));
    if (!split.empty()) {
      splits.emplace_back(split, total.outcomes.written);
    }
  }
  report.facts = {{"destination", public_name(destination)},
                  {"read", all.read()},
                  {"written", all.written},
                  {"skipped", all.skipped},
                  {"duplicates", all.duplicates},
                  {"renamed", all.renamed},
                  {"shards", whole.shards.size()},
                  {"fields", List(whole.fields.begin(), whole.fields.end())},
                  {"splits", std::move(splits)}};
  report.text += fmt::format("{} read = {} written + {} skipped + {} duplicates. Fields: {}.\n",
                             with_commas(all.read()), with_commas(all.written),
                             with_commas(all.skipped), with_commas(all.duplicates),
                             printable(fmt::format("{}", fmt::join(whole.fields, ", "))));
  if (all.renamed > 0) {
    report.text += fmt::format("{} had to be rewritten, as 'a.b' is to 'a%2Eb'.\n",
                               counted(all.renamed, "key"));
  }
  std::erase_if(whole.fields, [](const std::string& field) { return !is_image_extension(field); });
  if (whole.fields.size() > 1) {
    report.text += fmt::format("Images are of several formats. Read any as rename(image=\"{}\").\n",
                               fmt::join(whole.fields, ";"));
  }
  return report;
}

Report join(const std::string& destination) {
  return report_of(join_parts(destination), destination, "Wrote");
}

}  // namespace hr::cli
