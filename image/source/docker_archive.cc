#include "image/source/docker_archive.h"

#include <filesystem>

#include "base/json.h"
#include "base/paths.h"
#include "image/layer/tar.h"
#include "image/source/store.h"

namespace cudagate::image {
namespace {

struct ArchiveMember {
  int64_t size = 0;
  std::string link;  // Older archives store a repeated layer once, and link to it.
};

using Members = std::map<std::string, ArchiveMember>;

absl::Status VisitArchive(const std::string& file, const std::function<absl::Status(archive*, archive_entry*)>& visit) {
  const TarReader reader = NewTarReader();
  archive_read_support_filter_gzip(reader.get());
  if (archive_read_open_filename(reader.get(), file.c_str(), size_t{256} << 10) != ARCHIVE_OK)
    return TarError(reader.get());
  return ForEachEntry(reader.get(), [&](archive_entry* entry) { return visit(reader.get(), entry); });
}

absl::StatusOr<LayerBlob> MemberBlob(const std::string& file, const Members& members, string_view name) {
  auto member = members.find(CleanPath(name));
  if (member != members.end() && !member->second.link.empty()) member = members.find(member->second.link);
  if (member == members.end()) {
    return absl::NotFoundError(absl::StrCat("the archive lacks ", Quoted(name), "; is it from `docker save`?"));
  }
  const auto read = [file, path = member->first](const ByteSink& sink) {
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

absl::StatusOr<std::string> MemberText(const std::string& file, const Members& members, string_view name) {
  ASSIGN_OR_RETURN(const LayerBlob blob, MemberBlob(file, members, name));
  std::string text;
  RETURN_IF_ERROR(blob.read(AppendUpTo(kLargestDocument, text)));
  return text;
}

absl::StatusOr<const Json*> ChooseImage(const Json& images, const std::string& wanted) {
  if (wanted.empty() && AsArray(images).size() == 1) return &AsArray(images).front();
  const auto normal = [](const std::string& name) {
    const absl::StatusOr<Reference> reference = Reference::Parse(name);
    return reference.ok() ? reference->ToString() : name;
  };
  Strings names;
  for (const Json& image : AsArray(images)) {
    for (const std::string& name : AsStrings(At(image, "RepoTags"))) {
      if (normal(name) == normal(wanted)) return &image;
      names.push_back(name);
    }
  }
  return absl::NotFoundError(absl::StrCat("name one of the archive's images, as docker-archive:FILE:NAME. It has: ",
                                          Printable(Shorten(absl::StrJoin(names, ", "), 300))));
}

}  // namespace

absl::StatusOr<Content> OpenDockerArchive(const std::string& location) {
  std::error_code ignored;
  const std::string file =
      std::filesystem::exists(location, ignored) ? location : location.substr(0, location.find(':'));
  Members members;
  RETURN_IF_ERROR(VisitArchive(file, [&](archive* /*reader*/, archive_entry* entry) {
    const std::string path = CleanPath(TextOf(archive_entry_pathname(entry)));
    const string_view link = TextOf(archive_entry_symlink(entry));
    members[path] = {archive_entry_size(entry), link.empty() ? "" : CleanPath(JoinPath(DirName(path), link))};
    return absl::OkStatus();
  }));
  ASSIGN_OR_RETURN(const std::string listing, MemberText(file, members, "manifest.json"));
  ASSIGN_OR_RETURN(const Json images, ParseJson(listing));
  ASSIGN_OR_RETURN(const Json* image, ChooseImage(images, location.substr(std::min(file.size() + 1, location.size()))));
  ASSIGN_OR_RETURN(const std::string config, MemberText(file, members, StringAt(*image, "Config")));
  Content content;
  ASSIGN_OR_RETURN(content.config, ImageConfig::Parse(config));
  for (const std::string& name : AsStrings(At(*image, "Layers"))) {
    ASSIGN_OR_RETURN(LayerBlob layer, MemberBlob(file, members, name));
    content.layers.push_back(std::move(layer));
  }
  return content;
}

}  // namespace cudagate::image
