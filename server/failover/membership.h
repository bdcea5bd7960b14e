// A node's place in a failover group. It carries out the election's orders on the keyspace thread,
// by the duties that replication/election/exchange.h lists.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/connection.h"
#include "common/part.h"
#include "replication/election/commit_offset.h"
#include "replication/election/status.h"
#include "server/failover/durable_offset.h"
#include "server/roles/planned_failover.h"
#include "server/roles/role_restrictions.h"

namespace mayfly {

class Elector;
class Node;
struct ReplicaHello;
struct Settings;

// Refuses settings that would silently do nothing for want of another.
Status check_failover_settings(const Settings& settings);
// The group that the settings describe, which must name this node in `failover-self`.
Result<election::Group> group_of(const Settings& settings);

// Its turn is the last, after replies are released.
class Membership final : public Part {
 public:
  explicit Membership(Node& node);
  ~Membership() override;

  // Once what was stored is loaded.
  Status join();
  bool joined() const { return elector_ != nullptr; }
  // After the last write is stored.
  void retire();

  const election::Group& group() const { return group_; }
  // As of the last turn. It has no members until the node has joined.
  const election::GroupStatus& status() const { return status_; }
  // The present primary or, while there is none, the last.
  std::optional<election::MemberId> last_primary() const { return last_primary_; }
  // Whether this node is the primary and held the lease at the last `assess`.
  bool serving() const { return serving_; }

  // Adds what the group demands to the role's own standing.
  RoleRestrictions assess(SteadyTime now, RoleRestrictions restrictions);
  std::optional<Offset> gate();
  // Before any feed gets bytes.
  void note_appended();
  // Whether a member's link is for the term that this node leads.
  bool welcomes(const ReplicaHello& hello) const;
  // What a follower may tell its primary that it holds.
  std::optional<Offset> acknowledgement();
  bool may_replace(Offset cut);
  void history_replaced() { durable_.start_over(); }

  // These need the node to have joined.
  void accept_link(std::unique_ptr<Connection> connection);
  Status hand_over(const FailoverPlan& plan);
  Status abort_handover();
  Status force_election();
  bool handing_over() const;

  SteadyTime advance(SteadyTime now) override;
  void report(Info& info) override;
  Status reconfigure() override;

 private:
  bool in_quorum_mode() const;
  void apply(const election::DesiredRole& desired_role);
  void become_leader();
  bool pause_for_handover();
  void report_progress(SteadyTime now);
  void take_status();

  Node& node_;
  election::Group group_;
  DurableOffset durable_;
  std::unique_ptr<Elector> elector_;
  election::DesiredRole desired_role_;
  election::GroupStatus status_;
  SteadyTime status_taken_at_{};
  std::optional<election::MemberId> last_primary_;
  std::optional<election::CommitOffset> commit_;  // While it leads.
  bool serving_ = false;
  bool paused_ = false;
  Offset noted_{};
  Offset last_passed_{};
  std::optional<Offset> last_gate_;
  election::Durability durability_ = election::Durability::none;
  Term last_served_{};
  std::uint64_t elections_ = 0;
  std::string logged_reason_;
  std::string write_refusal_;
  std::string read_refusal_;
};

}  // namespace mayfly
