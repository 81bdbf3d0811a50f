/// Anomaly mode: a backward pass stops at the first NaN, and says which forward call is behind it.
#pragma once

#include <string>

namespace hr::autograd {

/// For all threads.
void set_detect_anomaly(bool enabled, bool check_nan = true);
bool is_anomaly_enabled();
bool is_anomaly_check_nan_enabled();

/// How the host language describes the current call, and warns of a node that threw.
struct AnomalyHost {
  std::string (*call_site)() = nullptr;
  void (*warn)(const std::string& message) = nullptr;
};
void set_anomaly_host(AnomalyHost host);

std::string describe_call_site();
void warn_of_anomaly(const std::string& message);

}  // namespace hr::autograd
