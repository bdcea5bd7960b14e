// Where a node or a client is.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/result.h"

namespace mayfly {

struct Address {
  std::string host;
  std::uint16_t port = 0;

  // From HOST:PORT or [IPV6]:PORT.
  static Result<Address> parse(std::string_view text);
  std::string text() const;

  auto operator<=>(const Address&) const = default;
};

}  // namespace mayfly
