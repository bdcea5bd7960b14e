// Gives the system back the pages that buffers used in a burst, which the allocator would keep.
#pragma once

#include <cstddef>
#include <optional>

#include "common/memory.h"
#include "common/part.h"

namespace mayfly {

class Clients;
class IoThreads;
class Keyspace;
class ReplicationLog;

// Once a second it compares resident memory with all that the node knows it holds. It acts when
// two looks in a row find much more unexplained than was left the last time.
class BufferRelease final : public Part {
 public:
  BufferRelease(Keyspace& keyspace, const Clients& clients, const ReplicationLog& repl_log,
                IoThreads& io_threads);

  SteadyTime advance(SteadyTime now) override;

 private:
  std::size_t unexplained() const;
  void look();

  Keyspace& keyspace_;
  const Clients& clients_;
  const ReplicationLog& repl_log_;
  IoThreads& io_threads_;
  SteadyTime next_look_{};
  std::size_t in_use_;  // Of the unexplained bytes: code, RocksDB, Lua and the like.
  std::size_t last_unexplained_ = 0;
  std::optional<PageRelease> release_;
};

}  // namespace mayfly
