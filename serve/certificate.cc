#include "serve/certificate.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>
#include <random>

namespace cudagate::serve {
namespace {

template <typename Type, auto Free>
using Owned = std::unique_ptr<Type, decltype([](Type* owned) { Free(owned); })>;

std::string WrittenBy(const std::function<void(BIO*)>& write) {
  const Owned<BIO, BIO_free> memory(BIO_new(BIO_s_mem()));
  write(memory.get());
  std::string text(BIO_ctrl_pending(memory.get()), '\0');
  BIO_read(memory.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

}  // namespace

absl::StatusOr<TlsIdentity> MakeSelfSigned(const std::string& dns_name, absl::Duration lifetime) {
  const Owned<EVP_PKEY, EVP_PKEY_free> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const Owned<X509, X509_free> owner(X509_new());
  X509* certificate = owner.get();
  X509_set_version(certificate, X509_VERSION_3);
  // A client that trusts two of these tells them apart by their names.
  const std::string subject = "cudagate " + std::to_string(std::random_device()());
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), 1);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -absl::ToInt64Seconds(absl::Hours(24)));  // For clocks that lag.
  X509_gmtime_adj(X509_getm_notAfter(certificate), absl::ToInt64Seconds(lifetime));
  X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(subject.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(certificate));
  const Owned<X509_EXTENSION, X509_EXTENSION_free> name(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, ("DNS:" + dns_name).c_str()));
  if (!key || !name || X509_add_ext(certificate, name.get(), -1) == 0 || X509_set_pubkey(certificate, key.get()) == 0 ||
      X509_sign(certificate, key.get(), EVP_sha256()) == 0) {
    return absl::InternalError("cannot make a certificate");
  }
  return TlsIdentity{WrittenBy([&](BIO* out) { PEM_write_bio_X509(out, certificate); }), WrittenBy([&](BIO* out) {
                       PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
                     })};
}

bool IsValidAt(const std::string& certificate_pem, absl::Time time) {
  const Owned<BIO, BIO_free> text(BIO_new_mem_buf(certificate_pem.data(), static_cast<int>(certificate_pem.size())));
  const Owned<X509, X509_free> certificate(PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr));
  return certificate && ASN1_TIME_cmp_time_t(X509_get0_notAfter(certificate.get()), absl::ToTimeT(time)) > 0;
}

}  // namespace cudagate::serve
