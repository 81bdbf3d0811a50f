#include "datapipes/remote/credentials.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/text.h"
#include "datapipes/remote/command.h"
#include "datapipes/remote/request.h"
#include "value/error_value.h"

namespace hr::remote {
namespace {

using storage::Credentials;
using SettingsPtr = std::shared_ptr<const Settings>;

std::string text_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

std::string aws_file(const Settings& settings, std::string_view variable, const char* name) {
  std::string path = settings.variable({variable});
  path = path.empty() ? std::string("~/.aws/") + name : path;
  return text_of(path.starts_with("~/") ? settings.variable({"HOME"}) + path.substr(1) : path);
}

/// `source` is for the message, which must not show the text.
Credentials from_json(const std::string& text, const char* source) {
  simdjson::dom::parser parser;
  const auto document = parser.parse(text);
  const auto field = [&document](const char* name) {
    std::string_view value;
    return document[name].get(value) == simdjson::SUCCESS ? std::string(value) : std::string();
  };
  const std::string expiry = field("Expiration");
  Credentials found{field("AccessKeyId"), field("SecretAccessKey"),
                    field("SessionToken").empty() ? field("Token") : field("SessionToken"),
                    iso_time(expiry)};
  if (found.access_key_id.empty() || found.secret_access_key.empty() ||
      (!expiry.empty() && !found.expires)) {
    throw Error(fmt::format(
        "{} gave no JSON with AccessKeyId, SecretAccessKey and, if any, an ISO 8601 Expiration",
        source));
  }
  return found;
}

Response ask(const SettingsPtr& settings, const std::string& method, const std::string& url,
             const Headers& headers) {
  return Call({.settings = settings,
               .method = method,
               .url = url,
               .headers = headers,
               .through_proxy = false,
               .retries = std::min(settings->options->retries, 2)})
      .wait();
}

std::string body_at(const SettingsPtr& settings, const std::string& url, const Headers& headers) {
  Response response = ask(settings, "GET", url, headers);
  if (!response.ok()) {
    response.raise("read", url);
  }
  return std::move(response.body);
}

Credentials from_container(const SettingsPtr& settings, const std::string& url) {
  const std::string file = settings->variable({"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"});
  const std::string token =
      file.empty() ? settings->variable({"AWS_CONTAINER_AUTHORIZATION_TOKEN"}) : text_of(file);
  return from_json(body_at(settings, url, {{"authorization", std::string(trimmed(token))}}),
                   "the container endpoint");
}

Credentials from_instance(const SettingsPtr& settings, std::string base) {
  base += base.ends_with('/') ? "latest/" : "/latest/";
  const Response token =
      ask(settings, "PUT", base + "api/token", {{"x-aws-ec2-metadata-token-ttl-seconds", "300"}});
  const Headers headers = {
      {"x-aws-ec2-metadata-token", token.ok() ? std::string(trimmed(token.body)) : ""}};
  base += "meta-data/iam/security-credentials/";
  const std::string roles = body_at(settings, base, headers);
  const std::string role(trimmed(std::string_view(roles).substr(0, roles.find('\n'))));
  return from_json(body_at(settings, base + role, headers), "the instance endpoint");
}

std::optional<Credentials> look_up(const SettingsPtr& settings) {
  const storage::Options& options = *settings->options;
  if (options.anonymous) {
    return std::nullopt;
  }
  if (options.credentials) {
    return options.credentials();
  }
  if (const std::string id = settings->variable({"AWS_ACCESS_KEY_ID"});
      !id.empty() && options.profile.empty()) {
    return Credentials{id, settings->variable({"AWS_SECRET_ACCESS_KEY"}),
                       settings->variable({"AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"})};
  }
  Profile profile = read_profile(*settings);
  // Going on without the role would read as someone else.
  if (profile.contains("role_arn") ||
      !settings->variable({"AWS_WEB_IDENTITY_TOKEN_FILE"}).empty() ||
      profile.contains("sso_session") || profile.contains("sso_start_url")) {
    if (!profile.contains("credential_process") || profile.contains("role_arn")) {
      throw Error(
          "the profile or the environment asks for a role or for single sign-on, which only "
          "Amazon's tools can get. Give configure() credentials from boto3, or use a profile "
          "whose credential_process is 'aws configure export-credentials --profile NAME'");
    }
  }
  if (profile.contains("aws_access_key_id") || profile.contains("aws_secret_access_key")) {
    return Credentials{profile["aws_access_key_id"], profile["aws_secret_access_key"],
                       profile["aws_session_token"]};
  }
  if (profile.contains("credential_process")) {
    return from_json(output_of(profile["credential_process"], "credential_process"),
                     "credential_process");
  }
  if (const std::string url = settings->variable({"AWS_CONTAINER_CREDENTIALS_FULL_URI"});
      !url.empty()) {
    return from_container(settings, url);
  }
  std::string instance = settings->variable({"AWS_EC2_METADATA_SERVICE_ENDPOINT"});
  instance = instance.empty() ? profile["ec2_metadata_service_endpoint"] : instance;
  if (!instance.empty() &&
      lowered_ascii(settings->variable({"AWS_EC2_METADATA_DISABLED"})) != "true") {
    return from_instance(settings, instance);
  }
  return std::nullopt;
}

void check(Credentials& found) {
  for (std::string* part : {&found.access_key_id, &found.secret_access_key, &found.session_token}) {
    // A variable that was filled from a file often ends in a newline.
    *part = std::string(trimmed(*part));
    if (part->find_first_of("\r\n") != std::string::npos) {
      throw Error("a key or token has a line break in it");
    }
  }
  if (found.access_key_id.empty() || found.secret_access_key.empty()) {
    throw Error("the access key's id or its secret is empty");
  }
  const auto is_stray = [](unsigned char c) {
    return c <= ' ' || c > '~' || c == '"' || c == '\'';
  };
  if (std::ranges::any_of(found.access_key_id, is_stray)) {
    throw Error(
        "the access key's id has a space, a quote or a letter that is not ASCII in it. In the AWS "
        "files, a value stands without quotes, and a comment on a line of its own");
  }
}

}  // namespace

Profile read_profile(const Settings& settings) {
  std::string name = settings.options->profile;
  name = name.empty() ? settings.variable({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}) : name;
  name = name.empty() ? "default" : name;
  const std::string config = aws_file(settings, "AWS_CONFIG_FILE", "config");
  std::optional<Profile> found;
  for (std::optional<Profile> part :
       {ini_section(aws_file(settings, "AWS_SHARED_CREDENTIALS_FILE", "credentials"), name),
        ini_section(config, "profile " + name),
        name == "default" ? ini_section(config, name) : std::nullopt}) {
    if (part && found) {
      found->merge(*part);
    } else if (part) {
      found = std::move(part);
    }
  }
  if (!found && name != "default") {
    throw NetworkError(fmt::format(
        "the AWS profile {} is in neither the config file nor the credentials file", quote(name)));
  }
  return found.value_or(Profile());
}

bool same_keys(const Credentials& a, const Credentials& b) {
  return a.access_key_id == b.access_key_id && a.secret_access_key == b.secret_access_key &&
         a.session_token == b.session_token;
}

std::optional<Credentials> CredentialStore::get(const Credentials* rejected) {
  using std::chrono::system_clock;
  const std::scoped_lock lock(mutex_);
  const bool stale = rejected != nullptr && held_ && same_keys(*rejected, *held_);
  if (const auto now = system_clock::now(); stale || now >= renew_at_) {
    try {
      std::optional<Credentials> found = look_up(settings_);
      if (found) {
        check(*found);
      }
      held_ = std::move(found);
      failure_.clear();
      renew_at_ = system_clock::time_point::max();
      if (held_ && held_->expires) {
        const system_clock::duration left = *held_->expires - now;
        renew_at_ =
            now + std::max<system_clock::duration>(
                      {left - std::chrono::minutes(5), left / 2, std::chrono::milliseconds(100)});
      }
    } catch (const std::exception& error) {
      if (is_interruption(std::current_exception())) {
        throw;
      }
      // Those in hand may outlast the trouble.
      const bool usable = !stale && held_ && held_->expires > system_clock::now();
      failure_ = usable ? "" : fmt::format("cannot get credentials for S3: {}", error.what());
      renew_at_ = system_clock::now() + std::chrono::seconds(1);
    }
  }
  if (!failure_.empty()) {
    throw NetworkError(failure_);
  }
  return held_;
}

}  // namespace hr::remote
