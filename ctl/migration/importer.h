// Writes another server's snapshot and stream to a mayfly primary, under CLIENT IMPORT.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/resp/request_parser.h"
#include "ctl/migration/cutover.h"
#include "ctl/migration/source.h"

namespace mayfly::ctl {

// Sends commands in batches, and fails at the first that gets an error, even inside a transaction.
class CheckedPipeline {
 public:
  explicit CheckedPipeline(NodeConnection& node) : node_{node} {}

  Status send(Args command);
  // Waits for the replies that are outstanding.
  Status finish();

 private:
  NodeConnection& node_;
  std::vector<std::string> unanswered_;  // The commands' names.
  Status status_;
};

class Importer final : public Successor {
 public:
  enum class Memory : std::uint8_t { must_fit, may_overflow };

  Importer(NodeConnection& node, SourceStream& stream, Memory memory)
      : node_{node}, stream_{stream}, memory_{memory}, pipeline_{node} {}

  // From now on the node takes no other writes, and removes no key by itself.
  Status begin(std::string_view source);
  // Makes the snapshot all that the node holds. `metadata` is from an earlier reading of it.
  Status load(const SnapshotFile& snapshot, const RdbMetadata& metadata);
  // The offset must lie between transactions, as all do that the source reports.
  Status apply_until(std::int64_t offset);
  // Keeps both connections alive. Call it only between the calls above.
  Status attend();

  Result<bool> catch_up(std::int64_t offset, SteadyTime deadline) override;
  // Fails if the import has ended, or the data has outgrown the node.
  Result<NodeInfo> info() override;
  Status take_over(std::int64_t offset) override;

 private:
  Status apply_whole_commands();

  NodeConnection& node_;
  SourceStream& stream_;
  Memory memory_;
  CheckedPipeline pipeline_;
  ByteBuffer unparsed_;
  RequestParser parser_;
  std::int64_t replicas_needed_ = 0;
  SteadyTime next_look_{};
};

}  // namespace mayfly::ctl
