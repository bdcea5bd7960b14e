// The only state that the election's thread and the keyspace thread share.
//
// In Raft one thread owns both the log and the vote. Here the log is the replication stream, which
// the keyspace thread owns, and the election has its own thread, so that a slow command delays no
// heartbeat. The keyspace thread reports where its log ends (LocalState), and the election answers
// with the role that the node should take (DesiredRole).
//
// One mutex guards both, and nobody does I/O while holding it. The election takes each step under
// that mutex, so it raises the term, stops acknowledgements and compares logs in one atomic act.
// An acknowledgement is therefore either seen by the comparison or refused, and a member never
// votes for a candidate that lacks something which this member has acknowledged.
//
// The election is safe only if the keyspace thread keeps the rules below.
//
// In every role
//  - Read `desired_role` when woken, and at least every 100 ms.
//  - Call `progress` at least every 100 ms, unless the reply gate is stuck. A primary that reports
//    none for its stall limit resigns. A full sync that is advancing counts as progress: otherwise
//    one that outlasts the limit would restart for ever.
//  - When the role, the term or the primary changes, first close the link to the primary, the feeds
//    to replicas, and the clients' connections with held replies. Each belongs to the old term, and
//    must carry nothing in the new one.
//  - Never let the ballot claim more durability than the data has, because a restart trusts it. So
//    call `set_durability` with a higher level only once that is true of all the data. To lower it,
//    call first, and wait until `DesiredRole::recorded` has fallen as far.
//
// As a replica
//  1. Before PSYNC, tell the primary this member's name, its `Election::run` and the term.
//  2. Call `acknowledge` at once after connecting, and for each applied batch once the AOF holds it
//     as `appendfsync` requires. Send REPLCONF ACK only if it returns true, and for that offset.
//  3. In a full sync, keep the old data, on disk too, until all of the snapshot has arrived. Then
//     ask `may_replace`. Once the old data is gone, the member holds less than it has reported, so
//     finish the load before taking any other role. If the load fails, stop the process and leave
//     no record of a clean shutdown, so that the next start is a recovery.
//
// As the primary
//  1. Stop applying, take a new replication id, and append the opening entry. That is Raft's no-op
//     entry, and carries the term. Follow it with `DesiredRole::identity`. Make a `CommitOffset`
//     with the offset of their end.
//  2. Call `appended` for every batch, the opening entry first, BEFORE any feed gets its bytes.
//     Otherwise a replica could hold more than this member reports, and an election would compare
//     logs by a position that is too low.
//  3. Accept a member's link only if it names this term. Cut the snapshot for a full sync after the
//     member has asked for it, so that the cut is not behind what that member holds.
//  4. For each batch, read its requests, then the clock, then `lease_end`. In that order, a valid
//     lease proves that no other primary was serving when the requests arrived. A primary without a
//     lease refuses writes, and in quorum mode reads, and it neither expires nor evicts. Outside
//     quorum mode, check the lease again before releasing the replies to a batch of writes.
//  5. In quorum mode hold every reply, to reads too, until `CommitOffset::committed` reaches it.
//  6. While `DesiredRole::pause` is set append nothing, not even a DEL or a PING, so that the
//     successor can catch up. Call `paused` once `appended` is up to date and no reply is held.
//  7. Call `roster_caught_up` whenever the CommitOffset names a later roster.
//
// A full sync loses nothing that was committed. Its cut follows the opening entry of an elected
// primary, so it holds all that earlier terms committed. Within one term, an old cut could take
// back what this member has acknowledged, so `may_replace` refuses a cut that is behind its log.
#pragma once

#include <cstdint>
#include <mutex>

#include "replication/election/desired_role.h"
#include "replication/election/election.h"
#include "replication/election/status.h"

namespace mayfly::election {

class Exchange {
 public:
  // `loaded.rank` must equal `Start::loaded`, and `loaded.progress_at` is the present time.
  explicit Exchange(const LocalState& loaded) : local_{loaded} {}

  // For the election's thread.

  // Steps the election, and puts the role that it chooses in force. Read `now` after the last
  // `Election::receive`, so that no promise is timed from before its heartbeat arrived.
  Output step(Election& election, SteadyTime now);
  void publish(GroupStatus status);

  // For the keyspace thread.

  DesiredRole desired_role() const;
  GroupStatus status() const;

  // When the lease ends. It is `kLongAgo` unless this member still leads `term`.
  SteadyTime lease_end(Term term) const;

  // Reports that a replica's log ends at `held`. Returns whether the primary of `link_term` may be
  // told so, which it may not once this member has stopped following that term.
  [[nodiscard]] bool acknowledge(Term link_term, LogPosition held);
  // Whether a snapshot that the primary of `link_term` cut at `cut` may replace the data.
  [[nodiscard]] bool may_replace(Term link_term, LogPosition cut) const;

  // Reports that a primary's log now ends at `end`.
  void appended(LogPosition end);
  // Reports that writes have stopped for the handover that `DesiredRole::pause` numbers.
  void paused(std::uint64_t pause);
  // Passes on `CommitOffset::caught_up_roster`.
  void roster_caught_up(RosterVersion roster);
  // Reports that the keyspace thread is not stalled.
  void progress(SteadyTime now);
  void set_stall_limit(Duration limit);
  void set_condition(const Condition& condition);

  // The furthest that the log has been reported to reach.
  LogPosition reported_end() const;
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
