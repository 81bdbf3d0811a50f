#include "tensor_engine/autograd/anomaly.h"

#include <fmt/core.h>

#include <atomic>

namespace hr::autograd {
namespace {

std::atomic<bool> detecting = false;
std::atomic<bool> checking_nan = true;
AnomalyHost the_host;

}  // namespace

void set_detect_anomaly(bool enabled, bool check_nan) {
  detecting = enabled;
  checking_nan = check_nan;
}

bool is_anomaly_enabled() {
  return detecting.load(std::memory_order_relaxed);
}

bool is_anomaly_check_nan_enabled() {
  return checking_nan.load(std::memory_order_relaxed);
}

void set_anomaly_host(AnomalyHost host) {
  the_host = host;
}

std::string describe_call_site() {
  return the_host.call_site == nullptr ? "" : the_host.call_site();
}

void warn_of_anomaly(const std::string& message) {
  if (the_host.warn != nullptr) {
    the_host.warn(message);
  } else {
    fmt::print(stderr, "headrace: {}\n", message);
  }
}

}  // namespace hr::autograd
