/// Files for the tests of pipes, in a folder that is removed afterwards.
#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace hr::testing {

class ScratchFiles {
 public:
  ScratchFiles() : root_(std::filesystem::temp_directory_path() / "headrace-XXXXXX") {
    REQUIRE(::mkdtemp(root_.data()) != nullptr);
  }
  ScratchFiles(const ScratchFiles&) = delete;
  ScratchFiles& operator=(const ScratchFiles&) = delete;
  ~ScratchFiles() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  const std::string& root() const { return root_; }
  std::string operator/(const std::string& name) const { return root_ + "/" + name; }

  void write(const std::string& name, const std::string& content) const {
    const std::filesystem::path path = *this / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << content;
  }

  /// Runs a shell command, such as GNU tar, in the folder.
  void run(const std::string& command) const {
    // NOLINTNEXTLINE(bugprone-command-processor): the tests write the commands
    REQUIRE_MESSAGE(std::system(("cd '" + root_ + "' && " + command).c_str()) == 0, command);
  }

  /// Samples `first` to `end` as loose files in loose/NAME/, and in NAME.tar, .tgz and .zip.
  void write_shard(const std::string& name, int first, int end) const {
    for (int i = first; i < end; ++i) {
      const std::string stem = "loose/" + name + "/" + std::to_string(1000 + i);
      write(stem + ".cls", std::to_string(i));
      write(stem + ".txt", "secret " + std::to_string(i));
    }
    const std::string target = " ../../" + name;
    run("cd loose/" + name + " && tar cf" + target + ".tar * && tar czf" + target +
        ".tgz * && zip -q" + target + ".zip *");
  }

 private:
  std::string root_;
};

}  // namespace hr::testing
