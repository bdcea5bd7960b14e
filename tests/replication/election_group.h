// A group of Elections on a simulated network. Each keyspace thread does only what exchange.h asks.
// It checks the election's safety at every event, and keeps the first breach.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "replication/election/commit_offset.h"
#include "replication/election/exchange.h"

namespace mayfly::election {

Group test_group(std::size_t size, MemberId self, Milliseconds timeout = 400ms);

enum class Loss : std::uint8_t { nothing, tail, data, everything };

class SimulatedGroup {
 public:
  // An entry is its term in the high half and a serial number in the low. Offsets count entries.
  using Log = std::vector<std::uint64_t>;

  struct Conditions {
    Duration max_delay = 1ms;
    Duration max_sync = 5ms;
    double loss = 0;
    double stragglers = 0;  // The share of messages that come again, up to three seconds late.
  };

  struct Member {
    Profile profile;
    Milliseconds timeout = 400ms;
    double clock_rate = 1;
    Duration frozen_until{};  // Until then, the entire process stands still.
    Duration busy_until{};    // Until then, only its keyspace thread does.
    bool unreachable_data = false;

    Log log;
    std::optional<Ballot> ballot;
    bool from_aof = false;
    bool damaged = true;  // It has lost something, and its ballot does not yet say it recovered.

    std::unique_ptr<Election> election;
    std::unique_ptr<Exchange> exchange;
    std::uint64_t life = 0;
    std::uint64_t alarm = 0;
    DesiredRole applied;
    std::optional<CommitOffset> commit;
  };

  SimulatedGroup(std::size_t size, std::uint64_t seed);

  Member& operator[](MemberId id) { return members_[id]; }
  std::size_t size() const { return members_.size(); }
  Duration now() const { return now_; }
  SteadyTime clock(MemberId id) const;
  GroupStatus status(MemberId id) const { return members_[id].election->status(); }

  void start(MemberId id);
  void start_all();
  void crash(MemberId id, Loss loss = Loss::nothing);
  void cut(MemberId from, MemberId to) { cut_[from][to] = true; }
  void isolate(MemberId id);
  void heal() { cut_ = {}; }
  // Steps a member now, as its thread does after an operator's request.
  void step(MemberId id);

  void run_for(Duration time);
  bool run_until(const std::function<bool()>& done, Duration limit = 10s);
  // Runs until a write that began after the call is committed. Returns whether one was.
  bool commit_a_write(Duration limit = 10s);

  std::optional<MemberId> primary() const;
  bool holds_committed(MemberId id) const;
  bool converged() const;
  const Log& committed() const { return committed_; }
  const std::string& breach() const { return breach_; }

  Conditions conditions;

 private:
  enum class Thread : std::uint8_t { election, keyspace };

  struct Event {
    MemberId member;
    std::uint64_t life;
    Thread thread;
    std::function<void()> action;
  };

  void post(MemberId id, Thread thread, Duration delay, std::function<void()> action);
  void transmit(MemberId from, MemberId to, Thread thread, std::function<void()> action);
  LogPosition end_of(const Log& log) const;
  Duration up_to(Duration limit);
  bool has_lease(MemberId id) const;
  void check_leadership(MemberId id, const DesiredRole& desired_role);
  void require(bool condition, const char* rule);

  void tick(MemberId id);
  void apply_role(MemberId id);
  void append(MemberId id);
  void feed(MemberId id);
  void apply(MemberId id, MemberId from, Term term, const Log& log);
  void note_commit(MemberId id);

  Random random_;
  Duration now_{};
  std::vector<Member> members_;
  std::multimap<Duration, Event> events_;
  std::array<std::array<bool, kMaxMembers>, kMaxMembers> cut_{};
  std::map<Term, RunId> leaders_;
  std::map<Term, Identity> identities_;  // As each term's leader opened it.
  std::uint32_t serial_ = 0;
  std::uint32_t last_committed_write_ = 0;
  Log committed_;
  std::string breach_;
};

}  // namespace mayfly::election
