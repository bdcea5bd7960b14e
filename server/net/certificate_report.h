// Shows in INFO when the node's certificates are valid.
#pragma once

#include "common/info.h"
#include "common/part.h"
#include "server/net/tls.h"

namespace mayfly {

class CertificateReport final : public Part {
 public:
  explicit CertificateReport(const Tls& tls) : Part{Phase::reports}, tls_{tls} {}

  void report(Info& info) override {
    const auto validity = tls_.validity();
    if (!validity) return;
    const auto seconds = [](UnixTime time) {
      return count_of<std::chrono::seconds>(time.time_since_epoch());
    };
    auto out = info.section(Section::server);
    out.gauge("tls_certificate_start_time", seconds(validity->start));
    out.gauge("tls_certificate_expiry_time", seconds(validity->expiry));
  }

 private:
  const Tls& tls_;
};

}  // namespace mayfly
