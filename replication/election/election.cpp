// A step of the election: it takes messages, and gives messages, a ballot and the desired role.
#include "replication/election/election.h"

#include <algorithm>
#include <utility>

#include "common/check.h"

namespace mayfly::election {
namespace {

// How often to read the keyspace thread's LocalState while clients are waiting for it to change.
constexpr Duration kPoll = 2ms;

bool is_answer(Kind kind) {
  return kind == Kind::term_answer || kind == Kind::promise || kind == Kind::pre_vote ||
         kind == Kind::vote;
}

}  // namespace

Election::Election(Group group, Start start, SteadyTime now)
    : group_{std::move(group)},
      boot_id_{start.boot_id},
      random_{start.seed},
      run_{random_() | 1},
      now_{now},
      local_{.rank = start.loaded, .progress_at = now},
      peers_(group_.size()),
      started_at_{start.time},
      started_{now},
      seed_{group_.roster} {
  set_profile(start.profile);
  resume(start);
}

Status Election::receive(Message message) {
  Status status = check_sender(message);
  if (status) {
    inbox_.push_back(std::move(message));
  } else {
    refusal_ = status.error().message;
    refused_at_ = now_;
    const bool goes_on = before_edit_ && (message.roster.members == before_edit_->roster.members ||
                                          message.roster.version.changes > 0);
    if (goes_on) former_member_heard_at_ = now_;
  }
  return status;
}

void Election::ballot_saved() {
  MAYFLY_CHECK(saving_.has_value());
  saved_ = std::exchange(saving_, std::nullopt);
  ballot_fails_ = false;
}

void Election::set_profile(Profile profile) {
  MAYFLY_CHECK(profile.addresses.size() <= kMaxAddresses);
  profile_ = std::move(profile);
}

Output Election::step(SteadyTime now, const LocalState& local) {
  now_ = now;
  local_ = local;
  check_own_identity();
  note_own_end();
  for (Message& message : inbox_) {
    if (compare_rosters(message)) handle(message);
  }
  inbox_.clear();

  // Each of these may enable the next, so in this order a member can recover, win and send its
  // first heartbeat without waiting for another step.
  recover();
  if (role_ != RaftRole::leader) campaign();
  if (role_ == RaftRole::leader) lead();
  if (role_ == RaftRole::leader) advance_roster();
  advance_handover();
  if (now_ >= broadcast_at_ + broadcast_period()) broadcast();

  Output output;
  if (health_ != Health::termless && !saving_) {
    if (Ballot wanted = ballot(); wanted != saved_) output.ballot = saving_ = std::move(wanted);
  }
  // As in Raft, no message leaves until its term and vote are on disk. A termless member has
  // neither, and gives no vote or promise.
  if (health_ == Health::termless || vote_is_saved()) output.messages = std::exchange(outbox_, {});

  output.desired_role = desired_role();
  // A lease that was merely renewed is no reason to wake the keyspace thread.
  if (desired_role_.has_lease(now_) && output.desired_role.has_lease(now_)) {
    desired_role_.lease_end = output.desired_role.lease_end;
  }
  output.wake_keyspace_thread = desired_role_ != output.desired_role;
  desired_role_ = output.desired_role;
  output.wake_at = wake_time();
  return output;
}

void Election::handle(const Message& message) {
  const Report& sender = message.sender;
  Peer& peer = peers_[message.from];
  if (sender.run != peer.report.run || sender.sequence > peer.report.sequence) {
    // A member that has just begun to leave is waiting for a heartbeat.
    if (sender.leaving && !peer.report.leaving && role_ == RaftRole::leader)
      broadcast_at_ = kLongAgo;
    peer.report = sender;
    peer.saved_roster = sender.roster_saved ? message.roster.version : RosterVersion{};
  }
  peer.heard_at = now_;

  // Any message can raise or end the term, even one that is then ignored.
  if (sender.term > term_) raise_term(sender.term);
  if (sender.ended > ended_) end_term(sender.ended, sender.successor);
  compare_identity(message);
  compare_reached(message);
  raise_floor(sender);

  if (is_answer(message.kind) && message.to_run != run_) return;
  if (message.kind == Kind::term_query) return answer(message, Kind::term_answer);
  if (message.kind == Kind::term_answer) peer.term_answer = sender.health;
  if (sender.term < term_ || health_ == Health::termless) return;
  if (!is_answer(message.kind) && of_older_incarnation(sender)) return;

  switch (message.kind) {
    case Kind::heartbeat:
      return follow(message);
    case Kind::pre_vote_request:
      return consider_pre_vote(message);
    case Kind::vote_request:
      return consider_vote(message);
    case Kind::promise:
      if (role_ == RaftRole::leader) record_backing(message);
      return;
    case Kind::pre_vote:
      if (role_ == RaftRole::pre_candidate) record_backing(message);
      return;
    case Kind::vote:
      if (role_ == RaftRole::candidate) record_backing(message);
      return;
    case Kind::report:
    case Kind::term_query:
    case Kind::term_answer:
    case Kind::not_listed:
      return;
  }
}

// The DesiredRole that this step returns names the new term, so `Exchange::acknowledge` refuses
// any more acknowledgements to the old primary.
void Election::raise_term(Term term) {
  if (role_ == RaftRole::leader) step_down(std::nullopt);
  if (role_ != RaftRole::follower) become(RaftRole::follower);
  term_ = term;
  vote_.clear();
  leader_.reset();
  term_is_open_ = false;
  recovery_target_.reset();  // The log may never get there, so the new leader must name another.
  outbox_.clear();
  hold_back(2 * beat());
}

void Election::become(RaftRole role) {
  role_ = role;
  role_since_ = now_;
  broadcast_at_ = kLongAgo;
  for (Peer& peer : peers_) {
    peer.backs_until = peer.intact_backs_until = kLongAgo;
    peer.counted = 0;
  }
}

void Election::record_backing(const Message& message) {
  if (message.stamp < role_since_ || message.stamp > now_) return;
  Peer& peer = peers_[message.from];
  const SteadyTime until =
      message.stamp + lease_length(std::min(group_.timeout, message.sender.timeout));
  peer.backs_until = std::max(peer.backs_until, until);
  if (message.sender.health != Health::intact || of_older_incarnation(message.sender)) return;
  peer.intact_backs_until = std::max(peer.intact_backs_until, until);
  peer.counted = message.sender.run;
}

void Election::send(Kind kind, MemberId to, RunId to_run, SteadyTime stamp) {
  // Only the latest of a kind is kept, so a slow disk cannot make the queue grow.
  std::erase_if(outbox_, [&](const Message& old) {
    return old.kind == kind && old.receiver_name() == group_.members[to];
  });
  ++sequence_;
  outbox_.push_back({kind, group_.name, group_.roster, group_.self, to, to_run, stamp, report(),
                     peers_[to].reached});
}

void Election::answer(const Message& request, Kind kind) {
  send(kind, request.from, request.sender.run, request.stamp);
}

void Election::broadcast() {
  Kind kind = Kind::report;
  if (health_ == Health::termless && now_ >= settled_at_) kind = Kind::term_query;
  if (role_ == RaftRole::pre_candidate) kind = Kind::pre_vote_request;
  if (role_ == RaftRole::candidate) kind = Kind::vote_request;
  if (role_ == RaftRole::leader) kind = Kind::heartbeat;
  for (MemberId id = 0; id < group_.size() && !group_.has_removed_self(); ++id) {
    if (id != group_.self) send(kind, id, peers_[id].report.run, now_);
  }
  broadcast_at_ = now_;
}

Duration Election::broadcast_period() const {
  if (role_ == RaftRole::follower) return 2 * beat();
  if (role_ != RaftRole::leader) return beat() / 2;
  // Answers carry positions, so a handover at first asks often if the successor has caught up.
  const bool hurry = handover_state_ == HandoverState::waiting && local_.paused == handovers_ &&
                     now_ < handover_began_ + group_.timeout;
  return hurry ? kPoll : beat();
}

Report Election::report() const {
  return {.run = run_,
          .sequence = sequence_,
          .term = term_,
          .role = role_,
          .health = health_,
          .rank = rank(),
          .timeout = group_.timeout,
          .stalled = stalled(),
          .cut_off = !hears_majority(),
          .serving = now_ < lease_end(),
          .forced = now_ < forced_until_,
          .ended = ended_,
          .successor = successor_,
          .profile = profile_,
          .identity = identity_,
          .aged = aged_end(),
          .floor = floor_,
          .faults = own_faults(),
          .unfit = unfit(),
          .leaving = leaving_ != Leaving::no,
          .seen_leaving = seen_leaving(),
          .term_ends = role_ == RaftRole::leader ? term_ends_ : std::vector<LogPosition>{},
          .roster_saved = saved_ && saved_->kept->roster == group_.roster,
          .roster_settled = roster_settled_};
}

Ballot Election::ballot() const {
  return {
      .member = group_.own_name(),
      .term = term_,
      .vote = vote_,
      .recovering = health_ != Health::intact,
      .durability = local_.durability,
      .boot_id = boot_id_,
      .promise = now_ < settled_at_ ? first_promise_ : group_.timeout,
      .identity = identity_,
      .kept = before_edit_.value_or(KeptRoster{seed_, group_.roster, founder_port_, past_lists_}),
      .floor = recorded_floor_};
}

std::optional<Ballot> Election::final_ballot(LogPosition end) const {
  if (health_ == Health::termless) return std::nullopt;
  Ballot last = ballot();
  last.stopped_at = end;
  if (stale()) last.floor = floor_;
  return last;
}

// This is also false until a run's first save, which removes the record of a clean shutdown. The
// member must not act before then, or a crash would pass for a clean shutdown.
bool Election::vote_is_saved() const {
  return saved_ && saved_->term == term_ && saved_->vote == vote_;
}

DesiredRole Election::desired_role() const {
  DesiredRole desired{.term = term_, .identity = identity_};
  if (saved_) {
    desired.recorded =
        std::max(saved_->durability, saving_ ? saving_->durability : Durability::none);
  }
  if (role_ == RaftRole::leader) {
    desired.role = ReplicationRole::primary;
    desired.lease_end = lease_end();
    for (MemberId id = 0; id < group_.size(); ++id) {
      if (group_.votes(id)) desired.counted[id] = peers_[id].counted;
    }
    desired.roster = group_.roster.version;
    desired.majority = group_.majority();
    if (handover_state_ == HandoverState::waiting) desired.pause = handovers_;
  } else if (leader_ && term_is_open_ && vote_is_saved()) {
    desired.role = ReplicationRole::replica;
    desired.primary = group_.members[*leader_];
    desired.addresses = peers_[*leader_].report.profile.addresses;
  }
  return desired;
}

SteadyTime Election::wake_time() const {
  SteadyTime wake = broadcast_at_ + broadcast_period();
  const auto also = [&](SteadyTime time) {
    if (time > now_) wake = std::min(wake, time);
  };
  also(settled_at_);
  if (role_ == RaftRole::follower) {
    also(quiet_until_);
    also(time_to_campaign());
    if (recovery_target_ && leader_) also(now_ + beat() / 4);
  }
  if (role_ == RaftRole::leader) {
    const bool pausing = handover_state_ == HandoverState::waiting && local_.paused != handovers_;
    if (!term_is_open_ || pausing) also(now_ + kPoll);
  }
  if (handover_state_ == HandoverState::waiting) also(handover_.deadline);
  return wake;
}

// The time between heartbeats, and the unit of the election's other short waits.
Duration Election::beat() const {
  Duration shortest = group_.timeout;
  for (const Peer& peer : peers_) {
    if (peer.heard_at) shortest = std::min<Duration>(shortest, peer.report.timeout);
  }
  return shortest / 8;
}

bool Election::in_contact(MemberId id) const {
  return peers_[id].heard_at && now_ < *peers_[id].heard_at + group_.timeout;
}

bool Election::hears_everyone() const {
  return count_peers([&](MemberId id) { return in_contact(id); }) == other_voters();
}

bool Election::hears_majority() const {
  const std::size_t heard = count_peers([&](MemberId id) { return in_contact(id); });
  return heard + (votes() ? 1 : 0) >= group_.majority();
}

std::size_t Election::count_peers(FunctionRef<bool(MemberId)> test) const {
  std::size_t count = 0;
  for (MemberId id = 0; id < group_.size(); ++id) {
    if (id != group_.self && group_.votes(id) && test(id)) ++count;
  }
  return count;
}

}  // namespace mayfly::election
