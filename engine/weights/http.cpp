#include "engine/weights/http.hpp"

#include <curl/curl.h>

#include <array>
#include <cerrno>
#include <optional>

#include "engine/support/console.hpp"
#include "engine/support/environment.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/text.hpp"

namespace sonoflow::http {
namespace {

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
  explicit Request(const std::string& url) : url_(url) {
    if (!handle_) throw Error("cannot start libcurl");
    set(CURLOPT_URL, url.c_str());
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

  void check(CURLcode code) const {
    if (code != CURLE_OK)
      throw Error("cannot download {}: {}", url_, cause_[0] != '\0' ? cause_.data() : curl_easy_strerror(code));
  }

 private:
  std::string url_;
  std::array<char, CURL_ERROR_SIZE> cause_{};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

std::map<std::string, std::string> headers_of(const std::string& url) {
  std::map<std::string, std::string> headers;
  auto take = [&](std::string_view line) {
    const std::size_t colon = line.find(':');
    if (colon != std::string_view::npos)
      headers.emplace(lower_case(std::string(line.substr(0, colon))), trimmed(std::string(line.substr(colon + 1))));
    return true;
  };
  Request request(url);
  request.set(CURLOPT_NOBODY, 1L);
  request.receive(CURLOPT_HEADERFUNCTION, CURLOPT_HEADERDATA, take);
  request.check(request.perform());
  return headers;
}

void resume(const std::string& url, const fs::path& partial, const std::string& title) {
  constexpr Index megabyte = 1'000'000;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(partial.c_str(), "ab"), std::fclose);
  const auto write_error = [&] {
    return Error("cannot write {}: {}", partial.string(), std::generic_category().message(errno));
  };
  if (!file) throw write_error();
  const auto have = static_cast<curl_off_t>(fs::file_size(partial));
  Request request(url);
  std::optional<console::Progress> progress;
  Index received = 0;
  auto take = [&](std::string_view bytes) {
    if (!progress)
      progress.emplace(
          title, std::max<Index>(request.info<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T) / megabyte, 1), "MB");
    progress->advance((received % megabyte + std::ssize(bytes)) / megabyte);
    received += std::ssize(bytes);
    return std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size();
  };
  request.set(CURLOPT_RESUME_FROM_LARGE, have);
  request.receive(CURLOPT_WRITEFUNCTION, CURLOPT_WRITEDATA, take);
  CURLcode code = request.perform();
  if (code == CURLE_RANGE_ERROR) {  // the server can only start from the beginning
    fs::resize_file(partial, 0);
    request.set(CURLOPT_RESUME_FROM_LARGE, curl_off_t{0});
    code = request.perform();
  }
  if (code == CURLE_WRITE_ERROR || std::fflush(file.get()) != 0) throw write_error();
  if (request.info<long>(CURLINFO_RESPONSE_CODE) != 416) request.check(code);  // 416: nothing lies past what we have
}

}  // namespace sonoflow::http
