// What a node sends one replica: perhaps a snapshot, and then the stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/address.h"
#include "common/byte_buffer.h"
#include "common/clock.h"
#include "persistence/block_reader.h"
#include "replication/replication_log.h"

namespace mayfly {

// What a replica says of itself with REPLCONF before it asks to sync.
struct ReplicaHello {
  Address address;             // Where its own clients reach it.
  bool snapshot_only = false;  // It wants a file that stands alone, and no stream.
  bool speaks_psync = true;    // False for SYNC, which has no ids and no acknowledgements.
  std::string member;          // Its name in the failover group, if it is in one,
  std::uint64_t run = 0;       // which run of its process this is,
  Term term{};                 // and the term for which it made this link.
};

class Feed {
 public:
  enum class Stage : std::uint8_t { awaiting_cut, awaiting_snapshot, sending_snapshot, streaming };

  Feed(ReplicaHello hello, SteadyTime now) : hello_{std::move(hello)}, heard_{now}, since_{now} {}

  const ReplicaHello& hello() const { return hello_; }
  Stage stage() const { return stage_; }
  SteadyTime since() const { return since_; }

  // Either `resume`, or else `cut` and then `send`.
  void resume(ReplicationLog& repl_log, Offset from);
  void cut(ReplicationLog& repl_log);
  void send(Worker& worker, std::shared_ptr<File> snapshot, std::uint64_t size);
  // Tells a replica that is waiting for its snapshot that the link is alive.
  void keep_alive();

  std::string_view output();
  void sent(std::size_t count, SteadyTime now);
  // The bytes of the stream that are kept for it.
  std::size_t backlog() const { return reader_ ? reader_->behind() : 0; }

  void acknowledge(Offset applied, std::optional<Offset> synced);
  // Nothing until it has loaded its snapshot and said so.
  std::optional<Offset> applied() const { return applied_; }
  std::optional<Offset> synced() const { return synced_; }
  void hear(SteadyTime now) { heard_ = now; }
  SteadyTime heard() const { return heard_; }

  // Once it has ended, it sends nothing, and its connection should be closed.
  void end(std::string why);
  const std::optional<std::string>& ended() const { return ended_; }

 private:
  ReplicaHello hello_;
  Stage stage_ = Stage::awaiting_cut;
  ByteBuffer lines_;  // These go first.
  std::optional<BlockReader> snapshot_;
  std::optional<ReplicationLog::Reader> reader_;
  std::optional<Offset> applied_;
  std::optional<Offset> synced_;
  SteadyTime heard_;
  SteadyTime since_;
  std::optional<std::string> ended_;
};

}  // namespace mayfly
