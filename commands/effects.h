// Gathers what one command, transaction or script did, and writes it to the ReplicationLog as one
// unit.
#pragma once

#include <cstddef>

#include "common/output_queue.h"
#include "common/replication_state.h"
#include "common/resp/request.h"

namespace mayfly {

class ReplicationLog;

class Effects {
 public:
  explicit Effects(ReplicationLog& repl_log) : repl_log_{repl_log} {}

  // Only a primary's effects are recorded: a replica passes on its primary's bytes instead.
  void set_recording(bool recording) { recording_ = recording; }
  bool recording() const { return recording_; }
  // Whether `add` would keep an effect. A command may save itself the work of spelling one out.
  bool wanted() const;

  void add(DbIndex db, Request request);
  // The same, but the log refers to that argument's bytes, if the request has it.
  void add(DbIndex db, Request request, const SharedArgument& shared) {
    shared.bytes.empty() ? add(db, request) : add_sharing(db, request.args, shared);
  }
  // Adds the DEL or HDEL of what expired or was evicted. It joins a unit that has begun, or else is
  // written at once as a unit of its own.
  void add_removal(DbIndex db, Args removal);
  // Writes the unit. Several effects go inside MULTI and EXEC, so that a replica applies all or
  // none.
  void commit() {
    if (count_ > 0) write();
  }
  // Drops the unit that has begun.
  void discard() {
    pending_.consume(pending_.size());
    count_ = 0;
  }

 private:
  // Makes the stream ready for another effect. Returns false if none is being recorded.
  bool begin_effect(DbIndex db);
  void add_sharing(DbIndex db, Args args, const SharedArgument& shared);
  void write();
  void write_pending();

  ReplicationLog& repl_log_;
  OutputQueue pending_;
  std::size_t count_ = 0;
  std::size_t leading_select_ = 0;  // The bytes of a SELECT that comes before the first effect.
  DbIndex db_ = 0;
  bool recording_ = false;
};

}  // namespace mayfly
