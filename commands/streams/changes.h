// Changes to a stream that several commands make, with their events and their effects.
//
// Effects are XADD, XTRIM, XDEL, XACK, XCLAIM and XGROUP wherever those can say what happened, so
// that any Redis or Valkey since 7 can apply them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "commands/call.h"
#include "commands/streams/arguments.h"
#include "store/types/stream.h"

namespace mayfly::streams {

constexpr Event entries_event(std::string_view name) { return {EventClass::stream, name}; }
constexpr Event groups_event(std::string_view name) { return {EventClass::stream, name, false}; }
// Redis has no notification for deliveries, claims and acknowledgements.
inline constexpr Event kBookkeeping{EventClass{}, "", false};

inline std::span<const StreamId> span_of(const Ids& ids) { return {ids.data(), ids.size()}; }

// Logs `before`, the ids and `after`, in several commands if there are many ids.
void log_with_ids(Call& call, std::initializer_list<std::string_view> before,
                  std::span<const StreamId> ids,
                  std::initializer_list<std::string_view> after = {});

// Opens a stream for a command that Redis counts as a miss if there is no such key.
class GroupedStream {
 public:
  GroupedStream(Call& call, std::string_view key, std::string_view group);

  // False if the key or the group is missing, or the key has another type.
  explicit operator bool() const { return edit_ && view().group(group_) != nullptr; }
  bool wrong_type() const { return edit_.wrong_type(); }
  // Replies with the error if it is false, and says whether it did.
  bool refuse_if_missing();

  Edit<Stream>& edit() { return edit_; }
  Stream view() const { return edit_->view(); }
  const ConsumerGroup& group() const { return *view().group(group_); }

  // Creates the consumer if it is new, and logs that.
  ConsumerNumber consumer(std::string_view name);
  bool edit_group(FunctionRef<bool(ConsumerGroup&)> change, Event event = kBookkeeping) {
    return edit_.change(event)->edit_group(group_, change);
  }
  void log_progress(const GroupProgress& progress);

 private:
  Call& call_;
  std::string_view key_;
  std::string_view group_;
  Edit<Stream> edit_;
};

// Gives entries to one consumer, and drops those that the stream no longer has. Runs of like claims
// are logged as one XCLAIM.
class Claims {
 public:
  Claims(Call& call, std::string_view key, ConsumerGroup& group, ConsumerNumber consumer)
      : call_{call}, key_{key}, group_{group}, consumer_{consumer} {}

  void claim(StreamId id, std::int64_t delivered_at, std::int64_t deliveries);
  // Returns whether the entry was pending.
  bool drop(StreamId id);
  // Logs what is left to log, and notes that the consumer was seen. Returns whether any entry was
  // claimed or dropped.
  [[nodiscard]] bool finish();

  bool claimed_any() const { return claimed_any_; }
  std::span<const StreamId> dropped() const { return span_of(dropped_); }

 private:
  void log_run();

  Call& call_;
  std::string_view key_;
  ConsumerGroup& group_;
  ConsumerNumber consumer_;
  Ids run_;
  std::int64_t delivered_at_ = 0;
  std::int64_t deliveries_ = 0;
  bool claimed_any_ = false;
  Ids dropped_;
};

// Whether some group has yet to read or to acknowledge the entry.
bool is_awaited(const Stream& stream, StreamId id);
// Takes the entries out of every group's pending list, and logs that.
void drop_references(Call& call, std::string_view key, Edit<Stream>& stream,
                     std::span<const StreamId> ids);

}  // namespace mayfly::streams
