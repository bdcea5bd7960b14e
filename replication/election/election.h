// One member's part in electing a primary, by Raft's rules, with no I/O, thread or clock.
//
// Its thread loops: pass in what has happened (`receive`, `ballot_saved`, an operator's request),
// call `Exchange::step`, act on the `Output`, publish `status`, and sleep until `wake_at` or the
// next event. The data plane's side is in exchange.h.
//
// These rules go beyond Raft's, and each closes a hole:
//  - A vote counts only for a lease's length after it was asked for, and a member that has lost
//    its term waits a timeout before it asks for the others'. Otherwise, in a group of five, a
//    candidate that it did not ask could still win with its forgotten vote.
//  - A member that has lost its own term is no witness to the group's, unless all have answered.
//  - The offset that ends a recovery comes from a heartbeat addressed to this run. An older one
//    could name less than the member had acknowledged.
//  - A lease rests on each member's own timeout, which the ballot records, so timeouts may differ.
//  - A leader that no majority answers steps down. Otherwise one that can send but not receive
//    would keep the others from voting for ever.
//  - A member of priority 0 may hold committed writes that no other survivor has. Then it stands,
//    as a caretaker: it never takes the lease, and hands over once another has caught up.
#pragma once

#include <cstdint>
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

// What a member found when it started. Its data must be this group's, unless every member is new.
struct Start {
  std::optional<Ballot> ballot;
  Rank loaded;
  // Whether the data came from an AOF that was already there. If not, save the first ballot before
  // making one, or a crash between the two would pass the new AOF off as the old.
  bool from_aof = false;
  std::string boot_id;     // The kernel's, or empty if unknown.
  std::uint64_t seed = 0;  // Must differ at each start.
  Profile profile;
};

struct Output {
  // Send these at once, or drop them. Any that depend on an unsaved ballot are kept back.
  std::vector<Message> messages;
  // Write it with `write_ballot`, best on another thread, retrying until that succeeds; then call
  // `ballot_saved`. No other is given until then.
  std::optional<Ballot> ballot;
  DesiredRole desired_role;
  bool wake_data_plane = false;  // The orders changed by more than the renewal of a live lease.
  SteadyTime wake_at;
};

struct HandoverRequest {
  std::optional<MemberId> successor;  // Or whoever catches up first.
  SteadyTime deadline = kNever;
  bool force =
      false;  // At the deadline, tell `successor` to stand anyway. It still needs the votes.
};

class Election {
 public:
  Election(Group group, Start start, SteadyTime now);

  // Keeps the message for the next step, or says why its sender does not belong to this group.
  Status receive(Message message);
  void ballot_saved();
  void set_profile(Profile profile);

  // `local` must not change until the orders are in force, which `Exchange::step` sees to.
  Output step(SteadyTime now, const LocalState& local);

  Status hand_over(const HandoverRequest& request);
  Status abort_handover();

  // The operator's word, given to any one member: for the next few timeouts, do not wait for absent
  // members, and take the most advanced of the majority that is present, recovering or not. What
  // only the absent hold is lost.
  Status force();

  // The ballot to write at a clean shutdown, after the last step, once no other write is under way
  // and the data, which ends at `end`, is synced. Nothing if the member never learned its term.
  std::optional<Ballot> final_ballot(LogPosition end) const;

  GroupStatus status() const;  // As of the last step.
  const Group& group() const { return group_; }
  RunId run() const { return run_; }

 private:
  struct Peer {
    Report report;
    std::optional<SteadyTime> heard_at;
    std::optional<Health> term_answer;
    // What it has granted to this member's present role.
    SteadyTime backs_until = kLongAgo;         // By any vote or promise.
    SteadyTime intact_backs_until = kLongAgo;  // By one given while not recovering.
    RunId counted = 0;
  };

  // election.cpp
  void handle(const Message& message);
  void raise_term(Term term);
  void become(Role role);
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
  bool hears_majority() const;
  bool stalled() const { return now_ - local_.progress_at >= kStallLimit; }
  std::size_t count_peers(FunctionRef<bool(MemberId)> test) const;

  // voting.cpp
  void consider_pre_vote(const Message& request);
  void consider_vote(const Message& request);
  bool would_vote_for(const Report& candidate) const;
  bool is_preferred(MemberId id) const;
  bool may_serve(MemberId id) const;
  SteadyTime time_to_campaign() const;
  void hold_back(Duration wait);
  void campaign();
  void become_candidate();
  bool has_won() const;

  // leading.cpp
  void follow(const Message& heartbeat);
  void become_leader();
  void lead();
  void step_down(std::optional<MemberId> successor);
  void end_term(Term term, std::optional<MemberId> successor);
  SteadyTime backed_until(SteadyTime Peer::* backing) const;
  SteadyTime lease_end() const;
  std::optional<MemberId> live_leader() const;

  // handover.cpp
  void advance_handover();
  std::optional<MemberId> ready_successor() const;

  // recovery.cpp
  void resume(const Start& start);
  void recover();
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
  std::vector<Peer> peers_;  // By id. This member's own is unused.

  Term term_{};
  std::string vote_;
  std::optional<Ballot> saved_;
  std::optional<Ballot> saving_;

  Health health_ = Health::termless;
  std::optional<LogPosition> recovery_target_;
  Milliseconds first_promise_;  // What an earlier run may have promised,
  SteadyTime settled_at_;       // and when that is over.
  SteadyTime forced_until_ = kLongAgo;

  Role role_ = Role::follower;
  SteadyTime role_since_;
  std::optional<MemberId> leader_;  // Of this term, as a follower.
  bool term_is_open_ = false;       // The leader has appended the opening entry.
  SteadyTime promised_until_;
  Term promised_term_{};
  Term ended_{};
  std::optional<MemberId> successor_;

  SteadyTime quiet_until_;  // Others may be about to win, so do not stand.
  SteadyTime next_yield_ = kLongAgo;
  SteadyTime candidacy_end_ = kLongAgo;
  int candidacies_ = 0;  // Since there was last a leader.

  bool caretaker_ = false;
  bool had_lease_ = false;  // At the last step as leader.
  HandoverState handover_state_ = HandoverState::none;
  HandoverRequest handover_;
  std::uint64_t handovers_ = 0;
  SteadyTime hurry_until_ = kLongAgo;

  std::vector<Message> inbox_;
  std::vector<Message> outbox_;
  std::uint64_t sequence_ = 0;
  SteadyTime broadcast_at_ = kLongAgo;  // The last one; `kLongAgo` asks for another at once.
  DesiredRole desired_role_;
  std::string refusal_;
  SteadyTime refused_at_ = kLongAgo;
};

}  // namespace mayfly::election
