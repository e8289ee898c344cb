#include "tests/support/layers.h"

#include <zlib.h>
#include <zstd.h>

#include <numeric>

#include "absl/strings/str_format.h"
#include "base/paths.h"
#include "compat/facts/drivers.h"
#include "image/profile/scan.h"

namespace cudagate::testing {
namespace {

std::string CudartFor(const std::string& cuda) {
  const int major = compat::V(cuda).major();
  return absl::StrCat("libcudart.so.", major < 11 ? cuda : absl::StrCat(major), major == 11 ? ".0" : "");
}

std::string TarRecord(char type, const std::string& content) {
  std::string header(512, '\0');
  const auto put = [&](size_t offset, const std::string& text) { header.replace(offset, text.size(), text); };
  put(0, "name");
  put(100, "0000755");
  put(124, absl::StrFormat("%011o", content.size()));
  put(148, "        ");
  put(156, std::string(1, type) + (type == '1' || type == '2' ? "target" : ""));
  put(257, "ustar  ");
  put(148, absl::StrFormat("%07o", std::accumulate(header.begin(), header.end(), 0)));
  return header + content + std::string(-content.size() % 512, '\0');
}

}  // namespace

Layer& Layer::File(const std::string& path, const std::string& content) {
  items_.push_back({'0', path, content});
  return *this;
}

Layer& Layer::Directory(const std::string& path) {
  items_.push_back({'5', path});
  return *this;
}

Layer& Layer::Symlink(const std::string& path, const std::string& target) {
  items_.push_back({'2', path, target});
  return *this;
}

Layer& Layer::HardLink(const std::string& path, const std::string& original) {
  items_.push_back({'1', path, original.substr(1)});
  return *this;
}

Layer& Layer::Remove(const std::string& path) {
  return File(JoinPath(DirName(path), absl::StrCat(".wh.", BaseName(path))), "");
}

Layer& Layer::Opaque(const std::string& directory) { return File(JoinPath(directory, ".wh..wh..opq"), ""); }

Layer& Layer::Binary(const std::string& path, Elf elf) {
  const std::string name(BaseName(path));
  if (elf.soname.empty() && absl::StrContains(name, ".so")) elf.soname = name;
  if (!elf.soname.empty() && elf.soname != name) Symlink(JoinPath(DirName(path), elf.soname), name);
  return File(path, elf.Link());
}

Layer& Layer::CudaBinary(const std::string& path, const std::string& cuda, const std::string& targets, Strings needed) {
  needed.push_back(CudartFor(cuda));
  Binary(JoinPath(DirName(path), needed.back()));
  return Binary(path, {.needed = needed, .rpath = "$ORIGIN", .fatbins = {Fatbin(targets, cuda)}});
}

Layer& Layer::Compat(const std::string& version, const std::string& drivers, const std::string& directory) {
  const std::string cuda = compat::CudaOfDriver(compat::V(version)).value_or(compat::Version(14, 0)).ToString();
  const std::string note = absl::StrCat(R"({"format":1,"CUDA version":")", cuda, R"(","driver":[)", drivers,
                                        R"(],"device":[1,2,12,13,14]})");
  File("/etc/ld.so.cache", "");
  return Binary(absl::StrCat(directory, "/libcuda.so.", version),
                {.soname = "libcuda.so.1", .compat_note = drivers.empty() ? "" : note});
}

Layer& Layer::Python(const std::string& prefix) {
  return Binary(prefix + "/bin/python3.10")
      .Symlink(prefix + "/bin/python", "python3.10")
      .Symlink(prefix + "/bin/python3", "python3.10");
}

Layer& Layer::Distribution(const std::string& name, const std::string& version, const std::string& site) {
  return File(absl::StrCat(site, "/", name, "-", version, ".dist-info/METADATA"), absl::StrCat("Name: ", name, "\n"));
}

Layer& Layer::Install(const Torch& torch, const std::string& site) {
  const std::string hip = absl::StrContains(torch.version, "rocm") ? "'6.0'" : "None";
  const std::string cuda = torch.cuda.empty() ? "None" : absl::StrCat("'", torch.cuda, "'");
  File(site + "/torch/version.py",
       absl::StrCat("__version__ = '", torch.version, "'\ncuda: Optional[str] = ", cuda, "\nhip = ", hip, "\n"));
  Distribution("torch", torch.version, site);
  if (torch.cuda.empty()) return *this;
  Elf kernels{.needed = torch.needed, .rpath = torch.rpath};
  kernels.needed.push_back(CudartFor(torch.cuda));
  kernels.fatbins.assign(3, Fatbin(torch.targets, torch.cuda, compat::V(torch.cuda).major() >= 13));
  return Binary(site + "/torch/lib/libtorch_python.so", {.needed = {"libtorch_cuda.so"}, .rpath = "$ORIGIN"})
      .Binary(site + "/torch/lib/libtorch_cuda.so", kernels)
      .Binary(absl::StrCat(site, "/torch/lib/", kernels.needed.back()));
}

std::string Layer::Tar() const {
  std::string bytes;
  for (const auto& [type, path, content] : items_) {
    // GNU's records for a long name and a long link target.
    bytes += TarRecord('L', path.substr(1) + '\0');
    if (type == '1' || type == '2') bytes += TarRecord('K', content + '\0');
    bytes += TarRecord(type, type == '0' ? content : "");
  }
  return bytes + std::string(1024, '\0');
}

std::string Gzip(string_view bytes) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string input(bytes);
  std::string output(deflateBound(&stream, input.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(input.data());
  stream.avail_in = input.size();
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = output.size();
  deflate(&stream, Z_FINISH);
  output.resize(stream.total_out);
  deflateEnd(&stream);
  return output;
}

std::string Zstd(string_view bytes) {
  std::string output(ZSTD_compressBound(bytes.size()), '\0');
  output.resize(ZSTD_compress(output.data(), output.size(), bytes.data(), bytes.size(), 1));
  return output;
}

image::Content ContentOf(const Strings& blobs, size_t piece) {
  image::Content content{
      .config = {.architecture = "amd64", .cmd = {"python"}, .env = {"PATH=/opt/conda/bin:/usr/bin:/bin"}}};
  for (const std::string& blob : blobs) {
    const auto read = [blob, piece](const ByteSink& sink) {
      for (size_t at = 0; at < blob.size(); at += piece) RETURN_IF_ERROR(sink(string_view(blob).substr(at, piece)));
      return absl::OkStatus();
    };
    content.layers.push_back({static_cast<int64_t>(blob.size()), read});
  }
  return content;
}

std::shared_ptr<const compat::Image> ImageOf(const std::vector<Layer>& layers, const Strings& env,
                                             const Strings& entrypoint) {
  Strings blobs;
  for (const Layer& layer : layers) blobs.push_back(layer.Tar());
  image::Content content = ContentOf(blobs);
  content.config.env.insert(content.config.env.end(), env.begin(), env.end());
  content.config.entrypoint = entrypoint;
  return std::make_shared<compat::Image>(image::Scan(content, {}).value());
}

}  // namespace cudagate::testing
