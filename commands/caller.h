// Whoever sends commands, be it a client or the stream, with the state that lasts between them.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "commands/command.h"
#include "commands/watches.h"
#include "common/resp/reply.h"
#include "store/record.h"

namespace mayfly {

// What has been queued since MULTI.
struct Transaction {
  struct Step {
    const Command* command;
    StoredRequest request;
  };

  std::vector<Step> steps;
  CommandFlags any_flags = 0;
  CommandFlags all_flags = ~CommandFlags{0};
  std::size_t memory = 0;
  bool doomed = false;  // A command was refused, so EXEC will be.
};

class Caller {
 public:
  explicit Caller(ByteBuffer& output) : reply{output} {}
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  virtual ~Caller() = default;

  // See Call::block. Only a client can.
  virtual bool block(Request /*request*/, Args /*keys*/, ValueType /*type*/,
                     Milliseconds /*timeout*/) {
    return false;
  }
  virtual bool subscribed() const { return false; }

  Reply reply;
  DbIndex db = 0;
  std::optional<Transaction> transaction;
  WatchList watching;
};

}  // namespace mayfly
