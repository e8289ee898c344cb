// The host names of ECR and STS in each of AWS's partitions.
#pragma once

#include <optional>
#include <string>

#include "base/text.h"

namespace cudagate::image {

struct EcrRegistry {
  // Takes ACCOUNT.dkr.ecr[-fips].REGION.DOMAIN and the dual-stack ACCOUNT.dkr-ecr[-fips].REGION.DOMAIN.
  static std::optional<EcrRegistry> Parse(string_view host);

  std::string region;
  std::string api_host;  // FIPS or dual-stack if the registry's is.
};

std::string StsHostIn(string_view region);

}  // namespace cudagate::image
