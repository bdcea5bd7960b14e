// DUMP and RESTORE: one value in the snapshot's format.
#include <vector>

#include "commands/basic/basic.h"
#include "commands/basic/deadlines.h"
#include "common/check.h"
#include "common/numbers.h"
#include "persistence/rdb/payload.h"

namespace mayfly::basic {
namespace {

// Builds one record's value outside the database.
class DraftSink final : public RecordSink {
 public:
  explicit DraftSink(const DbView& db) : db_{db} {}

  void begin(const RecordHeader& header) override {
    draft_.emplace(heap_of(db_), header.key, header.type, header.deadline);
  }
  void add(const Element& element) override {
    if (outcome_ && !add_element(draft_->writer(), db_.rules(), element)) {
      outcome_ = Error{element.stream != nullptr ? "the consumer groups contradict themselves"
                                                 : "a member or field is repeated"};
    }
  }
  Status end() override { return outcome_; }

  Draft& draft() { return *draft_; }

 private:
  const DbView& db_;
  std::optional<Draft> draft_;
  Status outcome_;
};

struct RestoreOptions {
  bool replace = false;
  TimeForm form = TimeForm::px;
  std::optional<AccessHistory> history;
};

std::optional<RestoreOptions> parse_options(Call& call) {
  RestoreOptions options;
  AccessHistory history;
  for (std::size_t i = 4; i < call.argc(); ++i) {
    const bool has_value = i + 1 < call.argc();
    if (call.arg_is(i, "replace")) {
      options.replace = true;
    } else if (call.arg_is(i, "absttl")) {
      options.form = TimeForm::pxat;
    } else if (call.arg_is(i, "idletime") && has_value && !history.frequency) {
      const auto idle = call.integer_arg(++i);
      if (!idle) return std::nullopt;
      if (*idle < 0) return refuse(call, "ERR Invalid IDLETIME value, must be >= 0");
      history.idle_seconds = static_cast<std::uint64_t>(*idle);
    } else if (call.arg_is(i, "freq") && has_value && !history.idle_seconds) {
      const auto frequency = call.integer_arg(++i);
      if (!frequency) return std::nullopt;
      if (*frequency < 0 || *frequency > UINT8_MAX) {
        return refuse(call, "ERR Invalid FREQ value, must be >= 0 and <= 255");
      }
      history.frequency = static_cast<std::uint8_t>(*frequency);
    } else {
      return refuse(call, kSyntaxError);
    }
  }
  if (history.idle_seconds || history.frequency) options.history = history;
  return options;
}

// It is logged as RESTORE, which older versions have, even if it came as RESTORE-ASKING.
void log_restore(Call& call, Deadline deadline, TimeForm form) {
  const NumberText time{deadline.ms()};
  std::vector<std::string_view> args(call.args().begin(), call.args().end());
  if (!call.arg_is(0, "restore")) args[0] = "RESTORE";
  if (deadline.is_set() && is_relative(form)) {
    args[2] = time;
    args.emplace_back("ABSTTL");
  }
  call.log(args);
}

void restore(Call& call) {
  const auto key = call.arg(1);
  const auto options = parse_options(call);
  if (!options) return;
  if (!options->replace && call.db().find(key) != nullptr) {
    return call.reply().error("BUSYKEY Target key name already exists.");
  }
  const auto ttl = call.integer_arg(2);
  if (!ttl) return;
  if (*ttl < 0) return call.reply().error("ERR Invalid TTL value, must be >= 0");
  const auto deadline = *ttl == 0 ? Deadline{} : deadline_from(call, *ttl, options->form);
  if (!deadline) return;

  DraftSink sink{call.db()};
  const Status read = read_payload(call.arg(3), {.key = key, .deadline = *deadline}, sink);
  if (!read) return call.reply().error("ERR " + read.error().message);
  if (call.db().has_passed(*deadline)) {
    delete_key(call, key);
  } else {
    announce_if_replacing(call.db(), key);
    call.db().put(sink.draft(), generic_event("restore"), options->history);
    log_restore(call, *deadline, options->form);
  }
  call.reply().ok();
}

void dump(Call& call) {
  const Entry* entry = call.db().find(call.arg(1));
  if (entry == nullptr) return call.reply().null();
  PayloadWriter writer;
  const UnixTime hide_before = call.db().hide_before();
  const Status written = write_record(record_header(call.db().index(), *entry, hide_before), *entry,
                                      writer, hide_before);
  MAYFLY_CHECK(written);
  call.reply().bulk(writer.payload());
}

constexpr Command kCommands[] = {
    {.name = "dump",
     .run = dump,
     .arity = 2,
     .flags = kReadOnly,
     .keys = kOneKey,
     .tips = {Tip::nondeterministic_output},
     .syntax = "key",
     .summary = "Returns a value in the form that RESTORE takes.",
     .differs =
         "The bytes are RDB version 9 with plain encodings, which every Redis since 5 restores. "
         "A hash with field TTLs is version 12, for Redis 7.4 and later. "
         "A stream is version 11, for Redis 7.2 and later and Valkey, or 14, for Redis 8.8, "
         "while it holds what XNACK, XCFGSET or XADD IDMP left."},
    {.name = "restore",
     .run = restore,
     .arity = -4,
     .flags = kWrite | kDenyOom | kDangerous,
     .keys = kOneKey,
     .needs = kNeedsToOverwrite,
     .syntax = "key ttl payload [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]",
     .summary = "Makes a key from what DUMP returned, here or in Redis or Valkey.",
     .differs = "Always checks the whole payload, and says what is wrong with it and where. "
                "A TTL that overflows is refused."},
    {.name = "restore-asking",
     .run = restore,
     .arity = -4,
     .flags = kWrite | kDenyOom | kDangerous,
     .keys = kOneKey,
     .needs = kNeedsToOverwrite,
     .syntax = "key ttl payload [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]",
     .summary = "RESTORE, as the nodes of a Redis Cluster send it."},
};

}  // namespace

void add_dump_commands(CommandTable& table) { table.add("generic", kCommands); }

}  // namespace mayfly::basic
