// Strings as numbers: INCR and its kin.
#include <cmath>

#include "commands/basic/basic.h"
#include "commands/long_double.h"
#include "common/numbers.h"
#include "store/types/string.h"

namespace mayfly::basic {
namespace {

void add(Call& call, std::int64_t amount) {
  auto string = call.db().edit_or_create<String>(call.arg(1));
  if (call.refuse_wrong_type(string)) return;
  const auto before = string.created() ? 0 : parse_integer(string->view());
  if (!before) return call.reply().error(kNotAnInteger);
  std::int64_t sum = 0;
  if (__builtin_add_overflow(*before, amount, &sum)) {
    return call.reply().error("ERR increment or decrement would overflow");
  }
  string.change(string_event("incrby"))->assign(NumberText{sum});
  call.reply().integer(sum);
}

void incr(Call& call) { add(call, 1); }

void decr(Call& call) { add(call, -1); }

void incrby(Call& call) {
  if (const auto amount = call.integer_arg(2)) add(call, *amount);
}

void decrby(Call& call) {
  const auto amount = call.integer_arg(2);
  if (!amount) return;
  if (*amount == INT64_MIN) return call.reply().error("ERR decrement would overflow");
  add(call, -*amount);
}

// The result is logged, since another machine's long double may round differently.
void incrbyfloat(Call& call) {
  const auto key = call.arg(1);
  auto string = call.db().edit_or_create<String>(key);
  if (call.refuse_wrong_type(string)) return;
  const auto before = string.created() ? 0 : parse_long_double(string->view());
  const auto amount = parse_long_double(call.arg(2));
  if (!before || !amount) return call.reply().error(kNotAFloat);
  const long double sum = *before + *amount;
  if (!std::isfinite(sum)) return call.reply().error("ERR increment would produce NaN or Infinity");
  const std::string text = long_double_text(sum);
  string.change(string_event("incrbyfloat"))->assign(text);
  call.log_as("SET", key, text, "KEEPTTL");
  call.reply().bulk(text);
}

constexpr Command kCommands[] = {
    {.name = "incr",
     .run = incr,
     .arity = 2,
     .keys = kOneKey,
     .syntax = "key",
     .summary = "Adds one to an integer; a missing key counts as 0."},
    {.name = "decr",
     .run = decr,
     .arity = 2,
     .keys = kOneKey,
     .syntax = "key",
     .summary = "Takes one from an integer."},
    {.name = "incrby",
     .run = incrby,
     .arity = 3,
     .keys = kOneKey,
     .syntax = "key increment",
     .summary = "Adds to an integer."},
    {.name = "decrby",
     .run = decrby,
     .arity = 3,
     .keys = kOneKey,
     .syntax = "key decrement",
     .summary = "Takes from an integer."},
    {.name = "incrbyfloat",
     .run = incrbyfloat,
     .arity = 3,
     .keys = kOneKey,
     .syntax = "key increment",
     .summary = "Adds to a decimal number."},
};

}  // namespace

void add_counter_commands(CommandTable& table) {
  table.add("string", kCommands, kWrite | kDenyOom | kFast);
}

}  // namespace mayfly::basic
