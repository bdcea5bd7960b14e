// Reading strings, and changing parts of them.
#include <algorithm>

#include "commands/basic/basic.h"
#include "commands/basic/deadlines.h"
#include "commands/basic/range.h"
#include "commands/basic/string_values.h"
#include "common/copy_bytes.h"
#include "store/types/string.h"

namespace mayfly::basic {
namespace {

constexpr std::string_view kTooLong =
    "ERR string exceeds maximum allowed size (proto-max-bulk-len)";

void get(Call& call) {
  const auto found = call.db().read<String>(call.arg(1));
  if (found) return reply_with(call, *found);
  if (!call.refuse_wrong_type(found)) call.reply().null();
}

void mget(Call& call) {
  call.reply().array(call.argc() - 1);
  for (const auto key : call.args().subspan(1)) {
    const auto found = call.db().read<String>(key);
    found ? reply_with(call, *found) : call.reply().null();
  }
}

void getdel(Call& call) {
  const auto found = call.db().read<String>(call.arg(1));
  if (call.refuse_wrong_type(found)) return;
  if (!found) return call.reply().null();
  reply_with(call, *found);
  delete_key(call, call.arg(1));
}

void delifeq(Call& call) {
  const Found<String> found{call.db().find(call.arg(1))};
  if (call.refuse_wrong_type(found)) return;
  const bool equal = found && found->view() == call.arg(2);
  if (equal) delete_key(call, call.arg(1));
  call.reply().integer(equal ? 1 : 0);
}

void length(Call& call) {
  const auto found = call.db().read<String>(call.arg(1));
  if (!call.refuse_wrong_type(found)) call.reply().count(found ? found->view().size() : 0);
}

void getrange(Call& call) {
  const auto first = call.integer_arg(2);
  if (!first) return;
  const auto last = call.integer_arg(3);
  if (!last) return;
  const auto found = call.db().read<String>(call.arg(1));
  if (call.refuse_wrong_type(found)) return;
  if (!found || is_backward_from_end(*first, *last)) return call.reply().bulk("");
  const Range range = range_within(found->view().size(), *first, *last);
  const auto part = found->view().substr(range.begin, range.size());
  // A reply with a small part would keep all the rest alive, and have it copied if it is changed.
  if (!found->is_shared() || part.size() < found->size() / 2) return call.reply().bulk(part);
  call.reply().shared_bulk(found->shared().part(part));
}

void setrange(Call& call) {
  const auto offset = call.integer_arg(2);
  if (!offset) return;
  if (*offset < 0) return call.reply().error("ERR offset is out of range");
  const auto piece = call.arg(3);
  auto string = call.db().edit_or_create<String>(call.arg(1));
  if (call.refuse_wrong_type(string)) return;
  if (!piece.empty()) {
    const std::uint64_t end = static_cast<std::uint64_t>(*offset) + piece.size();
    if (end > longest_string(call)) return call.reply().error(kTooLong);
    auto change = string.change(string_event("setrange"));
    if (end > string->view().size()) change->pad_to(end);
    copy_bytes(piece, change->bytes(end - piece.size(), piece.size()).data() + *offset);
  }
  call.reply().count(string->view().size());
}

void append(Call& call) {
  const auto piece = call.arg(2);
  auto string = call.db().edit_or_create<String>(call.arg(1));
  if (call.refuse_wrong_type(string)) return;
  if (string->view().size() + piece.size() > longest_string(call))
    return call.reply().error(kTooLong);
  constexpr Event kAppend = string_event("append");
  string.created() ? string.change(kAppend)->assign(piece) : string.change(kAppend)->append(piece);
  call.reply().count(string->view().size());
}

constexpr Command kCommands[] = {
    {.name = "get",
     .run = get,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .syntax = "key",
     .summary = "Returns a key's string."},
    {.name = "mget",
     .run = mget,
     .arity = -2,
     .flags = kReadOnly | kFast,
     .keys = kAllKeys,
     .tips = {Tip::request_multi_shard},
     .syntax = "key [key ...]",
     .summary = "Returns several keys' strings, with a null for each that has none."},
    {.name = "getdel",
     .run = getdel,
     .arity = 2,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsToTake,
     .syntax = "key",
     .summary = "Returns a string and deletes its key."},
    {.name = "delifeq",
     .run = delifeq,
     .arity = 3,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsToTake,
     .syntax = "key value",
     .summary = "Deletes a key if it holds this string.",
     .differs = "From Valkey 9."},
    {.name = "strlen",
     .run = length,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .needs = kNeedsNoRights,
     .syntax = "key",
     .summary = "Returns a string's length in bytes."},
    {.name = "getrange",
     .run = getrange,
     .arity = 4,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key start end",
     .summary = "Returns part of a string."},
    {.name = "substr",
     .run = getrange,
     .arity = 4,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key start end",
     .summary = "The old name of GETRANGE."},
    {.name = "setrange",
     .run = setrange,
     .arity = 4,
     .flags = kWrite | kDenyOom,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = "key offset value",
     .summary = "Overwrites part of a string, padding it with zero bytes if it is too short."},
    {.name = "append",
     .run = append,
     .arity = 3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = kOneKey,
     .needs = kNeedsToInsert,
     .syntax = "key value",
     .summary = "Adds to the end of a string."},
};

}  // namespace

void add_string_commands(CommandTable& table) { table.add("string", kCommands); }

}  // namespace mayfly::basic
