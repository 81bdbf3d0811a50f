#include "datapipes/remote/transfer.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/philox.h"
#include "base/text.h"

namespace hr::remote {
namespace {

constexpr int kMostRedirects = 10;
constexpr std::size_t kMostHeaders = 1000;
/// Of a body that is not a file's: a page of a listing, or an error.
constexpr std::size_t kMostText = std::size_t{32} << 20;
constexpr std::size_t kStreamBuffer = std::size_t{4} << 20;

/// The file of the authorities that this machine trusts, or null. A wheel's libcurl was built on
/// another machine, and so its own default may not exist.
const char* system_authorities([[maybe_unused]] CURL* handle) {
  const char* built_in = nullptr;
#if LIBCURL_VERSION_NUM >= 0x075400
  curl_easy_getinfo(handle, CURLINFO_CAINFO, &built_in);
#endif
  for (const char* path : {
           built_in,
           "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch
           "/etc/pki/tls/certs/ca-bundle.crt",                   // RHEL and its kin
           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora
           "/etc/ssl/ca-bundle.pem",                             // SUSE
       }) {
    if (path != nullptr && ::access(path, R_OK) == 0) {
      return path;
    }
  }
  return nullptr;
}

bool may_pass(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_WEIRD_SERVER_REPLY:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
    case CURLE_PARTIAL_FILE:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_FAIL_REWIND:
      return true;
    default:
      return false;
  }
}

bool may_pass(long status) {
  return status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505);
}

/// Differs between processes and calls, so that ranks do not all come back at once.
double jitter() {
  const auto now = static_cast<std::uint64_t>(Clock::now().time_since_epoch().count());
  return Rng(Key(now).fold(static_cast<std::uint64_t>(getpid()))).uniform(0.5, 1);
}

int close_on_exec(void* /*data*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  ::fcntl(socket, F_SETFD, FD_CLOEXEC);
  return CURL_SOCKOPT_OK;
}

}  // namespace

Transfer::Transfer(Request request) : request_(std::move(request)), url_(request_.url) {}

CURL* Transfer::prepare() {
  attempt_ = {};
  error_[0] = '\0';
  heard_ = Clock::now();
  handle_ = curl_easy_init();
  if (handle_ == nullptr) {
    throw std::bad_alloc();
  }
  const auto set = [this](CURLoption option, auto value) {
    curl_easy_setopt(handle_, option, value);
  };
  const UrlParts url = UrlParts::of(url_);
  const UrlParts first = UrlParts::of(request_.url);
  const bool own_host = url.origin() == first.origin();
  const std::string target = url.path + (url.query.empty() ? "" : "?") + url.query;
  set(CURLOPT_URL, (url.origin() + percent_encoded(target, "!#$%&'()*+,/:;=?@[]")).c_str());
  if (const std::string& user = first.userinfo; own_host && !user.empty()) {
    const std::size_t colon = std::min(user.find(':'), user.size());
    set(CURLOPT_USERNAME, percent_decoded(user.substr(0, colon)).c_str());
    set(CURLOPT_PASSWORD, percent_decoded(user.substr(std::min(colon + 1, user.size()))).c_str());
  }
  if (request_.method == "PUT" || request_.method == "POST") {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    set(CURLOPT_POSTFIELDS,
        request_.body.empty() ? "" : reinterpret_cast<const char*>(request_.body.data()));
  }
  set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  set(CURLOPT_PATH_AS_IS, request_.s3 ? 1L : 0L);
  // One connection of HTTP/2 would be slower than many.
  set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  set(CURLOPT_USERAGENT, "headrace");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_BUFFERSIZE, 128L << 10);
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
#if LIBCURL_VERSION_NUM >= 0x075700
  // Or giving up would wait for the name server.
  set(CURLOPT_QUICK_EXIT, 1L);
#endif
  set(CURLOPT_SOCKOPTFUNCTION, &close_on_exec);
  set(CURLOPT_ERRORBUFFER, error_.data());
  set(CURLOPT_HEADERFUNCTION, &on_header);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, &on_body);
  set(CURLOPT_WRITEDATA, this);
  set(CURLOPT_PRIVATE, this);
  if (!request_.body.empty()) {
    // An upload is heard of only here.
    const curl_xferinfo_callback on_progress = [](void* self, curl_off_t, curl_off_t, curl_off_t,
                                                  curl_off_t sent) {
      auto& transfer = *static_cast<Transfer*>(self);
      if (std::exchange(transfer.attempt_.sent, sent) != sent) {
        transfer.heard_ = Clock::now();
      }
      return 0;
    };
    set(CURLOPT_XFERINFOFUNCTION, on_progress);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
  }
  set_headers(url, own_host);
  set_trust(url);
  return handle_;
}

void Transfer::set_headers(const UrlParts& url, bool own_host) {
  Headers headers = own_host ? request_.headers : Headers();
  if (request_.signer && own_host) {
    request_.signer->sign(request_.method, url, request_.body.view(), headers,
                          std::chrono::system_clock::now());
  }
  if (const auto& download = request_.download) {
    const std::uint64_t last = download->offset + download->length - 1;
    headers["range"] = fmt::format("bytes={}-{}", download->offset + shared.received,
                                   download->length == kToTheEnd ? "" : std::to_string(last));
    headers["accept-encoding"] = "identity";
  }
  // Empty ones keep libcurl from adding its own.
  headers.emplace("expect", "");
  headers.emplace("content-type", "");
  for (const auto& [name, value] : headers) {
    const std::string line = name + (value.empty() ? ":" : ": ") + value;
    header_list_ = curl_slist_append(header_list_, line.c_str());
  }
  curl_easy_setopt(handle_, CURLOPT_HTTPHEADER, header_list_);
}

void Transfer::set_trust(const UrlParts& url) {
  const Settings& settings = *request_.settings;
  const std::string proxy =
      url.scheme == "https"
          ? settings.variable({"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"})
          : settings.variable({"http_proxy", "all_proxy", "ALL_PROXY"});
  curl_easy_setopt(handle_, CURLOPT_PROXY, request_.through_proxy ? proxy.c_str() : "");
  curl_easy_setopt(handle_, CURLOPT_NOPROXY, settings.variable({"no_proxy", "NO_PROXY"}).c_str());
  std::string file = options().ca_file;
  if (file.empty()) {
    file = settings.variable({request_.s3 ? "AWS_CA_BUNDLE" : "", "REQUESTS_CA_BUNDLE",
                              "CURL_CA_BUNDLE", "SSL_CERT_FILE"});
  }
  const std::string folder = file.empty() ? settings.variable({"SSL_CERT_DIR"}) : "";
  const char* system = system_authorities(handle_);
  const char* bundle = file.empty() ? system : file.c_str();
  curl_easy_setopt(handle_, CURLOPT_CAINFO, bundle);
  curl_easy_setopt(handle_, CURLOPT_PROXY_CAINFO, system);
  // With a folder too, libcurl would parse the whole file again for each connection.
  if (!folder.empty() || bundle != nullptr) {
    curl_easy_setopt(handle_, CURLOPT_CAPATH, folder.empty() ? nullptr : folder.c_str());
  }
}

void Transfer::release() {
  curl_easy_cleanup(std::exchange(handle_, nullptr));
  curl_slist_free_all(std::exchange(header_list_, nullptr));
}

std::size_t Transfer::on_header(char* data, std::size_t size, std::size_t count, void* self) {
  auto& transfer = *static_cast<Transfer*>(self);
  transfer.heard_ = Clock::now();
  Headers& headers = transfer.attempt_.headers;
  const std::string_view line(data, size * count);
  transfer.attempt_.head_complete = line == "\r\n" || line == "\n";
  if (line.starts_with("HTTP/")) {
    headers.clear();
  } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
    headers[lowered_ascii(line.substr(0, colon))] = trimmed(line.substr(colon + 1));
  }
  return headers.size() > kMostHeaders ? 0 : line.size();
}

std::size_t Transfer::on_body(char* data, std::size_t size, std::size_t count, void* self) {
  auto& transfer = *static_cast<Transfer*>(self);
  transfer.heard_ = Clock::now();
  try {
    transfer.examine();
    return transfer.attempt_.fatal.empty() ? transfer.accept({data, size * count}) : 0;
  } catch (const std::bad_alloc&) {
    transfer.attempt_.fatal = "out of memory";
    return 0;
  }
}

std::string Transfer::header(const char* name) const {
  const auto found = attempt_.headers.find(name);
  return found == attempt_.headers.end() ? std::string() : found->second;
}

void Transfer::examine() {
  if (std::exchange(attempt_.examined, true)) {
    return;
  }
  curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &attempt_.status);
  const bool partial = attempt_.status == 206;
  attempt_.has_file = request_.download && (partial || attempt_.status == 200);
  if (!attempt_.has_file) {
    return;
  }
  const Request::Download& download = *request_.download;
  const auto [first, size] = partial ? ContentRange::of(header("content-range"))
                                     : ContentRange{0, whole_number(header("content-length"))};
  std::string version = bare_etag(header("etag"));
  if (const std::string time = header("last-modified"); version.empty() && !time.empty()) {
    version = fmt::format("{}, {} bytes", time, size.value_or(0));
  }
  const std::scoped_lock lock(shared.mutex);
  Response& response = shared.response;
  const std::uint64_t next = download.offset + shared.received;
  if (!first || *first > next) {
    attempt_.fatal = "the server sent another range than was asked for";
  } else if (shared.received > 0 && (response.version != version || response.size != size)) {
    attempt_.fatal = "it changed while it was being read";
  } else {
    attempt_.skip = next - *first;
    response.size = size;
    response.version = std::move(version);
    // A server with ranges may answer in full if the range holds all of the file.
    const bool all = download.offset == 0 && size && *size <= download.length;
    response.ranges =
        size && (partial || *size == 0 || (all && header("accept-ranges") == "bytes"));
    if (!download.streamed && size) {
      response.body.reserve(std::min(download.length, *size - std::min(*size, download.offset)));
    }
  }
}

std::size_t Transfer::accept(std::string_view bytes) {
  const std::size_t given = bytes.size();
  if (!attempt_.has_file) {
    attempt_.text += bytes;
    attempt_.fatal = attempt_.text.size() > kMostText ? "the server's answer does not end" : "";
    return attempt_.fatal.empty() ? given : 0;
  }
  const Request::Download& download = *request_.download;
  const std::scoped_lock lock(shared.mutex);
  if (download.streamed && shared.response.body.size() >= kStreamBuffer) {
    shared.full = attempt_.paused = true;
    return CURL_WRITEFUNC_PAUSE;
  }
  const std::size_t skipped = std::min<std::uint64_t>(attempt_.skip, given);
  attempt_.skip -= skipped;
  bytes = bytes.substr(skipped, download.length - shared.received);
  shared.response.body += bytes;
  shared.received += bytes.size();
  attempt_.received += bytes.size();
  shared.retrying = shared.retrying && bytes.empty();
  if (download.streamed) {
    shared.changed.notify_all();
  }
  return skipped + bytes.size() < given ? 0 : given;
}

bool Transfer::stalled(Clock::time_point now) const {
  return !attempt_.paused &&
         std::chrono::duration<double>(now - heard_).count() > options().stall_timeout;
}

void Transfer::resume() {
  if (handle_ != nullptr && std::exchange(attempt_.paused, false)) {
    heard_ = Clock::now();
    curl_easy_pause(handle_, CURLPAUSE_CONT);
  }
}

std::optional<Clock::time_point> Transfer::conclude(CURLcode code) {
  // libcurl takes an answer that is cut inside its headers for one with an empty body.
  if (code == CURLE_OK && !attempt_.examined && !attempt_.head_complete) {
    code = CURLE_PARTIAL_FILE;
  }
  if (code == CURLE_OK) {
    examine();
  }
  const long status = attempt_.status;
  if (!attempt_.fatal.empty()) {
    return finish(0, attempt_.fatal);
  }
  if (attempt_.has_file) {
    return conclude_download(code);
  }
  if (code != CURLE_OK) {
    return may_pass(code) ? retry(0, describe(code)) : finish(0, describe(code));
  }
  if (status / 100 == 3 && !header("location").empty() && header("x-amz-bucket-region").empty()) {
    return redirect() ? std::optional(Clock::now()) : finish(0, attempt_.fatal);
  }
  if (status == 416 && request_.download && shared.received == 0) {
    const std::scoped_lock lock(shared.mutex);
    shared.response.size =
        ContentRange::of(header("content-range")).size.value_or(request_.download->offset);
    attempt_.has_file = true;
  }
  // S3 may report that a copy failed after it has sent its 200.
  const std::string error = request_.s3 ? xml_text(attempt_.text, "Code") : "";
  if (may_pass(status) || error == "RequestTimeout" || (status == 200 && !error.empty())) {
    return retry(status == 200 ? 500 : status, {});
  }
  if (request_.download && status / 100 == 2) {
    return finish(0, fmt::format("the server answered {}, without the file", status));
  }
  return finish(attempt_.has_file ? 200 : status);
}

std::optional<Clock::time_point> Transfer::conclude_download(CURLcode code) {
  const std::uint64_t next = request_.download->offset + shared.received;
  const std::optional<std::uint64_t> size = shared.response.size;
  if (shared.received == request_.download->length || (size ? next >= *size : code == CURLE_OK)) {
    return finish(200);
  }
  // A server may give less than was asked for.
  if (code == CURLE_OK && attempt_.received > 0) {
    return Clock::now();
  }
  failures_ = attempt_.received > 0 ? 0 : failures_;
  return retry(0, fmt::format("it was cut at byte {} ({})", with_commas(next), describe(code)));
}

bool Transfer::redirect() {
  char* target = nullptr;
  curl_easy_getinfo(handle_, CURLINFO_REDIRECT_URL, &target);
  const std::string scheme = UrlParts::of(target == nullptr ? "" : target).scheme;
  if (++redirects_ > kMostRedirects) {
    attempt_.fatal = fmt::format("it redirects more than {} times", kMostRedirects);
  } else if (request_.method != "GET") {
    attempt_.fatal = "the server redirects it";
  } else if (scheme != "https" && (scheme != "http" || UrlParts::of(url_).scheme != "http")) {
    attempt_.fatal = "it redirects to a URL that is not https";
  } else {
    // libcurl writes the password that it was given into a relative target.
    const UrlParts parts = UrlParts::of(target);
    url_ = parts.origin() + parts.path + (parts.query.empty() ? "" : "?") + parts.query;
  }
  return attempt_.fatal.empty();
}

std::optional<Clock::time_point> Transfer::retry(long status, const std::string& failure) {
  if (failures_ >= request_.retries.value_or(options().retries)) {
    return finish(status, failure);
  }
  const double backoff = options().backoff * std::min(std::exp2(failures_++), 100.0) * jitter();
  const auto asked = static_cast<double>(whole_number(header("retry-after")).value_or(0));
  // Where a redirect led may have expired meanwhile.
  url_ = request_.url;
  redirects_ = 0;
  const std::scoped_lock lock(shared.mutex);
  shared.retrying = true;
  const std::chrono::duration<double> pause(std::max(backoff, std::min(asked, 60.0)));
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(pause);
}

std::nullopt_t Transfer::finish(long status, std::string failure) {
  const std::scoped_lock lock(shared.mutex);
  Response& response = shared.response;
  response.status = status;
  response.failure = std::move(failure);
  response.attempts = failures_ + 1;
  response.headers = std::move(attempt_.headers);
  if (!attempt_.has_file) {
    response.body = std::move(attempt_.text);
  }
  shared.done = true;
  shared.changed.notify_all();
  return std::nullopt;
}

void Transfer::fail(std::string why) {
  finish(0, std::move(why));
}

std::string Transfer::describe(CURLcode code) const {
  if (code == CURLE_OPERATION_TIMEDOUT && error_[0] == '\0') {
    return fmt::format("nothing came for {:g} s, the stall_timeout", options().stall_timeout);
  }
  if (code == CURLE_PEER_FAILED_VERIFICATION) {
    return printable(error_.data()) + "; to trust your own authority, set ca_file or SSL_CERT_FILE";
  }
  if (code == CURLE_SSL_CACERT_BADFILE) {
    return printable(error_.data()) +
           "; install ca-certificates, or set ca_file or SSL_CERT_FILE to a file of certificates";
  }
  // Only these details are known not to repeat a URL.
  return code == CURLE_OK                      ? "the answer ended early"
         : may_pass(code) && error_[0] != '\0' ? printable(error_.data())
                                               : curl_easy_strerror(code);
}

}  // namespace hr::remote
