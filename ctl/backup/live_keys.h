// Sinks that compare a snapshot's keys with those that a node has now.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ctl/client/connection.h"
#include "persistence/rdb/payload.h"

namespace mayfly::ctl {

// Pipelines one command for each record, whose reply says whether the node had that key.
class KeyPipeline : public RecordSink {
 public:
  explicit KeyPipeline(NodeConnection& node) : node_{node} {}

  // Waits for the replies that are outstanding, and repeats any error that `end` gave.
  Status finish();

  std::uint64_t present() const { return present_; }
  std::uint64_t missing() const { return missing_; }

 protected:
  void select(DbIndex db);
  // The command's first argument is the key.
  Status send(Args command);

 private:
  // Nothing if the reply is a refusal.
  virtual std::optional<bool> had_key(const ReplyValue& reply) const = 0;

  NodeConnection& node_;
  std::optional<DbIndex> db_;
  std::vector<std::string> unanswered_;
  std::uint64_t present_ = 0;
  std::uint64_t missing_ = 0;
  Status status_;
};

// Only asks.
class LiveKeyCounter final : public KeyPipeline {
 public:
  using KeyPipeline::KeyPipeline;

  void begin(const RecordHeader& header) override;
  void add(const Element& /*element*/) override {}
  Status end() override;

 private:
  std::optional<bool> had_key(const ReplyValue& reply) const override;

  std::string key_;
};

// Restores the keys that the node lacks. The node decides that as it runs each RESTORE, so a key
// that a client writes meanwhile is never overwritten.
class MissingKeySender final : public KeyPipeline {
 public:
  using KeyPipeline::KeyPipeline;

  void begin(const RecordHeader& header) override;
  void add(const Element& element) override { payload_.add(element); }
  Status end() override;

 private:
  std::optional<bool> had_key(const ReplyValue& reply) const override;

  PayloadWriter payload_;
  std::string key_;
  Deadline deadline_;
  AccessHistory history_;
};

}  // namespace mayfly::ctl
