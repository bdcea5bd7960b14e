// Settings for encrypted connections.
#pragma once

#include <cstdint>
#include <string>

namespace mayfly {

enum class ClientCertificate : std::uint8_t { required, optional, ignored };

struct TlsSettings {
  std::int64_t port = 0;
  bool replication = false;
  std::string cert_file;
  std::string key_file;
  std::string key_file_pass;
  std::string client_cert_file;  // If empty, the three above serve for dialling too.
  std::string client_key_file;
  std::string client_key_file_pass;
  std::string ca_cert_file;
  std::string ca_cert_dir;
  ClientCertificate auth_clients = ClientCertificate::required;
  std::string protocols;
  std::string ciphers;
  std::string ciphersuites;
  bool prefer_server_ciphers = false;

  bool operator==(const TlsSettings&) const = default;
};

}  // namespace mayfly
