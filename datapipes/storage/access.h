/// Ways to read a File that work wherever it lies: on disk, behind a URL, in a pipe or in memory.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "datapipes/remote/filesystem.h"
#include "datapipes/storage/file.h"
#include "datapipes/streams/stream.h"

namespace hr {

/// Whether `path` starts with a scheme, as "s3://bucket/key" does.
bool is_url(std::string_view path);

/// Throws FileError if there is no such file. For a URL, each call is a request. A pipe has no
/// size and no version.
FileStatus status_of(const std::string& path);

/// Whether `path` is stdin ("-") or a named pipe, which can be read only once.
bool is_pipe(const std::string& path);

/// Whether a FileReader reads it in place. A pipe, or a server without ranges, gives only a
/// stream.
bool can_seek(const File& file);

/// The first `count` bytes, or all if there are fewer. A pipe still gives them to its stream.
Buffer head_of(const File& file, std::size_t count);

/// The bytes from `offset` on. A remote file is fetched ahead, in large requests.
std::unique_ptr<Stream> open_stream(const File& file, std::uint64_t offset = 0);

/// These two undo the compression of a file such as "a.jsonl.gz", and read any other as it is.
Buffer head_of_content(const File& file, std::size_t count);
std::unique_ptr<Stream> open_content(const File& file);

/// Says that this process will soon read all of `file`. It waits for no data and never throws.
/// For a local file it does nothing unless `is_reading_ahead`.
void prefetch(const File& file);

}  // namespace hr
