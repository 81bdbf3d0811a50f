#include "plugins/cuda/compiler.h"

#include <fcntl.h>
#include <nvrtc.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <sstream>
#include <string_view>
#include <vector>

#include "plugins/cuda/calls.h"

namespace hr::cuda {
namespace {

constexpr const char* kNvrtc = "libnvrtc.so.13";

// It is part of each key, so that another format's files are never read.
constexpr const char* kCacheFormat = "headrace kernel 1";
constexpr std::size_t kDigestSize = 32;
constexpr std::int64_t kMostCachedBytes = std::int64_t{256} << 20;

void must(nvrtcResult result, const char* call) {
  if (result != NVRTC_SUCCESS) {
    throw Failure(std::string(call) + ": " + HR_SYMBOL(kNvrtc, nvrtcGetErrorString)(result));
  }
}

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  char text[kDigestSize + 1];
  std::snprintf(text, sizeof text, "%016lx%016lx", hash.high64, hash.low64);
  return text;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Empty if there is none.
std::string cache_folder() {
  if (std::string chosen = variable("HEADRACE_KERNEL_CACHE"); !chosen.empty()) {
    return chosen;
  }
  if (const std::string all = variable("HEADRACE_CACHE");
      !all.empty() && all.find("://") == std::string::npos) {
    return all + "/kernels";
  }
  if (const std::string xdg = variable("XDG_CACHE_HOME"); xdg.starts_with('/')) {
    return xdg + "/headrace/kernels";
  }
  const std::string home = variable("HOME");
  return home.starts_with('/') ? home + "/.cache/headrace/kernels" : "";
}

/// A file is the digest of the rest, the symbol, a newline and the image.
std::optional<Compiled> read_entry(const std::string& path) {
  std::ostringstream whole;
  whole << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string_view bytes = whole.view();
  if (bytes.size() < kDigestSize || !bytes.starts_with(digest(bytes.substr(kDigestSize)))) {
    return std::nullopt;
  }
  const std::size_t end = bytes.find('\n');
  return Compiled{std::string(bytes.substr(kDigestSize, end - kDigestSize)),
                  std::string(bytes.substr(end + 1))};
}

/// Each writer has a file of its own, and the rename shows it whole.
void write_entry(const std::string& path, const Compiled& compiled) {
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  std::string partial = path + ".XXXXXX";
  const int fd = ::mkstemp(partial.data());
  if (fd < 0) {
    return;
  }
  std::string bytes = compiled.symbol + '\n' + compiled.image;
  bytes.insert(0, digest(bytes));
  const bool whole = ::write(fd, bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size());
  if (::close(fd) != 0 || !whole || ::rename(partial.c_str(), path.c_str()) != 0) {
    ::unlink(partial.c_str());
  }
}

/// An entry, or one that a writer left unfinished. The folder may hold the user's files too.
bool is_entry(std::string_view name) {
  const std::size_t end = name.find_first_not_of("0123456789abcdef");
  return name.size() == kDigestSize
             ? end == std::string_view::npos
             : name.size() == kDigestSize + 7 && name[kDigestSize] == '.' && end == kDigestSize;
}

/// Removes the entries that were used longest ago, until the rest fit. Others may do so at once.
void prune(const std::string& folder) {
  struct Kept {
    std::int64_t used;
    std::int64_t size;
    std::string path;
  };
  std::vector<Kept> entries;
  std::error_code ignored;
  for (std::filesystem::directory_iterator it(folder, ignored), end; it != end;
       it.increment(ignored)) {
    struct stat status{};
    if (is_entry(it->path().filename().native()) && ::lstat(it->path().c_str(), &status) == 0) {
      entries.push_back({status.st_mtime, status.st_size, it->path()});
    }
  }
  std::ranges::sort(entries, std::greater(), &Kept::used);
  std::int64_t total = 0;
  for (const Kept& entry : entries) {
    total += entry.size;
    if (total > kMostCachedBytes) {
      ::unlink(entry.path.c_str());
    }
  }
}

/// The newest architecture that NVRTC knows and whose code that one can run.
int nearest_known(int architecture) {
  int count = 0;
  HR_CALL(kNvrtc, nvrtcGetNumSupportedArchs, &count);
  std::vector<int> known(static_cast<std::size_t>(count));
  HR_CALL(kNvrtc, nvrtcGetSupportedArchs, known.data());
  std::erase_if(known, [&](int each) { return each > architecture; });
  if (known.empty()) {
    throw Failure("a GPU of architecture sm_" + std::to_string(architecture) +
                  " is too old for this CUDA toolkit");
  }
  return std::ranges::max(known);
}

std::string log_of(nvrtcProgram program) {
  std::size_t size = 0;
  HR_CALL(kNvrtc, nvrtcGetProgramLogSize, program, &size);
  std::string log(size, '\0');
  HR_CALL(kNvrtc, nvrtcGetProgramLog, program, log.data());
  return log;
}

Compiled run_nvrtc(const Source& source, std::vector<const char*> options, bool as_ptx) {
  std::vector<const char*> texts;
  std::vector<const char*> paths;
  for (const SourceFile& header : source.headers) {
    texts.push_back(header.text);
    paths.push_back(header.path);
  }
  nvrtcProgram program = nullptr;
  HR_CALL(kNvrtc, nvrtcCreateProgram, &program, source.text, "kernel.cu",
          static_cast<int>(texts.size()), texts.data(), paths.data());
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
      &program, HR_SYMBOL(kNvrtc, nvrtcDestroyProgram));
  HR_CALL(kNvrtc, nvrtcAddNameExpression, program, source.name);

  // For CUB's headers.
  const std::string include = "--include-path=" + toolkit_folder() + "/include";
  const std::string cccl = include + "/cccl";
  options.insert(options.end(), {include.c_str(), cccl.c_str()});
  const nvrtcResult result = HR_SYMBOL(kNvrtc, nvrtcCompileProgram)(
      program, static_cast<int>(options.size()), options.data());
  if (result != NVRTC_SUCCESS) {
    throw Failure(std::string("the kernel ") + source.name + " does not compile (" +
                  HR_SYMBOL(kNvrtc, nvrtcGetErrorString)(result) + "):\n" + log_of(program));
  }

  const char* symbol = nullptr;
  HR_CALL(kNvrtc, nvrtcGetLoweredName, program, source.name, &symbol);
  Compiled compiled{symbol};
  std::size_t size = 0;
  if (as_ptx) {
    HR_CALL(kNvrtc, nvrtcGetPTXSize, program, &size);
    compiled.image.resize(size);
    HR_CALL(kNvrtc, nvrtcGetPTX, program, compiled.image.data());
  } else {
    HR_CALL(kNvrtc, nvrtcGetCUBINSize, program, &size);
    compiled.image.resize(size);
    HR_CALL(kNvrtc, nvrtcGetCUBIN, program, compiled.image.data());
  }
  return compiled;
}

}  // namespace

Compiled compile_kernel(const Source& source, int architecture) {
  const int known = nearest_known(architecture);
  const bool as_ptx = known != architecture;
  const std::string target =
      std::string("--gpu-architecture=") + (as_ptx ? "compute_" : "sm_") + std::to_string(known);
  const std::vector<const char*> options{target.c_str(), "--std=c++20",
                                         "--device-as-default-execution-space"};
  int major = 0;
  int minor = 0;
  HR_CALL(kNvrtc, nvrtcVersion, &major, &minor);

  std::string key = kCacheFormat + (' ' + std::to_string(major) + '.' + std::to_string(minor));
  const auto add = [&](const char* part) { key.append(1, '\0').append(part); };
  std::ranges::for_each(options, add);
  add(source.name);
  add(source.text);
  for (const SourceFile& header : source.headers) {
    add(header.path);
    add(header.text);
  }
  const std::string folder = cache_folder();
  if (folder.empty()) {
    return run_nvrtc(source, options, as_ptx);
  }
  const std::string path = folder + '/' + digest(key);
  if (std::optional<Compiled> kept = read_entry(path)) {
    ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);  // for `prune`
    return *std::move(kept);
  }
  Compiled compiled = run_nvrtc(source, options, as_ptx);
  write_entry(path, compiled);
  prune(folder);
  return compiled;
}

}  // namespace hr::cuda
