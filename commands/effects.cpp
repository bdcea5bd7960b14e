#include "commands/effects.h"

#include <utility>

#include "common/numbers.h"
#include "replication/replication_log.h"

namespace mayfly {

bool Effects::wanted() const { return recording_ && repl_log_.active(); }

void Effects::add(DbIndex db, Request request) {
  if (!wanted()) return;
  if (count_ == 0) db_ = repl_log_.state().db;
  if (std::exchange(db_, db) != db) {
    const NumberText number{db};
    const std::string_view select[] = {"SELECT", number};
    encode_request(select, pending_);
  }
  if (count_++ == 0) leading_select_ = pending_.size();
  if (request.encoded.empty()) return encode_request(request.args, pending_);
  pending_.append(request.encoded);
}

void Effects::add_removal(DbIndex db, Args removal) {
  add(db, {removal});
  if (count_ == 1) write();
}

void Effects::write() {
  if (count_ == 1) {
    repl_log_.append(pending_.view());
  } else {
    // The first SELECT goes before MULTI, since it is not one of the effects.
    repl_log_.append(pending_.view().substr(0, leading_select_));
    repl_log_.append("*1\r\n$5\r\nMULTI\r\n");
    repl_log_.append(pending_.view().substr(leading_select_));
    repl_log_.append("*1\r\n$4\r\nEXEC\r\n");
  }
  repl_log_.set_db(db_);
  discard();
}

}  // namespace mayfly
