#include "datapipes/formats/folders/labelled_files.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/cancellation.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/recycling.h"
#include "base/text.h"
#include "datapipes/scans/bytes.h"
#include "datapipes/scans/cache_entry.h"
#include "datapipes/scans/identity.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

StringTable table_of(std::size_t count, const std::function<std::string_view(std::size_t)>& text) {
  return StringTable::of([&](const StringTable::Add& add) {
    for (std::size_t i = 0; i < count; ++i) {
      add(text(i), {});
    }
  });
}

}  // namespace

LabelledFiles::LabelledFiles(Root root, std::vector<Class> classes)
    : root_(std::move(root)), classes_(std::move(classes)) {
  for (const Class& one : classes_) {
    starts_.push_back(starts_.back() + one.files.names.size());
  }
}

LabelledFiles LabelledFiles::at(const StringList& paths, std::vector<std::int64_t> labels,
                                const LabelledFiles* origin) {
  std::string prefix = origin == nullptr ? "" : join_path(origin->root(), "");
  bool same = origin != nullptr && origin->size() == paths.size();
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (!paths[i].starts_with(prefix)) {
      prefix.clear();
    }
    same = same && labels[i] == origin->label(i) && paths[i] == origin->path(i);
  }
  if (same) {
    return *origin;
  }
  Class all;
  all.files.names =
      table_of(paths.size(), [&](std::size_t i) { return paths[i].substr(prefix.size()); });
  if (is_url(prefix)) {
    std::unordered_map<std::string, std::string_view> statuses;
    for (std::size_t i = 0; i < origin->size(); ++i) {
      statuses.emplace(origin->name(i), origin->status(i));
    }
    all.files.statuses = table_of(
        paths.size(), [&](std::size_t i) { return statuses[std::string(all.files.names[i])]; });
  }
  LabelledFiles files(prefix.empty() ? Root() : origin->root_, {all});
  files.labels_ = std::move(labels);
  files.edited_ = true;
  return files;
}

LabelledFiles LabelledFiles::filtered(const std::function<bool(const std::string&)>& keep) const {
  std::vector<Class> classes = classes_;
  std::size_t index = 0;
  for (Class& one : classes) {
    std::vector<std::size_t> kept;
    for (std::size_t i = 0; i < one.files.names.size(); ++i) {
      check_cancelled();
      if (keep(path(index++))) {
        kept.push_back(i);
      }
    }
    for (StringTable* table : {&one.files.names, &one.files.statuses}) {
      *table = table_of(std::min(kept.size(), table->size()),
                        [&](std::size_t i) { return (*table)[kept[i]]; });
    }
  }
  LabelledFiles files(root_, std::move(classes));
  files.edited_ = true;
  return files;
}

std::size_t LabelledFiles::class_of(std::size_t index) const {
  if (index >= size()) {
    throw std::out_of_range("index " + std::to_string(index) + " is out of range for " +
                            std::to_string(size()) + " samples");
  }
  return static_cast<std::size_t>(std::ranges::upper_bound(starts_, index) - starts_.begin()) - 1;
}

std::string LabelledFiles::name(std::size_t index) const {
  const std::size_t number = class_of(index);
  return join_path(classes_[number].folder, classes_[number].files.names[index - starts_[number]]);
}

std::string LabelledFiles::path(std::size_t index) const {
  std::string relative = name(index);
  std::string whole = join_path(root_.path, relative);
  recycle(relative);
  return whole;
}

std::int64_t LabelledFiles::label(std::size_t index) const {
  return labels_.empty() ? classes_[class_of(index)].label : labels_.at(index);
}

std::string_view LabelledFiles::status(std::size_t index) const {
  const std::size_t number = class_of(index);
  const StringTable& statuses = classes_[number].files.statuses;
  return statuses.size() == 0 ? "" : statuses[index - starts_[number]];
}

File LabelledFiles::file(std::size_t index) const {
  if (root_.inside.archive != nullptr) {
    return root_.inside.archive->member(join_path(root_.inside.folder, name(index)));
  }
  if (root_.path.empty()) {
    return file_at(path(index));
  }
  std::string whole = path(index);
  File file = File::at(whole);
  recycle(whole);
  if (ByteReader known(status(index)); !known.rest().empty()) {
    file.size = known.varint();
    file.version = known.rest();
  }
  return file;
}

std::vector<std::uint64_t> LabelledFiles::sizes() const {
  const bool on_disk = root_.inside.archive == nullptr && !root_.path.empty() && !is_url(root());
  if (on_disk) {
    return sizes_of_files(size(), [&](std::size_t i) { return path(i); });
  }
  std::vector<std::uint64_t> sizes(size());
  std::vector<std::size_t> unknown;
  for (std::size_t i = 0; i < size(); ++i) {
    check_cancelled();
    const File found = file(i);
    if (!found.path.empty() && !found.size) {
      unknown.push_back(i);
    }
    sizes[i] =
        found.packing ? found.packing->unpacked_size : found.size.value_or(found.carried.size());
  }
  const std::vector<std::uint64_t> asked =
      sizes_of_files(unknown.size(), [&](std::size_t i) { return path(unknown[i]); });
  for (std::size_t i = 0; i < unknown.size(); ++i) {
    sizes[unknown[i]] = asked[i];
  }
  return sizes;
}

std::string LabelledFiles::identity() const {
  Digest choice;
  if (edited_) {
    for (const Class& one : classes_) {
      choice.add(one.files.names.bytes());
    }
  }
  const CacheEntry entry({"class-sizes-1", root_.place, choice.hex()});
  const bool cacheable = !root_.place.empty();
  if (const std::optional<Buffer> text = cacheable ? entry.load(root_.state) : std::nullopt) {
    return std::string(text->view());
  }
  std::string text = identity_of_files(sizes(), [&](std::size_t i) { return name(i); });
  if (cacheable) {
    entry.store(root_.state, {text});
  }
  return text;
}

std::string LabelledFiles::save() const {
  std::string header;
  for (const std::string* text : {&root_.path, &root_.place, &root_.state, &root_.inside.folder}) {
    put_text(header, *text);
  }
  const ArchiveListing* archive = root_.inside.archive.get();
  put_text(header, archive == nullptr ? "" : archive->path());
  if (archive != nullptr) {
    put_text(header, archive->options().encoding);
    put_varint(header, archive->options().allow_missing_end ? 1 : 0);
    put_text(header, archive->state());
  }
  put_varint(header, edited_ ? 1 : 0);
  put_varint(header, labels_.size());
  for (const std::int64_t label : labels_) {
    put_varint(header, static_cast<std::uint64_t>(label));
  }
  put_varint(header, classes_.size());
  for (const Class& one : classes_) {
    put_text(header, one.folder);
    put_varint(header, static_cast<std::uint64_t>(one.label));
  }
  for (const Class& one : classes_) {
    header.append(one.files.names.bytes()).append(one.files.statuses.bytes());
  }
  return header;
}

LabelledFiles LabelledFiles::load(Buffer bytes) {
  ByteReader reader(bytes.view());
  Root root;
  for (std::string* text : {&root.path, &root.place, &root.state, &root.inside.folder}) {
    *text = reader.text();
  }
  if (const std::string archive(reader.text()); !archive.empty()) {
    const ArchiveOptions options{.encoding = std::string(reader.text()),
                                 .allow_missing_end = reader.varint() != 0};
    root.inside.archive = ArchiveListing::of(archive, options);
    // A local one may have been copied or touched since, and is read by name as a folder is.
    if (reader.text() != root.inside.archive->state() && is_url(archive)) {
      throw NetworkError(quote(public_name(archive)) +
                         " changed after it was scanned. Open it again.");
    }
  }
  const bool edited = reader.varint() != 0;
  std::vector<std::int64_t> labels;
  for (std::uint64_t left = reader.varint(); left > 0; --left) {
    labels.push_back(static_cast<std::int64_t>(reader.varint()));
  }
  std::vector<Class> classes;
  for (std::uint64_t left = reader.varint(); left > 0; --left) {
    classes.push_back({std::string(reader.text()), static_cast<std::int64_t>(reader.varint())});
  }
  bytes = bytes.slice(bytes.size() - reader.rest().size(), reader.rest().size());
  for (Class& one : classes) {
    one.files = {StringTable::take(bytes), StringTable::take(bytes)};
    if (one.files.statuses.size() != 0 && one.files.statuses.size() != one.files.names.size()) {
      throw Malformed();
    }
  }
  LabelledFiles files(std::move(root), std::move(classes));
  files.labels_ = std::move(labels);
  files.edited_ = edited;
  return files;
}

}  // namespace hr
