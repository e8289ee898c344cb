// Advice as text, which has the best few builds, and as JSON, which has all.
#pragma once

#include <string>

#include "cli/report/advice.h"

namespace cudagate::cli {

// `image` is empty for advice on the fleet alone.
void PrintAdvice(const Advice& advice, const std::string& image, const Inventory& inventory);

Json AdviceAsJson(const Advice& advice, const Inventory& inventory);

}  // namespace cudagate::cli
