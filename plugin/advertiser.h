// Serves the kubelet's device plugin API.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "plugin/offer.h"

namespace cudagate::plugin {

inline constexpr char kResourceName[] = "nvidia.com/gpu";
inline constexpr char kOwnSocket[] = "cudagate.sock";

// SetOffer may be called from any thread, and the rest from one.
class Advertiser {
 public:
  // `directory` holds the kubelet's socket, and gets ours.
  static std::unique_ptr<Advertiser> Create(const std::string& directory, const std::string& socket = kOwnSocket);
  virtual ~Advertiser() = default;

  virtual void SetOffer(Offer offer) = 0;

  // False again once the kubelet has restarted. It costs two stat calls.
  virtual bool IsRegistered() const = 0;
  virtual absl::Status Register() = 0;

  // The socket of another live plugin that serves NVIDIA GPUs, if there is one.
  virtual std::optional<std::string> FindRival() = 0;
};

}  // namespace cudagate::plugin
