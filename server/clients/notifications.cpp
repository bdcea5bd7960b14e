#include "server/clients/notifications.h"

#include <fmt/core.h>

#include "common/settings/settings.h"
#include "server/clients/pubsub.h"
#include "store/keyspace.h"

namespace mayfly {

Notifications::Notifications(Keyspace& keyspace, PubSub& pubsub)
    : Part{Phase::reports},
      keyspace_{keyspace},
      classes_{keyspace.settings().server.notify_keyspace_events},
      pubsub_{pubsub} {
  observe_if_wanted();
}

Status Notifications::reconfigure() {
  observe_if_wanted();
  return {};
}

// Most nodes never notify, and their writes are spared the calls.
void Notifications::observe_if_wanted() {
  if (classes_ != 0) keyspace_.observe(*this);
}

void Notifications::created(DbIndex db, std::string_view key) {
  changed(db, key, {EventClass::created, "new"});
}

void Notifications::changed(DbIndex db, std::string_view key, const Event& event) {
  if (!includes(classes_, event.kind) || !pubsub_.has_listeners() || keyspace_.shard().hides(key))
    return;
  if (includes(classes_, EventClass::keyspace)) {
    pubsub_.publish(ChannelKind::plain, fmt::format("__keyspace@{}__:{}", db, key), event.name);
  }
  if (includes(classes_, EventClass::keyevent)) {
    pubsub_.publish(ChannelKind::plain, fmt::format("__keyevent@{}__:{}", db, event.name), key);
  }
}

void Notifications::removed(DbIndex db, std::string_view key, Cause cause) {
  switch (cause) {
    case Cause::deleted:
    case Cause::unlinked:
    case Cause::fields_expired:
      return changed(db, key, {EventClass::generic, "del"});
    case Cause::expired:
      return changed(db, key, {EventClass::expired, "expired"});
    case Cause::evicted:
      return changed(db, key, {EventClass::evicted, "evicted"});
    case Cause::moved:
      return;  // The command announces where to.
  }
}

void Notifications::missed(DbIndex db, std::string_view key) {
  changed(db, key, {EventClass::miss, "keymiss"});
}

}  // namespace mayfly
