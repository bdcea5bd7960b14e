// The replica's role. It follows a primary through broken links and full syncs, and removes no key
// unless the primary says so.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "common/connection.h"
#include "common/folder.h"
#include "common/time_budget.h"
#include "common/worker.h"
#include "replica/back_off.h"
#include "replica/handshake.h"
#include "replication/digest_entry.h"

namespace mayfly {

class Applier;
class Link;
struct Services;
class SnapshotDownload;
class SnapshotLoad;
class ReplicationLog;

// What a replica needs of the rest of its node.
class ReplicaHost {
 public:
  struct Acknowledgement {
    Offset applied;
    std::optional<Offset> synced;  // To an AOF.

    bool operator==(const Acknowledgement&) const = default;
  };

  virtual ~ReplicaHost() = default;

  // Whether a full sync whose snapshot was cut at `cut` may replace the data.
  virtual bool may_replace(Offset cut) = 0;
  // Saves any writes that the history `incoming` lacks. Ask again in each turn until it is true.
  virtual bool prepare_to_replace(const ReplicationState& incoming) = 0;
  // The data and its history are about to be replaced: all readers of the stream must go.
  virtual void history_ending() = 0;
  // The load has ended. The node has the primary's data and history, or none if the load failed.
  virtual void history_replaced() = 0;
  // The history goes on under another id.
  virtual void history_renamed() = 0;

  // Whether a snapshot or the AOF has fallen so far behind that applying should wait.
  virtual bool congested() const = 0;
  // What the primary may be told that this node holds, if anything.
  virtual std::optional<Acknowledgement> acknowledgement() = 0;
};

class Replica {
 public:
  enum class Stage : std::uint8_t { waiting, connecting, downloading, loading, streaming };

  struct Parts {
    const Services& services;
    ReplicationLog& repl_log;
    ReplicaHost& host;
    Dialer& dialer;
    Worker& worker;
    Folder& folder;
  };

  explicit Replica(const Parts& parts);
  // A Replica must not be destroyed while it is loading a snapshot.
  ~Replica();

  // Drops the present link, and follows `primary` if one is given. A snapshot that is already
  // loading goes on, since the old data is gone.
  void follow(std::optional<Address> primary, LinkPurpose purpose = {});
  // Closes the link, and returns whether there was one. The replica dials again after a back-off.
  bool drop_link(std::string_view why, Setback setback = Setback::broken_link);
  // Ends a back-off, for an operator who has removed its cause.
  void retry_now() { next_attempt_ = {}; }

  void listen_for_digests(DigestListener listener) { digest_listener_ = std::move(listener); }

  // Returns when it next wants a turn.
  SteadyTime advance(SteadyTime now);

  const std::optional<Address>& primary() const { return primary_; }
  Stage stage() const;
  // Whether the link at hand has got past its handshake.
  bool accepted() const;
  // Whether it is keeping away from a primary whose data it could not use.
  bool is_sparing_primary() const;
  // Why the last link ended. Empty from `follow` until one does, and while streaming.
  const std::string& last_failure() const { return last_failure_; }
  std::optional<SteadyTime> last_heard() const;
  // When a link that was streaming last ended, or nothing if none has.
  std::optional<SteadyTime> down_since() const { return down_since_; }
  // The snapshot's bytes that have been received or, while loading, loaded; and its total size.
  std::uint64_t sync_bytes_done() const;
  std::uint64_t sync_bytes_total() const { return snapshot_size_; }
  // What a snapshot that was received with no disk takes, until it is loaded.
  std::uint64_t sync_memory() const;
  // The bytes of snapshots and of the stream, over all links.
  std::uint64_t bytes_received() const { return bytes_received_; }

 private:
  void connect();
  // Each of the next four returns whether it has more work that it could do at once.
  bool serve_link(SteadyTime now);
  bool download();
  bool load(TimeBudget& budget);
  bool apply(TimeBudget& budget);
  // Drops a link whose data cannot be used, and tells the operator what to do.
  bool refuse(std::string_view why, std::string_view remedy);
  void start_load();
  void start_streaming();
  void acknowledge(SteadyTime now);

  Parts parts_;
  std::optional<Address> primary_;
  LinkPurpose purpose_;
  std::unique_ptr<Link> link_;
  std::unique_ptr<SnapshotDownload> download_;
  std::unique_ptr<SnapshotLoad> load_;
  std::unique_ptr<Applier> applier_;
  DigestListener digest_listener_;
  Handshake::Outcome loading_cut_{};
  std::uint64_t snapshot_size_ = 0;
  std::uint64_t loading_memory_ = 0;
  std::uint64_t bytes_received_ = 0;
  std::optional<ReplicaHost::Acknowledgement> acknowledged_;
  SteadyTime acknowledged_at_{};
  SteadyTime next_attempt_{};
  SteadyTime connected_at_{};
  BackOff back_off_;
  std::optional<SteadyTime> down_since_;
  std::string last_failure_;
  std::optional<Offset> stuck_at_;  // Where the stream has a command that cannot be applied.
};

}  // namespace mayfly
