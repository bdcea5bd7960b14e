// What a snapshot or the AOF must record for a node to resume the stream from that point.
#pragma once

#include <cstdint>
#include <string>

#include "common/position.h"

namespace mayfly {

using DbIndex = std::uint32_t;

struct ReplicationState {
  std::string id;           // Forty hexadecimal digits that name this history.
  std::string previous_id;  // The history that this one grew from, or empty.
  Offset previous_end{};    // The last offset that the two histories share.
  Offset offset{};
  Term term{};     // The term of the last entry.
  DbIndex db = 0;  // The database that the stream has selected at `offset`.
  Identity identity{};

  LogPosition position() const { return {term, offset, identity}; }

  bool operator==(const ReplicationState&) const = default;
};

}  // namespace mayfly
