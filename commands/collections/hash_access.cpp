// HGETDEL, HGETEX and HSETEX, which read or write fields and delete them or set their deadlines in
// one step.
#include <fmt/core.h>

#include <map>
#include <utility>
#include <vector>

#include "commands/collections/arguments.h"
#include "commands/collections/field_deadlines.h"
#include "commands/collections/groups.h"
#include "commands/command_table.h"
#include "common/numbers.h"

namespace mayfly::collections {
namespace {

enum class Verb : std::uint8_t { get, set };
enum class Only : std::uint8_t { always, if_missing, if_present };

struct Options {
  Args fields;  // With their values, for HSETEX.
  // PERSIST gives an unset deadline.
  std::optional<Deadline> deadline;
  bool keeps_deadlines = false;
  Only for_fields = Only::always;
  Only for_key = Only::always;
};

Only only_named(const Call& call, std::size_t i, std::string_view nx, std::string_view xx) {
  if (call.arg_is(i, nx)) return Only::if_missing;
  return call.arg_is(i, xx) ? Only::if_present : Only::always;
}

bool allows(Only only, bool present) {
  return only == Only::always || present == (only == Only::if_present);
}

// The count at `i`, and as many fields.
std::optional<Args> counted_fields(Call& call, std::size_t i, Verb verb) {
  if (i == call.argc()) return refuse(call, wrong_arity(call.command().name));
  const auto count = parse_integer(call.arg(i)).value_or(0);
  if (count < 1 || count > INT32_MAX) return refuse(call, "ERR invalid number of fields");
  const std::size_t words = static_cast<std::size_t>(count) * (verb == Verb::set ? 2 : 1);
  if (words >= call.argc() - i) return refuse(call, "ERR wrong number of arguments");
  return call.args().subspan(i + 1, words);
}

// The options come in any order, as in Redis 8. NX and XX, for the key, are Valkey's.
std::optional<Options> parse_options(Call& call, Verb verb) {
  const std::string_view timeless = verb == Verb::set ? "KEEPTTL" : "PERSIST";
  Options options;
  for (std::size_t i = 2; i < call.argc(); ++i) {
    const auto form = basic::time_form_named(call.arg(i));
    const Only for_fields = only_named(call, i, "fnx", "fxx");
    const Only for_key = only_named(call, i, "nx", "xx");
    if (call.arg_is(i, "fields")) {
      if (!options.fields.empty())
        return refuse(call, "ERR FIELDS keyword specified multiple times");
      const auto fields = counted_fields(call, ++i, verb);
      if (!fields) return std::nullopt;
      options.fields = *fields;
      i += fields->size();
    } else if (form || call.arg_is(i, timeless)) {
      if (options.deadline || options.keeps_deadlines) {
        return refuse(
            call, fmt::format("ERR Only one of EX, PX, EXAT, PXAT or {} arguments can be specified",
                              timeless));
      }
      if (form && ++i == call.argc()) return refuse(call, "ERR missing expire time");
      options.keeps_deadlines = !form && verb == Verb::set;
      if (options.keeps_deadlines) continue;
      options.deadline = form ? field_deadline_arg(call, i, *form) : Deadline{};
      if (!options.deadline) return std::nullopt;
    } else if (verb == Verb::set && for_fields != Only::always) {
      if (std::exchange(options.for_fields, for_fields) != Only::always) {
        return refuse(call, "ERR Only one of FXX or FNX arguments can be specified");
      }
    } else if (verb == Verb::set && for_key != Only::always && options.for_key == Only::always) {
      options.for_key = for_key;
    } else {
      return refuse(call, "ERR unknown argument: " + printable(call.arg(i)));
    }
  }
  if (options.fields.empty()) return refuse(call, "ERR missing FIELDS argument");
  return options;
}

void get_and_change(Call& call, Edit<Hash>& hash, Args fields, std::optional<Deadline> deadline) {
  DeadlineChange change{call, hash, deadline.value_or(Deadline{})};
  call.reply().array(fields.size());
  for (const auto name : fields) {
    const auto field = hash ? hash->view().find(name) : std::nullopt;
    field ? call.reply().bulk(field->value) : call.reply().null();
    if (field && deadline && (deadline->is_set() || field->deadline.is_set())) change.apply(name);
  }
  change.finish();
}

void hgetex(Call& call) {
  auto hash = call.db().edit<Hash>(call.arg(1));
  if (call.refuse_wrong_type(hash)) return;
  const auto options = parse_options(call, Verb::get);
  if (options) get_and_change(call, hash, options->fields, options->deadline);
}

void hgetdel(Call& call) {
  auto hash = call.db().edit<Hash>(call.arg(1));
  if (call.refuse_wrong_type(hash)) return;
  const auto fields = fields_args(call, 2);
  if (!fields) return;
  call.reply().array(fields->size());
  if (!hash) {
    for (std::size_t i = 0; i < fields->size(); ++i) call.reply().null();
    return;
  }
  std::vector<std::string_view> hdel{"HDEL", call.arg(1)};
  auto change = hash.change({EventClass::hash, "hdel"});
  for (const auto name : *fields) {
    const auto value = hash->view().get(name);
    // The reply comes first, because erasing the field invalidates the view of its value.
    value ? call.reply().bulk(*value) : call.reply().null();
    if (value && change->erase(name)) hdel.push_back(name);
  }
  if (hdel.size() > 2) call.log(hdel);
}

bool conditions_hold(const Options& options, Edit<Hash>& hash) {
  for (std::size_t i = 0; options.for_fields != Only::always && i < options.fields.size(); i += 2) {
    if (!allows(options.for_fields, hash->view().find(options.fields[i]).has_value())) return false;
  }
  return allows(options.for_key, !hash.created());
}

// HSETEX is logged as HSET and HPEXPIREAT, which a replica that is Redis 7.4 can follow.
void hsetex(Call& call) {
  const auto options = parse_options(call, Verb::set);
  if (!options) return;
  auto hash = call.db().edit_or_create<Hash>(call.arg(1));
  if (call.refuse_wrong_type(hash)) return;
  if (!conditions_hold(*options, hash)) return call.reply().integer(0);

  const Args pairs = options->fields;
  std::map<Deadline, std::vector<std::string_view>> kept;
  {
    auto change = hash.change({EventClass::hash, "hset"});
    change->expect(pairs.size() / 2);
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
      const auto old = options->keeps_deadlines ? hash->view().find(pairs[i]) : std::nullopt;
      const Deadline deadline = old ? old->deadline : Deadline{};
      change->set(pairs[i], pairs[i + 1], deadline);
      if (deadline.is_set()) kept[deadline].push_back(pairs[i]);
    }
  }
  std::vector<std::string_view> hset{"HSET", call.arg(1)};
  hset.insert(hset.end(), pairs.begin(), pairs.end());
  call.log(hset);
  for (const auto& [deadline, fields] : kept) log_field_deadline(call, deadline, fields);

  if (options->deadline) {
    DeadlineChange change{call, hash, *options->deadline};
    for (std::size_t i = 0; i < pairs.size(); i += 2) change.apply(pairs[i]);
    change.finish();
  }
  call.reply().integer(1);
}

constexpr std::string_view kFromRedis8 = "Not in Redis 7.4. It follows Redis 8.";

constexpr Command kRows[] = {
    {.name = "hgetdel",
     .run = hgetdel,
     .arity = -5,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsToTake,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Reads fields and removes them.",
     .differs = kFromRedis8},
    {.name = "hgetex",
     .run = hgetex,
     .arity = -5,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .syntax = "key [EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds|PERSIST] "
               "FIELDS numfields field [field ...]",
     .summary = "Reads fields, and sets or clears their deadlines.",
     .differs = kFromRedis8},
    {.name = "hsetex",
     .run = hsetex,
     .arity = -6,
     .flags = kWrite | kDenyOom | kFast,
     .keys = kOneKey,
     .syntax = "key [NX|XX] [FNX|FXX] "
               "[EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds|KEEPTTL] "
               "FIELDS numfields field value [field value ...]",
     .summary = "Writes fields with a deadline, perhaps only if none or all of them exist.",
     .differs = "Not in Redis 7.4. It follows Redis 8, and has Valkey's NX and XX for the key."},
};

}  // namespace

std::span<const Command> hash_access_commands() { return kRows; }

}  // namespace mayfly::collections
