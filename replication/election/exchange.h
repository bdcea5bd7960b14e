// The only state that the election's thread and the keyspace thread share.
//
// Neither ever waits for the other. The election takes each step under the lock, which does no I/O,
// so raising the term, freezing acknowledgements and comparing logs are one atomic act: an
// acknowledgement is either seen by the comparison or refused, however busy the keyspace thread is.
//
// THE DATA PLANE'S DUTIES. It reads `desired_role` when woken, and at least every 100 ms.
//
// Always
//  - Call `progress` at least every 100 ms, unless the reply gate is stuck. A full sync that is
//    advancing is progress: otherwise one that outlasts the stall limit would restart for ever.
//  - When duty, term or primary changes, first close the link and the feeds, and the connections
//    with held replies. A link or feed belongs to one term, and never outlives it.
//  - Report a greater durability once it is true of all the data. Before lowering it, report the
//    lower one and wait until `DesiredRole::recorded` is no greater.
//
// To follow
//  1. Connect, and name this member, its `Election::run` and the term before PSYNC.
//  2. Once applied bytes have passed the local gate (rule 8), call `acknowledge`, for every batch
//     and at once after connecting. Send REPLCONF ACK only if it returns true, and for that offset.
//  3. Keep the old data, on disk too, until a full sync has wholly arrived; then ask `may_replace`.
//     A load that has destroyed the old data must finish before any other order is obeyed. If it
//     cannot, stop the process with no clean mark.
//
// To lead
//  1. Stop applying, take a new replication id, and append the opening entry, which carries the
//     term. Make a `CommitOffset` with the offset of its end.
//  2. Call `appended` for every batch, the opening entry first, BEFORE any feed gets its bytes.
//  3. Accept a member's link only if it names this term. Cut a full sync after its request.
//  4. For each batch, read its requests, then the clock, then `lease_end`. Without the lease, be
//     fenced. Outside quorum mode, check again before releasing the replies to a batch of writes.
//  5. In quorum mode hold every reply, to reads too, until `CommitOffset::committed` reaches it.
//  6. While `pause` is set append nothing, not even a DEL or a PING. Once `appended` is up to date
//     and the gate holds no reply, call `paused`.
//
// Why a full sync loses nothing committed: the cut follows the opening entry of an elected primary,
// so it holds all that earlier terms committed. But within one term an old cut would take back what
// this member has acknowledged, so `may_replace` refuses any cut that is behind the present log.
#pragma once

#include <cstdint>
#include <mutex>

#include "replication/election/desired_role.h"
#include "replication/election/election.h"
#include "replication/election/status.h"

namespace mayfly::election {

class Exchange {
 public:
  // `loaded` has the rank given to `Start`, and the present as `progress_at`.
  explicit Exchange(const LocalState& loaded) : local_{loaded} {}

  // For the election's thread.

  // Steps the election and puts its orders in force. Read `now` after the last `Election::receive`.
  Output step(Election& election, SteadyTime now);
  void publish(GroupStatus status);

  // For the keyspace thread.

  DesiredRole desired_role() const;
  GroupStatus status() const;

  // `kLongAgo` unless this member still leads `term`.
  SteadyTime lease_end(Term term) const;

  [[nodiscard]] bool acknowledge(Term link_term, LogPosition held);
  [[nodiscard]] bool may_replace(Term link_term, LogPosition cut) const;

  void appended(LogPosition end);
  void paused(std::uint64_t pause);
  void progress(SteadyTime now);
  void set_durability(Durability durability);

 private:
  bool follows(Term term) const {
    return desired_role_.role == ReplicationRole::replica && desired_role_.term == term;
  }

  mutable std::mutex mutex_;
  LocalState local_;
  DesiredRole desired_role_;
  GroupStatus status_;
};

}  // namespace mayfly::election
