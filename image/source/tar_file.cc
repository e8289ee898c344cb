#include "image/source/tar_file.h"

#include <filesystem>

#include "base/paths.h"
#include "image/layer/tar.h"

namespace cudagate::image {
namespace {

absl::Status VisitArchive(const std::string& file, const std::function<absl::Status(archive*, archive_entry*)>& visit) {
  const TarReader reader = NewTarReader();
  archive_read_support_filter_gzip(reader.get());
  if (archive_read_open_filename(reader.get(), file.c_str(), size_t{256} << 10) != ARCHIVE_OK)
    return TarError(reader.get());
  return ForEachEntry(reader.get(), [&](archive_entry* entry) { return visit(reader.get(), entry); });
}

}  // namespace

absl::StatusOr<TarFile> TarFile::Open(const std::string& location) {
  std::error_code ignored;
  TarFile tar;
  tar.file_ = std::filesystem::exists(location, ignored) ? location : location.substr(0, location.find(':'));
  tar.image_ = location.substr(std::min(tar.file_.size() + 1, location.size()));
  RETURN_IF_ERROR(VisitArchive(tar.file_, [&](archive* /*reader*/, archive_entry* entry) {
    const std::string path = CleanPath(TextOf(archive_entry_pathname(entry)));
    const string_view link = TextOf(archive_entry_symlink(entry));
    tar.members_[path] = {archive_entry_size(entry), link.empty() ? "" : CleanPath(JoinPath(DirName(path), link))};
    return absl::OkStatus();
  }));
  return tar;
}

std::optional<LayerBlob> TarFile::Find(string_view name) const {
  auto member = members_.find(CleanPath(name));
  if (member != members_.end() && !member->second.link.empty()) member = members_.find(member->second.link);
  if (member == members_.end()) return std::nullopt;
  const auto read = [file = file_, path = member->first](const ByteSink& sink) {
    std::optional<absl::Status> result;
    const absl::Status walk = VisitArchive(file, [&](archive* reader, archive_entry* entry) {
      if (CleanPath(TextOf(archive_entry_pathname(entry))) != path) return absl::OkStatus();
      result = ReadEntryData(reader, sink);
      return absl::CancelledError();  // The rest of the archive is not needed.
    });
    return result.value_or(walk);
  };
  return LayerBlob{member->second.size, read};
}

}  // namespace cudagate::image
