#include "datapipes/writers/small_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "datapipes/codecs/json.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/output.h"
#include "datapipes/storage/path.h"
#include "datapipes/writers/json_text.h"

namespace hr {
namespace {

namespace fs = std::filesystem;

constexpr int kNoteVersion = 1;

}  // namespace

std::span<const std::uint8_t> span_of(std::string_view bytes) {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

void append_little_endian(std::string& bytes, std::uint64_t number, int width) {
  for (int i = 0; i < width; ++i) {
    bytes += static_cast<char>(number >> (8 * i));
  }
}

void write_file(const std::string& path, std::string_view content) {
  const std::unique_ptr<Output> output = create_output(path);
  output->write(span_of(content));
  output->commit();
}

void write_unsynced(const std::string& path, std::string_view content) {
  const UniqueFd file(
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (!file) {
    throw FileError(errno, path);
  }
  while (!content.empty()) {
    const ssize_t count = ::write(file.get(), content.data(), content.size());
    if (count < 0 && errno != EINTR) {
      throw FileError(errno, path);
    }
    content.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
}

void remove_unsynced(const std::string& path) {
  if (is_url(path)) {
    remove_file(path);
  } else if (::unlink(path.c_str()) != 0 && errno != ENOENT) {
    throw FileError(errno, path);
  }
}

void rename_unsynced(const std::string& from, const std::string& to) {
  if (is_url(from)) {
    rename_file(from, to);
  } else if (std::rename(from.c_str(), to.c_str()) != 0) {
    throw FileError(errno, to);
  }
}

void sync_all(const std::string& folder) {
  if (is_url(folder)) {
    return;
  }
  const UniqueFd opened(::open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  if (!opened || ::syncfs(opened.get()) != 0) {
    throw FileError(errno, folder);
  }
}

void make_folders(const std::string& path) {
  if (std::error_code error; !is_url(path) && !fs::create_directories(path, error) && error) {
    throw FileError(error.value(), path);
  }
}

void write_note(const std::string& path, Value note) {
  note.set("version", kNoteVersion);
  write_file(path, json_of(note) + '\n');
}

Value read_note(const std::string& path) {
  Value note = decode_json(File::at(path).read().view(), quote(path));
  const Value* version = note.kind() == Value::Kind::dict ? note.find("version") : nullptr;
  if (version == nullptr || *version != Value(kNoteVersion)) {
    throw DataError(quote(path) + " is damaged, or was written by a newer headrace.");
  }
  return note;
}

std::vector<std::string> files_under(const std::string& folder) {
  std::vector<std::string> names;
  if (is_folder(folder)) {
    for (const Folder& found : walk(folder, {})) {
      for (const std::string& name : found.files) {
        names.push_back(join_path(found.path, name));
      }
    }
  }
  return names;
}

void remove_empty_folders(const std::string& folder) {
  std::error_code ignored;
  if (is_url(folder) || !fs::is_directory(fs::symlink_status(folder, ignored))) {
    return;
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    remove_empty_folders(entry.path());
  }
  fs::remove(folder, ignored);
}

bool stays_inside(std::string_view name) {
  return !name.empty() && name.front() != '/' && name.find('\0') == std::string_view::npos &&
         fmt::format("/{}/", name).find("/../") == std::string::npos;
}

void check_no_link(const std::string& root, std::string_view name) {
  if (is_url(root)) {
    return;
  }
  for (std::size_t end = name.find('/'); end != std::string_view::npos;
       end = name.find('/', end + 1)) {
    const std::string folder = join_path(root, name.substr(0, end));
    if (std::error_code ignored; fs::is_symlink(folder, ignored)) {
      throw Error(fmt::format("{} is a link, and nothing is written or removed through one.",
                              quote(folder)));
    }
  }
}

}  // namespace hr
