/// The options and the environment variables, as they stood at one moment.
#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <string>

#include "datapipes/remote/options.h"

namespace hr::remote {

struct Settings {
  /// Never destroyed, since its callback may belong to the host language.
  const storage::Options* options = nullptr;
  std::map<std::string, std::string, std::less<>> variables;

  /// The first of these that is set and not empty, or "".
  std::string variable(std::initializer_list<std::string_view> names) const;
};

/// The same object until something changes. Only a process's first thread notices a changed
/// variable: on any other, reading them could race with setting one.
std::shared_ptr<const Settings> settings();

const storage::Options& current_options();

}  // namespace hr::remote
