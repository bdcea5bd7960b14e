// One whole mayfly, with no sockets and no threads: it joins the parts, and gives them their turns.
#pragma once

#include <memory>
#include <string>
#include <typeinfo>
#include <vector>

#include "common/clock.h"
#include "common/result.h"
#include "server/environment.h"

namespace mayfly {

class Admission;
class Blocking;
class Clients;
class CommandTable;
struct Config;
class Dispatcher;
class Feeds;
class Info;
class Keyspace;
class Part;
class Persistence;
class PubSub;
class Roles;
struct Services;
class Session;
struct Settings;
class Shutdown;
class SnapshotQueue;
class ReplicationLog;

// Every command that a node has.
const CommandTable& all_commands();

class Node {
 public:
  Node(Config config, const Environment& environment);
  ~Node();

  // Call it after each round of I/O or of completions, and by the time that it last returned.
  SteadyTime turn();

  // Each tells every part.
  void report(Info& info);
  void reset_counters();
  Status reconfigure();
  void forget(Session& session);

  // For a part that lives outside the node, such as a listener. It must outlive the last turn.
  void attach(Part& part);

  // The part whose class is exactly T. It is a search, so keep what it finds.
  template <typename T>
  T& part() {
    return static_cast<T&>(find(typeid(T)));
  }

  const Environment& environment() const { return environment_; }
  const Clock& clock() const { return environment_.clock; }
  const std::string& run_id() const;
  Config& config();
  const Settings& settings() const;
  const Services& services() const;
  Keyspace& keyspace();
  ReplicationLog& repl_log();
  SnapshotQueue& snapshots();
  Feeds& feeds();
  Roles& roles();
  Persistence& persistence();
  Admission& admission();
  Clients& clients();
  Dispatcher& dispatcher();
  Blocking& blocking();
  PubSub& pubsub();
  Shutdown& shutdown();

 private:
  struct Parts;

  Part& find(const std::type_info& type);
  SteadyTime advance_parts(SteadyTime now);

  const Environment& environment_;
  std::vector<Part*> in_order_;
  std::unique_ptr<Parts> parts_;
  SteadyTime busy_since_ = kNever;  // When the last turn ended, if it left work undone.
};

}  // namespace mayfly
