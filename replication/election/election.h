// One member's part in electing a primary, by Raft's rules, with no I/O, thread or clock.
//
// This is Raft's leader election with pre-votes and a leader lease. Raft's log is the replication
// stream, which travels by PSYNC as in Redis, so these messages carry positions and no entries.
// The leader is the member that won the term; it serves as the primary while it holds the lease.
//
// The words that Raft lacks:
//  - Ballot: the file with Raft's persistent state, the term and the vote (ballot.h).
//  - Promise: a follower's answer to a heartbeat. It will grant no vote for one timeout. The lease
//    lasts while a majority's promises do.
//  - Run: one life of a member's process, named by a random number.
//  - Intact, recovering, termless: Raft assumes that a log is never lost, but a cache may run with
//    no AOF. A member that may hold less than it acknowledged is recovering, and is left out of
//    majorities until it has caught up. One that has lost its ballot too is termless, and must
//    first ask the others for the term. All other members are intact.
//  - Handover: Raft's leadership transfer, to a member called the successor.
//  - Identity: the group's random id, and its incarnation. Logs of other groups count as empty,
//    and a later incarnation beats any term. identity.cpp has the rules.
//  - Floor, stale: the least that a candidate must hold, so that an asynchronous group loses no
//    more than `failover-max-loss`; a member that holds less. See staleness.cpp.
//  - Unfit: a member that would lose keys, users or quorum mode by leading. See fitness.cpp.
//  - Roster, voter, newcomer: Raft's configuration; a member that counts in majorities; one that
//    follows with no vote, Raft's learner. reconfiguration.cpp has how the roster changes.
//
// The election's thread loops: it passes in what has happened (`receive`, `ballot_saved`, an
// operator's request), calls `Exchange::step`, acts on the `Output`, publishes `status`, and sleeps
// until `wake_at` or the next event. The keyspace thread's side is in exchange.h.
//
// These rules go beyond Raft's, and each closes a hole:
//  - A vote counts only for a lease's length after it was asked for, and a termless member waits a
//    timeout before it asks for the term. Otherwise, in a group of five, a candidate that the
//    member did not ask could still win with the vote that the member has forgotten.
//  - A termless member's answer about the term does not count, unless every member has answered.
//  - The offset that ends a recovery comes from a heartbeat addressed to this run. An older
//    heartbeat could name less than the member had acknowledged.
//  - Members' timeouts may differ. So a lease counts each promise by its giver's timeout, if that
//    is shorter, and the ballot records the timeout so that a restart keeps the promise.
//  - A leader that no majority answers steps down. Otherwise one that can send but not receive
//    would keep the others from voting for ever.
//  - A member of priority 0 may hold committed writes that no other survivor has. Then it campaigns
//    as a caretaker: it never takes the lease, and hands over once another member has caught up.
//    An unfit member does the same, but serves if no fit one catches up soon.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "common/function_ref.h"
#include "common/random.h"
#include "replication/election/ballot.h"
#include "replication/election/desired_role.h"
#include "replication/election/message.h"
#include "replication/election/status.h"

namespace mayfly::election {

// What a member found when it started.
struct Start {
  std::optional<Ballot> ballot;
  Rank loaded;
  // Whether the data came from an AOF that was already there. If not, save the first ballot before
  // making one, or a crash between the two would pass the new AOF off as the old.
  bool from_aof = false;
  std::string boot_id;     // The kernel's id for this boot, or empty if it is unknown.
  std::uint64_t seed = 0;  // It must differ at each start, since the run's id comes from it.
  Profile profile;
  UnixTime time{};  // By the wall clock. It only makes later incarnations likely to be greater.
};

// What a step asks its caller to do.
struct Output {
  // Send these at once, or drop them. Any that depend on an unsaved ballot are kept back.
  std::vector<Message> messages;
  // Write it with `write_ballot`, best on another thread, retrying until that succeeds; then call
  // `ballot_saved`. No other ballot is given until then.
  std::optional<Ballot> ballot;
  DesiredRole desired_role;
  // Whether `desired_role` has changed by more than the renewal of a live lease.
  bool wake_keyspace_thread = false;
  SteadyTime wake_at;
};

struct HandoverRequest {
  std::optional<MemberId> successor;  // If none is named, it is whoever catches up first.
  SteadyTime deadline = kNever;
  // At the deadline, tell `successor` to campaign even if it lags. It still needs the votes.
  bool force = false;
};

enum class Leaving : std::uint8_t { no, with_its_data_stored, without_its_data };

class Election {
 public:
  Election(Group group, Start start, SteadyTime now);

  // Keeps the message for the next step, or says why its sender does not belong to this group.
  Status receive(Message message);
  void ballot_saved();
  // Call it when a try at writing the ballot has failed.
  void ballot_failed() { ballot_fails_ = true; }
  void set_profile(Profile profile);
  // `failover-max-loss`, or 0 for no bound.
  void set_max_loss(Milliseconds max_loss) { max_loss_ = max_loss; }
  // Says whether this member is shutting down. leaving.cpp has what follows from that.
  void set_leaving(Leaving leaving);

  // The state that `local` describes must not change until the returned role is in force.
  // `Exchange::step` sees to that by holding its mutex over both.
  Output step(SteadyTime now, const LocalState& local);

  Status hand_over(const HandoverRequest& request);
  Status abort_handover();

  // Only the primary changes the roster, and only while that is settled.
  Status may_change_roster() const;
  // The newcomer gets its vote by itself, once it is level.
  Status add_member(std::string_view name);
  Status remove_member(std::string_view name);

  // ELECTION FORCE, which an operator may send to any one member. For the next few timeouts the
  // group does not wait for absent members, and elects the most advanced of the majority that is
  // present, recovering or not. Writes that only the absent members hold are lost.
  Status force();

  // The ballot to write at a clean shutdown, after the last step, once no other write is under way
  // and the data, which ends at `end`, is synced. A termless member has no ballot to write.
  std::optional<Ballot> final_ballot(LogPosition end) const;

  GroupStatus status() const;  // It describes the last step.
  const Group& group() const { return group_; }
  RunId run() const { return run_; }

 private:
  // What this member knows of another.
  struct Peer {
    Report report;
    std::optional<SteadyTime> heard_at;
    std::optional<Health> term_answer;  // Its health when it answered a query for the term.
    // How long its pre-vote, vote or promise supports this member's present role.
    SteadyTime backs_until = kLongAgo;         // Counting all that it gave.
    SteadyTime intact_backs_until = kLongAgo;  // Counting only what it gave while intact.
    RunId counted = 0;                         // The run that last gave support while intact, or 0.
    Reached reached;                           // While it was intact, and did not lead.
    RosterVersion saved_roster;                // In its ballot, by its latest report.
  };

  enum class Victory : std::uint8_t {
    none,
    by_intact_majority,  // As in Raft. The winner holds all that was committed.
    by_last_resort,      // It took recovering members' votes, or force.
  };

  // Where this member's log ended at some time.
  struct PastEnd {
    SteadyTime time;
    LogPosition position;
  };

  // election.cpp
  void handle(const Message& message);
  void raise_term(Term term);
  void become(RaftRole role);
  void send(Kind kind, MemberId to, RunId to_run, SteadyTime stamp);
  void answer(const Message& request, Kind kind);
  void record_backing(const Message& message);
  void broadcast();
  Duration broadcast_period() const;
  Report report() const;
  Ballot ballot() const;
  bool vote_is_saved() const;
  DesiredRole desired_role() const;
  SteadyTime wake_time() const;
  Duration beat() const;
  bool in_contact(MemberId id) const;
  bool hears_everyone() const;
  bool hears_majority() const;
  bool stalled() const { return now_ - local_.progress_at >= local_.stall_limit; }
  // It counts only the other members that have a vote.
  std::size_t count_peers(FunctionRef<bool(MemberId)> test) const;
  bool votes() const { return group_.votes(group_.self); }
  std::size_t other_voters() const { return group_.roster.voters() - (votes() ? 1 : 0); }

  // reconfiguration.cpp
  void resume_roster(const Start& start);
  Status check_sender(const Message& message) const;
  bool may_follow_changes_of(const Message& message) const;
  bool compare_rosters(Message& message);
  void answer_unlisted(const Message& message);
  void take_roster(Roster roster);
  void trust_roster();
  void advance_roster();
  bool could_serve_under(const Roster& roster) const;
  bool is_level(MemberId newcomer) const;
  bool is_unlisted() const {
    return unlisted_at_ != kLongAgo && now_ < unlisted_at_ + 4 * group_.timeout;
  }

  // voting.cpp
  void consider_pre_vote(const Message& request);
  void consider_vote(const Message& request);
  bool would_vote_for(const Message& request) const;
  bool is_preferred(MemberId id) const;
  bool may_serve(MemberId id) const;
  SteadyTime time_to_campaign() const;
  void hold_back(Duration wait);
  void campaign();
  void become_candidate();
  Victory victory() const;

  // leading.cpp
  void follow(const Message& heartbeat);
  void become_leader(Victory victory);
  void lead();
  void step_down(std::optional<MemberId> successor);
  void end_term(Term term, std::optional<MemberId> successor);
  SteadyTime backed_until(SteadyTime Peer::* backing) const;
  SteadyTime lease_end() const;
  bool is_caretaker() const { return now_ < caretaker_until_; }
  std::optional<MemberId> live_leader() const;

  // handover.cpp
  void advance_handover();
  std::optional<MemberId> ready_successor() const;
  void make_way();

  // identity.cpp
  void resume_identity(const Start& start);
  void compare_identity(const Message& message);
  void check_own_identity();
  void adopt(Identity identity);
  void begin_incarnation();
  void name_upgraded_group();
  bool of_another_group(const Report& peer) const;
  bool of_older_incarnation(const Report& peer) const;
  bool has_left_a_majority_behind() const;
  bool former_members_are_running() const;
  Rank rank() const;

  // staleness.cpp
  void note_own_end();
  void raise_floor(const Report& peer);
  LogPosition aged_end() const;
  LogPosition least_to_stand() const;
  bool stale() const { return rank().position < floor_; }

  // leaving.cpp
  void let_members_leave();
  std::uint64_t seen_leaving() const;
  bool backs_no_lease(MemberId id) const;
  bool too_few_stay() const;
  bool may_leave() const;

  // fitness.cpp
  Faults own_faults() const;
  Faults faults_of(MemberId id) const;
  bool is_behind(const Rank& rank) const;
  bool unfit() const;
  bool has_other_users() const;
  bool is_fit_successor(MemberId id) const;

  // recovery.cpp
  void resume(const Start& start);
  void recover();
  void begin_recovery();
  void compare_reached(const Message& message);
  bool knows_enough_terms() const;
  bool forced() const;

  // status.cpp
  std::string why_no_primary() const;
  std::string names_of(FunctionRef<bool(MemberId)> test) const;

  Group group_;
  Profile profile_;
  std::string boot_id_;
  Random random_;
  RunId run_;
  SteadyTime now_;
  LocalState local_;
  std::vector<Peer> peers_;  // Indexed by MemberId. This member's own entry is unused.

  Term term_{};
  std::string vote_;
  std::optional<Ballot> saved_;   // The last ballot that this run has synced.
  std::optional<Ballot> saving_;  // The ballot that is being written.
  bool ballot_fails_ = false;

  Identity identity_;
  UnixTime started_at_;
  SteadyTime started_;

  Roster seed_;  // From `failover-peers`.
  std::uint16_t founder_port_ = 0;
  std::vector<std::uint64_t> past_lists_;  // See KeptRoster.
  // What the ballot had before `failover-peers` was edited, until this member is intact again.
  std::optional<KeptRoster> before_edit_;
  SteadyTime former_member_heard_at_ = kLongAgo;
  bool roster_settled_ = false;
  std::optional<PastEnd> level_mark_;  // A newcomer that gets there within a timeout is level.
  SteadyTime unlisted_at_ = kLongAgo;  // When a group last said that it has not added this node.

  Milliseconds max_loss_{};
  std::deque<PastEnd> past_ends_;  // Oldest first.
  LogPosition floor_;
  LogPosition recorded_floor_;  // For the ballot, which should not be rewritten at each heartbeat.
  SteadyTime floor_recorded_at_ = kLongAgo;

  Leaving leaving_ = Leaving::no;
  bool leader_saw_leaving_ = false;

  // Where earlier terms end in a log whose last term is `term_ends_for_`. Members pass it on, so
  // that one that was away for several elections can tell whether the primary has all that it
  // holds.
  std::vector<LogPosition> term_ends_;
  Term term_ends_for_{};

  std::optional<Profile> primary_profile_;  // Of the last member that was heard to hold the lease.

  Health health_ = Health::termless;
  std::optional<LogPosition> recovery_target_;  // A log that reaches it is intact again.
  Milliseconds first_promise_;  // The longest promise that an earlier run may have given.
  SteadyTime settled_at_;       // When that promise has surely ended.
  SteadyTime forced_until_ = kLongAgo;

  RaftRole role_ = RaftRole::follower;
  SteadyTime role_since_;
  std::optional<MemberId> leader_;  // The leader of this term, if this member follows one.
  bool term_is_open_ = false;       // The leader has appended the opening entry.
  SteadyTime promised_until_;       // This member grants no vote before then.
  Term promised_term_{};
  Term ended_{};  // The latest term whose leader is known to have stepped down.
  std::optional<MemberId> successor_;  // Whom that leader told to campaign.

  SteadyTime quiet_until_;            // Do not campaign before then: another may be about to win.
  SteadyTime next_yield_ = kLongAgo;  // When it may next make way for a better candidate.
  SteadyTime candidacy_end_ = kLongAgo;
  int candidacies_ = 0;  // Counted since there was last a leader.

  SteadyTime caretaker_until_ = kLongAgo;  // A leader takes no lease before then.
  SteadyTime next_making_way_ = kLongAgo;  // When a primary that cannot write may next hand over.
  bool had_lease_ = false;                 // Whether it held the lease at its last step as leader.
  Term served_term_{};                     // The last in which it has held the lease.
  SteadyTime handover_began_ = kLongAgo;
  HandoverState handover_state_ = HandoverState::none;
  HandoverRequest handover_;
  std::uint64_t handovers_ = 0;

  std::vector<Message> inbox_;
  std::vector<Message> outbox_;
  std::uint64_t sequence_ = 0;
  // When the last broadcast was. Setting it to `kLongAgo` brings on another at once.
  SteadyTime broadcast_at_ = kLongAgo;
  DesiredRole desired_role_;
  std::string refusal_;
  SteadyTime refused_at_ = kLongAgo;
};

}  // namespace mayfly::election
