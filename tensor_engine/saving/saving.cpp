#include "tensor_engine/saving/saving.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "base/url.h"
#include "tensor_engine/saving/structure.h"

namespace hr {
namespace {

/// A rename would replace a device or a named pipe, and opening a pipe may wait for ever.
void require_file(const std::string& path) {
  if (!scheme_of(path).empty()) {
    throw std::invalid_argument("a checkpoint's path cannot be a URL, as " +
                                quote(public_name(path)) + " is. Pass an open file in its place.");
  }
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode)) {
    return;
  }
  if (S_ISDIR(status.st_mode)) {
    throw FileError(EISDIR, path);
  }
  throw std::invalid_argument(quote(path) + " is not a regular file");
}

Value load_from(const safetensors::Source& source, std::uint64_t size, const std::string& name) {
  try {
    return saving::unflatten(safetensors::read(source, size));
  } catch (const DataError& error) {
    throw DataError(quote(name) + " " + error.what());
  }
}

}  // namespace

void save(const Value& value, const std::string& path) {
  require_file(path);
  const safetensors::Contents contents = saving::flatten(value);
  AtomicFile file(path);
  safetensors::write(contents, [&](std::span<const std::uint8_t> bytes) { file.write(bytes); });
  file.commit();
}

void save(const NamedTensors& state, const std::string& path) {
  save(to_value(state), path);
}

void save(const Value& value, const safetensors::Sink& sink) {
  safetensors::write(saving::flatten(value), sink);
}

Value load(const std::string& path) {
  require_file(path);
  const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) {
    throw FileError(errno, path);
  }
  const auto read = [&](std::uint64_t offset, std::span<std::uint8_t> bytes) {
    for (std::size_t done = 0; done < bytes.size();) {
      const ssize_t count = ::pread(file.get(), bytes.data() + done, bytes.size() - done,
                                    static_cast<off_t>(offset + done));
      if (count == 0) {
        throw DataError("was cut short while it was being read.");
      }
      if (count < 0 && errno != EINTR) {
        throw FileError(errno, path);
      }
      done += count < 0 ? 0 : static_cast<std::size_t>(count);
    }
  };
  return load_from(read, status.st_size, path);
}

Value load_from_bytes(std::string_view bytes, const std::string& name) {
  const auto read = [&](std::uint64_t offset, std::span<std::uint8_t> into) {
    std::ranges::copy(bytes.substr(offset, into.size()), reinterpret_cast<char*>(into.data()));
  };
  return load_from(read, bytes.size(), name);
}

Value to_value(const NamedTensors& state) {
  return Dict(state.begin(), state.end());
}

NamedTensors to_named_tensors(const Value& state) {
  NamedTensors tensors;
  for (const auto& [name, field] : state.fields()) {
    if (field.kind() != Value::Kind::tensor) {
      throw TypeError("a state_dict holds tensors, but " + quote(name) + " is " + field.describe());
    }
    tensors.emplace_back(name, field.as_tensor());
  }
  return tensors;
}

}  // namespace hr
