#include "engine/weights/http.hpp"

#include <curl/curl.h>

#include <array>
#include <boost/algorithm/string/erase.hpp>
#include <cerrno>
#include <chrono>
#include <optional>
#include <thread>

#include "engine/support/environment.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/notify.hpp"
#include "engine/support/text.hpp"

namespace sonoflow::http {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr int most_retries = 5;
constexpr Seconds first_wait{0.5};    // it doubles with each retry
constexpr Seconds longest_wait{300};  // the hub counts requests over five minutes

enum Status : std::uint16_t {
  unauthorised = 401,
  forbidden = 403,
  request_timeout = 408,
  range_past_the_end = 416,
  too_many_requests = 429,
  first_server_error = 500
};

/// The libcurl that we build with would trust only its own list of certificates.
std::string system_certificates() {
  for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    if (!environment(variable).empty()) return environment(variable);
  }
  for (const char* path :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (fs::exists(path)) return path;
  }
  return "";
}

class Request {
 public:
  explicit Request(const Resource& resource) : resource_(resource) {
    if (!handle_) throw Error("cannot start libcurl");
    set(CURLOPT_URL, resource.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_FAILONERROR, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_USERAGENT, "sonoflow");
    set(CURLOPT_CONNECTTIMEOUT, 30L);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);  // give up after five minutes of nothing
    set(CURLOPT_LOW_SPEED_TIME, 300L);
    set(CURLOPT_ERRORBUFFER, cause_.data());
    if (!resource.token.empty()) {  // libcurl keeps it from other origins, since CURLOPT_UNRESTRICTED_AUTH is off
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, resource.token.c_str());
    }
    if (const std::string certificates = system_certificates(); !certificates.empty())
      set(CURLOPT_CAINFO, certificates.c_str());
  }

  template <class T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(handle_.get(), option, value);
  }

  template <class T>
  T info(CURLINFO what) const {
    T value{};
    curl_easy_getinfo(handle_.get(), what, &value);
    return value;
  }

  /// Calls take(bytes), which returns whether to go on, for each piece of the headers or the body.
  template <class Take>
  void receive(CURLoption function, CURLoption data, Take& take) {
    set(data, &take);
    set(
        function, +[](char* bytes, std::size_t /*one*/, std::size_t count, void* context) -> std::size_t {
          return (*static_cast<Take*>(context))(std::string_view(bytes, count)) ? count : 0;
        });
  }

  CURLcode perform() { return curl_easy_perform(handle_.get()); }

  long status() const { return info<long>(CURLINFO_RESPONSE_CODE); }

  /// After a failure: waits until another attempt is due, or throws if there is to be none.
  void wait_to_retry(CURLcode code) {
    const std::string cause = cause_[0] != '\0' ? cause_.data() : curl_easy_strerror(code);
    const std::string failure = fmt::format("cannot download {}: {}", resource_.url, cause);
    if (code == CURLE_HTTP_RETURNED_ERROR && (status() == unauthorised || status() == forbidden))
      throw Error(fmt::format("{}; {}", failure, resource_.advice_if_refused));
    if (!may_pass(code)) throw Error(failure);
    if (retries_ == most_retries) throw Error(fmt::format("{}; gave up after {} attempts", failure, most_retries + 1));
    const Seconds wait = wait_asked_for().value_or(first_wait * (1 << retries_));
    if (wait > longest_wait)
      throw Error(fmt::format("{}; the server asks to try again in {:.0f} s", failure, wait.count()));
    ++retries_;
    notify::note(fmt::format("{}; trying again in {} s", failure, wait.count()));
    std::this_thread::sleep_for(wait);
  }

  /// Only failures in a row count.
  void reset_retries() { retries_ = 0; }

 private:
  /// Not where no server was reached: a machine without a network should hear so at once.
  bool may_pass(CURLcode code) const {
    if (code == CURLE_HTTP_RETURNED_ERROR)
      return status() == request_timeout || status() == too_many_requests || status() >= first_server_error;
    if (code == CURLE_OPERATION_TIMEDOUT) return info<curl_off_t>(CURLINFO_CONNECT_TIME_T) > 0;
    constexpr std::array broken_connection{CURLE_PARTIAL_FILE,     CURLE_GOT_NOTHING, CURLE_RECV_ERROR,
                                           CURLE_SEND_ERROR,       CURLE_HTTP2,       CURLE_HTTP2_STREAM,
                                           CURLE_SSL_CONNECT_ERROR};
    return contains(broken_connection, code);
  }

  /// Of the last response; empty if it has none.
  std::string header(const char* name) const {
    curl_header* found = nullptr;
    return curl_easy_header(handle_.get(), name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value : "";
  }

  /// By Retry-After or by the hub's own header, as in `RateLimit: "resolvers";r=0;t=55`.
  std::optional<Seconds> wait_asked_for() const {
    if (!header("Retry-After").empty()) return Seconds(info<curl_off_t>(CURLINFO_RETRY_AFTER));
    const std::string limit = boost::erase_all_copy(header("RateLimit"), " ");
    constexpr std::string_view reset_key = ";t=";
    const std::size_t reset = limit.find(reset_key);
    if (status() != too_many_requests || reset == std::string::npos) return std::nullopt;
    return Seconds(std::strtoul(limit.substr(reset + reset_key.size()).c_str(), nullptr, 10));
  }

  Resource resource_;
  int retries_ = 0;
  std::array<char, CURL_ERROR_SIZE> cause_{};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

std::map<std::string, std::string> headers_of(const Resource& resource) {
  std::map<std::string, std::string> headers;
  auto take = [&](std::string_view line) {
    const std::size_t colon = line.find(':');
    if (colon != std::string_view::npos)
      headers.emplace(lower_case(std::string(line.substr(0, colon))), trimmed(std::string(line.substr(colon + 1))));
    return true;
  };
  Request request(resource);
  request.set(CURLOPT_NOBODY, 1L);
  request.receive(CURLOPT_HEADERFUNCTION, CURLOPT_HEADERDATA, take);
  for (CURLcode code = request.perform(); code != CURLE_OK; code = request.perform()) {
    request.wait_to_retry(code);
    headers.clear();
  }
  return headers;
}

void resume(const Resource& resource, const fs::path& partial, const std::string& title) {
  constexpr Index megabyte = 1'000'000;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(partial.c_str(), "ab"), std::fclose);
  const auto write_error = [&] {
    return Error(fmt::format("cannot write {}: {}", partial.string(), std::generic_category().message(errno)));
  };
  if (!file) throw write_error();
  Request request(resource);
  std::optional<notify::Progress> progress;
  Index received = 0;
  std::exception_ptr reason_to_stop;
  auto take = [&](std::string_view bytes) {
    if (!progress)
      progress.emplace(
          title, std::max<Index>(request.info<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T) / megabyte, 1), "MB");
    try {
      progress->advance((received % megabyte + std::ssize(bytes)) / megabyte);
    } catch (...) {  // it may not pass through libcurl
      reason_to_stop = std::current_exception();
      return false;
    }
    received += std::ssize(bytes);
    return std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size();
  };
  request.receive(CURLOPT_WRITEFUNCTION, CURLOPT_WRITEDATA, take);
  std::uintmax_t furthest = fs::file_size(partial);
  while (true) {
    const std::uintmax_t have = fs::file_size(partial);
    request.set(CURLOPT_RESUME_FROM_LARGE, static_cast<curl_off_t>(have));
    const CURLcode code = request.perform();
    if (reason_to_stop) std::rethrow_exception(reason_to_stop);
    if (code == CURLE_WRITE_ERROR || std::fflush(file.get()) != 0) throw write_error();
    if (code == CURLE_OK || request.status() == range_past_the_end) return;
    if (code == CURLE_RANGE_ERROR && have > 0) {  // the server can only start from the beginning
      fs::resize_file(partial, 0);
      progress.reset();
    } else if (fs::file_size(partial) > furthest) {
      furthest = fs::file_size(partial);
      request.reset_retries();
    } else {
      request.wait_to_retry(code);
    }
  }
}

}  // namespace sonoflow::http
