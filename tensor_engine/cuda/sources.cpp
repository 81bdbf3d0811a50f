#include "tensor_engine/cuda/sources.h"

#include <algorithm>
#include <stdexcept>
#include <string_view>

namespace hr::cuda {
namespace {

constexpr std::string_view kInclude = "#include \"";

const SourceFile* find(std::span<const SourceFile> files, std::string_view path) {
  const auto found =
      std::ranges::find_if(files, [&](const SourceFile& file) { return file.path == path; });
  return found == files.end() ? nullptr : &*found;
}

void add_includes(std::string_view text, std::vector<SourceFile>& files) {
  for (std::size_t at = text.find(kInclude); at != std::string_view::npos;
       at = text.find(kInclude)) {
    text.remove_prefix(at + kInclude.size());
    const std::string_view path = text.substr(0, text.find('"'));
    const SourceFile* file = find(embedded_sources(), path);
    if (file != nullptr && find(files, path) == nullptr) {
      files.push_back(*file);
      add_includes(file->text, files);
    }
  }
}

}  // namespace

Program::Program(std::span<const char* const> paths) {
  for (const char* path : paths) {
    if (path == nullptr) {
      continue;
    }
    if (find(embedded_sources(), path) == nullptr) {
      throw std::logic_error(std::string(path) + " is not among the embedded kernel headers");
    }
    text.append(kInclude).append(path).append("\"\n");
  }
  text += "using namespace hr::gpu;\n";
  add_includes(text, files);
}

}  // namespace hr::cuda
