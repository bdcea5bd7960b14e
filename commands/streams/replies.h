// Entries and ids as the stream commands give them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "common/resp/reply.h"
#include "store/types/stream_entries.h"

namespace mayfly::streams {

inline constexpr std::uint64_t kAll = UINT64_MAX;

inline void reply_id(Reply& reply, StreamId id) { reply.bulk(StreamIdText{id}); }

// The entry's id and fields, in an array that the caller ends with `more` other items.
inline void reply_entry(Reply& reply, const StreamEntry& entry, std::size_t more = 0) {
  reply.array(2 + more);
  reply_id(reply, entry.id());
  reply.array(2 * entry.field_count());
  entry.for_each_text([&](std::string_view text) { reply.bulk(text); });
}

// An array of the first `most` entries of the range, which must be at least 1.
inline void reply_entries(Reply& reply, const StreamEntries& entries, StreamIdRange range,
                          Direction direction, std::uint64_t most) {
  const std::size_t start = reply.position();
  std::size_t count = 0;
  entries.visit_while(range, direction, [&](const StreamEntry& entry) {
    reply_entry(reply, entry);
    return ++count < most;
  });
  reply.array_since(start, count);
}

}  // namespace mayfly::streams
