#include "datapipes/remote/sigv4.h"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <array>

#include "base/error.h"

namespace hr::remote {
namespace {

std::string sha256(std::string_view bytes) {
  std::string digest(32, '\0');
  if (EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(digest.data()),
                 nullptr, EVP_sha256(), nullptr) != 1) {
    throw Error("OpenSSL cannot compute SHA-256");
  }
  return digest;
}

/// RFC 2104.
std::string hmac(const std::string& key, std::string_view message) {
  const auto padded = [&key](char mask) {
    std::string block = key.size() > 64 ? sha256(key) : key;
    block.resize(64);
    for (char& c : block) {
      c = static_cast<char>(c ^ mask);
    }
    return block;
  };
  return sha256(padded(0x5C) + sha256(padded(0x36).append(message)));
}

std::string hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const char c : bytes) {
    text += kDigits[static_cast<unsigned char>(c) >> 4];
    text += kDigits[static_cast<unsigned char>(c) & 15];
  }
  return text;
}

std::string timestamp(std::chrono::system_clock::time_point time) {
  // Not gmtime, whose lock a fork might have found taken.
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const auto second = std::chrono::floor<std::chrono::seconds>(time - day).count();
  return fmt::format("{:04}{:02}{:02}T{:02}{:02}{:02}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     second / 3600, second / 60 % 60, second % 60);
}

}  // namespace

void Signer::sign(std::string_view method, const UrlParts& url, std::string_view body,
                  Headers& headers, std::chrono::system_clock::time_point now) const {
  const std::string time = timestamp(now);
  const std::string content = hex(sha256(body));
  headers["host"] = url.host;
  headers["x-amz-date"] = time;
  headers["x-amz-content-sha256"] = content;
  if (!credentials.session_token.empty()) {
    headers["x-amz-security-token"] = credentials.session_token;
  }
  std::string lines;
  std::string names;
  for (const auto& [name, value] : headers) {
    lines += fmt::format("{}:{}\n", name, value);
    names += (names.empty() ? "" : ";") + name;
  }
  const std::string request =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", method, url.path, url.query, lines, names, content);
  const std::string date = time.substr(0, 8);
  const std::string scope = fmt::format("{}/{}/s3/aws4_request", date, region);
  std::string key = "AWS4" + credentials.secret_access_key;
  for (const std::string_view part :
       std::array<std::string_view, 4>{date, region, "s3", "aws4_request"}) {
    key = hmac(key, part);
  }
  const std::string signature = hex(
      hmac(key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, hex(sha256(request)))));
  headers["authorization"] =
      fmt::format("AWS4-HMAC-SHA256 Credential={}/{},SignedHeaders={},Signature={}",
                  credentials.access_key_id, scope, names, signature);
}

}  // namespace hr::remote
