#include "datapipes/formats/webdataset/webdataset.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/digest.h"
#include "base/error.h"
#include "base/recycling.h"
#include "base/text.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

const std::string* repeated_name(const Dict& sample) {
  constexpr std::size_t kFew = 12;
  if (sample.size() <= kFew) {
    for (std::size_t i = 2; i < sample.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        if (sample[i].first == sample[j].first) {
          return &sample[i].first;
        }
      }
    }
    return nullptr;
  }
  std::vector<const std::string*> names;
  names.reserve(sample.size());
  for (const auto& [name, value] : sample) {
    names.push_back(&name);
  }
  const auto text = [](const std::string* name) { return std::string_view(*name); };
  std::ranges::sort(names, {}, text);
  const auto twice = std::ranges::adjacent_find(names, {}, text);
  return twice == names.end() ? nullptr : *twice;
}

}  // namespace

std::string_view key_of(std::string_view name, const GroupOptions& options) {
  const std::size_t base = name.rfind('/') + 1;
  const std::size_t dot = options.last_dot ? name.rfind('.') : name.find('.', base);
  if (dot == std::string_view::npos || dot == 0 || dot < base) {
    return {};
  }
  // A hidden file takes its folder as its key, unless that has a dot too.
  if (dot == base && base_name(name.substr(0, base - 1)).find('.') != std::string_view::npos) {
    return {};
  }
  return name.substr(0, dot);
}

std::string_view key_of_member(std::string_view name, const GroupOptions& options) {
  if (name.starts_with("__")) {
    if (const std::string_view top = name.substr(0, name.find('/'));
        top.size() >= 4 && top.ends_with("__")) {
      return {};
    }
  }
  return key_of(name, options);
}

std::uint64_t field_hash(std::string_view name, std::size_t key_length) {
  return Digest().add(lower_case(name.substr(key_length + 1))).bits();
}

Value sample_of(std::span<File> files, std::size_t key_length) {
  Dict sample = spare_vector<Dict::value_type>(files.size() + 2);
  sample.emplace_back("__key__",
                      spare_string(std::string_view(files.front().name).substr(0, key_length)));
  sample.emplace_back("__url__", spare_string(files.front().archive));
  for (File& file : files) {
    std::string field = lower_case(std::string_view(file.name).substr(key_length + 1));
    sample.emplace_back(std::move(field), lazy_bytes(std::move(file)));
  }
  if (const std::string* twice = repeated_name(sample)) {
    const std::string& url = sample[1].second.as_string();
    throw DataError(fmt::format("sample {}{} has the field {} twice.",
                                quote(sample[0].second.as_string()),
                                url.empty() ? "" : " of " + quote(url), quote(*twice)));
  }
  return sample;
}

}  // namespace hr
