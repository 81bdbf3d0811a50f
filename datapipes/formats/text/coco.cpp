#include "datapipes/formats/text/coco.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/text.h"
#include "datapipes/codecs/json.h"
#include "datapipes/formats/file_names.h"
#include "datapipes/formats/text/json_rows.h"
#include "datapipes/scans/identity.h"
#include "datapipes/scans/scan_cache.h"
#include "datapipes/seeking/keeper.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/path.h"
#include "datapipes/transforms/image.h"

namespace hr {
namespace {

// Note [The COCO index]
// An item is the text of an image, an annotation or a category. Each image is followed by its
// annotations, and the categories come last. The index is 64-bit numbers: the count of images; the
// number of each image's item, and of the first category's; then each item's offset and length.

class JsonValues final : public Syntax {
 public:
  std::string name() const override { return "JSON values"; }
  Cut cut(std::string_view text, bool last) const override { return cut_json_value(text, last); }
  Value parse(std::string_view row, std::size_t /*file*/) const override { return parse_json(row); }
};

/// Some tools write the id 12 as 12.0.
std::optional<std::int64_t> whole_number(const Value& id) {
  if (id.kind() == Value::Kind::integer) {
    return id.as_int();
  }
  const bool whole = id.kind() == Value::Kind::real && std::abs(id.as_double()) < 0x1p53 &&
                     std::trunc(id.as_double()) == id.as_double();
  return whole ? std::optional(static_cast<std::int64_t>(id.as_double())) : std::nullopt;
}

struct Item {
  /// Of the image. One that is a string stands as the number of its first mention.
  std::int64_t id = 0;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
};

class Scanner {
 public:
  Scanner(const File& text, const std::string& path) : reader_(open_stream(text), path, syntax_) {}

  Buffer scan() && {
    bool has_images = false;
    each('{', '}', [&] {
      const std::string key(value().text);
      pass(':');
      has_images = has_images || key == "\"images\"";
      if (key == "\"images\"") {
        read(images_, {"id", "file_name"});
      } else if (key == "\"annotations\"") {
        read(annotations_, {"image_id"});
      } else if (key == "\"categories\"") {
        read(categories_, {"id", "name"});
      } else {
        value();
      }
    });
    if (reader_.peek() != '\0') {
      throw_at(reader_.path(), reader_.place(), "has more text after the end of its JSON object.");
    }
    if (!has_images) {
      throw DataError(quote(reader_.path()) + " is not a COCO file: it has no list of 'images'.");
    }
    return index();
  }

 private:
  void pass(char expected) {
    const char found = reader_.peek();
    if (found != expected) {
      throw_at(reader_.path(), reader_.place(),
               fmt::format("has {} where a COCO file has '{}'.",
                           found == '\0' ? "its end" : quote({&found, 1}), expected));
    }
    reader_.take();
  }

  Row value() {
    if (const char first = reader_.peek(); first == '}' || first == ']' || first == ',') {
      throw_at(reader_.path(), reader_.place(), "lacks a value, or has a comma too many.");
    }
    const std::optional<Row> row = reader_.next();
    if (!row) {
      throw_at(reader_.path(), reader_.place(), "is where its JSON is cut short.");
    }
    return *row;
  }

  template <class Body>
  void each(char open, char close, const Body& body) {
    pass(open);
    for (bool first = true; reader_.peek() != close; first = false) {
      if (!first) {
        pass(',');
      }
      body();
    }
    reader_.take();
  }

  /// Each item needs all of `fields`, the first of which is an id.
  void read(std::vector<Item>& items, const std::vector<std::string>& fields) {
    each('[', ']', [&] {
      const Row row = value();
      try {
        const Value item = parse_json(row.text, fields);
        for (const std::string& field : fields) {
          const Value* part = item.kind() == Value::Kind::dict ? item.find(field) : nullptr;
          const bool is_id = &field == fields.data();
          if (part == nullptr ||
              (part->kind() != Value::Kind::string && !(is_id && whole_number(*part)))) {
            throw DataError(fmt::format("starts an item that lacks {} as {}.",
                                        is_id ? "an int or a str" : "a str", quote(field)));
          }
        }
        items.push_back({&items == &categories_ ? 0 : number_of(item[fields[0]]), row.place.offset,
                         row.text.size()});
      } catch (const DataError& error) {
        throw_at(reader_.path(), row.place, error.what());
      }
    });
  }

  std::int64_t number_of(const Value& id) {
    const bool named = id.kind() == Value::Kind::string;
    if (named_.value_or(named) != named) {
      throw DataError("has an image's id of another type than the ids before it.");
    }
    named_ = named;
    return named ? names_.try_emplace(id.as_string(), names_.size()).first->second
                 : *whole_number(id);
  }

  void sort(std::vector<Item>& items) const {
    if (!names_.empty()) {
      std::vector<std::int64_t> ranks(names_.size());
      std::int64_t rank = 0;
      for (const auto& [name, number] : names_) {
        ranks[static_cast<std::size_t>(number)] = rank++;
      }
      for (Item& item : items) {
        item.id = ranks[static_cast<std::size_t>(item.id)];
      }
    }
    std::ranges::stable_sort(items, {}, &Item::id);
  }

  Buffer index() {
    sort(images_);
    sort(annotations_);
    // As in pycocotools, the last of several images with one id counts.
    const auto kept = std::unique(images_.rbegin(), images_.rend(),
                                  [](const Item& a, const Item& b) { return a.id == b.id; });
    images_.erase(images_.begin(), kept.base());
    auto index = std::make_shared<std::vector<std::uint64_t>>(images_.size() + 2, images_.size());
    index->reserve(index->size() + 2 * (images_.size() + annotations_.size() + categories_.size()));
    std::uint64_t count = 0;
    const auto add = [&](const Item& item) {
      index->push_back(item.offset);
      index->push_back(item.length);
      ++count;
    };
    for (std::size_t i = 0; i < images_.size(); ++i) {
      (*index)[1 + i] = count;
      add(images_[i]);
      std::ranges::for_each(std::ranges::equal_range(annotations_, images_[i].id, {}, &Item::id),
                            add);
    }
    (*index)[1 + images_.size()] = count;
    std::ranges::for_each(categories_, add);
    return {index, {reinterpret_cast<const std::uint8_t*>(index->data()), 8 * index->size()}};
  }

  JsonValues syntax_;
  RowReader reader_;
  std::vector<Item> images_;
  std::vector<Item> annotations_;
  std::vector<Item> categories_;
  std::optional<bool> named_;
  std::map<std::string, std::int64_t> names_;
};

File text_of(const File& file, const std::string& encoding) {
  std::optional<File> text = file.path.empty() ? std::nullopt : text_in_place(file.path, encoding);
  return text ? std::move(*text) : whole_text(file, encoding);
}

class CocoImages final : public MapPipe, public HasClasses {
 public:
  CocoImages(std::shared_ptr<const CocoFile> file, std::string root, bool pairs,
             std::string description)
      : file_(std::move(file)),
        root_(std::move(root)),
        pairs_(pairs),
        description_(std::move(description)) {
    seeking::prepare_to_learn();
  }

  std::string describe() const override { return description_; }
  std::string identity() const override {
    return fmt::format("{} COCO images in {}", with_commas(size()),
                       replayable() ? identity_of_files({file_->path()}) : "a pipe");
  }
  bool replayable() const override { return !is_pipe(file_->path()); }
  std::uint64_t size() const override { return file_->size(); }
  std::map<std::string, std::int64_t> class_to_idx() const override { return file_->categories(); }

  Value get(std::uint64_t index, const Place& /*place*/) const override {
    const Value image = file_->image(index);
    const std::string path = path_of(image);
    if (pairs_) {
      return tuple_of(lazy_image(lazy_bytes(File::at(path)), public_name(path)),
                      file_->annotations(index));
    }
    Dict sample{{"__key__", std::string(without_extension(image["file_name"].as_string()))},
                {"__url__", public_name(root_)},
                {"image", lazy_bytes(File::at(path))},
                {"image_id", image["id"]}};
    sample.emplace_back("annotations", file_->annotations(index));
    return sample;
  }

  void expect(std::uint64_t index, Key /*epoch*/) const override {
    if (const std::string path = is_url(root_) ? path_if_known(index) : ""; !path.empty()) {
      prefetch(File::at(path));
    }
  }

  std::string name(std::uint64_t index, Key /*epoch*/) const override {
    return public_name(path_if_known(index));
  }

 private:
  std::string path_if_known(std::uint64_t index) const {
    try {
      return path_of(file_->image(index));
    } catch (const Error&) {
      return {};
    }
  }

  std::string path_of(const Value& image) const {
    const std::string& name = image["file_name"].as_string();
    return name.starts_with('/') && !is_url(root_) ? name : join_path(root_, name);
  }

  std::shared_ptr<const CocoFile> file_;
  std::string root_;
  bool pairs_;
  std::string description_;
};

std::string find_images(const CocoFile& file) {
  std::string folder(folder_of(file.path()));
  if (file.size() == 0) {
    return folder;
  }
  const bool climbs = folder.empty() || base_name(folder).starts_with('.');
  const std::string above = climbs ? join_path(folder, "..") : std::string(folder_of(folder));
  // "annotations/instances_val2017.json" describes "val2017".
  std::string_view set = base_name(file.path());
  set = set.substr(0, set.find('.'));
  set.remove_prefix(set.rfind('_') + 1);
  const std::string name = file.image(0)["file_name"].as_string();
  const std::string images_set = join_path("images", set);
  for (const std::string& root :
       {folder, join_path(above, set), join_path(above, images_set), join_path(folder, set),
        join_path(folder, images_set), join_path(folder, "images"), join_path(above, "images"),
        join_path(folder, "data"), above}) {
    if (path_exists(name.starts_with('/') && !is_url(root) ? name : join_path(root, name))) {
      return root;
    }
  }
  throw DataError(
      fmt::format("{} is a COCO file, but its image {} is neither beside it nor in a folder such "
                  "as {}. Give the folder of its images as root.",
                  quote(file.path()), quote(name), quote(join_path(above, set))));
}

bool recognises_coco(const std::string& path, std::string_view bytes) {
  const std::optional<TextHead> head = text_in(bytes);
  const std::size_t start = head ? head->text().find_first_not_of(" \t\r\n") : std::string::npos;
  if (start == std::string::npos || head->text()[start] != '{' ||
      content_extension(path) == "jsonl") {
    return false;
  }
  const std::string_view text = head->text().substr(start);
  const Cut first = cut_json_value(text, false);
  const auto has = [&](std::string_view word) { return text.find(word) != std::string_view::npos; };
  return (first.next == 0 || text.find('{', first.next) == std::string_view::npos) &&
         ((has("\"images\"") && has("\"file_name\"")) ||
          (has("\"annotations\"") && has("\"image_id\"")) ||
          (has("\"categories\"") && has("\"supercategory\"")));
}

StagePtr open_coco(const Source& source) {
  if (source.paths.size() > 1) {
    throw DataError(fmt::format("{} and {} are both COCO files. Open one of them by its own path.",
                                quote(source.paths[0]), quote(source.paths[1])));
  }
  auto file = std::make_shared<CocoFile>(File::at(source.paths.front()), source.options.encoding);
  std::string root = source.options.root.empty() ? find_images(*file) : source.options.root;
  return std::make_shared<CocoImages>(std::move(file), std::move(root), false, source.description);
}

}  // namespace

CocoFile::CocoFile(const File& file, const std::string& encoding)
    : path_(file.path), text_(text_of(file, encoding)) {
  const auto scan = [&] { return Scanner(text_.file(), file.name).scan(); };
  bytes_ = path_.empty() || is_pipe(path_) ? scan() : cached_scan("coco-1-" + encoding, file, scan);
  index_ = {reinterpret_cast<const std::uint64_t*>(bytes_.data()), bytes_.size() / 8};
}

// See Note [The COCO index].
Value CocoFile::item(std::uint64_t number) const {
  const std::uint64_t at = size() + 2 + 2 * number;
  const RangeReader::Lease bytes = text_.read(index_[at], index_[at + 1]);
  try {
    return parse_json(bytes.text());
  } catch (const DataError& error) {
    throw DataError(fmt::format("{} has changed since it was opened: what is at byte {} {}",
                                quote(path_), with_commas(index_[at]), error.what()));
  }
}

Value CocoFile::image(std::uint64_t index) const {
  return item(index_[1 + index]);
}

List CocoFile::ids() const {
  List all;
  all.reserve(size());
  for (std::uint64_t index = 0; index < size(); ++index) {
    all.push_back(image(index)["id"]);
  }
  return all;
}

Value CocoFile::annotations(std::uint64_t index) const {
  List all;
  for (std::uint64_t number = index_[1 + index] + 1; number < index_[2 + index]; ++number) {
    all.push_back(item(number));
  }
  return all;
}

std::map<std::string, std::int64_t> CocoFile::categories() const {
  std::map<std::string, std::int64_t> ids;
  const std::uint64_t end = (index_.size() - size() - 2) / 2;
  for (std::uint64_t number = index_[1 + size()]; number < end; ++number) {
    if (const Value category = item(number); whole_number(category["id"])) {
      ids.emplace(category["name"].as_string(), *whole_number(category["id"]));
    }
  }
  return ids;
}

StagePtr coco_pairs_stage(std::shared_ptr<const CocoFile> file, const std::string& root) {
  std::string description = fmt::format("CocoDetection({}, {})", quote(root), quote(file->path()));
  return std::make_shared<CocoImages>(std::move(file), root, true, std::move(description));
}

const Format kCocoFormat{"coco", recognises_coco, open_coco};

}  // namespace hr
