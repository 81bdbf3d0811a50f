#include "datapipes/remote/s3.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <utility>

#include "base/cancellation.h"
#include "base/text.h"
#include "base/url.h"
#include "datapipes/remote/credentials.h"
#include "datapipes/remote/forking.h"
#include "datapipes/remote/http.h"

namespace hr::remote {
namespace {

/// Whether it can stand in a host's name as it is.
bool is_label(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-';
  });
}

std::string first_of(std::initializer_list<std::string> choices) {
  const auto* found = std::ranges::find_if_not(choices, &std::string::empty);
  return found == choices.end() ? std::string() : *found;
}

std::pair<std::string, std::string> bucket_and_key(const std::string& url) {
  const std::size_t start = scheme_of(url).size() + 3;
  const std::size_t slash = std::min(url.find('/', start), url.size());
  std::string bucket = url.substr(start, slash - start);
  // The URL is not shown, since this is how one with a key and a secret in it fails.
  if (bucket.empty() || percent_encoded(bucket) != bucket) {
    throw std::invalid_argument(
        "an S3 URL must be s3://BUCKET/KEY, with only letters, digits, '.', '-' and '_' in BUCKET");
  }
  return {std::move(bucket), url.substr(std::min(slash + 1, url.size()))};
}

std::string advice_on(const Response& response, bool was_signed) {
  if (response.status == 403 && !was_signed) {
    return "The request was anonymous: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
           "AWS_PROFILE, or give credentials to storage's configure().";
  }
  const std::string code = xml_text(response.body, "Code");
  if (code != "InvalidAccessKeyId" && code != "SignatureDoesNotMatch") {
    return "";
  }
  return fmt::format(
      "{}. Keys are taken from storage's configure(), else from AWS_ACCESS_KEY_ID and "
      "AWS_SECRET_ACCESS_KEY, else from the AWS profile.",
      code == "InvalidAccessKeyId" ? "The key is unknown there, or meant for another endpoint"
                                   : "The secret is most likely not that of the key");
}

class S3Fetch final : public Fetch {
 public:
  explicit S3Fetch(const Range& range)
      : call_({.url = range.url, .download = Request::Download{range.offset, range.length}}) {}

  Piece get() override { return piece_of(call_.wait()); }

 private:
  S3Call call_;
};

class S3 final : public Backend {
 public:
  std::unique_ptr<Fetch> start(const Range& range) const override {
    if (bucket_and_key(range.url).second.empty() || range.url.ends_with('/')) {
      throw FileError(EISDIR, range.url);
    }
    return std::make_unique<S3Fetch>(range);
  }

  void list(const std::string& folder, const std::string& stem, Depth depth,
            const std::function<void(storage::Entry)>& visit) const override {
    const std::string prefix = bucket_and_key(folder).second;
    S3Request request{.url = folder, .action = "list", .of_bucket = true};
    request.query = {{"list-type", "2"}, {"encoding-type", "url"}, {"prefix", prefix + stem}};
    if (depth != Depth::all) {
      request.query["delimiter"] = "/";
    }
    if (depth == Depth::any) {
      request.query["max-keys"] = "1";
    }
    for (auto call = std::make_unique<S3Call>(request); call != nullptr;) {
      check_cancelled();
      const std::string page = std::exchange(call, nullptr)->wait().body;
      const bool more = xml_text(page, "IsTruncated") == "true";
      const std::string token = xml_text(page, "NextContinuationToken");
      if (page.find("</ListBucketResult>") == std::string::npos ||
          (more &&
           (token.empty() || std::exchange(request.query["continuation-token"], token) == token))) {
        throw NetworkError(fmt::format(
            "cannot list {}: the answer is not a page of an S3 listing. Is the endpoint right?",
            quote(folder)));
      }
      const bool found = page.find("<Contents>") != std::string::npos ||
                         page.find("<CommonPrefixes>") != std::string::npos;
      if (more && (depth != Depth::any || !found)) {
        call = std::make_unique<S3Call>(request);
      }
      read_page(page, prefix, visit);
    }
    if (prefix.empty() && stem.empty()) {
      visit({});
    }
  }

 private:
  static void read_page(const std::string& page, const std::string& prefix,
                        const std::function<void(storage::Entry)>& visit) {
    const bool encoded = xml_text(page, "EncodingType") == "url";
    const auto add = [&](const std::string& text, FileStatus status) {
      const std::string key = encoded ? percent_decoded(text, true) : text;
      if (key.starts_with(prefix)) {
        visit({key.substr(prefix.size()), std::move(status)});
      }
    };
    for (const std::string_view object : xml_elements(page, "Contents")) {
      add(xml_text(object, "Key"), {whole_number(xml_text(object, "Size")).value_or(0),
                                    bare_etag(xml_text(object, "ETag"))});
    }
    for (const std::string_view folder : xml_elements(page, "CommonPrefixes")) {
      add(xml_text(folder, "Prefix"), {});
    }
  }
};

}  // namespace

/// What follows from one Settings, and what has been learnt under it.
class S3Call::Account {
 public:
  static std::shared_ptr<Account> current() {
    struct Latest {
      std::mutex mutex;
      std::shared_ptr<Account> account;
    };
    std::shared_ptr<const Settings> now = remote::settings();
    auto& latest = process_wide<Latest>();
    const std::scoped_lock lock(latest.mutex);
    if (latest.account == nullptr || latest.account->settings != now) {
      latest.account = std::make_shared<Account>(now);
    }
    return latest.account;
  }

  explicit Account(const std::shared_ptr<const Settings>& given)
      : settings(given), credentials(given) {
    Profile profile = read_profile(*settings);
    endpoint_ = first_of({settings->options->endpoint,
                          settings->variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}),
                          profile["endpoint_url"]});
    region_ = first_of({settings->options->region,
                        settings->variable({"AWS_REGION", "AWS_DEFAULT_REGION"}), profile["region"],
                        "us-east-1"});
    style_ = profile["addressing_style"];
    if (endpoint_.empty() ? !is_label(region_) : !is_http(endpoint_)) {
      throw NetworkError(endpoint_.empty() ? quote(region_) + " is not a region of S3"
                                           : "the S3 endpoint must start with https:// or http://");
    }
  }

  std::string region_of(const std::string& bucket) {
    const std::scoped_lock lock(mutex_);
    return regions_.try_emplace(bucket, region_).first->second;
  }

  void move(const std::string& bucket, const std::string& region) {
    const std::scoped_lock lock(mutex_);
    regions_[bucket] = region;
  }

  /// With no slash at its end.
  std::string url_of(const std::string& bucket, const std::string& region) const {
    UrlParts url =
        UrlParts::of(!endpoint_.empty() ? endpoint_
                                        : fmt::format("https://s3.{}.amazonaws.com{}", region,
                                                      region.starts_with("cn-") ? ".cn" : ""));
    url.path.erase(url.path.find_last_not_of('/') + 1);
    const bool in_host =
        is_label(bucket) && (endpoint_.empty() ? style_ != "path" : style_ == "virtual");
    return in_host ? fmt::format("{}://{}.{}{}", url.scheme, bucket, url.host, url.path)
                   : fmt::format("{}{}/{}", url.origin(), url.path, bucket);
  }

  const std::shared_ptr<const Settings> settings;
  CredentialStore credentials;

 private:
  std::string endpoint_;
  std::string region_;
  std::string style_;
  std::mutex mutex_;
  std::map<std::string, std::string> regions_;
};

S3Call::S3Call(S3Request request) : request_(std::move(request)), account_(Account::current()) {
  std::tie(bucket_, key_) = bucket_and_key(request_.url);
  region_ = account_->region_of(bucket_);
  credentials_ = account_->credentials.get();
  send();
}

void S3Call::send() {
  std::string url = account_->url_of(bucket_, region_) + "/";
  url += request_.of_bucket ? "" : percent_encoded(key_, "/");
  char separator = '?';
  for (const auto& [name, value] : request_.query) {
    url += fmt::format("{}{}={}", std::exchange(separator, '&'), name, percent_encoded(value));
  }
  call_.emplace(
      Request{.settings = account_->settings,
              .method = request_.method,
              .url = std::move(url),
              .headers = request_.headers,
              .signer = credentials_ ? std::optional(Signer{*credentials_, region_}) : std::nullopt,
              .body = request_.body,
              .download = request_.download,
              .s3 = true,
              .retries = request_.retries});
}

bool S3Call::amend(const Response& response) {
  const std::string region =
      first_of({response.header("x-amz-bucket-region"), xml_text(response.body, "Region")});
  if (region != region_ && is_label(region)) {
    account_->move(bucket_, region_ = region);
    return true;
  }
  const std::string code = xml_text(response.body, "Code");
  if (!credentials_ || (code.find("Token") == std::string::npos && code != "InvalidAccessKeyId" &&
                        code != "SignatureDoesNotMatch")) {
    return false;
  }
  const storage::Credentials rejected = *credentials_;
  credentials_ = account_->credentials.get(&rejected);
  return credentials_ && !same_keys(*credentials_, rejected);
}

Response S3Call::wait() {
  for (int round = 0;; ++round) {
    Response response = call_->wait();
    if (response.ok()) {
      return response;
    }
    if (round == 3 || !amend(response)) {
      response.raise(request_.action, request_.url, advice_on(response, credentials_.has_value()));
    }
    send();
  }
}

const Backend& s3_backend() {
  return process_wide<S3>();
}

}  // namespace hr::remote
