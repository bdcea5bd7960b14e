// The hash commands.
#include <cmath>

#include "commands/collections/field_deadlines.h"
#include "commands/collections/groups.h"
#include "commands/collections/members.h"
#include "commands/long_double.h"
#include "common/numbers.h"
#include "store/types/hash.h"

namespace mayfly::collections {
namespace {

constexpr Event kHset{EventClass::hash, "hset"};
constexpr Element kZero{.value = "0"};

// Gives how many fields are new, or nothing if it replied with an error.
std::optional<std::size_t> set_fields(Call& call) {
  if (call.argc() % 2 != 0) {
    call.reply_wrong_arity();
    return std::nullopt;
  }
  auto hash = call.db().edit_or_create<Hash>(call.arg(1));
  if (call.refuse_wrong_type(hash)) return std::nullopt;
  auto change = hash.change(kHset);
  change->expect(call.argc() / 2 - 1);
  std::size_t added = 0;
  for (std::size_t i = 2; i < call.argc(); i += 2) {
    added += change->set(call.arg(i), call.arg(i + 1)) ? 1 : 0;
  }
  return added;
}

void hset(Call& call) {
  if (const auto added = set_fields(call)) call.reply().count(*added);
}

void hmset(Call& call) {
  if (set_fields(call)) call.reply().ok();
}

void hsetnx(Call& call) {
  auto hash = call.db().edit_or_create<Hash>(call.arg(1));
  if (call.refuse_wrong_type(hash)) return;
  if (hash->view().get(call.arg(2))) return call.reply().integer(0);
  hash.change(kHset)->set(call.arg(2), call.arg(3));
  call.reply().integer(1);
}

void hdel(Call& call) { remove_members<Hash>(call, {EventClass::hash, "hdel"}); }

void hincrby(Call& call) {
  const auto increment = call.integer_arg(3);
  if (!increment) return;
  auto hash = call.db().edit_or_create<Hash>(call.arg(1));
  if (call.refuse_wrong_type(hash)) return;
  const Element field = hash->view().find(call.arg(2)).value_or(kZero);
  const auto old = parse_integer(field.value);
  if (!old) return call.reply().error("ERR hash value is not an integer");
  std::int64_t sum = 0;
  if (__builtin_add_overflow(*old, *increment, &sum)) {
    return call.reply().error("ERR increment or decrement would overflow");
  }
  hash.change({EventClass::hash, "hincrby"})->set(call.arg(2), NumberText{sum}, field.deadline);
  call.reply().integer(sum);
}

void hincrbyfloat(Call& call) {
  const auto increment = parse_long_double(call.arg(3));
  if (!increment) return call.reply().error(kNotAFloat);
  if (std::isinf(*increment)) return call.reply().error("ERR value is NaN or Infinity");
  auto hash = call.db().edit_or_create<Hash>(call.arg(1));
  if (call.refuse_wrong_type(hash)) return;
  const Element field = hash->view().find(call.arg(2)).value_or(kZero);
  const auto old = parse_long_double(field.value);
  if (!old) return call.reply().error("ERR hash value is not a float");
  if (!std::isfinite(*old + *increment)) {
    return call.reply().error("ERR increment would produce NaN or Infinity");
  }
  const std::string sum = long_double_text(*old + *increment);
  hash.change({EventClass::hash, "hincrbyfloat"})->set(call.arg(2), sum, field.deadline);
  call.log_as("HSET", call.arg(1), call.arg(2), sum);
  if (field.deadline.is_set()) log_field_deadline(call, field.deadline, call.args().subspan(2, 1));
  call.reply().bulk(sum);
}

std::optional<std::string_view> value_of(const Found<Hash>& hash, std::string_view field) {
  return hash ? hash->get(field) : std::nullopt;
}

void reply_value(Reply& reply, std::optional<std::string_view> value) {
  value ? reply.bulk(*value) : reply.null();
}

void hget(Call& call) {
  const auto hash = call.db().read<Hash>(call.arg(1));
  if (call.refuse_wrong_type(hash)) return;
  reply_value(call.reply(), value_of(hash, call.arg(2)));
}

void hmget(Call& call) {
  const auto hash = call.db().read<Hash>(call.arg(1));
  if (call.refuse_wrong_type(hash)) return;
  call.reply().array(call.argc() - 2);
  for (const auto field : call.args().subspan(2)) reply_value(call.reply(), value_of(hash, field));
}

void hexists(Call& call) {
  const auto hash = call.db().read<Hash>(call.arg(1));
  if (call.refuse_wrong_type(hash)) return;
  call.reply().integer(value_of(hash, call.arg(2)) ? 1 : 0);
}

void hstrlen(Call& call) {
  const auto hash = call.db().read<Hash>(call.arg(1));
  if (call.refuse_wrong_type(hash)) return;
  call.reply().count(value_of(hash, call.arg(2)).value_or("").size());
}

void hgetall(Call& call) {
  const auto hash = call.db().read<Hash>(call.arg(1));
  if (call.refuse_wrong_type(hash)) return;
  if (!hash) return call.reply().map(0);
  call.reply().map(hash->size());
  hash->for_each([&](const Element& field) {
    call.reply().bulk(field.name);
    call.reply().bulk(field.value);
  });
}

template <std::string_view Element::* kPart>
void reply_each(Call& call) {
  const auto hash = call.db().read<Hash>(call.arg(1));
  if (call.refuse_wrong_type(hash)) return;
  if (!hash) return call.reply().array(0);
  call.reply().array(hash->size());
  hash->for_each([&](const Element& field) { call.reply().bulk(field.*kPart); });
}

constexpr Command kRows[] = {
    {.name = "hdel",
     .run = hdel,
     .arity = -3,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsToErase,
     .syntax = "key field [field ...]",
     .summary = "Removes fields, and counts those that were there."},
    {.name = "hexists",
     .run = hexists,
     .arity = 3,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .needs = kNeedsNoRights,
     .syntax = "key field",
     .summary = "Says whether a hash has a field."},
    {.name = "hget",
     .run = hget,
     .arity = 3,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .syntax = "key field",
     .summary = "Reads one field."},
    {.name = "hgetall",
     .run = hgetall,
     .arity = 2,
     .flags = kReadOnly,
     .keys = kOneKey,
     .tips = {Tip::nondeterministic_output_order},
     .syntax = "key",
     .summary = "Reads a whole hash."},
    {.name = "hincrby",
     .run = hincrby,
     .arity = 4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = kOneKey,
     .syntax = "key field increment",
     .summary = "Adds an integer to a field, which starts at 0."},
    {.name = "hincrbyfloat",
     .run = hincrbyfloat,
     .arity = 4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = kOneKey,
     .syntax = "key field increment",
     .summary = "Adds a decimal number to a field, which starts at 0."},
    {.name = "hkeys",
     .run = reply_each<&Element::name>,
     .arity = 2,
     .flags = kReadOnly,
     .keys = kOneKey,
     .tips = {Tip::nondeterministic_output_order},
     .syntax = "key",
     .summary = "Lists the names of a hash's fields."},
    {.name = "hlen",
     .run = reply_size<Hash>,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .needs = kNeedsNoRights,
     .syntax = "key",
     .summary = "Counts a hash's fields."},
    {.name = "hmget",
     .run = hmget,
     .arity = -3,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .syntax = "key field [field ...]",
     .summary = "Reads several fields, with a null for each that is missing."},
    {.name = "hmset",
     .run = hmset,
     .arity = -4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = "key field value [field value ...]",
     .summary = "The older form of HSET, which replies OK."},
    {.name = "hrandfield",
     .run = reply_random_members<Hash>,
     .arity = -2,
     .flags = kReadOnly,
     .keys = kOneKey,
     .tips = {Tip::nondeterministic_output},
     .syntax = "key [count [WITHVALUES]]",
     .summary = "Picks fields at random, with repeats if the count is negative.",
     .differs = kRepeatsAreLimited},
    {.name = "hscan",
     .run = reply_scan<Hash>,
     .arity = -3,
     .flags = kReadOnly,
     .keys = kOneKey,
     .tips = {Tip::nondeterministic_output},
     .syntax = "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
     .summary = "Reads a hash a few fields at a time."},
    {.name = "hset",
     .run = hset,
     .arity = -4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = "key field value [field value ...]",
     .summary = "Writes fields, and counts those that are new."},
    {.name = "hsetnx",
     .run = hsetnx,
     .arity = 4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = kOneKey,
     .needs = kNeedsToInsert,
     .syntax = "key field value",
     .summary = "Writes a field unless the hash has it."},
    {.name = "hstrlen",
     .run = hstrlen,
     .arity = 3,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .needs = kNeedsNoRights,
     .syntax = "key field",
     .summary = "Counts the bytes of a field's value."},
    {.name = "hvals",
     .run = reply_each<&Element::value>,
     .arity = 2,
     .flags = kReadOnly,
     .keys = kOneKey,
     .tips = {Tip::nondeterministic_output_order},
     .syntax = "key",
     .summary = "Lists the values of a hash's fields."},
};

}  // namespace

std::span<const Command> hash_commands() { return kRows; }

}  // namespace mayfly::collections
