/// The small steps on files, local or remote, that the writers share.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "value/value.h"

namespace hr {

std::span<const std::uint8_t> span_of(std::string_view bytes);
void append_little_endian(std::string& bytes, std::uint64_t number, int width);

/// The file appears whole and durable, or not at all.
void write_file(const std::string& path, std::string_view content);

/// A local file, written in place and never through a link.
void write_unsynced(const std::string& path, std::string_view content);

/// For many files in a row. One `sync_all` for them all costs far less than a sync for each.
void remove_unsynced(const std::string& path);
void rename_unsynced(const std::string& from, const std::string& to);
void sync_all(const std::string& folder);

/// Makes the folder at `path` and those above it, where the storage has folders.
void make_folders(const std::string& path);

/// A note is a dict of JSON by which a conversion remembers how far it is. It carries a version,
/// and reading one that is damaged or newer is a DataError.
void write_note(const std::string& path, Value note);
Value read_note(const std::string& path);

/// The files at any depth under `folder`, hidden ones too, from there. None if it is missing.
std::vector<std::string> files_under(const std::string& folder);

/// Removes `folder` if no file lies under it, and otherwise the empty folders in it.
void remove_empty_folders(const std::string& folder);

/// Whether `name` is relative, and has no "..".
bool stays_inside(std::string_view name);

/// Throws an Error if a folder on the way from `root` to `name` is a link, and so may lead out.
void check_no_link(const std::string& root, std::string_view name);

}  // namespace hr
