// Settings for the slow log, latency and HTTP.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/address.h"

namespace mayfly {

enum class HttpTls : std::uint8_t { with_tls_port, always, never };

// Which clients may use DEBUG.
enum class DebugAccess : std::uint8_t { nobody, local, everybody };

struct DiagnosisSettings {
  std::int64_t slowlog_slower_than_us = 10'000;  // Negative for never.
  std::int64_t slowlog_max_len = 128;
  std::int64_t latency_threshold_ms = 0;
  bool latency_tracking = true;
  std::vector<double> latency_percentiles{50, 99, 99.9};
  DebugAccess debug_access = DebugAccess::nobody;

  std::int64_t http_port = 0;
  std::vector<std::string> http_bind{"127.0.0.1", "-::1"};  // As in `bind`.
  std::vector<std::string> http_allowed_hosts;
  std::optional<Address> http_announce_address;
  HttpTls http_tls = HttpTls::with_tls_port;
};

}  // namespace mayfly
