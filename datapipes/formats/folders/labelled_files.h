/// The files of an image folder and their labels, in a few bytes more than their names.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "datapipes/formats/folders/class_listing.h"
#include "datapipes/storage/string_list.h"

namespace hr {

/// Immutable, and safe to share between threads. Forked workers read it without copying a page.
class LabelledFiles {
 public:
  struct Class {
    std::string folder;
    std::int64_t label = 0;
    ClassFiles files;
  };

  /// Where the files lie.
  struct Root {
    /// What their paths start with, or "" if they have nothing in common.
    std::string path;
    /// Null unless `path` leads into an archive.
    FolderInArchive inside = {};
    /// Those of the ClassListing.
    std::string place = {};
    std::string state = {};
  };

  LabelledFiles(Root root, std::vector<Class> classes);

  /// Any files. `origin`, which may be null, lends what it knows of those under its root.
  static LabelledFiles at(const StringList& paths, std::vector<std::int64_t> labels,
                          const LabelledFiles* origin);

  /// Those whose paths `keep` accepts. It is asked once for each, in order.
  LabelledFiles filtered(const std::function<bool(const std::string&)>& keep) const;

  std::size_t size() const { return starts_.back(); }
  const std::string& root() const { return root_.path; }
  const std::vector<Class>& classes() const { return classes_; }

  /// From the root.
  std::string name(std::size_t index) const;
  std::string path(std::size_t index) const;
  std::int64_t label(std::size_t index) const;
  File file(std::size_t index) const;

  /// Covers names and sizes. It asks for the size of every local file, unless the cache has the
  /// answer from a time when their folders were as they are now.
  std::string identity() const;

  /// For another process of the same program. The bytes may hold a URL's secrets.
  std::string save() const;
  static LabelledFiles load(Buffer bytes);

 private:
  std::size_t class_of(std::size_t index) const;
  std::string_view status(std::size_t index) const;
  std::vector<std::uint64_t> sizes() const;

  Root root_;
  std::vector<Class> classes_;
  std::vector<std::size_t> starts_ = {0};
  /// One for each file, if they are not in classes.
  std::vector<std::int64_t> labels_;
  /// Whether these are not just the files that were listed.
  bool edited_ = false;
};

}  // namespace hr
