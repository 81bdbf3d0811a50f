/// `tf.train.Example` and `tf.train.SequenceExample`, from their protobuf encoding.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "value/value.h"

namespace hr {

using FeatureNames = std::set<std::string, std::less<>>;

/// Every feature is a list, and nothing says which of them always hold one value.
struct ExampleRules {
  /// These stay a tensor or a list even where they hold one value.
  FeatureNames plural;
  /// If there are any, the only features to parse.
  FeatureNames wanted;
};

/// A dict, sorted by name, whose bytes share `record`. Throws Unreadable.
Value parse_example(const Buffer& record, const ExampleRules& rules);

/// Adds the features that hold no value or several in `record`. Throws Unreadable.
void find_plural_features(const Buffer& record, FeatureNames& plural);

}  // namespace hr
