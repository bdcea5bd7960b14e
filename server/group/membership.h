// A node's seat in its group's election, as the keyspace thread sees it: what the election knows,
// what it has to be told, and what operators ask of it. ElectedRole acts on its decisions.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/connection.h"
#include "common/folder.h"
#include "common/part.h"
#include "replication/election/desired_role.h"
#include "replication/election/election_thread.h"
#include "replication/election/status.h"
#include "server/group/failover_plan.h"

namespace mayfly {

namespace election {
class Election;
class Exchange;
enum class Leaving : std::uint8_t;
}  // namespace election

class DurableOffset;
class Elector;
class Keyspace;
class Pauses;
class PubSub;
struct ReplicaHello;
class ReplicationLog;
class ReplyGate;
struct Settings;
class SharedClock;

class Membership final : public Part {
 public:
  struct Needs {
    Settings& settings;  // `failover-peers` follows the roster, for CONFIG GET and REWRITE.
    Keyspace& keyspace;
    SharedClock& clock;
    const ReplicationLog& repl_log;
    DurableOffset& durable;
    const ReplyGate& gate;
    Pauses& pauses;
    PubSub& pubsub;
    Folder& folder;
    ElectionThread& thread;
  };

  explicit Membership(const Needs& needs);
  ~Membership() override;

  // False for a lone node or a plain replica. It never goes back to false.
  bool is_member() const { return !group_.members.empty(); }
  // Call it once the node has loaded what it had stored, saying whether that was an AOF.
  Status join(bool from_aof);
  bool joined() const { return elector_ != nullptr; }
  // Call it once the last write is stored. It records a clean shutdown in the ballot.
  void retire();
  // Makes a lone primary the one member of a new group, under that name. It keeps its clients and
  // its replicas, and its writes wait until it has won the first term.
  Status found(const Address& name);
  bool is_founding() const { return founding_; }

  // As of the last `update_status`.
  const election::Group& group() const { return group_; }
  // As of the last `update_status`. It has no members until the node has joined.
  const election::GroupStatus& status() const { return status_; }
  // The present primary or, while there is none, the last.
  std::optional<election::MemberId> last_primary() const { return last_primary_; }
  bool handing_over() const;
  // Whether it was removed, or is a newcomer that has not been added. It then serves nothing.
  bool is_outside_roster() const { return status_.removed || status_.unlisted; }
  // The errors that clients get from a member that is not serving as primary.
  std::string_view write_refusal() const { return write_refusal_; }
  std::string_view read_refusal() const { return read_refusal_; }

  // Tells the other members which users this one has. See `digest_of` in server/users/users.h.
  void set_users_digest(std::uint64_t digest);

  // For a primary.

  // Whether this node leads, and its lease runs past `now`.
  bool has_lease(SteadyTime now) const { return now < lease_end(); }
  SteadyTime lease_end() const;
  // Tells the election where the replication log ends.
  void appended(LogPosition end);
  // Whether a member's link is for the term that this node leads.
  bool welcomes(const ReplicaHello& hello) const;

  // For a shutdown.

  void set_leaving(election::Leaving leaving);
  // Whether the leader knows that this member is leaving, and has passed on what it must.
  bool may_leave() const;
  // Whether this was the last primary, and has writes that members who are staying all lack.
  bool holds_the_only_copy() const;

  // For a replica.

  // The offset that it may acknowledge to its primary, if any.
  std::optional<Offset> acknowledgement();
  // Whether a full sync that was cut there may take the place of its data.
  bool may_replace(Offset cut);
  // How far the primary's log has the term in which this member's log ends, if that is known.
  std::optional<Offset> end_of_own_term_at_primary() const;

  // For commands. The node must have joined.

  void accept_link(std::unique_ptr<Connection> connection);
  Status hand_over(const FailoverPlan& plan);
  Status abort_handover();
  Status force_election();
  // The errors of these two begin with their code, which is TRYAGAIN if waiting may help.
  Status add_member(const Address& name);
  Status remove_member(const Address& name);

  // For ElectedRole. The node must have joined.

  election::Exchange& exchange() const;
  election::RunId run() const;
  void wake_election() { needs_.thread.wake(); }
  // The role that the node has taken, which may be older than the one that the election wants.
  const election::DesiredRole& role() const { return role_; }
  void set_role(election::DesiredRole role);
  bool leads() const { return role_.role == election::ReplicationRole::primary; }
  // Fetches the election's status if it has news, and passes that on to the log and to subscribers.
  void update_status(SteadyTime now);

  void report(Info& info) override;
  Status reconfigure() override;

 private:
  election::Profile profile() const;
  void take_status();
  Status change_roster(Status (election::Election::*change)(std::string_view), const Address& name);

  Needs needs_;
  const Settings& settings_;
  const Clock& clock_;
  election::Group group_;
  std::unique_ptr<Elector> elector_;
  election::DesiredRole role_;
  bool founding_ = false;
  std::uint64_t users_digest_ = 0;
  LogPosition told_end_;  // The last that `appended` passed on.

  election::GroupStatus status_;
  SteadyTime status_taken_at_{};
  std::optional<election::MemberId> last_primary_;
  Term last_served_{};
  std::uint64_t elections_ = 0;
  std::string logged_reason_;
  std::string write_refusal_;
  std::string read_refusal_;
};

}  // namespace mayfly
