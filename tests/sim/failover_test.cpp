// A failover group of whole nodes, under crashes with and without data, partitions, pauses, slow
// disks and drifting clocks.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <list>

#include "replication/replication_log.h"
#include "server/group/membership.h"
#include "server/node.h"
#include "server/roles/roles.h"
#include "tests/sim/auditor.h"
#include "tests/sim/history.h"
#include "tests/sim/seeds.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

struct Coverage {
  std::uint64_t terms = 0;
  std::uint64_t acknowledged = 0;
  std::uint64_t reads = 0;
  std::uint64_t amnesias = 0;
};

// What a member is sure to keep.
enum class Storage : std::uint8_t { nothing, through_a_kill, through_a_power_cut };

struct Setup {
  explicit Setup(std::uint64_t seed)
      : members{seed % 8 == 0 ? 5 : 3},
        quorum{seed % 5 != 0},
        storage{static_cast<Storage>(seed % 3)} {}

  std::string flags() const {
    constexpr std::string_view kStorage[] = {"no", "yes", "yes --appendfsync always"};
    return fmt::format("--replication-ack {} --appendonly {}", quorum ? "quorum" : "async",
                       kStorage[static_cast<int>(storage)]);
  }

  int members;
  bool quorum;
  Storage storage;
};

class Simulation {
 public:
  Simulation(std::uint64_t seed, Coverage& coverage)
      : coverage_{coverage},
        setup_{seed},
        cluster_{{.members = setup_.members, .flags = setup_.flags(), .seed = seed}},
        timeline_{cluster_.timeline()},
        random_{timeline_.random()} {
    timeline_.after_each_event([this] { watch(); });
  }

  void run() {
    constexpr int kRounds = 16;
    cluster_.network().conditions = {.lag = timeline_.up_to(10ms), .split_chance = 0.1};
    for (int round = 0; round < kRounds; ++round) {
      for (auto faults = 1 + random_.below(3); faults > 0; --faults) inject_fault();
      for (auto requests = 1 + random_.below(6); requests > 0; --requests) {
        ask(random_.chance(0.8) ? any_primary() : any());
        cluster_.advance(timeline_.up_to(random_.chance(0.5) ? 10ms : 400ms));
      }
    }
    finish();
  }

 private:
  struct Request {
    Request(Machine& to, AppendHistory::Id history_id, Term latest, bool is_append)
        : machine{to},
          client{to.connect()},
          id{history_id},
          latest_term{latest},
          appends{is_append} {}

    Machine& machine;
    Client client;
    AppendHistory::Id id;
    Term latest_term;  // That had a primary when it was sent.
    bool appends;
  };

  Machine& any() { return cluster_.machine(random_.below(cluster_.size())); }

  // Perhaps a deposed one that has yet to hear of it.
  Machine& any_primary() {
    for (int tries = 0; tries < 12; ++tries) {
      Machine& machine = any();
      if (machine.running() && machine.node().role().is_primary()) return machine;
    }
    return any();
  }

  // A replica may be behind, so a read counts only if the same transaction says it ran on a
  // primary.
  void ask(Machine& machine) {
    const Term latest = primaries_.empty() ? Term{} : primaries_.rbegin()->first;
    Request& request =
        requests_.emplace_back(machine, history_.begin(), latest, random_.chance(0.6));
    if (!request.appends) return request.client.send_bytes("MULTI\r\nROLE\r\nGET log\r\nEXEC\r\n");
    request.client.send("APPEND log " + AppendHistory::token_of(request.id));
    request.client.send(fmt::format("SET brief{} x PX 300", random_.below(4)));
  }

  // Returns whether it is over.
  bool take_reply(Request& request) {
    while (const auto reply = request.client.take()) {
      if (request.appends) {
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
    if (last_led_[&request.machine] < request.latest_term) {
      violated("{} took a write after term {} had begun elsewhere", request.machine.address().host,
               number_of(request.latest_term));
    }
  }

  void watch() {
    auditor_.inspect(cluster_);
    for (std::size_t i = 0; i < cluster_.size(); ++i) {
      Machine& machine = cluster_.machine(i);
      if (!machine.running() || !machine.node().role().is_primary()) continue;
      const ReplicationState& repl_log = machine.node().repl_log().state();
      last_led_[&machine] = repl_log.term;
      if (primaries_.try_emplace(repl_log.term, repl_log.id).first->second != repl_log.id) {
        violated("term {} has two primaries", number_of(repl_log.term));
      }
    }
    requests_.remove_if([this](Request& request) { return take_reply(request); });
  }

  void inject_fault() {
    Machine& machine = random_.chance(0.4) ? any_primary() : any();
    switch (random_.below(16)) {
      case 0:
      case 1:
        return cluster_.cut_link(machine);
      case 2:
      case 3:
        return cluster_.cut_one_way(machine, any());
      case 4:
        return cluster_.break_link(machine);
      case 5:
        return random_.chance(0.5) ? machine.set_frozen(true) : machine.set_busy(true);
      case 6:
      case 7:
      case 8:
        return crash(machine);
      case 9:
        machine.clock().jump_wall(timeline_.up_to(2s) - 1s);
        return machine.clock().set_drift(random_.fraction() * 0.1 - 0.05);
      case 10:
        machine.file_worker().set_lag(timeline_.up_to(50ms));
        machine.ballot_worker().set_lag(timeline_.up_to(50ms));
        return machine.aof_worker().set_lag(timeline_.up_to(50ms));
      case 11:
        operators_.emplace_back(timeline_, cluster_.network(), machine.address())
            .send(random_.chance(0.4)   ? "FAILOVER"
                  : random_.chance(0.5) ? "SHUTDOWN SAVE"
                                        : "BGREWRITEAOF");
        return;
      case 12:
        return cluster_.heal();
      default:
        return mend();
    }
  }

  // Nothing is promised once a majority has lost data, so that is not allowed to happen.
  void crash(Machine& machine) {
    if (!machine.running()) return start(machine);
    std::erase_if(amnesiacs_, [](Machine* other) {
      if (!other->running() || !other->node().components().group->joined()) return false;
      const auto& status = other->node().components().group->status();
      return status.members[status.self].report.health == election::Health::intact;
    });
    const bool wipes = random_.chance(0.4);
    const bool cuts_power = random_.chance(0.5);
    if (wipes ||
        setup_.storage < (cuts_power ? Storage::through_a_power_cut : Storage::through_a_kill)) {
      if (!amnesiacs_.contains(&machine) && amnesiacs_.size() >= cluster_.size() / 2) return;
      amnesiacs_.insert(&machine);
      ++coverage_.amnesias;
    }
    cuts_power ? machine.cut_power() : machine.kill();
    if (wipes) machine.wipe_disk();
    if (random_.chance(0.7)) start(machine);
  }

  static void start(Machine& machine) {
    if (!machine.failure().empty()) violated("a node stopped: {}", machine.failure());
    machine.start();
  }

  void mend() {
    for (std::size_t i = 0; i < cluster_.size(); ++i) {
      Machine& machine = cluster_.machine(i);
      machine.running() ? machine.set_frozen(false) : start(machine);
    }
    cluster_.heal();
  }

  void finish() {
    for (int second = 0; second < 30; ++second) {
      mend();
      if (!cluster_.run_until([this] { return cluster_.has_settled_group(); }, 1s)) continue;
      const ReplyValue reply = cluster_.leader()->run("GET log");
      if (reply.is_error()) continue;
      const auto fault = setup_.quorum ? history_.fault(reply.text) : std::nullopt;
      if (fault) violated("{}", *fault);
      coverage_.terms += primaries_.size();
      return;
    }
    violated("the group did not recover: {}",
             cluster_.machine(0).run("INFO failover replication").text);
  }

  Coverage& coverage_;
  Setup setup_;
  Cluster cluster_;
  Timeline& timeline_;
  Random& random_;
  Auditor auditor_;
  AppendHistory history_;
  std::list<Request> requests_;
  std::list<Client> operators_;
  std::map<Term, std::string> primaries_;  // By the id that each gave the stream.
  std::map<const Machine*, Term> last_led_;
  std::set<Machine*> amnesiacs_;  // Those that lost data and have not recovered.
};

TEST(Simulation, EachTermHasOnePrimaryAndQuorumHistoriesAreLinearizable) {
  constexpr std::uint64_t kSeeds = 300;
  Coverage coverage;
  if (!for_each_seed(kSeeds, [&](std::uint64_t seed) { Simulation{seed, coverage}.run(); })) return;

  EXPECT_GT(coverage.terms, 2 * kSeeds);
  EXPECT_GT(coverage.acknowledged, 5 * kSeeds);
  EXPECT_GT(coverage.reads, 3 * kSeeds);
  EXPECT_GT(coverage.amnesias, kSeeds);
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
