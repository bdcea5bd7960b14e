#include "commands/effects.h"

#include <utility>

#include "common/numbers.h"
#include "common/resp/reply.h"
#include "replication/replication_log.h"

namespace mayfly {

bool Effects::wanted() const { return recording_ && repl_log_.active(); }

inline bool Effects::begin_effect(DbIndex db) {
  if (!wanted()) return false;
  if (count_ == 0) db_ = repl_log_.state().db;
  if (std::exchange(db_, db) != db) {
    const NumberText number{db};
    const std::string_view select[] = {"SELECT", number};
    encode_request(select, pending_.copied());
  }
  if (count_++ == 0) leading_select_ = pending_.size();
  return true;
}

void Effects::add(DbIndex db, Request request) {
  if (!begin_effect(db)) return;
  if (request.encoded.empty()) return encode_request(request.args, pending_.copied());
  pending_.append(request.encoded);
}

// A request is encoded just as a reply of bulk strings is.
void Effects::add_sharing(DbIndex db, Args args, const SharedArgument& shared) {
  if (!begin_effect(db)) return;
  Reply out{pending_};
  out.array(args.size());
  for (const auto arg : args) {
    const bool is_shared = arg.data() == shared.start && arg.size() == shared.bytes.size();
    is_shared ? out.shared_bulk(shared.bytes) : out.bulk(arg);
  }
}

void Effects::add_removal(DbIndex db, Args removal) {
  add(db, {removal});
  if (count_ == 1) write();
}

void Effects::write() {
  if (count_ == 1) {
    write_pending();
  } else {
    // The first SELECT goes before MULTI, since it is not one of the effects.
    repl_log_.append(pending_.copied().view().substr(0, leading_select_));
    pending_.consume(leading_select_);
    repl_log_.append("*1\r\n$5\r\nMULTI\r\n");
    write_pending();
    repl_log_.append("*1\r\n$4\r\nEXEC\r\n");
  }
  repl_log_.set_db(db_);
  discard();
}

void Effects::write_pending() {
  if (pending_.shared_size() == 0) return repl_log_.append(pending_.copied().view());
  for (OutputPiece piece; pending_.gather({&piece, 1}) > 0; pending_.consume(piece.bytes.size())) {
    piece.shared != nullptr ? repl_log_.append(*piece.shared) : repl_log_.append(piece.bytes);
  }
}

}  // namespace mayfly
