// Tells replicas which keys are being read, so that a new primary does not evict blindly. Reads are
// not in the replication stream, so a replica asks for them with WARMTH, on a connection of its
// own.
#pragma once

#include <memory>
#include <vector>

#include "common/part.h"
#include "replica/access_hints_link.h"
#include "server/clients/session_context.h"

namespace mayfly {

class CommandTable;
class Keyspace;
class Replica;

class AccessHints final : public Part, public SessionObserver {
 public:
  AccessHints(Keyspace& keyspace, const Replica& replica, Dialer& dialer)
      : Part{Phase::upkeep}, keyspace_{keyspace}, replica_{replica}, dialer_{dialer} {}

  void add_listener(Session& session);

  void forget(Session& session) override;
  SteadyTime advance(SteadyTime now) override;
  void report(Info& info) override;
  void reset_counters() override { bytes_sent_ = bytes_received_ = 0; }

 private:
  void send(std::string_view report, SteadyTime now);
  // Takes one report from this node's own primary. Returns whether more may be waiting.
  bool listen(SteadyTime now);
  void hang_up(SteadyTime now);

  Keyspace& keyspace_;
  const Replica& replica_;
  Dialer& dialer_;
  std::vector<Session*> listeners_;
  SteadyTime next_report_{};
  SteadyTime spoke_at_{};
  std::unique_ptr<AccessHintsLink> link_;
  SteadyTime next_attempt_{};
  std::uint64_t bytes_sent_ = 0;
  std::uint64_t bytes_received_ = 0;
};

void add_access_hints_commands(CommandTable& table);

}  // namespace mayfly
