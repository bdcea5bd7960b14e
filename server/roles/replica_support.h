// What the rest of a node does for its Replica, above all around a full sync.
#pragma once

#include <functional>

#include "replica/replica.h"

namespace mayfly {

class DurableOffset;
class Feeds;
class Membership;
class Persistence;
class RoleState;
class SetAside;
class SnapshotQueue;

class ReplicaSupport final : public ReplicaHost {
 public:
  struct Needs {
    RoleState& role;
    const ReplicationLog& repl_log;
    const SnapshotQueue& snapshots;
    Persistence& persistence;
    SetAside& set_aside;
    DurableOffset& durable;
    Feeds& feeds;
    Membership& group;
    std::function<void(Status)> stop_node;
  };

  explicit ReplicaSupport(Needs needs) : needs_{std::move(needs)} {}

  bool may_replace(Offset cut) override;
  bool prepare_to_replace(const ReplicationState& incoming) override;
  void history_ending() override;
  void history_replaced() override;
  void history_renamed() override;
  bool congested() const override;
  std::optional<Acknowledgement> acknowledgement() override;

 private:
  Needs needs_;
};

}  // namespace mayfly
