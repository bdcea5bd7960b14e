#include "replica/handshake.h"

#include <fmt/core.h>

#include "common/numbers.h"
#include "common/resp/request.h"
#include "common/settings/settings.h"
#include "common/text.h"

namespace mayfly {

std::int64_t announced_port(const Settings& settings) {
  if (settings.replication.announce_port != 0) return settings.replication.announce_port;
  return settings.tls.replication && settings.tls.port != 0 ? settings.tls.port
                                                            : settings.server.port;
}

std::string login_request(const Settings& settings) {
  const auto& own = settings.replication;
  if (own.masterauth.empty()) return {};
  return own.masteruser.empty() ? encode_request({"AUTH", own.masterauth})
                                : encode_request({"AUTH", own.masteruser, own.masterauth});
}

Handshake::Handshake(const Settings& settings, const LinkPurpose& purpose,
                     const ReplicationState* held) {
  const auto add = [this](Need need, std::initializer_list<std::string_view> args) {
    steps_.push_back({*args.begin(), encode_request(args), need});
  };
  const auto& own = settings.replication;
  const NumberText port{announced_port(settings)};
  add(Need::optional, {"REPLCONF", "listening-port", port, "capa", "eof", "capa", "psync2"});
  // Valkey sends a hash with field TTLs only to a replica that can read its version 9's format.
  add(Need::optional, {"REPLCONF", "version", "9.0.0"});
  if (!own.announce_ip.empty()) add(Need::optional, {"REPLCONF", "ip-address", own.announce_ip});
  if (!purpose.member.empty()) {
    add(Need::required, {"REPLCONF", "member", purpose.member, "run",
                         NumberText{static_cast<std::int64_t>(purpose.run)}, "term",
                         NumberText{number_of(purpose.term)}});
  }
  // PSYNC counts from 1, and names the first byte that is wanted.
  const std::string_view id = held != nullptr ? std::string_view{held->id} : "?";
  const NumberText next{held != nullptr ? number_of(held->offset) + 1 : -1};
  purpose.hands_over ? add(Need::required, {"PSYNC", id, next, "FAILOVER"})
                     : add(Need::required, {"PSYNC", id, next});
}

Result<std::optional<Handshake::Outcome>> Handshake::take_reply(std::string_view line) {
  const Error refusal{
      fmt::format("it answered {} with '{}'", steps_.front().name, printable(line))};
  if (steps_.size() > 1) {
    const bool tolerated = line.starts_with("-ERR") && steps_.front().need == Need::optional;
    if (!line.starts_with('+') && !tolerated) return refusal;
    steps_.pop_front();
    return std::optional<Outcome>{};
  }
  const auto words = split_words(line).value_or(std::vector<std::string>{});
  if (words.empty() || (words.size() > 1 && (words[1].size() != 40 || !is_plain_word(words[1])))) {
    return refusal;
  }
  if (words[0] == "+CONTINUE") {
    return std::optional{Outcome{false, words.size() > 1 ? words[1] : ""}};
  }
  const auto offset = words.size() == 3 ? parse_integer(words[2]) : std::nullopt;
  if (words[0] != "+FULLRESYNC" || offset.value_or(-1) < 0) return refusal;
  return std::optional{Outcome{true, words[1], Offset{*offset}}};
}

}  // namespace mayfly
