// A stream's consumer group: how far it has read, its consumers, and the entries that they have
// been given and have not acknowledged. Times are Unix milliseconds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "store/types/shared_tree.h"
#include "store/types/stream_counters.h"

namespace mayfly {

// Stands for a consumer within its group. An entry that XNACK has released belongs to `nobody`.
enum class ConsumerNumber : std::uint64_t { nobody = 0 };

struct PendingEntry {
  StreamId key;
  ConsumerNumber owner = ConsumerNumber::nobody;
  std::int64_t deliveries = 0;
  std::int64_t stamp = 0;  // The time of the last delivery or, once released, its place in line.

  bool is_released() const { return owner == ConsumerNumber::nobody; }
  std::int64_t delivered_at() const { return is_released() ? 0 : stamp; }
};

struct Consumer {
  struct Owned {
    StreamId key;
  };

  ConsumerNumber key{};
  std::string name;
  std::int64_t seen_at = 0;
  std::int64_t active_at = -1;  // When it was last given an entry, if ever.
  SharedTree<Owned> owned;

  std::size_t memory() const { return text_memory(name) + owned.memory(); }
};

// A copy costs O(1).
class ConsumerGroup {
 public:
  struct Name {
    std::string key;
    ConsumerNumber number;

    std::size_t memory() const { return text_memory(key); }
  };
  // A pending entry's stamp and id.
  struct Stamped {
    std::pair<std::int64_t, StreamId> key;
  };

  ConsumerGroup(std::string_view name, const GroupProgress& start) : key{name}, progress{start} {}

  std::size_t memory() const;

  const SharedTree<Name>& names() const { return names_; }
  const Consumer* consumer(std::string_view name) const;
  const Consumer& consumer(ConsumerNumber number) const { return *consumers_.find(number); }
  const SharedTree<PendingEntry>& pending() const { return pending_; }
  // In the order of their release.
  const SharedTree<Stamped>& released() const { return released_; }

  // The name must be new.
  ConsumerNumber add_consumer(std::string_view name, std::int64_t now);
  // Its pending entries go with it.
  void remove_consumer(ConsumerNumber number);
  void note_seen(ConsumerNumber number, std::int64_t now);
  void note_active(ConsumerNumber number, std::int64_t now);

  // Each makes the entry pending, if it was not.
  void assign(StreamId id, ConsumerNumber owner, std::int64_t delivered_at,
              std::int64_t deliveries);
  void release(StreamId id, std::int64_t deliveries);
  // Returns whether the entry was pending.
  bool acknowledge(StreamId id);

  // Owned entries, the longest idle first. Only XREADGROUP CLAIM needs this order, so it is not
  // kept until it is asked for. Each call then takes in some more entries, by rising id.
  const SharedTree<Stamped>& by_delivery_time();
  bool has_ordered_all() const { return !unordered_from_; }

  // A record lists the pending entries first, and their owners later. Each returns false if the
  // record contradicts itself.
  bool load_pending(StreamId id, std::int64_t delivered_at, std::int64_t deliveries);
  bool load_owner(StreamId id, ConsumerNumber owner);

  std::string key;  // Its name.
  GroupProgress progress;

 private:
  void put(const PendingEntry& entry);
  // These add the entry to, or take it from, everything but `pending_`.
  void link(const PendingEntry& entry);
  void unlink(const PendingEntry& entry);
  bool is_ordered(StreamId id) const { return !unordered_from_ || id < *unordered_from_; }

  SharedTree<Name> names_;
  SharedTree<Consumer> consumers_;
  SharedTree<PendingEntry> pending_;
  SharedTree<Stamped> released_;
  SharedTree<Stamped> by_delivery_time_;
  std::optional<StreamId> unordered_from_ = StreamId{};
  std::uint64_t consumers_added_ = 0;
  std::int64_t releases_ = 0;
};

}  // namespace mayfly
