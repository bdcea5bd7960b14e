// Sends records to a node as pipelined RESTORE commands.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ctl/client/connection.h"
#include "persistence/rdb/payload.h"

namespace mayfly::ctl {

// An error from `end` is the node's, and `finish` repeats it.
class KeySender final : public RecordSink {
 public:
  explicit KeySender(NodeConnection& node) : node_{node} {}

  void begin(const RecordHeader& header) override;
  void add(const Element& element) override { payload_.add(element); }
  Status end() override;
  // Waits for the replies that are outstanding.
  Status finish();

  std::uint64_t accepted() const { return accepted_; }

 private:
  NodeConnection& node_;
  PayloadWriter payload_;
  std::string key_;
  Deadline deadline_;
  AccessHistory history_;
  std::optional<DbIndex> db_;
  std::vector<std::string> unanswered_;
  std::uint64_t accepted_ = 0;
  Status status_;
};

}  // namespace mayfly::ctl
