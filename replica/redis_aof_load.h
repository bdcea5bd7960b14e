// Loads an AOF of Redis or Valkey into an empty keyspace, one TimeBudget at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "commands/caller.h"
#include "common/resp/request_parser.h"
#include "common/time_budget.h"
#include "persistence/block_reader.h"
#include "persistence/rdb/reader.h"
#include "persistence/redis_aof.h"
#include "store/loader.h"

namespace mayfly {

struct Services;

// It is like applying a stream, but the bytes have no offsets and are passed on to nobody. Expired
// keys are kept, since a later command may have saved them.
class RedisAofLoad {
 public:
  RedisAofLoad(const Services& services, Worker& worker, RedisAof aof);

  // Returns whether it has more work that it could do at once, without waiting for the disk.
  bool advance(TimeBudget& budget);

  bool ended() const { return !blocks_; }
  // An error names the file and the position.
  const Status& status() const { return status_; }
  // What was left out of the data, for the operator to hear of.
  const std::vector<std::string>& warnings() const { return warnings_; }
  std::uint64_t bytes_loaded() const { return earlier_bytes_ + position_; }

 private:
  void open_piece();
  Status take(std::string_view bytes);
  Status take_preamble(std::string_view& bytes);
  // Returns whether there was a whole command or annotation to take.
  Result<bool> take_command();
  Status run(Request request);
  Status close_piece();

  const Services& services_;
  Worker& worker_;
  RedisAof aof_;
  std::size_t piece_ = 0;
  std::uint64_t earlier_bytes_ = 0;
  std::optional<BlockReader> blocks_;
  std::optional<Loader> loader_;
  std::optional<RdbReader> preamble_;
  ByteBuffer input_;
  std::uint64_t position_ = 0;   // Of `input_`, in the piece.
  std::uint64_t whole_end_ = 0;  // Of the last command that was not inside a transaction.
  RequestParser parser_;
  std::vector<std::string_view> args_;
  ByteBuffer replies_;
  Caller caller_{replies_};
  bool ran_script_ = false;  // In the present command or transaction.
  std::uint64_t failed_scripts_ = 0;
  std::vector<std::string> warnings_;
  Status status_;
};

}  // namespace mayfly
