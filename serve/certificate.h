// Makes and checks a server's certificate.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "serve/http_server.h"

namespace cudagate::serve {

// The certificate is its own authority.
absl::StatusOr<TlsIdentity> MakeSelfSigned(const std::string& dns_name, absl::Duration lifetime);

// False too for what is no certificate.
bool IsValidAt(const std::string& certificate_pem, absl::Time time);

}  // namespace cudagate::serve
