#include "base/http_client.h"

#include <curl/curl.h>

#include <memory>
#include <mutex>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"

namespace cudagate {
namespace {

using CurlHandle = std::unique_ptr<CURL, void (*)(CURL*)>;

// Each handle keeps its connections open.
class HandlePool {
 public:
  HandlePool() { curl_global_init(CURL_GLOBAL_DEFAULT); }

  CurlHandle Take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return {curl_easy_init(), curl_easy_cleanup};
    CurlHandle handle = std::move(idle_.back());
    idle_.pop_back();
    return handle;
  }

  void Return(CurlHandle handle) {
    curl_easy_reset(handle.get());
    const std::scoped_lock lock(mutex_);
    if (idle_.size() < 16) idle_.push_back(std::move(handle));
  }

 private:
  std::mutex mutex_;  // Guards idle_.
  std::vector<CurlHandle> idle_;
};

struct Exchange {
  const HttpRequest& request;
  CURL* curl;
  HttpResponse response;
  absl::Status failure;
};

int ResponseCode(CURL* curl) {
  long code = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &code);
  return static_cast<int>(code);
}

size_t OnHeader(char* data, size_t /*one*/, size_t size, Exchange* exchange) {
  const std::pair<string_view, string_view> field = absl::StrSplit(string_view(data, size), absl::MaxSplits(':', 1));
  exchange->response.headers.emplace(absl::AsciiStrToLower(field.first), absl::StripAsciiWhitespace(field.second));
  return exchange->response.headers.size() > 500 ? 0 : size;
}

size_t OnBody(char* data, size_t /*one*/, size_t size, Exchange* exchange) {
  const HttpRequest& request = exchange->request;
  const bool streamed = request.sink && ResponseCode(exchange->curl) / 100 == 2;
  exchange->failure =
      streamed ? request.sink({data, size}) : AppendUpTo(request.body_limit, exchange->response.body)({data, size});
  return exchange->failure.ok() ? size : 0;
}

int OnProgress(Exchange* exchange, curl_off_t /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/,
               curl_off_t /*unused*/) {
  return exchange->request.stop.stop_requested() ? 1 : 0;
}

void Configure(Exchange& exchange, curl_slist* headers) {
  const HttpRequest& request = exchange.request;
  CURL* curl = exchange.curl;
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "cudagate/" CUDAGATE_VERSION);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 10L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, static_cast<long>(absl::ToInt64Seconds(request.longest_silence)));
  if (request.deadline != absl::InfiniteFuture()) {
    const long left = absl::ToInt64Milliseconds(request.deadline - absl::Now());
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, std::max(left, 1L));
  }
  if (request.sink) curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 256L << 10);
  if (request.bypass_proxy) curl_easy_setopt(curl, CURLOPT_PROXY, "");
  if (!request.ca_file.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, request.ca_file.c_str());
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "HEAD") curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  if (!request.body.empty()) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
  }
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, OnHeader);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, OnBody);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, OnProgress);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

absl::Status StatusOfTransfer(CURLcode code) {
  const char* text = curl_easy_strerror(code);
  switch (code) {
    case CURLE_OPERATION_TIMEDOUT:
      return absl::DeadlineExceededError(text);
    case CURLE_ABORTED_BY_CALLBACK:
      return absl::CancelledError("stopped");
    case CURLE_SSL_CONNECT_ERROR:
      return absl::FailedPreconditionError(text);
    case CURLE_PEER_FAILED_VERIFICATION:
      return absl::PermissionDeniedError(text);
    default:
      return absl::UnavailableError(text);
  }
}

}  // namespace

std::string HttpResponse::Header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

absl::StatusOr<HttpResponse> Fetch(const HttpRequest& request) {
  static HandlePool& pool = *new HandlePool;  // Outlives every thread.
  curl_slist* headers = nullptr;
  CurlHandle handle = pool.Take();
  const absl::Cleanup release = [&] {
    pool.Return(std::move(handle));
    curl_slist_free_all(headers);
  };
  for (const std::string& header : request.headers) {
    if (ContainsAny(header, {"\r", "\n"})) return absl::InvalidArgumentError("a header holds a line break");
    headers = curl_slist_append(headers, header.c_str());
  }
  Exchange exchange{.request = request, .curl = handle.get()};
  Configure(exchange, headers);
  const CURLcode code = curl_easy_perform(handle.get());
  if (!exchange.failure.ok()) return exchange.failure;
  if (code != CURLE_OK) return StatusOfTransfer(code);
  exchange.response.code = ResponseCode(handle.get());
  const char* redirect = nullptr;
  curl_easy_getinfo(handle.get(), CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) exchange.response.redirect = redirect;
  return std::move(exchange.response);
}

std::string UrlEscape(string_view text) {
  if (text.empty()) return "";
  const std::unique_ptr<char, void (*)(void*)> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  return escaped ? escaped.get() : "";
}

std::string OriginOf(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return "";
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, void (*)(void*)> owner(text, curl_free);
    return absl::AsciiStrToLower(text == nullptr ? "" : text);
  };
  return absl::StrCat(part(CURLUPART_SCHEME), "://", part(CURLUPART_HOST), ":", part(CURLUPART_PORT));
}

}  // namespace cudagate
