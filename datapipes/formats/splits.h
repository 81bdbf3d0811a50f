/// The words by which people name the splits of a dataset.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace hr {

/// The runs of letters in `text`, in lower case. MNIST's "t10k" is one too.
std::vector<std::string> words_in(std::string_view text);

/// "train", "val" or "test" for a word that means one of them, such as "Validation", or else "".
std::string split_named(std::string_view word);

/// The last word in `path` that names a split, or "".
std::string split_word_in(std::string_view path);

/// `split_named(split_word_in(path))`.
std::string split_in(std::string_view path);

/// Whether the two are one word, or mean one split.
bool same_split(std::string_view first, std::string_view second);

[[noreturn]] void throw_mixed_splits(const std::string& path, const std::set<std::string>& splits);
[[noreturn]] void throw_no_split(const std::string& path, const std::string& split);

}  // namespace hr
