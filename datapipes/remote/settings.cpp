#include "datapipes/remote/settings.h"

#include <unistd.h>

#include <list>
#include <stdexcept>
#include <utility>

#include "base/thread_id.h"
#include "base/url.h"
#include "datapipes/remote/forking.h"

namespace hr::remote {
namespace {

/// Behind `lock_inherited`.
std::list<storage::Options>* all_options = nullptr;

struct Latest {
  std::mutex mutex;
  std::shared_ptr<const Settings> settings;
};

bool matters(std::string_view name) {
  return name.starts_with("AWS_") || name.starts_with("SSL_CERT_") || name == "HOME" ||
         name.ends_with("_CA_BUNDLE") || name.ends_with("_proxy") || name.ends_with("_PROXY");
}

void require(bool holds, const char* message) {
  if (!holds) {
    throw std::invalid_argument(message);
  }
}

}  // namespace

std::string Settings::variable(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (const auto found = variables.find(name);
        found != variables.end() && !found->second.empty()) {
      return found->second;
    }
  }
  return {};
}

const storage::Options& current_options() {
  const auto lock = lock_inherited();
  if (all_options == nullptr) {
    all_options = new std::list<storage::Options>(1);
  }
  return all_options->back();
}

std::shared_ptr<const Settings> settings() {
  Settings now{&current_options()};
  auto& latest = process_wide<Latest>();
  const std::scoped_lock lock(latest.mutex);
  const bool same_options = latest.settings != nullptr && latest.settings->options == now.options;
  if (same_options && thread_id() != getpid()) {
    return latest.settings;
  }
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const std::size_t equals = text.find('=');
        equals != std::string_view::npos && matters(text.substr(0, equals))) {
      now.variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  if (!same_options || now.variables != latest.settings->variables) {
    latest.settings = std::make_shared<const Settings>(std::move(now));
  }
  return latest.settings;
}

}  // namespace hr::remote

namespace hr::storage {

void configure(Options options) {
  using remote::require;
  require(options.endpoint.empty() || is_http(options.endpoint),
          "endpoint must start with https:// or http://");
  require(!options.anonymous || !options.credentials, "anonymous cannot go with credentials");
  require(options.retries >= 0, "retries must not be negative");
  require(options.backoff >= 0 && options.backoff <= 3600, "backoff must be 0 to 3600 seconds");
  require(options.stall_timeout > 0, "stall_timeout must be positive");
  require(options.connections >= 1, "connections must be at least 1");
  require(options.cache_size >= 1, "cache_size must be at least 1");
  std::list<Options> next;
  next.push_back(std::move(options));
  remote::current_options();
  const auto lock = remote::lock_inherited();
  remote::all_options->splice(remote::all_options->end(), next);
}

Options options() {
  return remote::current_options();
}

}  // namespace hr::storage
