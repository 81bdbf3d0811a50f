#include "datapipes/datasets/open.h"

#include <algorithm>
#include <utility>

#include "datapipes/datasets/sources.h"

namespace hr::datasets {

Dataset::Dataset(const Pipe& samples, std::string format, std::vector<std::string> paths,
                 std::map<std::string, std::int64_t> class_to_idx)
    : Pipe(samples),
      format_(std::move(format)),
      paths_(std::move(paths)),
      class_to_idx_(std::move(class_to_idx)) {}

std::vector<std::string> Dataset::classes() const {
  std::vector<std::string> names;
  names.reserve(class_to_idx_.size());
  for (const auto& [name, label] : class_to_idx_) {
    names.push_back(name);
  }
  std::ranges::stable_sort(names, {},
                           [&](const std::string& name) { return class_to_idx_.at(name); });
  return names;
}

Dataset open(const Strings& paths, const OpenOptions& options) {
  return dataset_of(find_dataset(paths.list, options), options);
}

}  // namespace hr::datasets
