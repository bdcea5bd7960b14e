// What a stream knows of its history, from which it tells how far a consumer group has read.
#pragma once

#include <cstdint>
#include <optional>

#include "store/types/stream_id.h"

namespace mayfly {

// How far a consumer group has read.
struct GroupProgress {
  StreamId last_id;
  // How many entries were ever added up to `last_id`. Deletions can make that unknowable.
  std::optional<std::int64_t> entries_read;

  bool operator==(const GroupProgress&) const = default;
};

struct StreamCounters {
  std::uint64_t length = 0;
  StreamId first_id;        // 0-0 if there are no entries.
  StreamId last_id;         // The last that was given out, even if its entry has gone.
  StreamId max_deleted_id;  // Trimming does not move it.
  std::int64_t entries_added = 0;

  // How many entries were ever added up to `id`, if that can be told without counting.
  std::optional<std::int64_t> added_through(StreamId id) const;
  // The progress of a group once it has read `id`, which must be the next entry.
  GroupProgress advanced(const GroupProgress& progress, StreamId id) const;
  // How many entries a group has yet to read, if that can be told without counting.
  std::optional<std::int64_t> lag(const GroupProgress& progress) const;

 private:
  bool has_deletions_from(StreamId id) const;
};

// Counters that clients can set stop at their greatest value.
constexpr std::int64_t one_more(std::int64_t count) {
  return count == INT64_MAX ? count : count + 1;
}

}  // namespace mayfly
