// Setting, reading and clearing the deadlines of a hash's fields.
#include "commands/collections/field_deadlines.h"
#include "commands/collections/groups.h"

namespace mayfly::collections {
namespace {

using basic::TimeForm;

// What each field's place in a reply says.
constexpr std::int64_t kNoSuchField = -2;
constexpr std::int64_t kNoDeadline = -1;
constexpr std::int64_t kUnchanged = 0;
constexpr std::int64_t kChanged = 1;
constexpr std::int64_t kDeleted = 2;

template <TimeForm kForm>
void hexpire(Call& call) {
  auto hash = call.db().edit<Hash>(call.arg(1));
  if (call.refuse_wrong_type(hash)) return;
  const auto deadline = field_deadline_arg(call, 2, kForm);
  if (!deadline) return;
  basic::Conditions condition;
  const auto fields = fields_args(call, condition.add(call.arg(3)) ? 4 : 3,
                                  "ERR Parameter `numFields` should be greater than 0");
  if (!fields) return;
  DeadlineChange change{call, hash, *deadline};
  change.expect_deadlines();
  call.reply().array(fields->size());
  for (const auto name : *fields) {
    const auto field = hash ? hash->view().find(name) : std::nullopt;
    if (field && condition.allow(field->deadline, *deadline)) {
      change.apply(name);
      call.reply().integer(change.deletes() ? kDeleted : kChanged);
    } else {
      call.reply().integer(field ? kUnchanged : kNoSuchField);
    }
  }
  change.finish();
}

void hpersist(Call& call) {
  auto hash = call.db().edit<Hash>(call.arg(1));
  if (call.refuse_wrong_type(hash)) return;
  const auto fields = fields_args(call, 2);
  if (!fields) return;
  DeadlineChange change{call, hash, Deadline{}};
  call.reply().array(fields->size());
  for (const auto name : *fields) {
    const auto field = hash ? hash->view().find(name) : std::nullopt;
    if (field && field->deadline.is_set()) {
      change.apply(name);
      call.reply().integer(kChanged);
    } else {
      call.reply().integer(field ? kNoDeadline : kNoSuchField);
    }
  }
  change.finish();
}

// Seconds are rounded up here, though TTL rounds them to the nearest.
template <TimeForm kForm>
void httl(Call& call) {
  const auto hash = call.db().read<Hash>(call.arg(1));
  if (call.refuse_wrong_type(hash)) return;
  const auto fields = fields_args(call, 2);
  if (!fields) return;
  call.reply().array(fields->size());
  for (const auto name : *fields) {
    const auto field = hash ? hash->find(name) : std::nullopt;
    if (field && field->deadline.is_set()) {
      const std::int64_t ms = field->deadline.ms() - (is_relative(kForm) ? unix_ms(call.now()) : 0);
      call.reply().integer(in_seconds(kForm) ? (ms + 999) / 1000 : ms);
    } else {
      call.reply().integer(field ? kNoDeadline : kNoSuchField);
    }
  }
}

constexpr CommandFlags kSets = kWrite | kDenyOom | kFast;
constexpr std::string_view kKeyAndFields = "key FIELDS numfields field [field ...]";

constexpr Command kRows[] = {
    {.name = "hexpire",
     .run = hexpire<TimeForm::ex>,
     .arity = -6,
     .flags = kSets,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = "key seconds [NX|XX|GT|LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire in some seconds.",
     .differs = "An expired field is hidden from every command at once, on replicas too. Redis "
                "counts it in HLEN, and its hash in EXISTS, until it is reaped."},
    {.name = "hpexpire",
     .run = hexpire<TimeForm::px>,
     .arity = -6,
     .flags = kSets,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = "key milliseconds [NX|XX|GT|LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire in some milliseconds."},
    {.name = "hexpireat",
     .run = hexpire<TimeForm::exat>,
     .arity = -6,
     .flags = kSets,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = "key unix-seconds [NX|XX|GT|LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire at a Unix time in seconds."},
    {.name = "hpexpireat",
     .run = hexpire<TimeForm::pxat>,
     .arity = -6,
     .flags = kSets,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = "key unix-milliseconds [NX|XX|GT|LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire at a Unix time in milliseconds."},
    {.name = "hpersist",
     .run = hpersist,
     .arity = -5,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = kKeyAndFields,
     .summary = "Clears the deadlines of fields."},
    {.name = "httl",
     .run = httl<TimeForm::ex>,
     .arity = -5,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .syntax = kKeyAndFields,
     .summary = "Returns the seconds that each field has left: -1 if it has no deadline, -2 if it "
                "is missing."},
    {.name = "hpttl",
     .run = httl<TimeForm::px>,
     .arity = -5,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .syntax = kKeyAndFields,
     .summary = "Returns the milliseconds that each field has left."},
    {.name = "hexpiretime",
     .run = httl<TimeForm::exat>,
     .arity = -5,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .syntax = kKeyAndFields,
     .summary = "Returns each field's deadline as a Unix time in seconds."},
    {.name = "hpexpiretime",
     .run = httl<TimeForm::pxat>,
     .arity = -5,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .syntax = kKeyAndFields,
     .summary = "Returns each field's deadline as a Unix time in milliseconds."},
};

}  // namespace

std::span<const Command> hash_expiry_commands() { return kRows; }

}  // namespace mayfly::collections
