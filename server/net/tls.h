// The node's certificates and TLS settings, as OpenSSL contexts that any thread may use.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "common/clock.h"
#include "common/result.h"

struct ssl_ctx_st;

namespace mayfly {

struct Settings;

using TlsContext = std::shared_ptr<ssl_ctx_st>;

// The time in which all of the certificates that the node shows are valid.
struct Validity {
  UnixTime start;
  UnixTime expiry;
};

class Tls {
 public:
  explicit Tls(const Settings& settings) : settings_{settings} {}

  // Null if no certificate is set.
  TlsContext server_context() const;
  // For dialling other nodes. Null without `tls-replication`.
  TlsContext client_context() const;

  // Nothing if no certificate is set.
  std::optional<Validity> validity() const;

  // Reads the files again. Connections that are open keep their old context.
  Status reload();

 private:
  const Settings& settings_;
  mutable std::mutex mutex_;
  TlsContext server_;
  TlsContext client_;
  std::optional<Validity> validity_;
};

}  // namespace mayfly
