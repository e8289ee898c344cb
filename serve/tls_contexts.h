// The TLS settings of new connections, made again when the certificates change. Only the server includes this.
#pragma once

#include <boost/asio/ssl.hpp>
#include <memory>

#include "base/file.h"
#include "base/status.h"
#include "serve/http_server.h"
#include "serve/log.h"

namespace cudagate::serve {

class TlsContexts {
 public:
  // `options` must outlive it.
  explicit TlsContexts(const ServerOptions& options) : options_(options) {}

  // Null while there has been no usable certificate.
  std::shared_ptr<boost::asio::ssl::context> Current() {
    const absl::Status status = Reload();
    if (std::exchange(last_status_, status) != status && !status.ok()) {
      LogWarning("cannot load the certificate", {{"error", status.message()}});
    }
    return context_;
  }

 private:
  absl::Status Reload() {
    ASSIGN_OR_RETURN(TlsIdentity identity, options_.identity());
    ASSIGN_OR_RETURN(std::string clients,
                     options_.client_ca_file.empty() ? std::string() : ReadFile(options_.client_ca_file));
    if (context_ && identity == identity_ && clients == clients_) return absl::OkStatus();
    auto context = std::make_shared<boost::asio::ssl::context>(boost::asio::ssl::context::tls_server);
    SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
    // A resumed session would skip the check of the client.
    SSL_CTX_set_session_cache_mode(context->native_handle(), SSL_SESS_CACHE_OFF);
    context->set_options(SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context->native_handle(), 0);
    try {
      context->use_certificate_chain(boost::asio::buffer(identity.certificate_pem));
      context->use_private_key(boost::asio::buffer(identity.key_pem), boost::asio::ssl::context::pem);
      if (!options_.client_ca_file.empty()) {
        context->add_certificate_authority(boost::asio::buffer(clients));
        context->set_verify_mode(boost::asio::ssl::verify_peer);
      }
    } catch (const boost::system::system_error& error) {
      return absl::InvalidArgumentError(error.what());
    }
    if (SSL_CTX_check_private_key(context->native_handle()) != 1)
      return absl::InvalidArgumentError("the key is another certificate's");
    std::tie(context_, identity_, clients_) = std::tuple(std::move(context), std::move(identity), std::move(clients));
    LogInfo("loaded the certificate");
    return absl::OkStatus();
  }

  const ServerOptions& options_;
  std::shared_ptr<boost::asio::ssl::context> context_;
  TlsIdentity identity_;
  std::string clients_;
  absl::Status last_status_;
};

}  // namespace cudagate::serve
