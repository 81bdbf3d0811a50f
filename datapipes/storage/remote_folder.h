/// What folder.h does for URLs, where a folder is only the start that some names share.
#pragma once

#include <string>
#include <vector>

#include "datapipes/storage/folder.h"

namespace hr {

std::vector<Folder> remote_walk(const std::string& root, WalkOptions options);
std::vector<std::string> remote_subfolders(const std::string& root);
std::vector<std::string> remote_glob(const std::string& pattern);

/// These two are false where the server will not say.
bool is_remote_file(const std::string& url);
bool is_remote_folder(const std::string& url);

}  // namespace hr
