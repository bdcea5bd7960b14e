// Reads ahead on a worker, so that the keyspace thread finds the bytes waiting.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/folder.h"
#include "common/result.h"
#include "common/worker.h"

namespace mayfly {

// Gives the next block, or an empty one at the end and ever after. It is called on the worker.
using BlockSource = std::function<Result<std::string>()>;

BlockSource blocks_of(std::shared_ptr<File> file);

class BlockReader {
 public:
  BlockReader(Worker& worker, BlockSource source);
  // The source is destroyed on the worker, since closing a file can wait for the disk.
  ~BlockReader();

  // Returns the next bytes, or an empty view if they have not arrived yet or there are none.
  std::string_view peek() const;
  void consume(std::size_t count);
  std::uint64_t consumed() const { return consumed_; }

  // Whether all has been consumed, up to the end or an error.
  bool ended() const { return source_ended_ && blocks_.empty(); }
  const Status& status() const { return status_; }

 private:
  void read_ahead();

  Worker& worker_;
  std::shared_ptr<BlockSource> source_;
  std::deque<std::string> blocks_;
  std::size_t used_of_first_ = 0;
  std::size_t requested_ = 0;
  std::uint64_t consumed_ = 0;
  bool source_ended_ = false;
  Status status_;
  Lifetime lifetime_;
};

}  // namespace mayfly
