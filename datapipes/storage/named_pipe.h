/// Stdin and named pipes, which give their bytes once.
#pragma once

#include <memory>
#include <string>

#include "datapipes/streams/stream.h"

namespace hr {

/// Takes the pipe for good. Throws DataError if this process or its family has done so before.
std::unique_ptr<Stream> take_pipe(const std::string& path);

/// Reads from the start too, but leaves the bytes in memory for whoever comes next.
std::unique_ptr<Stream> peek_pipe(const std::string& path);

/// Remembers that `path` is a pipe.
void note_pipe(const std::string& path);

/// Whether it is stdin, or a pipe that this process has noted or read. It makes no system
/// call.
bool is_open_pipe(const std::string& path);

}  // namespace hr
