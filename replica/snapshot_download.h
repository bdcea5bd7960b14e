// Receives a primary's snapshot into a scratch file or into memory, checking all of it on the way.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "common/byte_buffer.h"
#include "common/replication_state.h"
#include "persistence/block_writer.h"

namespace mayfly {

class Keyspace;

class SnapshotDownload {
 public:
  // `header` is the line before the snapshot, without its `$`: a size, or EOF: and the 40 bytes
  // that will follow the snapshot as its delimiter.
  static Result<std::unique_ptr<SnapshotDownload>> start(std::string_view header, Worker& worker,
                                                         Folder& folder, const Keyspace& keyspace);

  // Consumes the part of `input` that is known to belong to the snapshot.
  void take(ByteBuffer& input);
  bool wants_input() const;
  bool received_all() const { return received_all_; }
  std::uint64_t bytes_received() const { return received_; }
  // What it holds for want of a file, and what waits to be written.
  std::uint64_t memory() const { return *in_memory_ ? received_ : out_.queued(); }

  // Once it has ended without an error, the file is complete, and all of it can be loaded.
  bool ended() const { return out_.ended(); }
  const Status& status() const { return out_.status(); }
  std::shared_ptr<File> file() const { return *file_; }
  // Where the snapshot says that it was cut.
  const std::optional<ReplicationState>& stream() const { return *stream_; }

 private:
  SnapshotDownload(Worker& worker, Folder* folder, DbIndex databases);

  std::shared_ptr<std::shared_ptr<File>> file_ = std::make_shared<std::shared_ptr<File>>();
  std::shared_ptr<std::optional<ReplicationState>> stream_ =
      std::make_shared<std::optional<ReplicationState>>();
  std::shared_ptr<std::atomic<bool>> in_memory_ = std::make_shared<std::atomic<bool>>();
  BlockWriter out_;
  std::string delimiter_;  // Empty if the header gave a size.
  std::uint64_t size_ = 0;
  std::uint64_t received_ = 0;
  bool received_all_ = false;
};

}  // namespace mayfly
