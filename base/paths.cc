#include "base/paths.h"

namespace cudagate {

string_view BaseName(string_view path) { return path.substr(path.rfind('/') + 1); }

string_view DirName(string_view path) {
  const size_t slash = path.rfind('/');
  return slash == string_view::npos ? "" : path.substr(0, std::max<size_t>(slash, 1));
}

std::string JoinPath(string_view directory, string_view path) {
  if (absl::StartsWith(path, "/")) return std::string(path);
  return absl::StrCat(absl::StripSuffix(directory, "/"), "/", path);
}

std::string CleanPath(string_view path) {
  std::vector<string_view> names;
  for (const string_view name : absl::StrSplit(path, '/', absl::SkipEmpty())) {
    if (name == "..") {
      if (!names.empty()) names.pop_back();
    } else if (name != ".") {
      names.push_back(name);
    }
  }
  return absl::StrCat("/", absl::StrJoin(names, "/"));
}

bool IsWithin(string_view path, string_view directory) {
  return directory == "/" || (absl::ConsumePrefix(&path, directory) && (path.empty() || path.front() == '/'));
}

}  // namespace cudagate
