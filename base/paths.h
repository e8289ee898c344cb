// POSIX paths as text, for paths inside images, which never touch this machine's file system.
#pragma once

#include <string>

#include "base/text.h"

namespace cudagate {

string_view BaseName(string_view path);

// "/" for a top-level path, and "" for a bare name.
string_view DirName(string_view path);

// `path` itself if it is absolute.
std::string JoinPath(string_view directory, string_view path);

// Absolute, without ".", ".." or repeated slashes.
std::string CleanPath(string_view path);

// Whether `path` is `directory` or lies below it. Both are clean.
bool IsWithin(string_view path, string_view directory);

}  // namespace cudagate
