#include "store/types/consumer_group.h"

namespace mayfly {
namespace {

// The owner of an entry that is being loaded, until the record names one.
constexpr ConsumerNumber kNotYetNamed{UINT64_MAX};

}  // namespace

std::size_t ConsumerGroup::memory() const {
  return text_memory(key) + names_.memory() + consumers_.memory() + pending_.memory() +
         released_.memory() + by_delivery_time_.memory();
}

const Consumer* ConsumerGroup::consumer(std::string_view name) const {
  const Name* found = names_.find(name);
  return found != nullptr ? &consumer(found->number) : nullptr;
}

ConsumerNumber ConsumerGroup::add_consumer(std::string_view name, std::int64_t now) {
  const ConsumerNumber number{++consumers_added_};
  names_.insert({std::string{name}, number});
  consumers_.insert({.key = number, .name = std::string{name}, .seen_at = now});
  return number;
}

void ConsumerGroup::remove_consumer(ConsumerNumber number) {
  const Consumer leaving = consumer(number);
  names_.erase(leaving.name);
  consumers_.erase(number);
  for (auto owned = leaving.owned.first(); owned; owned.next()) {
    const StreamId id = owned->key;
    if (is_ordered(id)) by_delivery_time_.erase(std::pair{pending_.find(id)->stamp, id});
    pending_.erase(id);
  }
}

void ConsumerGroup::note_seen(ConsumerNumber number, std::int64_t now) {
  consumers_.edit(number, [&](Consumer& seen) { seen.seen_at = now; });
}

void ConsumerGroup::note_active(ConsumerNumber number, std::int64_t now) {
  consumers_.edit(number, [&](Consumer& active) { active.active_at = now; });
}

void ConsumerGroup::assign(StreamId id, ConsumerNumber owner, std::int64_t delivered_at,
                           std::int64_t deliveries) {
  put({id, owner, deliveries, delivered_at});
}

void ConsumerGroup::release(StreamId id, std::int64_t deliveries) {
  put({id, ConsumerNumber::nobody, deliveries, ++releases_});
}

bool ConsumerGroup::acknowledge(StreamId id) {
  const PendingEntry* entry = pending_.find(id);
  if (entry == nullptr) return false;
  unlink(*entry);
  pending_.erase(id);
  return true;
}

const SharedTree<ConsumerGroup::Stamped>& ConsumerGroup::by_delivery_time() {
  constexpr int kAtOnce = 1024;
  if (has_ordered_all()) return by_delivery_time_;
  auto entry = pending_.at_or_after(*unordered_from_);
  for (int taken = 0; entry && taken < kAtOnce; ++taken, entry.next()) {
    if (!entry->is_released()) by_delivery_time_.insert({{entry->stamp, entry->key}});
  }
  unordered_from_ = entry ? std::optional{entry->key} : std::nullopt;
  return by_delivery_time_;
}

bool ConsumerGroup::load_pending(StreamId id, std::int64_t delivered_at, std::int64_t deliveries) {
  if (pending_.find(id) != nullptr) return false;
  pending_.insert({id, kNotYetNamed, deliveries, delivered_at});
  return true;
}

bool ConsumerGroup::load_owner(StreamId id, ConsumerNumber owner) {
  const PendingEntry* found = pending_.find(id);
  if (found == nullptr || found->owner != kNotYetNamed) return false;
  pending_.edit(id, [&](PendingEntry& entry) {
    entry.owner = owner;
    if (entry.is_released()) entry.stamp = ++releases_;
    link(entry);
  });
  return true;
}

void ConsumerGroup::put(const PendingEntry& entry) {
  if (const PendingEntry* old = pending_.find(entry.key)) {
    unlink(*old);
    pending_.edit(entry.key, [&](PendingEntry& held) { held = entry; });
  } else {
    pending_.insert(entry);
  }
  link(entry);
}

void ConsumerGroup::link(const PendingEntry& entry) {
  const Stamped stamped{{entry.stamp, entry.key}};
  if (entry.is_released()) return released_.insert(stamped);
  consumers_.edit(entry.owner, [&](Consumer& owner) { owner.owned.insert({entry.key}); });
  if (is_ordered(entry.key)) by_delivery_time_.insert(stamped);
}

void ConsumerGroup::unlink(const PendingEntry& entry) {
  const std::pair stamped{entry.stamp, entry.key};
  if (entry.is_released()) return released_.erase(stamped);
  consumers_.edit(entry.owner, [&](Consumer& owner) { owner.owned.erase(entry.key); });
  if (is_ordered(entry.key)) by_delivery_time_.erase(stamped);
}

}  // namespace mayfly
