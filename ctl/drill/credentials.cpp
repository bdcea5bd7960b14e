#include "ctl/drill/credentials.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <array>
#include <memory>

namespace mayfly::ctl::drill {
namespace {

template <typename T, auto Free>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(Free), Free>>;

bool certify(X509* certificate, EVP_PKEY* key) {
  constexpr long kDay = 24L * 3600;
  const auto* subject = reinterpret_cast<const unsigned char*>("mayfly drill");
  X509_NAME* name = X509_get_subject_name(certificate);
  const Owned<X509_EXTENSION, X509_EXTENSION_free> address{
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "IP:127.0.0.1")};
  return address && X509_set_version(certificate, X509_VERSION_3) &&
         ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) &&
         X509_gmtime_adj(X509_getm_notBefore(certificate), -60) &&
         X509_gmtime_adj(X509_getm_notAfter(certificate), kDay) &&
         X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, subject, -1, -1, 0) &&
         X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
         X509_add_ext(certificate, address.get(), -1) && X509_sign(certificate, key, EVP_sha256());
}

}  // namespace

Result<Access> make_credentials(const std::filesystem::path& folder) {
  Access access{.tls = true,
                .ca_file = folder / "drill.crt",
                .cert_file = folder / "drill.crt",
                .key_file = folder / "drill.key"};
  const Owned<EVP_PKEY, EVP_PKEY_free> key{EVP_EC_gen("P-256")};
  const Owned<X509, X509_free> certificate{X509_new()};
  const Owned<BIO, BIO_free_all> key_file{BIO_new_file(access.key_file.c_str(), "w")};
  const Owned<BIO, BIO_free_all> cert_file{BIO_new_file(access.cert_file.c_str(), "w")};
  std::array<unsigned char, 16> secret{};
  const bool made =
      key && certificate && key_file && cert_file && certify(certificate.get(), key.get()) &&
      PEM_write_bio_PrivateKey(key_file.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) &&
      PEM_write_bio_X509(cert_file.get(), certificate.get()) &&
      RAND_bytes(secret.data(), secret.size()) == 1;
  if (!made) {
    return Error{
        fmt::format("cannot make a certificate: {}", ERR_error_string(ERR_get_error(), nullptr))};
  }
  access.password = fmt::format("{:02x}", fmt::join(secret, ""));
  return access;
}

}  // namespace mayfly::ctl::drill
