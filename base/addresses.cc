#include "base/addresses.h"

#include <netdb.h>
#include <netinet/in.h>

#include "base/text.h"

namespace cudagate {
namespace {

bool IsLocalIpv4(uint32_t network_order) {
  constexpr uint32_t kAlibabaMetadata = 0x646464c8;  // 100.100.100.200
  const uint32_t address = ntohl(network_order);
  return address >> 24 == 127 || address >> 24 == 0 || address >> 16 == 0xa9fe || address == kAlibabaMetadata;
}

bool IsLocalIpv6(const in6_addr& address) {
  const auto word = [&](int index) { return ntohl(address.s6_addr32[index]); };
  // Mapped, compatible (which :: and ::1 look like) and NAT64 addresses end in an IPv4 address.
  const bool embeds_ipv4 =
      (word(0) == 0 || word(0) == 0x0064ff9b) && word(1) == 0 && (word(2) == 0 || word(2) == 0xffff);
  if (embeds_ipv4) return IsLocalIpv4(address.s6_addr32[3]);
  const bool aws_service = word(0) == 0xfd000ec2;
  const bool google_metadata = word(0) == 0xfd2000ce && word(1) == 0 && word(2) == 0;
  return word(0) >> 22 == 0xfe80 >> 6 || aws_service || google_metadata;
}

}  // namespace

bool IsLocalAddress(const sockaddr& address) {
  if (address.sa_family == AF_INET) return IsLocalIpv4(reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr);
  return address.sa_family != AF_INET6 || IsLocalIpv6(reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
}

bool IsLocalHost(const std::string& host) {
  const std::string bare(absl::StripSuffix(absl::StripSuffix(absl::StripPrefix(host, "["), "]"), "."));
  if (absl::EndsWithIgnoreCase("." + bare, ".localhost")) return true;
  const addrinfo numeric_only{.ai_flags = AI_NUMERICHOST};
  addrinfo* found = nullptr;
  if (getaddrinfo(bare.c_str(), nullptr, &numeric_only, &found) != 0) return false;
  const bool local = IsLocalAddress(*found->ai_addr);
  freeaddrinfo(found);
  return local;
}

}  // namespace cudagate
