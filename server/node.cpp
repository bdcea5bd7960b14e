#include "server/node.h"

#include <algorithm>

#include "commands/command_table.h"
#include "commands/effects.h"
#include "commands/executor.h"
#include "commands/families.h"
#include "commands/scripting/scripts.h"
#include "common/check.h"
#include "common/settings/config.h"
#include "primary/feeds.h"
#include "server/access/access_control.h"
#include "server/admin/families.h"
#include "server/clients/admission.h"
#include "server/clients/blocking.h"
#include "server/clients/clients.h"
#include "server/clients/dispatcher.h"
#include "server/clients/notifications.h"
#include "server/clients/pubsub.h"
#include "server/diagnosis/diagnosis.h"
#include "server/failover/election_commands.h"
#include "server/failover/membership.h"
#include "server/failover/sentinel.h"
#include "server/keyspace_upkeep.h"
#include "server/persistence/persistence.h"
#include "server/process_report.h"
#include "server/roles/access_hints.h"
#include "server/roles/digests.h"
#include "server/roles/roles.h"
#include "server/scripts_report.h"
#include "server/shutdown.h"
#include "server/tracking/tracking.h"
#include "store/keyspace.h"

namespace mayfly {

const CommandTable& all_commands() {
  static const auto table = [] {
    auto made = std::make_unique<CommandTable>();
    add_basic_commands(*made);
    add_collection_commands(*made);
    add_executor_commands(*made);
    add_scripting_commands(*made);
    add_connection_commands(*made);
    add_client_commands(*made);
    add_pubsub_commands(*made);
    add_server_commands(*made);
    add_replication_commands(*made);
    add_election_commands(*made);
    add_sentinel_commands(*made);
    add_persistence_commands(*made);
    add_access_control_commands(*made);
    add_diagnosis_commands(*made);
    add_tracking_commands(*made);
    add_digests_commands(*made);
    add_access_hints_commands(*made);
    return made;
  }();
  return *table;
}

// A part's constructor may use those above it, and keep references to any.
struct Node::Parts {
  Parts(Config loaded, const Environment& world)
      : config{std::move(loaded)},
        random{world.seed},
        keyspace{config.settings, world.clock, random, world.free_worker},
        services{keyspace, config.settings, world.clock, random, all_commands(),
                 effects,  pubsub,          executor,    scripts} {}

  Config config;
  Random random;
  std::string run_id = random.hex(40);
  Keyspace keyspace;
  ReplicationLog repl_log{config.settings.replication, random};
  Effects effects{repl_log};
  PubSub pubsub;
  Services services;
  Executor executor{services};
  Scripts scripts{services};
  Notifications notifications{keyspace, pubsub};
  std::optional<Roles> roles;
  std::optional<SnapshotQueue> snapshots;
  std::optional<Feeds> feeds;
  std::unique_ptr<Persistence> persistence;
  std::optional<Admission> admission;
  std::optional<Dispatcher> dispatcher;
  std::optional<Blocking> blocking;
  std::optional<Clients> clients;
  std::optional<Shutdown> shutdown;
  std::vector<std::unique_ptr<Part>> others;
};

Node::Node(Config config, const Environment& environment)
    : environment_{environment}, parts_{std::make_unique<Parts>(std::move(config), environment)} {
  Parts& parts = *parts_;
  parts.roles.emplace(*this);
  parts.snapshots.emplace(parts.keyspace, *parts.roles, environment.file_worker);
  parts.feeds.emplace(settings().replication, clock(), parts.repl_log, *parts.snapshots,
                      environment.file_worker, environment.folder);
  parts.persistence = make_persistence(*this);
  parts.admission.emplace(*this);
  parts.dispatcher.emplace(*this);
  parts.blocking.emplace(*this);
  parts.clients.emplace(*this);
  parts.shutdown.emplace(*this);
  parts.others.push_back(std::make_unique<ProcessReport>(*this));
  parts.others.push_back(std::make_unique<KeyspaceUpkeep>(*this));
  parts.others.push_back(std::make_unique<ScriptsReport>(parts.scripts));
  parts.others.push_back(make_access_control(*this));
  parts.others.push_back(make_diagnosis(*this));
  parts.others.push_back(make_tracking(*this));
  parts.others.push_back(make_digests(*this));
  parts.others.push_back(make_access_hints(*this));

  // A write flows this way too: commands, the role's removals, the AOF, and last the replies.
  in_order_ = {&*parts.admission, &*parts.dispatcher, &*parts.blocking,
               &parts.pubsub,     &*parts.roles,      &*parts.shutdown};
  for (const auto& part : parts.others) attach(*part);
  attach(*parts.persistence);
  attach(*parts.clients);
  if (Membership* group = parts.roles->group()) attach(*group);
}

Node::~Node() = default;

// Background work that is behind gets half as much time as the clients just had, so that it keeps
// up with them however many there are, while an idle node's clients wait for one slice.
SteadyTime Node::turn() {
  constexpr auto kLongestCatchUp = 2ms;
  constexpr int kMostRounds = 8;
  SteadyTime now = clock().steady();
  SteadyTime share_end = now;
  if (busy_since_ != kNever) {
    share_end += std::min<SteadyTime::duration>((now - busy_since_) / 2, kLongestCatchUp);
  }
  SteadyTime next = advance_parts(now);
  for (int round = 1; next <= now && round < kMostRounds; ++round) {
    now = clock().steady();
    if (now >= share_end) break;
    next = advance_parts(now);
  }
  busy_since_ = next <= now ? clock().steady() : kNever;
  return next;
}

SteadyTime Node::advance_parts(SteadyTime now) {
  SteadyTime next = now + 100ms;
  if (parts_->shutdown->done()) return next;
  for (Part* part : in_order_) next = std::min(next, part->advance(now));
  return parts_->dispatcher->has_work() ? now : next;
}

void Node::report(Info& info) {
  for (Part* part : in_order_) part->report(info);
}

void Node::reset_counters() {
  for (Part* part : in_order_) part->reset_counters();
}

Status Node::reconfigure() {
  for (Part* part : in_order_) {
    if (auto status = part->reconfigure(); !status) return status;
  }
  return {};
}

void Node::forget(Session& session) {
  parts_->executor.discard(session);
  for (Part* part : in_order_) part->forget(session);
}

void Node::attach(Part& part) { in_order_.push_back(&part); }

Part& Node::find(const std::type_info& type) {
  const auto found =
      std::ranges::find_if(in_order_, [&](Part* part) { return typeid(*part) == type; });
  MAYFLY_CHECK(found != in_order_.end());
  return **found;
}

const std::string& Node::run_id() const { return parts_->run_id; }
Config& Node::config() { return parts_->config; }
const Settings& Node::settings() const { return parts_->config.settings; }
const Services& Node::services() const { return parts_->services; }
Keyspace& Node::keyspace() { return parts_->keyspace; }
ReplicationLog& Node::repl_log() { return parts_->repl_log; }
SnapshotQueue& Node::snapshots() { return *parts_->snapshots; }
Feeds& Node::feeds() { return *parts_->feeds; }
Roles& Node::roles() { return *parts_->roles; }
Persistence& Node::persistence() { return *parts_->persistence; }
Admission& Node::admission() { return *parts_->admission; }
Clients& Node::clients() { return *parts_->clients; }
Dispatcher& Node::dispatcher() { return *parts_->dispatcher; }
Blocking& Node::blocking() { return *parts_->blocking; }
PubSub& Node::pubsub() { return parts_->pubsub; }
Shutdown& Node::shutdown() { return *parts_->shutdown; }

}  // namespace mayfly
