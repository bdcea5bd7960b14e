// One generation of the AOF: a base, which is an RDB snapshot, and the stream that follows it.
#pragma once

#include <cstdint>
#include <optional>

#include "common/clock.h"
#include "common/replication_state.h"

namespace mayfly {

// Counts up from 1.
using GenerationId = std::uint64_t;

struct Generation {
  GenerationId id = 0;
  std::uint64_t base_bytes = 0;
  ReplicationState start;  // At the base's cut.
  ReplicationState end;    // After the last chunk, with the latest ids and term.
  UnixTime cut_at{};
  UnixTime written_at{};               // The last chunk's time, or else the cut's.
  std::optional<UnixTime> retired_at;  // When the next generation took over.
  std::optional<UnixTime> flushed_at;  // The time of the last FLUSHALL or FLUSHDB in its stream.

  std::uint64_t stream_bytes() const {
    return static_cast<std::uint64_t>(end.offset - start.offset);
  }
  std::uint64_t bytes() const { return base_bytes + stream_bytes(); }

  bool operator==(const Generation&) const = default;
};

}  // namespace mayfly
