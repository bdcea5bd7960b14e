// Sinks that send a snapshot's keys to a node, or ask whether it has them, in pipelined commands.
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
  Status fail(const Error& error);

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

class KeySender final : public KeyPipeline {
 public:
  // The node decides that a key exists as it runs each RESTORE, so `keep` spares one that a client
  // writes meanwhile too.
  enum class LiveKeys : std::uint8_t { overwrite, keep };

  explicit KeySender(NodeConnection& node, LiveKeys live = LiveKeys::overwrite)
      : KeyPipeline{node}, live_{live} {}

  std::uint64_t accepted() const { return missing(); }

  void begin(const RecordHeader& header) override;
  void add(const Element& element) override { payload_.add(element); }
  Status end() override;

 private:
  std::optional<bool> had_key(const ReplyValue& reply) const override;

  LiveKeys live_;
  PayloadWriter payload_;
  std::string key_;
  Deadline deadline_;
  AccessHistory history_;
};

}  // namespace mayfly::ctl
