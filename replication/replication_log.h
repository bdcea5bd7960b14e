// The replication stream: its ids and offset, and the backlog of its latest bytes. The feeds to
// replicas and the AOF all read those same bytes, each through a Reader.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/random.h"
#include "common/replication_state.h"
#include "common/shared_bytes.h"

namespace mayfly {

struct ReplicationSettings;

class ReplicationLog {
 public:
  // A position that keeps the bytes from there on in the backlog, whatever its size.
  class Reader {
   public:
    // `position` must be within the backlog.
    Reader(ReplicationLog& repl_log, Offset position);
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader();

    Offset position() const { return position_; }
    std::size_t behind() const { return static_cast<std::size_t>(repl_log_.offset() - position_); }
    // Returns some of the next bytes. The view is empty only at the end of the stream.
    std::string_view peek() const;
    // The same by reference, and with no limit on their size. The stream must not be at its end.
    SharedBytes share() const;
    void advance(std::size_t count) { position_ = position_ + count; }

   private:
    ReplicationLog& repl_log_;
    Offset position_;
  };

  ReplicationLog(const ReplicationSettings& settings, Random& random);

  // A node that has never had a replica, a primary or an AOF keeps no stream.
  bool active() const { return active_; }
  void activate() { active_ = true; }

  const ReplicationState& state() const { return state_; }
  Offset offset() const { return state_.offset; }
  LogPosition end() const { return state_.position(); }
  Offset backlog_start() const { return start_; }
  std::size_t memory() const { return static_cast<std::size_t>(offset() - start_) + room_; }

  // Takes whole commands only, and whole transactions between one turn and the next. It calls
  // nobody: later in the turn, the AofWriter and each Feed fetch the new bytes through a Reader.
  void append(std::string_view bytes);
  // Keeps a large argument by reference. The bytes that frame it are appended before and after.
  void append(const SharedBytes& bytes);
  // These record the database that the appended bytes selected, and the term and the identity that
  // they announced.
  void set_db(DbIndex db) { state_.db = db; }
  void set_term(Term term) { state_.term = term; }
  void set_identity(Identity identity) { state_.identity = identity; }

  // Continues the stream under the given replication id, or a new one. As with Redis's replid2, the
  // old id stays valid up to the present offset.
  void branch(std::string id);
  void branch() { branch(new_id()); }
  // Starts again from `state`, with an empty backlog. There must be no Reader.
  void reset(ReplicationState state);
  // Takes a new id and drops the old ones, so that no other node will offer or ask to resume.
  void disown_history();
  // The history that the data came from. That is `state`, unless the history was disowned and
  // nothing has been appended since.
  const ReplicationState& origin() const;

  // Whether a replica that has history `id` up to `offset` can go on from the backlog.
  bool can_resume(std::string_view id, Offset offset) const;

  // Frees some of the blocks that are past `repl-backlog-size` and that no reader needs.
  void trim();

 private:
  static constexpr std::size_t kBlockSize = std::size_t{64} << 10;

  struct Block {
    Offset start;
    SharedBytes bytes;
  };

  const Block& block_at(Offset position) const;
  std::string new_id() { return random_.hex(40); }

  const ReplicationSettings& settings_;
  Random& random_;
  ReplicationState state_;
  std::optional<ReplicationState> disowned_;
  Offset start_{};  // Of the first block.
  std::deque<Block> blocks_;
  // The allocation that bytes are being copied into, and what is left of it. Several blocks have
  // parts of it, if shared ones came between them.
  SharedBytes tail_;
  std::size_t room_ = 0;
  std::size_t blocks_after_trim_ = 0;
  bool tail_is_last_ = false;  // Whether the last block ends where `tail_` does.
  std::vector<const Reader*> readers_;
  bool active_ = false;
};

}  // namespace mayfly
