// One running snapshot, from the keyspace through the RDB codec to its target.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "common/byte_buffer.h"
#include "persistence/block_writer.h"
#include "persistence/rdb/writer.h"
#include "store/snapshot.h"

namespace mayfly {

// The cut is its construction.
class SnapshotJob final : private SnapshotSink {
 public:
  SnapshotJob(Keyspace& keyspace, Worker& worker, std::unique_ptr<BlockTarget> target,
              const RdbMetadata& metadata, std::optional<UnixTime> skip_due_at);

  // Returns whether it could use another slice at once, as opposed to waiting for the disk.
  bool advance(TimeBudget& budget, bool target_has_room = true);

  // Whether so much is waiting for the disk that writers should wait too.
  bool congested() const { return memory() > kMaxQueued; }
  std::size_t memory() const { return out_.queued() + whole_bytes_.size() + sliced_bytes_.size(); }

  bool ended() const { return out_.ended(); }
  const Status& status() const { return out_.status(); }

 private:
  static constexpr std::size_t kMaxQueued = std::size_t{8} << 20;

  // Notes when a sliced record is open, since whole ones must then be held back.
  class SlicedLane final : public RecordSink {
   public:
    explicit SlicedLane(SnapshotJob& job) : job_{job}, writer_{job.sliced_bytes_} {}
    void begin(const RecordHeader& header) override;
    void add(const Element& element) override { writer_.add(element); }
    Status end() override;
    bool open() const { return open_; }

   private:
    SnapshotJob& job_;
    RdbWriter writer_;
    bool open_ = false;
  };

  RecordSink& whole() override { return whole_; }
  RecordSink& sliced() override { return sliced_; }
  void hand_over(ByteBuffer& bytes);

  BlockWriter out_;
  ByteBuffer whole_bytes_;
  ByteBuffer sliced_bytes_;
  RdbWriter whole_{whole_bytes_};
  SlicedLane sliced_{*this};
  std::optional<Snapshot> snapshot_;
};

}  // namespace mayfly
