#include "datapipes/datasets/sources.h"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "base/text.h"
#include "datapipes/datasets/loose_files.h"
#include "datapipes/datasets/recognition.h"
#include "datapipes/formats/records/formats.h"
#include "datapipes/formats/webdataset/format.h"
#include "datapipes/stages/files.h"
#include "value/wire.h"

namespace hr {
namespace {

std::string describe_call(const std::vector<std::string>& paths, const OpenOptions& options) {
  std::string text = "open(" + describe_strings(paths);
  text += options.format.empty() ? "" : ", format=" + quote(options.format);
  text += options.split.empty() ? "" : ", split=" + quote(options.split);
  return text + ")";
}

/// Each name and a zero byte, which no name has.
template <class Names>
std::string packed(const Names& names) {
  std::string bytes;
  for (std::size_t i = 0; i < names.size(); ++i) {
    bytes += names[i];
    bytes += '\0';
  }
  return bytes;
}

template <class Names>
Names unpacked(const Value& value) {
  const std::string& bytes = value.as_string();
  Names names;
  for (std::size_t at = 0; at < bytes.size(); at = bytes.find('\0', at) + 1) {
    names.push_back(bytes.c_str() + at);
  }
  return names;
}

StagePtr stored_files_stage(const Layout& layout, Source source) {
  source.options.last_dot = layout.manifest->last_dot;
  StagePtr stage = grouped_files_stage(source, layout.names);
  if (const std::uint64_t count = as_map(*stage)->size(); count != layout.manifest->samples()) {
    throw DataError(
        fmt::format("{} holds {} samples, but its {} states {}. Files have been added or removed.",
                    quote(source.paths.front()), with_commas(count), kManifestName,
                    with_commas(layout.manifest->samples())));
  }
  return stage;
}

StagePtr stage_of(const FoundDataset& found, const Source& source) {
  const Layout& layout = found.layout;
  if (found.images != nullptr) {
    return labelled_files_stage(found.images, SampleForm::fields, source.description);
  }
  if (layout.format == kLooseFiles) {
    return layout.manifest != nullptr ? stored_files_stage(layout, source)
                                      : grouped_files_stage(source, layout.names, layout.ungrouped);
  }
  if (layout.names != nullptr) {
    return class_files_stage(source, layout.names);
  }
  if (layout.manifest != nullptr && layout.format == kWebDatasetFormat.name) {
    return open_stored_shards(layout.manifest_folder, *layout.manifest, source);
  }
  return format_named(layout.format).open(source);
}

ClassMap classes_of(const Stage& stage, const Layout& layout) {
  if (const auto* labelled = dynamic_cast<const HasClasses*>(&stage)) {
    return labelled->class_to_idx();
  }
  ClassMap classes;
  std::int64_t label = 0;
  for (const std::string& name : layout.classes.empty() ? class_names_of(stage) : layout.classes) {
    classes.emplace(name, label++);
  }
  return classes;
}

}  // namespace

std::string FoundDataset::to_bytes() const {
  return to_wire(list_of(description, layout.format, packed(layout.paths),
                         layout.names ? Value(packed(*layout.names)) : Value(),
                         layout.manifest ? Value(serialize_manifest(*layout.manifest)) : Value(),
                         layout.manifest_folder, packed(layout.classes), layout.split_chosen,
                         layout.head, layout.ungrouped));
}

FoundDataset FoundDataset::from_bytes(std::string_view bytes,
                                      std::shared_ptr<LabelledFiles> images) {
  using Names = std::vector<std::string>;
  const Value parts = from_wire(bytes);
  Layout layout{.format = parts[1].as_string(),
                .paths = unpacked<Names>(parts[2]),
                .manifest_folder = parts[5].as_string(),
                .classes = unpacked<Names>(parts[6]),
                .split_chosen = parts[7].as_bool(),
                .head = parts[8].as_bytes(),
                .ungrouped = parts[9].as_bool()};
  if (!parts[3].is_none()) {
    layout.names = std::make_shared<StringList>(unpacked<StringList>(parts[3]));
  }
  if (!parts[4].is_none()) {
    layout.manifest =
        std::make_shared<Manifest>(parse_manifest(parts[4].as_string(), "A manifest"));
  }
  return {parts[0].as_string(), std::move(layout), std::move(images)};
}

FoundDataset find_dataset(const std::vector<std::string>& paths, const OpenOptions& options) {
  if (paths.empty()) {
    throw std::invalid_argument("datasets.open needs at least one path");
  }
  if (std::set(options.columns.begin(), options.columns.end()).size() < options.columns.size()) {
    throw std::invalid_argument("columns names a field twice");
  }
  FoundDataset found{describe_call(paths, options), find_layout(paths, options)};
  Layout& layout = found.layout;
  if (layout.format == kImageFolder && layout.names == nullptr) {
    const ArchiveOptions archive{options.encoding, options.allow_missing_end};
    const ClassMap classes = find_classes(layout.paths.front(), archive);
    found.images = std::make_shared<LabelledFiles>(
        find_samples(layout.paths.front(), classes, {}, false, archive));
    for (const auto& [name, label] : classes) {
      layout.classes.push_back(name);
    }
  }
  return found;
}

datasets::Dataset dataset_of(const FoundDataset& found, const OpenOptions& options) {
  const Layout& layout = found.layout;
  Source source{layout.paths, options, found.description, layout.head};
  if (layout.split_chosen && layout.format != kNpzFormat.name) {
    source.options.split.clear();
  }
  const Pipe pipe(stage_of(found, source));
  const bool selected = options.columns.empty() || (!is_loose_format(layout.format) &&
                                                    selects_columns(format_named(layout.format)));
  return {selected ? pipe : pipe.select(options.columns), layout.format, layout.paths,
          classes_of(*pipe.stage(), layout)};
}

}  // namespace hr
