#include "store/types/stream_counters.h"

namespace mayfly {

bool StreamCounters::has_deletions_from(StreamId id) const {
  return length > 0 && max_deleted_id != StreamId{} && id <= max_deleted_id;
}

std::optional<std::int64_t> StreamCounters::added_through(StreamId id) const {
  if (entries_added == 0) return 0;
  if (length == 0 && id <= last_id) return entries_added;
  if (id != StreamId{} && id < max_deleted_id) return std::nullopt;
  if (id == last_id) return entries_added;
  // Otherwise only the front of a stream with no holes has a known place.
  const bool has_holes = max_deleted_id != StreamId{} && max_deleted_id >= first_id;
  if (id > last_id || id > first_id || has_holes) return std::nullopt;
  return entries_added - static_cast<std::int64_t>(length) + (id == first_id ? 1 : 0);
}

GroupProgress StreamCounters::advanced(const GroupProgress& progress, StreamId id) const {
  const bool missed_nothing = progress.last_id >= first_id && !has_deletions_from(progress.last_id);
  if (progress.entries_read && missed_nothing) return {id, one_more(*progress.entries_read)};
  return {id, added_through(id)};
}

std::optional<std::int64_t> StreamCounters::lag(const GroupProgress& progress) const {
  if (length == 0) return 0;
  if (progress.last_id < first_id && max_deleted_id < first_id) {
    return static_cast<std::int64_t>(length);
  }
  const auto read = progress.entries_read && !has_deletions_from(progress.last_id)
                        ? progress.entries_read
                        : added_through(progress.last_id);
  if (!read) return std::nullopt;
  return entries_added - *read;
}

}  // namespace mayfly
