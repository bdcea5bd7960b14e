// A failover group of whole nodes under faults, and what its clients may see of it.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <list>

#include "server/node.h"
#include "server/roles/role_state.h"
#include "tests/sim/auditor.h"
#include "tests/sim/group_auditor.h"
#include "tests/sim/group_faults.h"
#include "tests/sim/history.h"
#include "tests/sim/seeds.h"
#include "tests/support/members.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

struct Coverage {
  std::uint64_t terms = 0;
  std::uint64_t acknowledged = 0;
  std::uint64_t reads = 0;
  std::uint64_t lost_within_bound = 0;
  std::uint64_t roster_changes = 0;  // Before the faults ended.
  FaultCoverage faults;
};

class Simulation {
 public:
  Simulation(std::uint64_t seed, const GroupSetup& setup, Coverage& coverage)
      : coverage_{coverage},
        setup_{setup},
        cluster_{{.members = setup_.members, .flags = setup_.flags(), .seed = seed}},
        timeline_{cluster_.timeline()},
        random_{timeline_.random()},
        faults_{cluster_,
                setup_,
                coverage.faults,
                {.write = [this](Machine& machine) { ask(machine, Kind::append); },
                 .lost_data = [this](Machine& machine) { excuse(machine); }}} {}

  void run() {
    constexpr int kRounds = 16;
    cluster_.leader()->run("SET lasting x EX 1800");
    cluster_.advance(50ms);
    for (int i = 0; i < setup_.spares; ++i)
      cluster_.add_newcomer({&cluster_.machine(0), &cluster_.machine(1)});
    if (setup_.begins_with_force) faults_.force_an_election();
    timeline_.after_each_event([this] { watch(); });
    cluster_.network().conditions = {.lag = timeline_.up_to(10ms), .split_chance = 0.1};
    for (int round = 0; round < kRounds; ++round) {
      for (auto faults = 1 + random_.below(3); faults > 0; --faults) faults_.inject();
      for (auto requests = 1 + random_.below(6); requests > 0; --requests) {
        ask(random_.chance(0.8) ? faults_.any_primary() : faults_.any(),
            random_.chance(0.6) ? Kind::append : Kind::read);
        cluster_.advance(timeline_.up_to(random_.chance(0.5) ? 10ms : 400ms));
      }
    }
    if (Machine* primary = cluster_.leader())
      coverage_.roster_changes += status_of(*primary).roster.version.changes;
    finish();
  }

 private:
  enum class Kind : std::uint8_t { append, read };

  struct Request {
    Request(Machine& to, AppendHistory::Id history_id, Reign latest_reign, Kind what)
        : machine{to}, client{to.connect()}, id{history_id}, latest{latest_reign}, kind{what} {}

    Machine& machine;
    Client client;
    AppendHistory::Id id;
    Reign latest;  // That had a primary when it was sent.
    Kind kind;
  };

  struct Acknowledgement {
    AppendHistory::Id id;
    Duration time;
  };

  // A replica may be behind, so a read counts only if the same transaction says it ran on a
  // primary.
  void ask(Machine& machine, Kind kind) {
    Request& request =
        requests_.emplace_back(machine, history_.begin(), group_auditor_.latest(), kind);
    if (kind == Kind::read)
      return request.client.send_bytes("MULTI\r\nROLE\r\nGET log\r\nEXEC\r\n");
    request.client.send("APPEND log " + AppendHistory::token_of(request.id));
    request.client.send(fmt::format("SET brief{} x PX 300", random_.below(4)));
  }

  // Returns whether it is over.
  bool take_reply(Request& request) {
    while (const auto reply = request.client.take()) {
      if (request.kind == Kind::append) {
        reply->is_error() ? history_.refused(request.id) : acknowledged(request, *reply);
        return true;
      }
      if (reply->items.empty()) continue;
      if (reply->items[0].items.at(0).text == "master" && !reply->items[1].is_error()) {
        history_.read(request.id, reply->items[1].text);
        ++coverage_.reads;
      }
      return true;
    }
    return !request.client.connected();
  }

  void acknowledged(const Request& request, const ReplyValue& reply) {
    history_.appended(request.id, static_cast<std::size_t>(reply.integer));
    ++coverage_.acknowledged;
    const Reign reign = group_auditor_.last_led_by(request.machine);
    acknowledgements_[reign].push_back({request.id, timeline_.now()});
    if (reign < request.latest) {
      violated("{} took a write after term {} had begun elsewhere", request.machine.address().host,
               number_of(request.latest.term));
    }
  }

  // No bound holds for writes whose only copy is destroyed.
  void excuse(Machine& machine) {
    group_auditor_.excuse_ballot(machine);
    const auto& led = group_auditor_.led_by(machine);
    unbounded_.insert(led.begin(), led.end());
  }

  void watch() {
    auditor_.inspect(cluster_);
    group_auditor_.inspect(cluster_);
    requests_.remove_if([this](Request& request) { return take_reply(request); });
  }

  // A member that has refused snapshots for want of a disk may wait a minute to try again.
  void finish() {
    for (int second = 0; second < 90; ++second) {
      faults_.mend();
      if (!cluster_.run_until([this] { return cluster_.has_settled_group(); }, 1s)) continue;
      const ReplyValue reply = cluster_.leader()->run("MGET log lasting foreign");
      if (reply.is_error()) continue;
      if (reply.items[1].text.empty()) violated("a key with half an hour to live is gone");
      if (!reply.items[2].text.empty()) violated("another group's data won");
      if (!setup_.quorum) {
        check_losses(reply.items[0].text);
      } else if (const auto fault = history_.fault(reply.items[0].text)) {
        violated("{}", *fault);
      }
      coverage_.terms += group_auditor_.reigns();
      return;
    }
    violated("the group did not recover: {}",
             cluster_.machine(0).run("INFO failover replication").text);
  }

  // The lease may outlast the last floor by a timeout, and a floor may take one to be recorded.
  void check_losses(const std::string& final_value) {
    constexpr auto kBound = GroupSetup::kMaxLoss + 2 * GroupSetup::kTimeout + 100ms;
    for (const auto& [reign, writes] : acknowledgements_) {
      const auto first_lost = std::ranges::find_if(writes, [&](const Acknowledgement& write) {
        return final_value.find(AppendHistory::token_of(write.id)) == std::string::npos;
      });
      if (first_lost == writes.end() || unbounded_.contains(reign)) continue;
      const Duration span = writes.back().time - first_lost->time;
      if (span > kBound)
        violated("term {} lost {} ms of writes", number_of(reign.term), span / 1ms);
      ++coverage_.lost_within_bound;
    }
  }

  Coverage& coverage_;
  GroupSetup setup_;
  Cluster cluster_;
  Timeline& timeline_;
  Random& random_;
  GroupFaults faults_;
  Auditor auditor_;
  GroupAuditor group_auditor_;
  AppendHistory history_;
  std::list<Request> requests_;
  std::map<Reign, std::vector<Acknowledgement>> acknowledgements_;
  std::set<Reign> unbounded_;
};

TEST(Simulation, EachTermHasOnePrimaryAndQuorumHistoriesAreLinearizable) {
  constexpr std::uint64_t kSeeds = 300;
  Coverage coverage;
  if (!for_each_seed(
          kSeeds, [&](std::uint64_t seed) { Simulation{seed, GroupSetup{seed}, coverage}.run(); }))
    return;
  EXPECT_GT(coverage.terms, 2 * kSeeds);
  EXPECT_GT(coverage.acknowledged, 5 * kSeeds);
  EXPECT_GT(coverage.reads, 3 * kSeeds);
  EXPECT_GT(coverage.lost_within_bound, kSeeds / 50);
  EXPECT_GT(coverage.faults.data_losses, kSeeds);
  EXPECT_GT(coverage.faults.stops_in_a_load, kSeeds / 10);
  EXPECT_GT(coverage.faults.stops_after_a_vote, kSeeds / 10);
  EXPECT_GT(coverage.faults.stops_after_an_acknowledgement, kSeeds / 10);
  EXPECT_GT(coverage.faults.foreign_disks, kSeeds / 10);
  EXPECT_GT(coverage.faults.forced_elections, kSeeds / 10);
}

TEST(Simulation, TermsAndHistoriesStaySoundWhileMembersChange) {
  constexpr std::uint64_t kSeeds = 100;
  Coverage coverage;
  const auto simulate = [&](std::uint64_t seed) {
    Simulation{seed, GroupSetup::with_member_changes(seed), coverage}.run();
  };
  if (!for_each_seed(kSeeds, simulate)) return;
  EXPECT_GT(coverage.terms, 2 * kSeeds);
  EXPECT_GT(coverage.acknowledged, 5 * kSeeds);
  EXPECT_GT(coverage.roster_changes, 3 * kSeeds);
  EXPECT_GT(coverage.faults.faults_in_a_change, kSeeds);
  EXPECT_GT(coverage.faults.data_losses, kSeeds / 2);
}

TEST(AppendHistory, FindsLostWritesAndStaleReads) {
  AppendHistory history;
  history.appended(history.begin(), 3);
  history.begin();
  EXPECT_EQ(history.fault("<0>"), std::nullopt);
  EXPECT_EQ(history.fault("<0><1>"), std::nullopt);
  EXPECT_NE(history.fault("<1>"), std::nullopt);
  EXPECT_NE(history.fault("<1><0>"), std::nullopt);
  history.read(history.begin(), "");
  EXPECT_EQ(history.fault("<0>"), "read <2> was stale");
}

}  // namespace
}  // namespace mayfly
