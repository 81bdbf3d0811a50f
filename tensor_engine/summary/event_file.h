/// One of the files that TensorBoard reads: `Event` messages in TFRecord frames.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/protobuf.h"
#include "base/unique_fd.h"
#include "tensor_engine/summary/options.h"

namespace hr::summary {

/// An event goes to the operating system at once and whole, so a crash loses none, and a forked
/// child repeats none. Everything throws FileError if the system refuses.
class EventFile {
 public:
  /// Makes `folder`, and a new file in it whose name ends in `suffix`.
  EventFile(const std::filesystem::path& folder, std::string_view suffix);

  /// `value` is a `Summary.Value`.
  void add(const Proto& value, const When& when);

  /// Makes TensorBoard forget what earlier files of the folder hold from `step` on.
  void restart_at(std::int64_t step);

  /// Waits until the disk has every event.
  void sync();

 private:
  void write(const Proto& event);

  std::string path_;
  UniqueFd file_;
};

std::string host_name();
double seconds_since_1970();

}  // namespace hr::summary
