// Finds the FLUSHALL and FLUSHDB commands in a piece of the stream.
#pragma once

#include <optional>
#include <vector>

#include "common/replication_state.h"
#include "persistence/aof/generation_reader.h"

namespace mayfly {

struct LoggedFlush {
  Offset offset{};  // Of the command's first byte.
  UnixTime time{};
  std::optional<DbIndex> db;  // Nothing for FLUSHALL.

  bool operator==(const LoggedFlush&) const = default;
};

// `db` is the database that the stream has selected, and is moved on to the chunk's end. Values are
// skipped by their lengths, so a large one costs nothing.
std::vector<LoggedFlush> flushes_in(const StreamChunk& chunk, DbIndex& db);

}  // namespace mayfly
