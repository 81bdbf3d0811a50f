#include "cli/seek_index.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <iterator>

#include "base/error.h"
#include "base/text.h"
#include "cli/sweep.h"
#include "cli/terminal.h"
#include "datapipes/datasets/sources.h"
#include "datapipes/formats/archives/archive.h"
#include "datapipes/seeking/seek_file.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/output.h"
#include "datapipes/storage/path.h"
#include "datapipes/transforms/image.h"

namespace hr::cli {
namespace {

/// What one index covers: an archive, or the loose images at any depth under a folder.
struct Target {
  std::string path;
  std::vector<std::string> images = {};

  std::string index() const {
    return images.empty() ? seeking::index_of_archive(path) : seeking::index_of_folder(path);
  }
};

bool is_named_as_image(std::string_view name) {
  const std::string extension = extension_of(name);
  return !is_litter(name) && (is_image_extension(extension) || extension == "image");
}

std::vector<Target> find_targets(const std::string& given, const OpenOptions& options) {
  std::vector<Target> targets;
  Target loose{given};
  if (is_folder(given)) {
    for (std::string& path : list_files(given, {}, {.hidden = false})) {
      if (is_named_as_shard(path)) {
        targets.push_back({std::move(path)});
      } else if (is_named_as_image(path)) {
        loose.images.push_back(std::move(path));
      }
    }
  } else if (path_exists(given)) {
    targets.resize(is_named_as_shard(given) ? 1 : 0, {given});
  } else {
    for (const std::string& path : find_dataset({given}, options).layout.paths) {
      if (is_named_as_shard(path)) {
        targets.push_back({path});
      }
    }
  }
  if (!loose.images.empty()) {
    targets.push_back(std::move(loose));
  }
  return targets;
}

struct Walked {
  File file;
  std::uint64_t bytes = 0;
  seeking::ContentKey key = {};
  std::optional<seeking::Entry> entry = {};
  std::string fault = {};
};

/// Walks the images on many threads, and gives them to `take` in order.
void walk_images(const Target& target, const Input& input,
                 const std::function<void(const Walked&)>& take) {
  constexpr std::size_t kMostFiles = 4096;
  constexpr std::size_t kMostCarried = std::size_t{256} << 20;
  std::vector<Walked> group;
  std::size_t carried = 0;
  const auto flush = [&] {
    in_parallel(input.threads, group.size(), [&](std::size_t i) {
      Walked& image = group[i];
      image.fault = fault_of([&] {
        const Buffer bytes = image.file.read();
        image.bytes = bytes.size();
        image.key = seeking::ContentKey::of(bytes.span());
        image.entry = seeking::whole_entry(bytes.span(), image.file.full_name());
      });
    });
    std::ranges::for_each(group, take);
    group.clear();
    carried = 0;
  };
  const auto add = [&](File file) {
    carried += file.carried.size();
    group.push_back({std::move(file)});
    if (group.size() == kMostFiles || carried > kMostCarried) {
      flush();
    }
  };
  for (const std::string& path : target.images) {
    add(File::at(path));
  }
  if (target.images.empty()) {
    const OpenOptions& options = input.options;
    const std::unique_ptr<Archive> members =
        open_archive(File::at(target.path), ArchiveKind::any,
                     {.encoding = options.encoding,
                      .allow_missing_end = options.allow_missing_end,
                      .nested = true});
    while (std::optional<File> member = members->next()) {
      if (is_named_as_image(member->name)) {
        add(std::move(*member));
      }
    }
  }
  flush();
}

/// Whether a decoder would take `found` in place of the right entry.
bool is_forged(const Walked& image, const seeking::Entry& found) {
  image::SeekTable table;
  table.points.resize(found.size() - seeking::entry_words(table));
  return found != *image.entry && seeking::unpack_entry(image.key, found, table);
}

}  // namespace

Report index_for_seeking(const Input& input) {
  std::vector<Target> targets;
  for (const std::string& given : input.paths) {
    if (is_url(given) || is_pipe(given)) {
      throw Error(quote(public_name(given)) +
                  " is not on a local disk, where a seek index has to lie. Its images are indexed "
                  "in memory during the first epoch.");
    }
    std::vector<Target> found = find_targets(given, input.options);
    if (found.empty()) {
      throw Error(quote(given) + " is no folder of images, and no tar or zip.");
    }
    std::ranges::move(found, std::back_inserter(targets));
  }
  std::uint64_t images = 0;
  std::uint64_t indexed = 0;
  std::uint64_t image_bytes = 0;
  std::uint64_t index_bytes = 0;
  List indexes;
  Faults faults(20);
  Progress progress("Indexing images", std::nullopt);
  for (const Target& target : targets) {
    std::optional<seeking::SeekFileWriter> writer;
    walk_images(target, input, [&](const Walked& image) {
      ++images;
      image_bytes += image.bytes;
      if (!image.fault.empty()) {
        faults.add(image.file.full_name(), image.fault);
      } else if (image.entry) {
        (writer ? *writer : writer.emplace(target.index())).add(*image.entry);
        ++indexed;
      }
      progress.advance();
    });
    if (writer) {
      index_bytes += writer->commit();
      indexes.emplace_back(target.index());
    } else {
      remove_file(target.index());
    }
  }
  std::string text = faults.text();
  text += fmt::format("Indexed {} of {}, with {} in {} for {} of images.\n", with_commas(indexed),
                      counted(images, "image"), size_text(index_bytes),
                      counted(indexes.size(), "file"), size_text(image_bytes));
  if (indexed + faults.count() < images) {
    text += "Only baseline JPEGs can be indexed, and not the smallest. Others load as before.\n";
  }
  return {{{"images", images},
           {"indexed", indexed},
           {"image_bytes", image_bytes},
           {"index_bytes", index_bytes},
           {"indexes", std::move(indexes)},
           {"bad", faults.count()},
           {"errors", faults.list()}},
          std::move(text),
          faults.count() == 0};
}

void check_seek_indexes(const Input& input, Faults& faults) {
  const auto check = [&](const Target& target) {
    const auto has_index = [](const std::string& path) {
      return seeking::SeekFile::find(File::at(path)) != nullptr;
    };
    if (target.images.empty() ? !path_exists(target.index())
                              : std::ranges::none_of(target.images, has_index)) {
      return;
    }
    walk_images(target, input, [&](const Walked& image) {
      const auto index = image.entry ? seeking::SeekFile::find(image.file) : nullptr;
      seeking::Entry found(index == nullptr ? 0 : image.entry->size());
      if (index != nullptr && index->load(image.key, found) && is_forged(image, found)) {
        faults.add(index->path(), "it does not describe " + image.file.subject() +
                                      ". Write it again with headrace index --seek.");
      }
    });
  };
  for (const std::string& given : input.paths) {
    if (!is_url(given) && !is_pipe(given)) {
      // What is wrong with the data itself is reported where it is decoded.
      fault_of([&] {
        for (const Target& target : find_targets(given, input.options)) {
          fault_of([&] { check(target); });
        }
      });
    }
  }
}

}  // namespace hr::cli
