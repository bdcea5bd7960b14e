// Setting, reading and clearing deadlines.
#include <algorithm>

#include "commands/basic/basic.h"
#include "commands/basic/deadlines.h"

namespace mayfly::basic {
namespace {

std::optional<Conditions> parse_conditions(Call& call) {
  Conditions given;
  for (std::size_t i = 3; i < call.argc(); ++i) {
    if (!given.add(call.arg(i))) {
      return refuse(call, "ERR Unsupported option " + printable(call.arg(i)));
    }
  }
  if (given.nx && (given.xx || given.gt || given.lt)) {
    return refuse(call, "ERR NX and XX, GT or LT options at the same time are not compatible");
  }
  if (given.gt && given.lt)
    return refuse(call, "ERR GT and LT options at the same time are not compatible");
  return given;
}

template <TimeForm kForm>
void expire(Call& call) {
  const auto conditions = parse_conditions(call);
  if (!conditions) return;
  const auto amount = call.integer_arg(2);
  if (!amount) return;
  const auto deadline = deadline_from(call, *amount, kForm);
  if (!deadline) return;
  const Entry* entry = call.db().find(call.arg(1));
  if (entry == nullptr || !conditions->allow(entry->deadline(), *deadline))
    return call.reply().integer(0);
  expire_at(call, call.arg(1), *entry, *deadline);
  call.reply().integer(1);
}

template <TimeForm kForm>
void ttl(Call& call) {
  const Entry* entry = call.db().peek(call.arg(1));
  if (entry == nullptr) return call.reply().integer(-2);
  if (!entry->deadline().is_set()) return call.reply().integer(-1);
  const std::int64_t origin = is_relative(kForm) ? unix_ms(call.now()) : 0;
  const std::int64_t ms = std::max(entry->deadline().ms(), origin) - origin;
  call.reply().integer(in_seconds(kForm) ? ms / 1000 + (ms % 1000 >= 500 ? 1 : 0) : ms);
}

void persist_key(Call& call) {
  const Entry* entry = call.db().find(call.arg(1));
  call.reply().integer(entry != nullptr && persist(call, call.arg(1), *entry) ? 1 : 0);
}

constexpr Command kWrites[] = {
    {.name = "expire",
     .run = expire<TimeForm::ex>,
     .arity = -3,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = "key seconds [NX|XX|GT|LT]",
     .summary = "Makes a key expire in some seconds."},
    {.name = "pexpire",
     .run = expire<TimeForm::px>,
     .arity = -3,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = "key milliseconds [NX|XX|GT|LT]",
     .summary = "Makes a key expire in some milliseconds."},
    {.name = "expireat",
     .run = expire<TimeForm::exat>,
     .arity = -3,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = "key unix-seconds [NX|XX|GT|LT]",
     .summary = "Makes a key expire at a Unix time in seconds."},
    {.name = "pexpireat",
     .run = expire<TimeForm::pxat>,
     .arity = -3,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = "key unix-milliseconds [NX|XX|GT|LT]",
     .summary = "Makes a key expire at a Unix time in milliseconds.",
     .differs = "The largest 64-bit time is kept as one millisecond less."},
    {.name = "persist",
     .run = persist_key,
     .arity = 2,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = "key",
     .summary = "Clears a key's deadline."},
};

constexpr Command kReads[] = {
    {.name = "ttl",
     .run = ttl<TimeForm::ex>,
     .arity = 2,
     .keys = kOneKey,
     .tips = {Tip::nondeterministic_output},
     .syntax = "key",
     .summary =
         "Returns the seconds that a key has left: -1 if it has no deadline, -2 if it is missing."},
    {.name = "pttl",
     .run = ttl<TimeForm::px>,
     .arity = 2,
     .keys = kOneKey,
     .tips = {Tip::nondeterministic_output},
     .syntax = "key",
     .summary = "Returns the milliseconds that a key has left."},
    {.name = "expiretime",
     .run = ttl<TimeForm::exat>,
     .arity = 2,
     .keys = kOneKey,
     .syntax = "key",
     .summary = "Returns a key's deadline as a Unix time in seconds."},
    {.name = "pexpiretime",
     .run = ttl<TimeForm::pxat>,
     .arity = 2,
     .keys = kOneKey,
     .syntax = "key",
     .summary = "Returns a key's deadline as a Unix time in milliseconds."},
};

}  // namespace

void add_expire_commands(CommandTable& table) {
  table.add("generic", kWrites, kWrite | kFast);
  table.add("generic", kReads, kReadOnly | kFast);
}

}  // namespace mayfly::basic
