// The addresses that a stranger's URL must not lead to: this host, and the clouds' metadata services.
#pragma once

#include <sys/socket.h>

#include <string>

namespace cudagate {

// Loopback, unspecified and link-local addresses, and the metadata addresses outside those ranges.
bool IsLocalAddress(const sockaddr& address);

// The same for "localhost" and for an address in any spelling. No name is looked up.
bool IsLocalHost(const std::string& host);

}  // namespace cudagate
