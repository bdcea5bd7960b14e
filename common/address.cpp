#include "common/address.h"

#include <fmt/core.h>

#include "common/numbers.h"
#include "common/text.h"

namespace mayfly {

Result<Address> Address::parse(std::string_view text) {
  const auto colon = text.rfind(':');
  const auto port = colon == text.npos ? std::nullopt : parse_integer(text.substr(colon + 1));
  auto host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || !is_plain_word(host) || !port || *port < 1 || *port > 65535) {
    return Error{fmt::format("'{}' is not HOST:PORT with a port from 1 to 65535", printable(text))};
  }
  return Address{std::string{host}, static_cast<std::uint16_t>(*port)};
}

std::string Address::text() const {
  if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

}  // namespace mayfly
