#include "server/group/membership.h"

#include "common/info.h"
#include "common/log.h"
#include "common/settings/settings.h"
#include "common/text.h"
#include "persistence/durable_offset.h"
#include "primary/reply_gate.h"
#include "replica/handshake.h"
#include "replica/read_only.h"
#include "replication/election/elector.h"
#include "replication/election/group_report.h"
#include "server/clients/pauses.h"
#include "server/group/group_settings.h"
#include "server/group/sentinel_events.h"
#include "store/keyspace.h"

namespace mayfly {

using namespace election;

Membership::Membership(const Needs& needs)
    : Part{Phase::election},
      needs_{needs},
      settings_{needs.settings},
      clock_{needs.keyspace.clock()} {
  if (!settings_.failover.peers.empty()) group_ = *group_of(settings_);
}

Membership::~Membership() = default;

Status Membership::join(bool from_aof) {
  auto ballot = read_ballot(needs_.folder);
  if (!ballot) return ballot.error();
  // No AOF was loaded, so the ballot must stop promising one before a new AOF is made. Otherwise,
  // after a crash, that new AOF would be trusted to hold all that this member ever acknowledged.
  if (*ballot && !from_aof && (*ballot)->durability != Durability::none) {
    (*ballot)->durability = Durability::none;
    if (auto written = write_ballot(needs_.folder, **ballot); !written) return written;
  }
  const Start start{.ballot = *ballot,
                    .loaded = {needs_.repl_log.end(), needs_.keyspace.size() > 0},
                    .from_aof = from_aof,
                    .boot_id = needs_.thread.boot_id(),
                    .seed = needs_.keyspace.random()(),
                    .profile = profile(),
                    .time = clock_.now()};
  elector_ = std::make_unique<Elector>(group_, start, needs_.clock, needs_.thread, needs_.folder,
                                       login_request(settings_));
  log::notice("Joining the group {} as {}", group_.name, group_.own_name());
  take_status();
  return reconfigure();
}

// The ballot is written first, and here, so that a disk that refuses it leaves the node as it was.
Status Membership::found(const Address& name) {
  if (is_member()) return Error{"this node is in a group already"};
  if (settings_.replication.priority == 0) {
    return Error{"with `replica-priority 0` this node could never be the group's primary"};
  }
  Settings founded = settings_;
  founded.failover.peers = {name};
  founded.failover.self = lower_case(name.text());
  const auto group = group_of(founded);
  if (!group) return group.error();
  const auto old = read_ballot(needs_.folder);
  if (!old) return old.error();
  if (*old && (*old)->member != group->own_name()) {
    return Error{fmt::format("{} is of the member {}: give this node a dir of its own", kBallotFile,
                             (*old)->member)};
  }
  const Ballot ballot{.member = group->own_name(),
                      .term = needs_.repl_log.state().term,
                      .recovering = true,
                      .kept = KeptRoster{group->roster, group->roster, own_port(settings_)}};
  if (Status written = write_ballot(needs_.folder, ballot); !written) return written;

  needs_.settings.failover = founded.failover;
  group_ = *group;
  founding_ = true;
  needs_.pauses.pause(PauseReason::failover, Pause::writes);
  return join(false);
}

void Membership::set_role(DesiredRole role) {
  role_ = std::move(role);
  founding_ &= !leads();
}

void Membership::retire() {
  if (!joined()) return;
  if (const Status recorded = elector_->retire(needs_.repl_log.end()); !recorded) {
    log::warning("The clean shutdown was not recorded in the ballot: {}", recorded.error().message);
  }
}

bool Membership::handing_over() const {
  return status_.handover == HandoverState::waiting || status_.handover == HandoverState::electing;
}

void Membership::set_users_digest(std::uint64_t digest) {
  if (std::exchange(users_digest_, digest) != digest) static_cast<void>(reconfigure());
}

Profile Membership::profile() const {
  Profile profile = profile_of(settings_);
  profile.users = users_digest_;
  return profile;
}

SteadyTime Membership::lease_end() const {
  return leads() ? elector_->exchange().lease_end(role_.term) : kLongAgo;
}

void Membership::appended(LogPosition end) {
  if (leads() && std::exchange(told_end_, end) != end) exchange().appended(end);
}

bool Membership::welcomes(const ReplicaHello& hello) const {
  return leads() && hello.term == role_.term && group_.find(hello.member);
}

void Membership::set_leaving(Leaving leaving) {
  if (!joined()) return;
  static_cast<void>(elector_->ask([leaving](Election& election) {
    election.set_leaving(leaving);
    return Status{};
  }));
}

bool Membership::may_leave() const { return !joined() || exchange().status().may_leave; }

// In quorum mode a majority has all that was acknowledged. A member that has fallen silent may be
// back, so it counts as staying.
bool Membership::holds_the_only_copy() const {
  if (!joined() || settings_.failover.ack == ReplicationAck::quorum) return false;
  if (!leads() && last_primary_ != group_.self) return false;
  bool any_stays = false;
  for (MemberId id = 0; id < status_.members.size(); ++id) {
    const MemberStatus& member = status_.members[id];
    if (id == group_.self || !group_.votes(id) || !member.heard_at) continue;
    if (member.report.rank.position >= needs_.repl_log.end()) return false;
    any_stays |= !member.report.leaving;
  }
  return any_stays;
}

std::optional<Offset> Membership::end_of_own_term_at_primary() const {
  const LogPosition own = needs_.repl_log.origin().position();
  if (own.identity.group != role_.identity.group) return std::nullopt;
  const GroupStatus status = exchange().status();
  const auto primary = status.find(role_.primary);
  if (!primary) return std::nullopt;
  for (const LogPosition& end : status.members[*primary].report.term_ends) {
    if (end.term == own.term && end.identity.incarnation == own.identity.incarnation)
      return end.offset;
  }
  return std::nullopt;
}

std::optional<Offset> Membership::acknowledgement() {
  const auto held = needs_.durable.claim(role_.recorded);
  if (!held || !exchange().acknowledge(role_.term, *held)) return std::nullopt;
  return held->offset;
}

// A primary takes links only once its term is open, so that is the term of any cut that it sends.
bool Membership::may_replace(Offset cut) {
  return exchange().may_replace(role_.term, {role_.term, cut, role_.identity});
}

void Membership::accept_link(std::unique_ptr<Connection> connection) {
  elector_->accept(std::move(connection));
}

Status Membership::hand_over(const FailoverPlan& plan) {
  // Writes are paused meanwhile, so the wait for a successor must have an end.
  const SteadyTime deadline =
      plan.deadline != kNever ? plan.deadline : clock_.steady() + kStallLimit;
  Status begun = elector_->ask([&](Election& election) -> Status {
    // Ids change with the roster, so this one is looked up between the same two steps.
    const auto successor =
        plan.successor ? member_at(election.status(), *plan.successor) : std::nullopt;
    if (plan.successor && !successor) return Error{"the target is not a member of the group"};
    return election.hand_over({successor, deadline, plan.force});
  });
  if (!begun) return begun;
  log::notice("Handing over to {}",
              plan.successor ? plan.successor->text() : "the first member to catch up");
  // The very next command must see the handover, though the status is fetched only in a turn.
  status_.handover = HandoverState::waiting;
  needs_.pauses.pause(PauseReason::failover, Pause::writes);
  return {};
}

Status Membership::abort_handover() {
  return elector_->ask([](Election& election) { return election.abort_handover(); });
}

Status Membership::force_election() {
  Status forced = elector_->ask([](Election& election) { return election.force(); });
  if (forced) log::warning("An operator forced an election: what only absent members hold is lost");
  return forced;
}

Status Membership::change_roster(Status (Election::*change)(std::string_view),
                                 const Address& name) {
  Status changed = elector_->ask([&](Election& election) -> Status {
    if (const Status ready = election.may_change_roster(); !ready) {
      return Error{"TRYAGAIN " + ready.error().message};
    }
    const Status status = (election.*change)(name.text());
    return status ? status : Error{"ERR " + status.error().message};
  });
  take_status();
  return changed;
}

Status Membership::add_member(const Address& name) {
  return change_roster(&Election::add_member, name);
}

Status Membership::remove_member(const Address& name) {
  return change_roster(&Election::remove_member, name);
}

Exchange& Membership::exchange() const { return elector_->exchange(); }

RunId Membership::run() const { return elector_->run(); }

void Membership::update_status(SteadyTime now) {
  if (elector_->take_news() || now >= status_taken_at_ + 100ms) take_status();
}

void Membership::take_status() {
  status_taken_at_ = clock_.steady();
  const GroupStatus before = std::exchange(status_, elector_->exchange().status());
  if (status_.roster != group_.roster) {
    group_.set_roster(status_.roster);
    if (!status_.removed) needs_.settings.failover.peers = addresses_of(status_.roster);
    if (last_primary_) last_primary_ = status_.find(before.members[*last_primary_].name);
  }
  if (status_.primary && std::exchange(last_served_, status_.term) != status_.term) ++elections_;
  log_changes(before, status_);
  // An election passes through several reasons in a moment. Only one that lasts is worth a line.
  const std::string& reason = status_.why_no_primary;
  if (reason == before.why_no_primary && std::exchange(logged_reason_, reason) != reason &&
      !reason.empty() && !status_.removed) {
    status_.unlisted ? log::notice("The group has answered: {}", reason)
                     : log::warning("The group has no primary: {}", reason);
  }
  publish_changes(needs_.pubsub, before, status_, last_primary_);
  if (status_.primary) last_primary_ = status_.primary;

  const std::string why =
      is_outside_roster()              ? "It serves nothing: " + status_.why_no_primary + "."
      : !status_.primary               ? "The group has no primary: " + status_.why_no_primary + "."
      : status_.primary == group_.self ? "This node's lease has run out."
                                       : "The primary is " + group_.members[*status_.primary] + ".";
  write_refusal_ = fmt::format("{} {}", kReadOnlyReplica, why);
  read_refusal_ = "MASTERDOWN This node is not in step with a primary. " + why;
}

void Membership::report(Info& info) {
  auto out = info.section(Section::failover);
  if (!out || !joined()) return;
  report_group(out, elector_->exchange().status(), clock_.steady());
  out.counter("failover_elections", elections_);
  out.text("replication_ack",
           settings_.failover.ack == ReplicationAck::quorum ? "quorum" : "async");
  if (leads()) out.gauge("committed_offset", number_of(needs_.gate.committed().value_or(Offset{})));
}

Status Membership::reconfigure() {
  if (!joined()) return {};
  elector_->set_login(login_request(settings_));
  return elector_->ask([this](Election& election) {
    election.set_profile(profile());
    election.set_max_loss(Milliseconds{settings_.failover.max_loss_ms});
    return Status{};
  });
}

}  // namespace mayfly
