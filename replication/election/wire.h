// The election's messages as RESP requests, which get no reply on the connection that carries them.
//
//   ELECTION 1 kind group roster from to to-run stamp run sequence term role health
//     last-term offset has-keys timeout stalled cut-off serving forced ended successor priority
//     [host port]...
//
// Kinds, roles and healths are words, runs are hexadecimal, and the rest is decimal. Members are
// indexes into the roster, and -1 is no successor. The stamp is in nanoseconds, and the timeout in
// milliseconds. `Health::intact` is spelled `whole`.
//
// Version 2 puts the number of addresses before them. After them come pairs of a name and a value,
// which holds one or more words. A reader passes over a name that it does not know, so a later
// release can add one without a new version.
//
// A message can depose a primary, so authenticate its connection as a replica's would be.
#pragma once

#include <string>
#include <string_view>

#include "common/resp/request.h"
#include "common/resp/request_parser.h"
#include "common/result.h"
#include "replication/election/message.h"

namespace mayfly::election {

inline constexpr std::string_view kWireCommand = "ELECTION";

// The limits for the parser of an election connection. No valid message exceeds them.
inline constexpr RequestLimits kWireLimits{.max_bulk = 4096, .max_args = 128};

// `version` is the one that the receiver speaks.
std::string encode_message(const Message& message, int version = kMessageVersion);
Result<Message> decode_message(Args args);

std::string_view name_of(RaftRole role);
std::string_view name_of(Health health);

}  // namespace mayfly::election
