#include "lake/iceberg/http.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <exception>
#include <memory>

#include "base/access.h"
#include "lake/file_system.h"
#include "lake/remote.h"

namespace sheaf::lake::iceberg {
namespace {

struct Download {
  const std::string& url;
  HttpReply reply;
  std::exception_ptr failure;
};

std::size_t receive(char* data, std::size_t /*one*/, std::size_t count, void* state) {
  auto& download = *static_cast<Download*>(state);
  try {
    Array<char>& body = download.reply.body;
    if (count > largest_metadata - body.size()) {
      throw Error(status::limit_exceeded,
                  fmt::format("the reply of '{}' is larger than {} MiB", download.url, largest_metadata >> 20U));
    }
    body.insert(body.end(), data, data + count);
    return count;
  } catch (...) {
    download.failure = std::current_exception();
    return CURL_WRITEFUNC_ERROR;
  }
}

}  // namespace

HttpReply http_request(const std::string& url, const std::string& token, const std::optional<std::string>& form) {
  check_readable_url(std::string_view(url).substr(0, url.find('?')));
  const auto require = [&](CURLcode code) {
    if (code == CURLE_OK) return;
    throw Error(status::io_error, fmt::format("cannot reach '{}': {}", url, curl_easy_strerror(code)));
  };
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  require(started);
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(), curl_easy_cleanup);
  if (!handle) require(CURLE_FAILED_INIT);
  const auto set = [&](CURLoption option, auto value) { require(curl_easy_setopt(handle.get(), option, value)); };

  Download download{url};
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_PROXY, "");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, static_cast<long>(connect_seconds));  // NOLINT(google-runtime-int)
  set(CURLOPT_TIMEOUT, static_cast<long>(request_seconds));         // NOLINT(google-runtime-int)
  set(CURLOPT_USERAGENT, "sheaf");
  set(CURLOPT_WRITEFUNCTION, &receive);
  set(CURLOPT_WRITEDATA, &download);
  if (const std::string certificates = certificate_file(); !certificates.empty()) {
    set(CURLOPT_CAINFO, certificates.c_str());
  }
  if (!token.empty()) {
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, token.c_str());
  }
  if (form) set(CURLOPT_POSTFIELDS, form->c_str());

  const CURLcode result = curl_easy_perform(handle.get());
  if (download.failure) std::rethrow_exception(download.failure);
  require(result);
  require(curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &download.reply.status));
  return std::move(download.reply);
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    const bool is_plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
                          c == '_' || c == '~' || kept.contains(c);
    encoded += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

}  // namespace sheaf::lake::iceberg
