// Applies a stream, from a primary or from the AOF, and passes its bytes on unchanged.
#pragma once

#include <cstddef>
#include <string_view>

#include "commands/batch.h"
#include "commands/caller.h"
#include "common/result.h"
#include "common/time_budget.h"
#include "replication/digest_entry.h"

namespace mayfly {

struct Access;
struct Services;
class ReplicationLog;

// The stream's offset counts only complete, applied commands and transactions, so dropping an
// Applier loses nothing that a resync from that offset would not bring again.
class Applier {
 public:
  Applier(const Services& services, ReplicationLog& repl_log, DigestListener digest = {});

  void receive(std::string_view bytes);
  std::size_t unapplied() const { return input_.size(); }
  // Whether the input ends inside a command or a transaction. Ask once `advance` has no more to do.
  bool mid_unit() const { return !input_.empty() || caller_.transaction.has_value(); }

  // Returns whether it has more to apply. With `writes_wait` it applies nothing.
  bool advance(TimeBudget& budget, bool writes_wait = false);

  // Whether the last `advance` stopped with commands still to apply, and not for want of input.
  bool held_up() const { return held_up_; }

  // An error names the command that could not be applied, and its offset. Nothing is applied after
  // an error.
  const Status& status() const { return status_; }
  // Whether, after an error, the keyspace may differ from the stream at its offset.
  bool diverged() const { return diverged_; }

  // Whether the stream has asked for an acknowledgement since the last call.
  bool take_ack_request();

 private:
  struct StreamCaller final : Caller {
    explicit StreamCaller(Applier& owner) : Caller{owner.replies_}, applier{owner} {}
    SharedBytes share(std::string_view arg) override { return applier.share(arg); }

    Applier& applier;
  };

  // Gives the keyspace a large argument as part of its request, which the log then holds too.
  SharedBytes share(std::string_view arg);
  // Drops the first `count` bytes of `input`, which is what `input_` held.
  void consume(std::string_view input, std::size_t count);
  void apply(const Batch::Item& item, std::string_view bytes, const Access& access);
  void stop(Args args, std::string_view why);

  const Services& services_;
  ReplicationLog& repl_log_;
  DigestListener digest_;
  const Command* ping_;
  ByteBuffer input_;
  SharedBytes given_input_;     // What `input_` was, if a command of this batch has taken it.
  std::string_view request_;    // The one being applied.
  SharedBytes shared_request_;  // The same bytes, once `share` has given some away.
  ByteBuffer transaction_bytes_;
  ByteBuffer replies_;
  StreamCaller caller_{*this};
  RequestParser parser_;
  Batch batch_;
  Status status_;
  bool held_up_ = false;
  bool diverged_ = false;
  bool ack_requested_ = false;
};

}  // namespace mayfly
