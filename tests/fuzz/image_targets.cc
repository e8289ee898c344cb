#include <zstd.h>

#include "base/json.h"
#include "base/loader_cache.h"
#include "image/layer/layer_record.h"
#include "image/profile/profile.h"
#include "image/source/manifest.h"
#include "tests/compat/verdicts.h"
#include "tests/fuzz/targets.h"

namespace cudagate::testing {
namespace {

template <typename Scanner>
void FeedInPieces(Scanner& scanner, string_view bytes, size_t piece) {
  for (size_t at = 0; at < bytes.size(); at += piece) scanner.Feed(bytes.substr(at, piece));
}

void FuzzElf(const std::string& input) {
  static image::Excerpts scratch;
  // Each name has rules of its own.
  for (const char* path : {"/lib/libcudnn.so.8", "/lib/libcuda.so.1"}) {
    const auto facts_in = [&](size_t piece) {
      image::FileScanner scanner(path, input.size(), scratch);
      FeedInPieces(scanner, input, piece);
      const auto facts = scanner.Finish();
      return facts && facts->elf ? std::pair(facts->Weight() > 0, facts->elf->binary.ByteSizeLong())
                                 : std::pair(false, size_t{0});
    };
    Require(facts_in(input.size()) == facts_in(1021), "the facts do not depend on how the bytes arrive");
  }
}

Strings ElfSeeds() {
  return {Elf{.soname = "libcudnn.so.8",
              .needed = {"libcudnn_ops_infer.so.8"},
              .runpath = "$ORIGIN",
              .fatbins = {Fatbin("sm_70 compute_70")},
              .exports = {"cudnnCreate"},
              .imports = {"cudnnOps"},
              .rodata = "libcudnn_cnn_infer.so.8"}
              .Link(),
          Elf{.soname = "libcuda.so.1",
              .compat_note = R"({"format": 1, "CUDA version": "12.4", "driver": [535], "device": [2]})"}
              .Link(),
          Elf{.rpath = "/lib"}.Link()};
}

void FuzzFatbin(const std::string& input) {
  const auto code_in = [&](size_t piece) {
    image::FatbinScanner scanner(input.size());
    FeedInPieces(scanner, input, piece);
    return scanner.Summarize([](uint64_t /*offset*/) { return image::FatbinScanner::Place::kLinked; })
        .SerializeAsString();
  };
  Require(code_in(input.size()) == code_in(13), "the targets do not depend on how the bytes arrive");
}

Strings FatbinSeeds() { return {Fatbin("sm_70 sm_90a compute_90") + Fatbin("sm_100f sm_120", "13.0", true)}; }

void FuzzReference(const std::string& input) {
  const absl::StatusOr<image::Reference> reference = image::Reference::Parse(input);
  if (!reference.ok()) return;
  const std::string text = reference->ToString();
  Require(!ContainsAny(text, {"?", "#", "\\", "%", " ", "/../"}) && Printable(text) == text, "it is safe in a URL");
  const absl::StatusOr<image::Reference> again = image::Reference::Parse(text);
  Require(text.size() > 512 || (again.ok() && again->ToString() == text), "its full form reads as itself");
}

Strings ReferenceSeeds() { return {"ubuntu", "[::1]:5000/a/b:1", "example.com/a@" + image::Digest::Of("").ToString()}; }

// Whatever is asked of it, it answers with one document.
class EchoStore : public image::Store {
 public:
  explicit EchoStore(std::string document) : document_(std::move(document)) {}

  absl::StatusOr<std::string> ReadTop() override { return document_; }
  absl::StatusOr<std::string> ReadDocument(image::DocumentKind /*kind*/, const image::Digest& digest) override {
    return digest == image::Digest::Of(kConfig) ? kConfig : document_;
  }
  absl::Status ReadBlob(const image::Digest& /*digest*/, const ByteSink& sink) override { return sink(document_); }

  static constexpr char kConfig[] = R"({"os": "linux", "architecture": "amd64"})";

 private:
  const std::string document_;
};

void FuzzManifest(const std::string& input) {
  if (const auto config = image::ImageConfig::Parse(input); config.ok())
    Require(Printable(config->architecture) == config->architecture, "an architecture is printable");
  EchoStore store(input);
  const absl::StatusOr<image::Resolution> resolution = image::Resolve(store);
  if (!resolution.ok()) return;
  std::set<std::string> architectures;
  for (const image::Variant& variant : resolution->variants) {
    Require(architectures.insert(variant.architecture).second, "an architecture has one variant");
    const absl::StatusOr<image::Content> content = image::OpenVariant(store, variant.digest);
    if (!content.ok()) continue;
    Require(variant.digest == image::Digest::Of(input), "only a manifest that matches its digest is opened");
    for (const image::LayerBlob& layer : content->layers)
      Require(!layer.read([](string_view /*bytes*/) { return absl::OkStatus(); }).ok(), "other bytes are refused");
  }
}

Strings ManifestSeeds() {
  const Json config = {{"digest", image::Digest::Of(EchoStore::kConfig).ToString()}, {"size", 900}};
  Json entry = config;
  entry["platform"] = {{"os", "linux"}, {"architecture", "arm64"}};
  return {Dump({{"config", config}, {"layers", Json::array({config})}}),
          Dump({{"manifests", Json::array({entry, entry})}}), EchoStore::kConfig};
}

void FuzzLoaderCache(const std::string& input) {
  const auto entries = ReadLoaderCache(input);
  Require(entries.size() * 24 <= input.size(), "each entry is in the file");
  for (const auto& [soname, path] : entries) {
    for (const string_view text : {soname, path})
      Require(text.empty() || absl::StrContains(input, absl::StrCat(text, string_view("", 1))),
              "a name is a whole string of the file");
  }
}

Strings LoaderCacheSeeds() {
  std::string cache = "glibc-ld.so.cache1.1" + std::string(52, '\0') + "/lib/libcuda.so.1" + '\0';
  cache[20] = 1;   // The count,
  cache[52] = 77;  // the soname,
  cache[56] = 72;  // and the path.
  return {cache};
}

// The input is the record before compression, which no fuzzer would get past.
void FuzzLayerRecord(const std::string& input) {
  image::Budget budget;
  const absl::StatusOr<image::Entries> entries = image::DecodeLayer(Zstd(input), budget);
  if (!entries.ok()) return;
  const std::string record = image::EncodeLayer(*entries).value();
  Require(image::EncodeLayer(image::DecodeLayer(record, budget).value()) == record, "a record reads as itself");
  image::Tree tree;
  if (tree.Apply(*entries).ok())
    Require(ImageProfile().ParseFromString(image::BuildProfile(tree, {}).SerializeAsString()),
            "its profile can be stored");
}

Strings LayerRecordSeeds() {
  image::Budget budget;
  const image::Content content = ContentOf({With(VoltaTorch()).File("/run.sh", "#!/bin/sh\nexec python\n").Tar()});
  const auto entries = image::ReadLayer(content.layers.front(), budget, absl::OkStatus);
  const std::string record = image::EncodeLayer(entries.value()).value();
  std::string plain(ZSTD_getFrameContentSize(record.data(), record.size()), '\0');
  ZSTD_decompress(plain.data(), plain.size(), record.data(), record.size());
  return {plain};
}

}  // namespace

std::map<std::string, FuzzTarget> ImageFuzzTargets() {
  return {{"elf", {FuzzElf, ElfSeeds}},
          {"fatbin", {FuzzFatbin, FatbinSeeds}},
          {"layer-record", {FuzzLayerRecord, LayerRecordSeeds}},
          {"loader-cache", {FuzzLoaderCache, LoaderCacheSeeds}},
          {"manifest", {FuzzManifest, ManifestSeeds}},
          {"reference", {FuzzReference, ReferenceSeeds}}};
}

}  // namespace cudagate::testing
