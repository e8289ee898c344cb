// A repository in memory, which tests serve over HTTP or write out as an OCI layout.
#pragma once

#include <map>
#include <string>

#include "base/json.h"
#include "image/source/reference.h"
#include "tests/support/layers.h"
#include "tests/support/scratch.h"

namespace cudagate::testing {

struct Blobs {
  // Each returns the descriptor.
  Json Add(const std::string& bytes) {
    const image::Digest digest = image::Digest::Of(bytes);
    by_digest[digest.ToString()] = bytes;
    return {{"digest", digest.ToString()}, {"size", bytes.size()}};
  }

  Json AddImage(const Layer& layer, const std::string& architecture = "amd64") {
    const Json config = {
        {"os", "linux"}, {"architecture", architecture}, {"config", {{"Cmd", {"/opt/conda/bin/python"}}}}};
    Json descriptor = Add(Dump({{"config", Add(Dump(config))}, {"layers", Json::array({Add(Gzip(layer.Tar()))})}}));
    descriptor["platform"] = {{"os", "linux"}, {"architecture", architecture}};
    return descriptor;
  }

  Json AddIndex(const Json::array_t& manifests) { return Add(Dump({{"manifests", manifests}})); }

  // Returns the name that the CLI takes.
  std::string WriteLayout(const ScratchDirectory& directory, const std::map<std::string, Json>& tags) const {
    for (const auto& [digest, bytes] : by_digest) directory.Write("oci/blobs/sha256/" + digest.substr(7), bytes);
    Json index;
    for (auto [tag, descriptor] : tags) {
      descriptor["annotations"]["org.opencontainers.image.ref.name"] = tag;
      index["manifests"].push_back(descriptor);
    }
    directory.Write("oci/index.json", Dump(index));
    return "oci:" + directory.Path("oci");
  }

  std::map<std::string, std::string> by_digest;
};

}  // namespace cudagate::testing
