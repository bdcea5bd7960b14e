// Which role the node has, and all that must happen when that changes.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "commands/command.h"
#include "common/part.h"
#include "persistence/snapshot_queue.h"
#include "primary/primary.h"
#include "replica/replica.h"
#include "server/roles/planned_failover.h"
#include "server/roles/role_restrictions.h"

namespace mayfly {

class Membership;
class Node;

class Roles final : public Part, public CutSource, private ReplicaHost {
 public:
  explicit Roles(Node& node);
  ~Roles() override;

  // Once what was stored is loaded and the stream is set to match: takes the configured role.
  void start();
  // Whether the keyspace is not fit to serve: at start, or in a full sync.
  bool loading() const;

  bool is_primary() const { return is_primary_; }
  // The same, but while loading at start, the role that it is going to take.
  bool appears_primary() const;
  const Replica& replica() const { return replica_; }
  Replica& replica() { return replica_; }
  Evictor& evictor() { return primary_.evictor(); }
  PlannedFailover& failover() { return failover_; }
  // Null outside a failover group.
  Membership* group() { return group_.get(); }

  // Neither may be called while loading, and `demote` not within a command.
  void promote();
  void demote(std::optional<Address> primary, LinkPurpose purpose = {});

  // For the batch of commands that is about to run.
  RoleRestrictions assess(SteadyTime now);
  // The offset up to which held replies may go out.
  std::optional<Offset> gate();
  // Before any feed gets bytes.
  void before_feeding();
  // Has the replicas acknowledge at the end of this turn.
  void ask_for_acknowledgements() { acknowledgements_wanted_ = true; }

  // For a shutdown, with writes paused.
  void prepare_to_leave();
  bool ready_to_leave();
  // Once the last write is stored.
  void leave();

  bool may_cut() const override { return !loading(); }
  bool may_delete() const override;
  bool drain(UnixTime time, TimeBudget& budget) override;
  std::optional<ReplicationState> replication_state() const override;

  SteadyTime advance(SteadyTime now) override;
  void report(Info& info) override;
  void reset_counters() override;
  Status reconfigure() override;

 private:
  bool may_replace(Offset cut) override;
  void history_ending() override;
  void history_replaced() override;
  void history_renamed() override;
  bool congested() const override;
  std::optional<Acknowledgement> acknowledgement() override;

  SteadyTime lead(SteadyTime now);
  void speak_to_replicas(SteadyTime now);

  Node& node_;
  Primary primary_;
  Replica replica_;
  PlannedFailover failover_;
  std::unique_ptr<Membership> group_;
  bool started_ = false;
  bool is_primary_ = false;
  bool draining_ = false;  // A primary reaps what it loaded before it serves.
  bool acknowledgements_wanted_ = false;
  Offset acknowledgements_asked_at_{-1};
  SteadyTime next_ping_{};
};

}  // namespace mayfly
