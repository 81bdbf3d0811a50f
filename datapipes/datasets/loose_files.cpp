#include "datapipes/datasets/loose_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "datapipes/formats/file_names.h"
#include "datapipes/scans/identity.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

/// More than this shows names like "cat.1.jpg" and "cat.2.jpg", which are not one sample.
constexpr std::size_t kMostFields = 1000;

class LooseFiles : public MapPipe {
 public:
  std::string describe() const override { return description_; }
  std::uint64_t size() const override { return starts_.size() - 1; }

  std::string identity() const override {
    return identity_.get([&] {
      const auto path = [&](std::size_t i) { return join_path(root_, (*names_)[i]); };
      return fmt::format("{} samples in {}", with_commas(size()),
                         identity_of_files(sizes_of_files(names_->size(), path), path));
    });
  }

  void expect(std::uint64_t index, Key /*epoch*/) const override {
    for (std::size_t i = starts_[index]; is_url(root_) && i < starts_[index + 1]; ++i) {
      prefetch(file_at(i));
    }
  }

  std::string name(std::uint64_t index, Key /*epoch*/) const override {
    return join_path(url_, name_at(starts_[index]));
  }

 protected:
  /// Sorts the names by `key`, and keeps the order of those that have the same one.
  template <class KeyOf>
  LooseFiles(const Source& source, std::shared_ptr<const StringList> names, const KeyOf& key)
      : root_(source.paths.front()),
        url_(public_name(root_)),
        description_(source.description),
        names_(std::move(names)),
        order_(names_->size()) {
    std::iota(order_.begin(), order_.end(), 0);
    const auto key_at = [&](std::size_t i) { return key((*names_)[i]); };
    if (!std::ranges::is_sorted(order_, {}, key_at)) {
      std::ranges::stable_sort(order_, {}, key_at);
    }
  }

  std::size_t count() const { return order_.size(); }
  std::string_view name_at(std::size_t i) const { return (*names_)[order_[i]]; }
  File file_at(std::size_t i) const { return File::at(join_path(root_, name_at(i))); }

  Dict sample_named(std::string_view key) const {
    return {{"__key__", std::string(key)}, {"__url__", url_}};
  }

  /// Where each sample's files start, and then `count()`.
  std::vector<std::size_t> starts_;

 private:
  std::string root_;
  std::string url_;
  std::string description_;
  std::shared_ptr<const StringList> names_;
  std::vector<std::size_t> order_;
  LazyIdentity identity_;
};

struct KeyRule {
  bool last_dot;

  std::string_view operator()(std::string_view name) const {
    return last_dot ? without_extension(name) : name.substr(0, name.find('.', name.rfind('/') + 1));
  }
};

class GroupedFiles final : public LooseFiles {
 public:
  GroupedFiles(const Source& source, std::shared_ptr<const StringList> names, bool ungrouped)
      : LooseFiles(source, std::move(names), KeyRule{source.options.last_dot || ungrouped}),
        key_of_{source.options.last_dot || ungrouped} {
    for (std::size_t i = 0; i < count(); ++i) {
      const std::string_view key = key_of_(name_at(i));
      if (key.size() == name_at(i).size()) {
        throw DataError(file_at(i).subject() +
                        " has no extension to name its field. Leave it out with a pattern.");
      }
      if (i == 0 || ungrouped || key != key_of_(name_at(i - 1))) {
        starts_.push_back(i);
      } else if (i - starts_.back() >= kMostFields) {
        throw DataError(fmt::format(
            "{} and over {} more would be one sample, since their names agree up to the first dot. "
            "Give last_dot=True.",
            file_at(i).subject(), with_commas(kMostFields)));
      }
    }
    starts_.push_back(count());
  }

  Value get(std::uint64_t index, const Place& /*place*/) const override {
    const std::string_view key = key_of_(name_at(starts_[index]));
    Value sample = sample_named(key);
    for (std::size_t i = starts_[index]; i < starts_[index + 1]; ++i) {
      std::string field = lower_case(name_at(i).substr(key.size() + 1));
      if (sample.find(field) != nullptr) {
        throw DataError(fmt::format("{} gives the sample {} the field {} twice.",
                                    file_at(i).subject(), quote(key), quote(field)));
      }
      sample.fields().emplace_back(std::move(field), lazy_bytes(file_at(i)));
    }
    return sample;
  }

 private:
  KeyRule key_of_;
};

std::string_view class_of(std::string_view name) {
  return name.substr(0, name.find('/'));
}

class ClassFiles final : public LooseFiles, public HasClasses {
 public:
  ClassFiles(const Source& source, std::shared_ptr<const StringList> names)
      : LooseFiles(source, std::move(names), class_of) {
    starts_.resize(count() + 1);
    std::iota(starts_.begin(), starts_.end(), 0);
    for (std::size_t i = 0; i < count(); ++i) {
      if (i == 0 || class_of(name_at(i)) != class_of(name_at(i - 1))) {
        classes_.emplace(class_of(name_at(i)), static_cast<std::int64_t>(classes_.size()));
      }
    }
  }

  std::map<std::string, std::int64_t> class_to_idx() const override { return classes_; }

  Value get(std::uint64_t index, const Place& /*place*/) const override {
    const std::string_view name = name_at(index);
    Dict sample = sample_named(without_extension(name));
    sample.emplace_back(field_for(name), lazy_bytes(file_at(index)));
    sample.emplace_back("label", classes_.at(std::string(class_of(name))));
    return sample;
  }

 private:
  std::map<std::string, std::int64_t> classes_;
};

}  // namespace

StagePtr grouped_files_stage(const Source& source, std::shared_ptr<const StringList> names,
                             bool ungrouped) {
  return std::make_shared<GroupedFiles>(source, std::move(names), ungrouped);
}

StagePtr class_files_stage(const Source& source, std::shared_ptr<const StringList> names) {
  return std::make_shared<ClassFiles>(source, std::move(names));
}

}  // namespace hr
