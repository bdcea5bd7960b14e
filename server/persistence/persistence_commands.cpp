// SAVE, BGSAVE, LASTSAVE and BGREWRITEAOF.

#include "commands/command_table.h"
#include "server/admin/families.h"
#include "server/clients/session.h"
#include "server/node.h"
#include "server/persistence/storage.h"
#include "server/roles/roles.h"

namespace mayfly {
namespace {

constexpr std::string_view kAlreadySaving = "ERR Background save already in progress";

Storage& storage_of(Call& call) { return Session::of(call).node().part<Storage>(); }

void save(Call& call) {
  Dumps& dumps = storage_of(call).dumps();
  if (dumps.saving()) return call.reply().error(kAlreadySaving);
  if (!Session::of(call).node().roles().may_cut()) {
    return call.reply().error("LOADING Redis is loading the dataset in memory");
  }
  const Status saved = dumps.save();
  saved ? call.reply().ok() : call.reply().error("ERR " + saved.error().message);
}

void bgsave(Call& call) {
  const bool schedule = call.argc() == 2 && call.arg_is(1, "schedule");
  if (call.argc() > 1 && !schedule) return call.reply().error(kSyntaxError);
  Dumps& dumps = storage_of(call).dumps();
  if (dumps.saving()) return call.reply().error(kAlreadySaving);
  const bool queued = schedule && !Session::of(call).node().snapshots().idle();
  dumps.save_in_background();
  call.reply().status(queued ? "Background saving scheduled" : "Background saving started");
}

void lastsave(Call& call) {
  call.reply().integer(unix_ms(storage_of(call).dumps().last_save()) / 1000);
}

void bgrewriteaof(Call& call) {
  switch (storage_of(call).aof().rewrite()) {
    case Aof::Asked::started:
      return call.reply().status("Background append only file rewriting started");
    case Aof::Asked::scheduled:
      return call.reply().status("Background append only file rewriting scheduled");
    case Aof::Asked::already_running:
      return call.reply().error("ERR Background append only file rewriting already in progress");
  }
}

constexpr Command kCommands[] = {
    {.name = "save",
     .run = save,
     .arity = 1,
     .flags = kAdmin | kNoScript | kNoMulti,
     .summary = "Saves a snapshot, and serves nobody meanwhile.",
     .differs = "An error names its cause."},
    {.name = "bgsave",
     .run = bgsave,
     .flags = kAdmin | kNoScript,
     .syntax = "[SCHEDULE]",
     .summary = "Saves a snapshot while the node goes on serving.",
     .differs =
         "There is no fork. During an AOF rewrite it waits its turn, even without SCHEDULE."},
    {.name = "lastsave",
     .run = lastsave,
     .arity = 1,
     .flags = kLoading | kStale | kFast | kDangerous,
     .categories = acl_category("admin"),
     .tips = {Tip::nondeterministic_output},
     .summary = "Gives the Unix time of the last successful save."},
    {.name = "bgrewriteaof",
     .run = bgrewriteaof,
     .arity = 1,
     .flags = kAdmin | kNoScript,
     .summary = "Replaces the AOF with a snapshot and the writes that follow it."},
};

}  // namespace

void add_persistence_commands(CommandTable& table) {
  table.add("server", kCommands, kNeedsSession);
}

}  // namespace mayfly
