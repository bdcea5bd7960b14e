#include "replica/applier.h"

#include <fmt/core.h>

#include <utility>

#include "commands/command_table.h"
#include "commands/executor.h"
#include "commands/renamed_request.h"
#include "replication/replication_log.h"
#include "replication/term_entry.h"
#include "store/keyspace.h"

namespace mayfly {

Applier::Applier(const Services& services, ReplicationLog& repl_log, DigestListener digest)
    : services_{services},
      repl_log_{repl_log},
      digest_{std::move(digest)},
      ping_{services.table.find("ping")} {
  caller_.db = repl_log.state().db;
  if (caller_.db >= services.keyspace.database_count()) {
    status_ = Error{fmt::format("the stream is in database {}, beyond `databases`", caller_.db)};
  }
}

bool Applier::advance(TimeBudget& budget, bool writes_wait) {
  held_up_ = true;
  while (status_ && !input_.empty()) {
    const auto input = input_.view();
    const auto stop = batch_.parse(parser_, input, services_.table, {});
    batch_.prefetch(services_.keyspace.database(caller_.db));
    const Access access{services_.clock.now(), ExpiredKeys::show};
    std::size_t used = 0;
    for (const auto& item : batch_.items()) {
      if ((item.command != nullptr && writes_wait) || !status_) {
        parser_.reset();
        input_.consume(used);
        return false;
      }
      apply(item, input.substr(used, item.size), access);
      used += item.size;
      budget.step();
    }
    input_.consume(used);
    if (stop == Batch::Stop::malformed && status_) {
      status_ = Error{fmt::format("the stream is malformed at offset {}: {}",
                                  number_of(repl_log_.offset()), parser_.error())};
    }
    if (stop != Batch::Stop::full) break;
    if (budget.over()) return true;
  }
  held_up_ = false;
  return false;
}

bool Applier::take_ack_request() { return std::exchange(ack_requested_, false); }

void Applier::apply(const Batch::Item& item, std::string_view bytes, const Access& access) {
  const Args args = item.request.args;
  if (item.command == ping_) {
    if (const auto term = term_opened_by(args)) repl_log_.set_term(*term);
    if (const auto identity = identity_named_by(args)) repl_log_.set_identity(*identity);
  } else if (item.command != nullptr && !item.command->has(kNeedsSession)) {
    services_.executor.execute(caller_, *item.command, item.request, access);
    if (caller_.reply.errors() > 0) {
      diverged_ = true;
      return stop(args, fmt::format("it replied {}", printable(replies_.view())));
    }
    replies_.clear();
  } else if (!args.empty() && equals_ignoring_case(args[0], "replconf")) {
    ack_requested_ = true;
  } else if (!args.empty()) {
    // Unlike mayfly, Redis replicates a command under the name that `rename-command` gave it.
    const RenamedRequest renamed{services_, args};
    const Command* command = item.command == nullptr ? renamed.resolve() : nullptr;
    if (command == nullptr) return stop(args, "mayfly has no such command");
    return apply({Request{renamed.args()}, command, item.size}, bytes, access);
  }

  // Bytes enter the log only after they are applied, and a transaction's only at its EXEC, so that
  // the log's offset never claims more than the keyspace holds.
  if (caller_.transaction) return transaction_bytes_.append(bytes);
  repl_log_.append(transaction_bytes_.view());
  transaction_bytes_.clear();
  repl_log_.append(bytes);
  repl_log_.set_db(caller_.db);
  if (item.command == ping_ && digest_) {
    if (const auto id = digest_asked_by(args)) digest_(*id);
  }
}

void Applier::stop(Args args, std::string_view why) {
  status_ = Error{fmt::format("cannot apply '{}' at offset {}: {}", printable(args[0]),
                              number_of(repl_log_.offset()), why)};
}

}  // namespace mayfly
