// Rebuilds a keyspace from the AOF up to some point, with a node's own parts, and saves it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "ctl/cli/tool.h"
#include "persistence/aof/journal.h"
#include "persistence/block_writer.h"
#include "persistence/redis_aof.h"

namespace mayfly::ctl {

// The replay stops at whichever comes first, and never inside a transaction.
struct ReplayLimit {
  std::optional<UnixTime> time;
  std::optional<Offset> offset;
};

struct Replayed {
  Outcome outcome = Exit::ok;
  Offset offset{};
  UnixTime time{};  // The moment that the snapshot shows. Keys that were due by then are left out.
};

Replayed export_generation(Journal& journal, const Generation& generation, ReplayLimit limit,
                           std::int64_t databases, std::unique_ptr<BlockTarget> out);
// The same, into an empty file that is already open.
Outcome export_generation(Journal& journal, const Generation& generation, ReplayLimit limit,
                          std::int64_t databases, std::shared_ptr<File> out);

// The snapshot is of the moment when the AOF was last written. `warnings` gets what was left out.
Outcome export_redis_aof(const RedisAof& aof, std::unique_ptr<BlockTarget> out,
                         std::vector<std::string>& warnings);

}  // namespace mayfly::ctl
