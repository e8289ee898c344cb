// SHA-256, as lower-case hexadecimal.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

#include "base/text.h"

namespace cudagate {

class Sha256 {
 public:
  Sha256();
  void Add(string_view bytes);
  std::string Finish();

 private:
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_;
};

std::string Sha256Of(string_view bytes);

}  // namespace cudagate
