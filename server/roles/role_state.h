// Which role a node has, and what that lets it do to its keys.
#pragma once

#include <cstdint>

#include "common/settings/settings.h"
#include "persistence/snapshot_queue.h"
#include "persistence/storage_state.h"
#include "primary/reaper.h"
#include "replication/replication_log.h"
#include "server/clients/pauses.h"

namespace mayfly {

// It is apart from Roles, which changes it, so that the parts that Roles drives can read it.
class RoleState final : public CutSource {
 public:
  enum class Stage : std::uint8_t {
    starting,   // It is loading what it had stored, and has no role yet.
    draining,   // As a primary, it removes the expired keys that it loaded before it serves.
    full_sync,  // As a replica, it has given up its data and is loading its primary's.
    running,
  };

  RoleState(const Settings& settings, const Pauses& pauses, const StorageState& storage,
            const ReplicationLog& repl_log, Reaper& reaper)
      : settings_{settings},
        pauses_{pauses},
        storage_{storage},
        repl_log_{repl_log},
        reaper_{reaper} {}

  Stage stage() const { return stage_; }
  // Whether the keyspace is not fit to serve.
  bool loading() const { return stage_ != Stage::running; }
  bool is_primary() const { return is_primary_; }
  // The same, but while it is starting, the role that it is going to take.
  bool appears_primary() const;
  // Whether it is a primary and, in a group, had its lease when admission last looked.
  bool serves_as_primary() const { return is_primary_ && !lacks_lease_; }

  bool may_cut() const override { return !loading(); }
  // A deletion is a write, so whatever stops clients' writes stops expiry and eviction too.
  bool may_delete() const override {
    return serves_as_primary() && pauses_.current() == Pause::none && !storage_.aof_failing;
  }
  bool drain(UnixTime time, TimeBudget& budget) override { return reaper_.reap_all(time, budget); }
  std::optional<ReplicationState> replication_state() const override {
    return repl_log_.active() ? std::optional{repl_log_.state()} : std::nullopt;
  }

 private:
  friend class Roles;
  friend class ReplicaSupport;

  const Settings& settings_;
  const Pauses& pauses_;
  const StorageState& storage_;
  const ReplicationLog& repl_log_;
  Reaper& reaper_;
  Stage stage_ = Stage::starting;
  bool is_primary_ = false;
  bool lacks_lease_ = false;
};

inline bool RoleState::appears_primary() const {
  if (stage_ != Stage::starting) return is_primary_;
  return settings_.failover.peers.empty() && !settings_.replication.replicaof;
}

}  // namespace mayfly
