#include "server/failover/membership.h"

#include <fmt/core.h>

#include <utility>

#include "commands/call.h"
#include "common/info.h"
#include "common/log.h"
#include "common/settings/settings.h"
#include "primary/feeds.h"
#include "replica/handshake.h"
#include "replication/election/elector.h"
#include "replication/election/group_report.h"
#include "replication/term_entry.h"
#include "server/clients/admission.h"
#include "server/failover/sentinel.h"
#include "server/node.h"
#include "server/persistence/persistence.h"
#include "server/roles/roles.h"
#include "store/keyspace.h"

namespace mayfly {

using namespace election;

namespace {

Profile profile_of(const Settings& settings) {
  const ReplicationSettings& replication = settings.replication;
  Address own = *Address::parse(settings.failover.self);
  if (!replication.announce_ip.empty()) own.host = replication.announce_ip;
  if (replication.announce_port != 0)
    own.port = static_cast<std::uint16_t>(replication.announce_port);
  Profile profile{static_cast<std::uint32_t>(replication.priority), {own}};
  if (const auto outside = Address::parse(settings.failover.outside_address)) {
    profile.addresses.push_back(*outside);
  }
  return profile;
}

LogPosition end_of(const ReplicationLog& repl_log) {
  return {repl_log.state().term, repl_log.offset()};
}

}  // namespace

Status check_failover_settings(const Settings& settings) {
  const FailoverSettings& failover = settings.failover;
  if (failover.peers.empty() && failover.ack == ReplicationAck::quorum) {
    return Error{"`replication-ack quorum` needs `failover-peers`"};
  }
  if (failover.peers.empty() && !failover.self.empty()) {
    return Error{"`failover-self` needs `failover-peers`"};
  }
  if ((failover.outside_port == 0) != failover.outside_address.empty()) {
    return Error{"`outside-port` and `outside-address` need each other"};
  }
  return {};
}

Result<Group> group_of(const Settings& settings) {
  if (settings.replication.replicaof) {
    return Error{"`replicaof` cannot go with `failover-peers`: the members elect their primary"};
  }
  const FailoverSettings& failover = settings.failover;
  std::vector<std::string> names;
  for (const Address& peer : failover.peers) names.push_back(peer.text());
  return Group::make(failover.group, names, failover.self, Milliseconds{failover.timeout_ms});
}

Membership::Membership(Node& node)
    : node_{node}, group_{*group_of(node.settings())}, durable_{node} {}

Membership::~Membership() = default;

Status Membership::join() {
  const Environment& world = node_.environment();
  auto ballot = read_ballot(world.folder);
  if (!ballot) return ballot.error();
  const bool from_aof = node_.persistence().recovered() == Recovered::aof;
  // Otherwise a crash would pass off the AOF that is about to be made as the one that was promised.
  if (*ballot && !from_aof && (*ballot)->durability != Durability::none) {
    (*ballot)->durability = Durability::none;
    if (auto written = write_ballot(world.folder, **ballot); !written) return written;
  }
  const Start start{.ballot = *ballot,
                    .loaded = {end_of(node_.repl_log()), node_.keyspace().size() > 0},
                    .from_aof = from_aof,
                    .boot_id = world.election->boot_id(),
                    .seed = node_.services().random(),
                    .profile = profile_of(node_.settings())};
  elector_ = std::make_unique<Elector>(group_, start, world.clock, *world.election, world.folder,
                                       login_request(node_.settings()));
  log::notice("Joining the group {} as {}", group_.name, group_.own_name());
  take_status();
  return {};
}

void Membership::retire() {
  if (!joined()) return;
  if (const Status marked = elector_->retire(end_of(node_.repl_log())); !marked) {
    log::warning("The ballot was not marked as clean: {}", marked.error().message);
  }
}

bool Membership::in_quorum_mode() const {
  return node_.settings().failover.ack == ReplicationAck::quorum;
}

RoleRestrictions Membership::assess(SteadyTime now, RoleRestrictions restrictions) {
  serving_ = commit_ && now < elector_->exchange().lease_end(desired_role_.term);
  if (commit_) restrictions.held = kWrite | kMayReplicate | (in_quorum_mode() ? kReadOnly : 0);
  if (serving_ || !joined()) return restrictions;
  restrictions.write_refusal = write_refusal_;
  // What it holds may be stale, or may be writes that the next primary will never have.
  if (in_quorum_mode() && node_.roles().replica().stage() != Replica::Stage::streaming) {
    restrictions.read_refusal = read_refusal_;
  }
  return restrictions;
}

std::optional<Offset> Membership::gate() {
  if (!commit_) return durable_.passed();
  if (const auto held = durable_.claim(desired_role_.recorded)) commit_->held_locally(held->offset);
  node_.feeds().for_each([this](const Feed& feed) {
    const ReplicaHello& hello = feed.hello();
    const auto member = group_.find(hello.member);
    if (member && feed.applied())
      commit_->acknowledged({*member, hello.run, hello.term}, *feed.applied());
  });
  if (in_quorum_mode()) {
    const auto committed = commit_->committed();
    return committed ? std::optional{std::min(*committed, durable_.passed())} : std::nullopt;
  }
  const bool leased = node_.clock().steady() < elector_->exchange().lease_end(desired_role_.term);
  return leased ? std::optional{durable_.passed()} : std::nullopt;
}

void Membership::note_appended() {
  const LogPosition end = end_of(node_.repl_log());
  if (commit_ && std::exchange(noted_, end.offset) != end.offset)
    elector_->exchange().appended(end);
}

bool Membership::welcomes(const ReplicaHello& hello) const {
  return commit_ && hello.term == desired_role_.term && group_.find(hello.member);
}

std::optional<Offset> Membership::acknowledgement() {
  const auto held = durable_.claim(desired_role_.recorded);
  if (!held || !elector_->exchange().acknowledge(desired_role_.term, *held)) return std::nullopt;
  return held->offset;
}

// A primary takes links only once its term is open, so that is the term of any cut that it sends.
bool Membership::may_replace(Offset cut) {
  return elector_->exchange().may_replace(desired_role_.term, {desired_role_.term, cut});
}

void Membership::accept_link(std::unique_ptr<Connection> connection) {
  elector_->accept(std::move(connection));
}

Status Membership::hand_over(const FailoverPlan& plan) {
  // Writes are paused meanwhile, so the wait for an heir is never endless.
  const SteadyTime deadline =
      plan.deadline != kNever ? plan.deadline : node_.clock().steady() + kStallLimit;
  HandoverRequest request{.deadline = deadline, .force = plan.force};
  if (plan.successor) {
    request.successor = member_at(status_, *plan.successor);
    if (!request.successor) return Error{"the target is not a member of the group"};
  }
  Status begun = elector_->ask([&](Election& election) { return election.hand_over(request); });
  if (!begun) return begun;
  log::notice("Handing over to {}",
              plan.successor ? plan.successor->text() : "the first member to catch up");
  status_.handover = HandoverState::waiting;
  pause_for_handover();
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

bool Membership::handing_over() const {
  return status_.handover == HandoverState::waiting || status_.handover == HandoverState::electing;
}

SteadyTime Membership::advance(SteadyTime now) {
  if (!joined()) return kNever;
  Exchange& exchange = elector_->exchange();
  note_appended();
  if (const auto durability = durable_.durability(); durability != durability_) {
    exchange.set_durability(durability_ = durability);
    node_.environment().election->wake();
  }
  report_progress(now);
  // The AOF's turn comes after the replica's, which has yet to acknowledge what that stored.
  const Offset passed = durable_.passed();
  bool changed = std::exchange(last_passed_, passed) != passed && !commit_;

  // A load that has destroyed the old data has to end first.
  if (DesiredRole desired_role = exchange.desired_role(); !node_.roles().loading()) {
    desired_role_.lease_end = desired_role.lease_end;
    changed |= desired_role != desired_role_;
    if (desired_role != desired_role_) apply(desired_role);
  }
  changed |= commit_ && serving_ != desired_role_.has_lease(now);
  if (elector_->take_news() || now >= status_taken_at_ + 100ms) take_status();
  changed |= pause_for_handover();
  return changed ? now : kNever;
}

void Membership::apply(const DesiredRole& desired_role) {
  const bool same_post = desired_role.role == desired_role_.role &&
                         desired_role.term == desired_role_.term &&
                         desired_role.primary == desired_role_.primary &&
                         desired_role.addresses == desired_role_.addresses;
  desired_role_ = desired_role;
  if (!same_post) {
    if (commit_) log::warning("No longer the primary");
    commit_.reset();
    serving_ = false;
    node_.feeds().end_all("the group's primary is changing");
    const bool follows =
        desired_role.role == ReplicationRole::replica && !desired_role.addresses.empty();
    node_.roles().demote(
        follows ? std::optional{desired_role.addresses.front()} : std::nullopt,
        {.member = group_.own_name(), .run = elector_->run(), .term = desired_role.term});
    if (desired_role.role == ReplicationRole::primary) become_leader();
  }
  if (commit_) commit_->apply(desired_role);
}

void Membership::become_leader() {
  log::notice("Elected for term {}", number_of(desired_role_.term));
  ReplicationLog& repl_log = node_.repl_log();
  repl_log.activate();
  node_.roles().promote();
  repl_log.append(term_entry(desired_role_.term));
  repl_log.set_term(desired_role_.term);
  commit_.emplace(group_, end_of(repl_log));
  elector_->exchange().appended(end_of(repl_log));
  node_.environment().election->wake();
}

// Writers stay paused until the heir is known, so that those who are then refused find it at once.
bool Membership::pause_for_handover() {
  const bool wanted = desired_role_.pause != 0 || handing_over();
  if (wanted) node_.admission().pause(PauseReason::failover, Pause::writes);
  if (!wanted && paused_) node_.admission().unpause(PauseReason::failover);
  const bool changed = std::exchange(paused_, wanted) != wanted;
  const bool released = last_gate_ == node_.repl_log().offset() || !serving_;
  if (desired_role_.pause != 0 && !changed && released)
    elector_->exchange().paused(desired_role_.pause);
  return changed;
}

// A primary makes no progress while replies wait behind a gate that does not move.
void Membership::report_progress(SteadyTime now) {
  const auto passed = gate();
  bool moving = std::exchange(last_gate_, passed) != passed || passed == node_.repl_log().offset();
  // Without the lease the gate is shut for want of others, who may need this leader to recover.
  moving |= commit_ && !serving_;
  node_.feeds().for_each([&](const Feed& feed) {
    moving |= in_quorum_mode() && !feed.hello().member.empty() && !feed.applied();
  });
  if (moving && !node_.persistence().condition().aof_failing) elector_->exchange().progress(now);
}

void Membership::take_status() {
  status_taken_at_ = node_.clock().steady();
  const GroupStatus before = std::exchange(status_, elector_->exchange().status());
  if (status_.primary && std::exchange(last_served_, status_.term) != status_.term) ++elections_;
  log_changes(before, status_);
  // An election passes through several reasons in a moment. Only one that lasts is worth a line.
  const std::string& reason = status_.why_no_primary;
  if (reason == before.why_no_primary && std::exchange(logged_reason_, reason) != reason &&
      !reason.empty()) {
    log::warning("The group has no primary: {}", reason);
  }
  publish_changes(node_.pubsub(), before, status_, last_primary_);
  if (status_.primary) last_primary_ = status_.primary;

  const std::string why =
      !status_.primary                 ? "The group has no primary: " + status_.why_no_primary + "."
      : status_.primary == group_.self ? "This node's lease has run out."
                                       : "The primary is " + group_.members[*status_.primary] + ".";
  write_refusal_ = fmt::format("{} {}", kReadOnlyReplica, why);
  read_refusal_ = "MASTERDOWN This node is not in step with a primary. " + why;
}

void Membership::report(Info& info) {
  auto out = info.section(Section::failover);
  if (!out || !joined()) return;
  report_group(out, elector_->exchange().status(), node_.clock().steady());
  out.counter("failover_elections", elections_);
  out.text("replication_ack", in_quorum_mode() ? "quorum" : "async");
  if (commit_) out.gauge("committed_offset", number_of(commit_->committed().value_or(Offset{})));
}

Status Membership::reconfigure() {
  if (!joined()) return {};
  elector_->set_login(login_request(node_.settings()));
  return elector_->ask([this](Election& election) {
    election.set_profile(profile_of(node_.settings()));
    return Status{};
  });
}

}  // namespace mayfly
