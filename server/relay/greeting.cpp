#include "server/relay/greeting.h"

#include <algorithm>

#include "common/numbers.h"
#include "common/text.h"
#include "server/clients/session.h"

namespace mayfly {
namespace {

// This table is indexed by ClientSecurity.
constexpr std::string_view kSecurities[] = {"plain", "tls", "certificate"};

}  // namespace

std::string Greeting::encode() const {
  return encode_request({"MAYFLY-RELAY", remote.text(), local.text(), is_local ? "local" : "remote",
                         kSecurities[static_cast<int>(security)],
                         NumberText{static_cast<std::int64_t>(credentials.run)}, credentials.user,
                         credentials.password});
}

std::optional<Greeting> Greeting::decode(Args args) {
  if (args.size() != 8) return {};
  const auto remote = Address::parse(args[1]);
  const auto local = Address::parse(args[2]);
  const auto security = std::ranges::find(kSecurities, args[4]);
  const auto run = parse_integer(args[5]);
  if (!remote || !local || security == std::end(kSecurities) || !run) return {};
  return Greeting{*remote,
                  *local,
                  args[3] == "local",
                  static_cast<ClientSecurity>(security - std::begin(kSecurities)),
                  {static_cast<std::uint64_t>(*run), std::string{args[6]}, std::string{args[7]}}};
}

// No other line is passed on, since the error for an unknown command quotes the password.
GreetingAnswer GreetingAnswer::decode(std::string_view line) {
  constexpr std::string_view kTryAgain = "-TRYAGAIN ";
  if (line == "+OK") return {Kind::accepted, {}};
  if (line.starts_with(kTryAgain)) {
    return {Kind::try_again, printable(line.substr(kTryAgain.size()), 256)};
  }
  if (line.starts_with("-DENIED ") ||
      (line.starts_with('-') && line.substr(1) == kTooManyClients)) {
    return {Kind::refused, printable(line.substr(1), 512)};
  }
  return {Kind::refused,
          "ERR The primary takes no relayed clients: it is an older mayfly, or another server. "
          "Upgrade it, or connect to its own port."};
}

}  // namespace mayfly
