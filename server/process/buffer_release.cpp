#include "server/process/buffer_release.h"

#include <algorithm>
#include <utility>

#include "common/time_budget.h"
#include "replication/replication_log.h"
#include "server/clients/clients.h"
#include "server/net/io_threads.h"
#include "store/keyspace.h"
#include "store/snapshot.h"

namespace mayfly {
namespace {

// The allocator reuses free pages at no cost, so a few are worth keeping.
constexpr std::size_t kLeastWorthReleasing = std::size_t{8} << 20;
constexpr std::size_t kShareWorthReleasing = 20;

}  // namespace

BufferRelease::BufferRelease(Keyspace& keyspace, const Clients& clients,
                             const ReplicationLog& repl_log, IoThreads& io_threads)
    : Part{Phase::upkeep},
      keyspace_{keyspace},
      clients_{clients},
      repl_log_{repl_log},
      io_threads_{io_threads},
      in_use_{unexplained()} {}

SteadyTime BufferRelease::advance(SteadyTime now) {
  if (!release_ && now >= next_look_) {
    next_look_ = now + 1s;
    look();
  }
  if (!release_) return kNever;
  for (TimeBudget budget{keyspace_.clock()}; release_->step();) {
    if (!budget.step()) return now;
  }
  release_.reset();
  in_use_ = last_unexplained_ = unexplained();
  return kNever;
}

std::size_t BufferRelease::unexplained() const {
  const Snapshot* snapshot = keyspace_.snapshot();
  const std::size_t held = keyspace_.used_memory() + clients_.memory() + repl_log_.memory() +
                           (snapshot != nullptr ? snapshot->memory() : 0);
  return std::max(resident_bytes(), held) - held;
}

void BufferRelease::look() {
  if (keyspace_.pending_frees() > 0) return;
  const std::size_t latest = unexplained();
  const std::size_t lasting = std::min(latest, std::exchange(last_unexplained_, latest));
  in_use_ = std::min(in_use_, latest);
  const std::size_t worth =
      std::max(kLeastWorthReleasing, keyspace_.used_memory() / kShareWorthReleasing);
  if (lasting < in_use_ + worth) return;
  io_threads_.release_memory();
  release_.emplace(latest - in_use_);
}

}  // namespace mayfly
