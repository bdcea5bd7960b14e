// What INFO says of a node's role, its replication stream, its primary and its replicas.
#pragma once

#include "common/info.h"
#include "common/part.h"

namespace mayfly {

class Feeds;
class Membership;
class PlannedFailover;
class Replica;
class ReplicationLog;
struct ReplicationSettings;
class RoleState;
class SharedClock;
class Startup;

class ReplicationReport final : public Part {
 public:
  struct Needs {
    const ReplicationSettings& settings;
    const SharedClock& clock;
    const RoleState& role;
    const ReplicationLog& repl_log;
    const Replica& replica;
    Feeds& feeds;
    const Startup& startup;
    const PlannedFailover& failover;
    const Membership& group;
  };

  // It takes no turns. Its phase puts its fields first in their sections, where Redis has them.
  explicit ReplicationReport(const Needs& needs) : Part{Phase::role}, needs_{needs} {}

  void report(Info& info) override;
  void reset_counters() override;

 private:
  void report_link(Info::Writer& out) const;
  void report_feeds(Info::Writer& out) const;
  void report_stream(Info::Writer& out) const;
  void report_loading(Info::Writer out) const;

  Needs needs_;
};

}  // namespace mayfly
