#include "server/failover/membership.h"

#include <fmt/core.h>

#include <utility>

#include "commands/call.h"
#include "common/log.h"
#include "common/settings/settings.h"
#include "replica/handshake.h"
#include "replication/feeds.h"
#include "replication/term_entry.h"
#include "server/clients/admission.h"
#include "server/failover/elector.h"
#include "server/failover/group_report.h"
#include "server/failover/sentinel.h"
#include "server/info.h"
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

LogPosition end_of(const Stream& stream) { return {stream.state().term, stream.offset()}; }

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
    : node_{node}, group_{*group_of(node.settings())}, holdings_{node} {}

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
                    .loaded = {end_of(node_.stream()), node_.keyspace().size() > 0},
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
  if (const Status marked = elector_->retire(end_of(node_.stream())); !marked) {
    log::warning("The ballot was not marked as clean: {}", marked.error().message);
  }
}

bool Membership::in_quorum_mode() const {
  return node_.settings().failover.ack == ReplicationAck::quorum;
}

Standing Membership::assess(SteadyTime now, Standing standing) {
  serving_ = mark_ && now < elector_->exchange().lease_end(orders_.term);
  if (mark_) standing.held = kWrite | kMayReplicate | (in_quorum_mode() ? kReadOnly : 0);
  if (serving_ || !joined()) return standing;
  standing.write_refusal = write_refusal_;
  // What it holds may be stale, or may be writes that the next primary will never have.
  if (in_quorum_mode() && node_.roles().replica().stage() != Replica::Stage::streaming) {
    standing.read_refusal = read_refusal_;
  }
  return standing;
}

std::optional<Offset> Membership::gate() {
  if (!mark_) return holdings_.passed();
  if (const auto held = holdings_.claim(orders_.recorded)) mark_->held_locally(held->offset);
  node_.feeds().for_each([this](const Feed& feed) {
    const ReplicaHello& hello = feed.hello();
    const auto member = group_.find(hello.member);
    if (member && feed.applied())
      mark_->acknowledged({*member, hello.run, hello.term}, *feed.applied());
  });
  if (in_quorum_mode()) {
    const auto committed = mark_->committed();
    return committed ? std::optional{std::min(*committed, holdings_.passed())} : std::nullopt;
  }
  const bool leased = node_.clock().steady() < elector_->exchange().lease_end(orders_.term);
  return leased ? std::optional{holdings_.passed()} : std::nullopt;
}

void Membership::note_appended() {
  const LogPosition end = end_of(node_.stream());
  if (mark_ && std::exchange(noted_, end.offset) != end.offset) elector_->exchange().appended(end);
}

bool Membership::welcomes(const ReplicaHello& hello) const {
  return mark_ && hello.term == orders_.term && group_.find(hello.member);
}

std::optional<Offset> Membership::acknowledgement() {
  const auto held = holdings_.claim(orders_.recorded);
  if (!held || !elector_->exchange().acknowledge(orders_.term, *held)) return std::nullopt;
  return held->offset;
}

// A primary takes links only once its term is open, so that is the term of any cut that it sends.
bool Membership::may_replace(Offset cut) {
  return elector_->exchange().may_replace(orders_.term, {orders_.term, cut});
}

void Membership::accept_link(std::unique_ptr<Wire> wire) { elector_->accept(std::move(wire)); }

Status Membership::hand_over(const FailoverPlan& plan) {
  // Writes are paused meanwhile, so the wait for an heir is never endless.
  const SteadyTime deadline =
      plan.deadline != kNever ? plan.deadline : node_.clock().steady() + kStallLimit;
  HandoverRequest request{.deadline = deadline, .force = plan.force};
  if (plan.heir) {
    request.heir = member_at(status_, *plan.heir);
    if (!request.heir) return Error{"the target is not a member of the group"};
  }
  Status begun = elector_->ask([&](Election& election) { return election.hand_over(request); });
  if (!begun) return begun;
  log::notice("Handing over to {}", plan.heir ? plan.heir->text() : "the first member to catch up");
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
  if (const auto durability = holdings_.durability(); durability != durability_) {
    exchange.set_durability(durability_ = durability);
    node_.environment().election->stir();
  }
  report_progress(now);
  // The AOF's turn comes after the replica's, which has yet to acknowledge what that stored.
  const Offset passed = holdings_.passed();
  bool changed = std::exchange(last_passed_, passed) != passed && !mark_;

  // A load that has destroyed the old data has to end first.
  if (Orders orders = exchange.orders(); !node_.roles().loading()) {
    orders_.lease_end = orders.lease_end;
    changed |= orders != orders_;
    if (orders != orders_) obey(orders);
  }
  changed |= mark_ && serving_ != orders_.has_lease(now);
  if (elector_->take_news() || now >= status_taken_at_ + 100ms) take_status();
  changed |= pause_for_handover();
  return changed ? now : kNever;
}

void Membership::obey(const Orders& orders) {
  const bool same_post = orders.duty == orders_.duty && orders.term == orders_.term &&
                         orders.primary == orders_.primary && orders.addresses == orders_.addresses;
  orders_ = orders;
  if (!same_post) {
    if (mark_) log::warning("No longer the primary");
    mark_.reset();
    serving_ = false;
    node_.feeds().end_all("the group's primary is changing");
    const bool follows = orders.duty == Duty::follow && !orders.addresses.empty();
    node_.roles().demote(
        follows ? std::optional{orders.addresses.front()} : std::nullopt,
        {.member = group_.own_name(), .run = elector_->run(), .term = orders.term});
    if (orders.duty == Duty::lead) take_office();
  }
  if (mark_) mark_->obey(orders);
}

void Membership::take_office() {
  log::notice("Elected for term {}", number_of(orders_.term));
  Stream& stream = node_.stream();
  stream.activate();
  node_.roles().promote();
  stream.append(term_entry(orders_.term));
  stream.set_term(orders_.term);
  mark_.emplace(group_, end_of(stream));
  elector_->exchange().appended(end_of(stream));
  node_.environment().election->stir();
}

// Writers stay paused until the heir is known, so that those who are then refused find it at once.
bool Membership::pause_for_handover() {
  const bool wanted = orders_.pause != 0 || handing_over();
  if (wanted) node_.admission().pause(PauseReason::failover, Pause::writes);
  if (!wanted && paused_) node_.admission().unpause(PauseReason::failover);
  const bool changed = std::exchange(paused_, wanted) != wanted;
  const bool released = last_gate_ == node_.stream().offset() || !serving_;
  if (orders_.pause != 0 && !changed && released) elector_->exchange().drained(orders_.pause);
  return changed;
}

// A primary makes no progress while replies wait behind a gate that does not move.
void Membership::report_progress(SteadyTime now) {
  const auto passed = gate();
  bool moving = std::exchange(last_gate_, passed) != passed || passed == node_.stream().offset();
  // Without the lease the gate is shut for want of others, who may need this leader to recover.
  moving |= mark_ && !serving_;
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
  if (mark_) out.gauge("committed_offset", number_of(mark_->committed().value_or(Offset{})));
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
