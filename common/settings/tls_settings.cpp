#include "common/settings/tls_settings.h"

#include "common/settings/bindings.h"

namespace mayfly {

using namespace setting;

namespace {

constexpr Choice<ClientCertificate> kDemands[] = {
    {"yes", ClientCertificate::required},
    {"optional", ClientCertificate::optional},
    {"no", ClientCertificate::ignored},
};

}  // namespace

void add_tls_settings(SettingTable& table, TlsSettings& tls) {
  table.area("TLS");
  table.add(
      {.name = "tls-port",
       .value = integer(tls.port, 0, 65535),
       .change = Change::at_start,
       .summary = "The port for TLS clients; 0 for none. Set `port` to 0 to serve only these."});
  table.add({.name = "tls-replication",
             .value = yes_no(tls.replication),
             .change = Change::at_start,
             .summary = "Whether the node uses TLS to reach its primary and the other members."});
  table.add({.name = "tls-cert-file",
             .value = text(tls.cert_file),
             .summary = "The node's certificate and its chain, in PEM. Setting any `tls-` setting "
                        "reads the files again."});
  table.add({.name = "tls-key-file", .value = text(tls.key_file), .summary = "Its private key."});
  table.add({.name = "tls-key-file-pass",
             .value = text(tls.key_file_pass),
             .secret = true,
             .summary = "That key's passphrase."});
  table.add(
      {.name = "tls-client-cert-file",
       .value = text(tls.client_cert_file),
       .summary = "The certificate that the node shows when it dials, if not `tls-cert-file`."});
  table.add({.name = "tls-client-key-file",
             .value = text(tls.client_key_file),
             .summary = "Its private key."});
  table.add({.name = "tls-client-key-file-pass",
             .value = text(tls.client_key_file_pass),
             .secret = true,
             .summary = "That key's passphrase."});
  table.add(
      {.name = "tls-ca-cert-file",
       .value = text(tls.ca_cert_file),
       .summary =
           "The authorities whose certificates are accepted, from clients and from other nodes."});
  table.add({.name = "tls-ca-cert-dir",
             .value = text(tls.ca_cert_dir),
             .summary = "A hashed folder of more of them."});
  table.add({.name = "tls-auth-clients",
             .value = one_of(tls.auth_clients, kDemands),
             .summary = "Whether a client must show a certificate."});
  table.add({.name = "tls-protocols",
             .value = text(tls.protocols),
             .summary = "`TLSv1.2`, `TLSv1.3`, or if empty, both."});
  table.add({.name = "tls-ciphers",
             .value = text(tls.ciphers),
             .summary = "OpenSSL's cipher list for TLS 1.2."});
  table.add({.name = "tls-ciphersuites",
             .value = text(tls.ciphersuites),
             .summary = "The same for TLS 1.3."});
  table.add({.name = "tls-prefer-server-ciphers",
             .value = yes_no(tls.prefer_server_ciphers),
             .summary = "Whether the node's order of ciphers wins over the client's."});
}

}  // namespace mayfly
