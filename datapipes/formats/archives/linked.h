/// The members of a tar or 7z, with its links followed.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "datapipes/formats/archives/entries.h"
#include "datapipes/formats/archives/members.h"

namespace hr {

/// How to go through an archive once more, for what its links lead to.
struct Revisit {
  /// Gives the entries from a place on. Null for a pipe.
  std::function<std::unique_ptr<Entries>(std::uint64_t)> open;
  /// Whether that is cheap for any place.
  bool seeks = false;
};

std::unique_ptr<Members> follow_links(File archive, std::unique_ptr<Entries> entries,
                                      Revisit revisit);

}  // namespace hr
