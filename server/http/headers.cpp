#include "server/http/headers.h"

#include <arpa/inet.h>
#include <openssl/evp.h>

#include <algorithm>

#include "common/glob.h"
#include "common/settings/settings.h"
#include "common/text.h"

namespace mayfly {
namespace {

// Without port, brackets or final dot, in lower case.
std::string name_in(std::string_view host) {
  if (host.starts_with('[')) return lower_case(host.substr(1, host.find(']') - 1));
  host = host.substr(0, host.find(':'));
  if (host.ends_with('.')) host.remove_suffix(1);
  return lower_case(host);
}

bool is_ip_address(const std::string& name) {
  in6_addr parsed{};
  return inet_pton(AF_INET, name.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, name.c_str(), &parsed) == 1;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()),
                                   static_cast<int>(text.size()));
  const auto padding = std::ranges::count(text, '=');
  if (size < padding) return std::nullopt;
  bytes.resize(static_cast<std::size_t>(size - padding));
  return bytes;
}

}  // namespace

// Only browsers can be misled, and they never leave the header out, as some load balancers do.
bool is_allowed_host(std::string_view header, const Settings& settings) {
  const std::string name = name_in(header);
  if (header.empty() || name == "localhost" || is_ip_address(name)) return true;
  const auto is_it = [&](std::string_view known) {
    return !name.empty() && name == name_in(known);
  };
  const auto matches = [&](std::string_view glob) { return glob_matches(name_in(glob), name); };
  const auto& announced = settings.diagnosis.http_announce_address;
  return (announced && is_it(announced->host)) || is_it(settings.replication.announce_ip) ||
         is_it(settings.failover.outside_address) ||
         std::ranges::any_of(settings.failover.peers, is_it, &Address::host) ||
         std::ranges::any_of(settings.diagnosis.http_bind, is_it) ||
         std::ranges::any_of(settings.diagnosis.http_allowed_hosts, matches);
}

std::optional<HttpCredentials> parse_authorization(std::string_view header) {
  const auto scheme = header.substr(0, header.find(' '));
  header.remove_prefix(std::min(header.find_first_not_of(' ', scheme.size()), header.size()));
  if (equals_ignoring_case(scheme, "bearer")) return HttpCredentials{{}, std::string{header}};
  if (!equals_ignoring_case(scheme, "basic")) return std::nullopt;
  const std::string pair = from_base64(header).value_or("");
  const std::size_t colon = pair.find(':');
  if (colon == std::string::npos) return std::nullopt;
  return HttpCredentials{pair.substr(0, colon), pair.substr(colon + 1)};
}

}  // namespace mayfly
