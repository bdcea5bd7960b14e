#include "replication/election/elector.h"

#include <algorithm>
#include <utility>

#include "common/log.h"

namespace mayfly {

using namespace election;

namespace {

bool differs_for_the_node(const GroupStatus& before, const GroupStatus& after) {
  return before.term != after.term || before.primary != after.primary ||
         before.handover != after.handover || before.why_no_primary != after.why_no_primary ||
         before.refusal != after.refusal || before.roster != after.roster ||
         !std::ranges::equal(before.members, after.members, {}, &MemberStatus::faults,
                             &MemberStatus::faults) ||
         !std::ranges::equal(before.members, after.members, {}, &MemberStatus::in_contact,
                             &MemberStatus::in_contact);
}

}  // namespace

Elector::Elector(Group group, const Start& start, SharedClock& clock, ElectionThread& thread,
                 Folder& folder, std::string login)
    : clock_{clock},
      thread_{thread},
      folder_{folder},
      exchange_{{.rank = start.loaded, .progress_at = clock.steady()}},
      election_{std::move(group), start, clock.steady()},
      peer_clocks_{election_.group(), clock},
      run_{election_.run()},
      login_{std::move(login)} {
  publish();
  thread_.start([this] { return turn(); });
}

Elector::~Elector() { thread_.stop(); }

void Elector::accept(std::unique_ptr<Connection> connection) {
  thread_.adopt(std::move(connection), [this](const ElectionThread::Joiner& join) {
    constexpr std::size_t kMostLinks = 8 * kMaxMembers;
    const std::scoped_lock lock{mutex_};
    if (incoming_.size() == kMostLinks) incoming_.pop_back();
    incoming_.emplace_back(join, clock_.steady());
  });
}

Status Elector::ask(FunctionRef<Status(Election&)> request) {
  const std::scoped_lock lock{mutex_};
  Status status = request(election_);
  publish();
  thread_.wake();
  return status;
}

void Elector::set_login(std::string login) {
  const std::scoped_lock lock{mutex_};
  login_ = std::move(login);
}

Status Elector::retire(LogPosition end) {
  // The thread stops first, so that no step or earlier save can overwrite the final ballot.
  thread_.stop();
  // A full sync that was cut short leaves less than the member has acknowledged. The record must
  // name the greater, so that the next start sees the loss.
  const auto ballot = election_.final_ballot(std::max(end, exchange_.reported_end()));
  return ballot ? write_ballot(folder_, *ballot) : Status{};
}

SteadyTime Elector::turn() {
  const std::scoped_lock lock{mutex_};
  std::vector<Message> arrived;
  incoming_.remove_if([&](IncomingLink& link) { return !link.collect(clock_.steady(), arrived); });
  // A refusal reaches the operator by way of the status.
  for (const Message& message : arrived) {
    if (election_.receive(message)) peer_clocks_.observe(message);
  }
  // The group's time is found before the step, so that a new primary never judges by its own.
  peer_clocks_.steer();

  // The clock is read after the messages, so that a promise never starts before its heartbeat.
  const SteadyTime now = clock_.steady();
  Output output = exchange_.step(election_, now);
  for (Message& message : output.messages) {
    peer_clocks_.stamp(message);
    send(message, now);
  }
  if (output.ballot) save(*output.ballot);
  if (now >= retry_at_) save(*unsaved_);

  const SteadyTime next = std::min({output.wake_at, retry_at_, advance_links(now)});
  // The status is published first, so that the keyspace thread finds it on waking.
  publish();
  if (news_ || output.wake_keyspace_thread) thread_.wake_node();
  return next;
}

// Any node that can log in can ask for an answer, so the links to those not listed are limited.
void Elector::send(const Message& message, SteadyTime now) {
  const std::string& name = message.receiver_name();
  const bool has_room = outgoing_.size() < 3 * kMaxMembers || outgoing_.contains(name);
  if (message.kind != Kind::not_listed || has_room) link_to(name, now).send(message);
}

OutgoingLink& Elector::link_to(const std::string& name, SteadyTime now) {
  auto& [link, used_at] = outgoing_[name];
  if (!link) {
    link = std::make_unique<OutgoingLink>(clock_, *Address::parse(name), election_.group().timeout);
  }
  used_at = now;
  return *link;
}

// A link to a node that is not listed lasts only while that node keeps calling.
SteadyTime Elector::advance_links(SteadyTime now) {
  const Group& group = election_.group();
  for (MemberId id = 0; id < group.size() && !group.has_removed_self(); ++id) {
    if (id != group.self) link_to(group.members[id], now);
  }
  std::erase_if(outgoing_,
                [&](const auto& named) { return now > named.second.used_at + 2 * group.timeout; });
  SteadyTime next = kNever;
  link_refusals_.clear();
  for (const auto& [name, outgoing] : outgoing_) {
    OutgoingLink& link = *outgoing.link;
    next = std::min(next, link.advance(now, thread_.dialer(), login_));
    if (!link.refusal().empty() && group.find(name)) link_refusals_ += "; " + link.refusal();
  }
  return next;
}

void Elector::save(const Ballot& ballot) {
  retry_at_ = kNever;
  auto status = std::make_shared<Status>();
  thread_.worker().post(
      [&folder = folder_, ballot, status] { *status = write_ballot(folder, ballot); },
      [this, ballot, status] {
        const std::scoped_lock lock{mutex_};
        const std::string failure = *status ? "" : status->error().message;
        if (std::exchange(save_failure_, failure) != failure && !*status) {
          log::error("Cannot save the ballot, so this member cannot vote: {}", failure);
        }
        if (*status) return election_.ballot_saved();
        election_.ballot_failed();
        unsaved_ = ballot;
        retry_at_ = clock_.steady() + 100ms;
      });
}

void Elector::publish() {
  GroupStatus status = election_.status();
  if (!status.primary) status.why_no_primary += link_refusals_;
  const bool differs = differs_for_the_node(published_, status);
  published_ = status;
  exchange_.publish(std::move(status));
  // The flag is set last, so that whoever sees it reads the new status.
  if (differs) news_ = true;
}

}  // namespace mayfly
