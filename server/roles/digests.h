// Digests of the whole keyspace, which all nodes take at one offset, for VERIFY.
#pragma once

#include <deque>
#include <memory>
#include <string_view>

namespace mayfly {

class CommandTable;
class Keyspace;
class ReplicationLog;
class SnapshotQueue;

class Digests {
 public:
  struct Round;

  Digests(Keyspace& keyspace, const ReplicationLog& repl_log, SnapshotQueue& snapshots)
      : keyspace_{keyspace}, repl_log_{repl_log}, snapshots_{snapshots} {}

  // Starts to digest the keyspace as it is now. A node that is in another snapshot skips the round,
  // since waiting would hold up the replication stream.
  void cut(std::string_view id);
  // Null if the node has not come to that round, or has forgotten it.
  const Round* find(std::string_view id) const;

 private:
  Keyspace& keyspace_;
  const ReplicationLog& repl_log_;
  SnapshotQueue& snapshots_;
  std::deque<std::shared_ptr<Round>> rounds_;
};

void add_digests_commands(CommandTable& table);

}  // namespace mayfly
