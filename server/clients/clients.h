// The sessions of a node: their coming and going, their output, and the limits on both.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include "common/part.h"
#include "server/clients/session.h"

namespace mayfly {

class ReplicaConnections;

inline constexpr std::string_view kProtectedMode =
    "DENIED mayfly is in protected mode and has no password, so it serves only clients on its own "
    "machine. Set a password or, on a network that you trust, set protected-mode to no.";

// A closed session lives on until this part's turn, so that lists of sessions stay valid till then.
class Clients final : public Part {
 public:
  struct Needs {
    const Settings& settings;
    Executor& executor;
    ReplyGate& gate;
    SessionQueues& queues;
    ClientCounters& counters;
    ReplicaConnections& replicas;
    const std::vector<SessionObserver*>& observers;
  };

  // Whether the node asks anyone for a password. If not, `protected-mode` applies.
  enum class Passwords : std::uint8_t { none, required };

  // How many connections past `maxclients` a member keeps for a moment, to see whether they are the
  // links of other members.
  static constexpr std::size_t kMostOnTrial = 32;

  explicit Clients(const Needs& needs) : Part{Phase::replies}, needs_{needs} {}

  // The caller gives the session its Connection at once. One that is not welcome gets an error, and
  // ends.
  Session& accept(const SessionContext& context, Endpoints endpoints, Login login,
                  Passwords passwords);

  // Whether `maxclients` allows one more.
  bool has_room() const;
  // How many clients the relay's thread has. They have no session here, but count as connected.
  std::atomic<std::size_t>& relayed() { return relayed_; }

  // Null if there is none of that id, or it is closed.
  Session* find(std::uint64_t id);
  // Visits those that are not closed, oldest first.
  void for_each(FunctionRef<void(Session&)> visit);
  // The same, with the replicas' connections among them.
  std::vector<ClientConnection*> all_connections();

  // Has every part drop what it keeps for the session.
  void forget(Session& session);
  // For a demotion: see ReplyGate::set_primary.
  void close_those_with_held_replies();
  // Sends replies outside this part's turn, for all but a session that is in the middle of a
  // command.
  void flush_all_but(const Session& running);

  SteadyTime advance(SteadyTime now) override;
  void report(Info& info) override;
  // What all the sessions hold, as last counted.
  std::size_t memory() const { return memory_; }
  void reset_counters() override { needs_.counters = {}; }

 private:
  std::size_t counted() const;
  bool over_maxclients() const;
  void put_on_trial(Session& session);
  void dismiss_from_trial(Session& session);
  void flush(Session& session, SteadyTime now);
  void destroy(Session& session);
  void enforce_output_limit(Session& session, SteadyTime now);
  void count_memory(Session& session);
  void evict_largest();
  void inspect_some(SteadyTime now);

  Needs needs_;
  std::map<std::uint64_t, std::unique_ptr<Session>> sessions_;
  std::vector<Session*> on_trial_;  // Oldest first.
  std::vector<Session*> flushing_;
  std::atomic<std::size_t> relayed_ = 0;
  std::uint64_t last_id_ = 0;
  std::size_t memory_ = 0;
  std::uint64_t next_inspected_ = 0;
  SteadyTime next_inspection_{};
};

}  // namespace mayfly
