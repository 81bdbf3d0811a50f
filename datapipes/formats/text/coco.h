/// A COCO annotation file. Only where its images and annotations lie is kept in memory.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "datapipes/formats/format.h"
#include "datapipes/formats/text/range_reader.h"

namespace hr {

/// The images are in the order of their ids, as in torchvision. Safe to share between threads.
class CocoFile {
 public:
  /// Scans the file, or takes that from the cache. Throws DataError if it is not COCO's JSON.
  explicit CocoFile(const File& file, const std::string& encoding = {});

  const std::string& path() const { return path_; }
  std::uint64_t size() const { return index_[0]; }

  /// A dict with at least "id" and "file_name".
  Value image(std::uint64_t index) const;

  List ids() const;

  /// The list of an image's annotations, in the file's order.
  Value annotations(std::uint64_t index) const;

  /// The id of each category, by its name.
  std::map<std::string, std::int64_t> categories() const;

 private:
  Value item(std::uint64_t number) const;

  std::string path_;
  RangeReader text_;
  Buffer bytes_;
  std::span<const std::uint64_t> index_;
};

/// `(lazy image, annotations)` for the images in `root`.
StagePtr coco_pairs_stage(std::shared_ptr<const CocoFile> file, const std::string& root);

/// `{"__key__", "__url__", "image": lazy bytes, "image_id", "annotations"}`. Without
/// `options.root`, it looks for the images where COCO and its imitators put them.
extern const Format kCocoFormat;

}  // namespace hr
