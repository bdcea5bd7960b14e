#include "commands/basic/comparison.h"

#include <fmt/core.h>

#include "commands/basic/basic.h"
#include "commands/basic/deadlines.h"
#include "commands/basic/source.h"
#include "common/hash.h"
#include "store/types/string.h"

namespace mayfly::basic {
namespace {

constexpr std::size_t kDigestLength = 16;

// Redis's digest is XXH3 with no seed.
std::string digest_of(std::string_view value) {
  return fmt::format("{:016x}", hash_bytes(value, 0));
}

void digest(Call& call) {
  const auto found = call.db().read<String>(call.arg(1));
  if (call.refuse_wrong_type(found)) return;
  found ? call.reply().bulk(digest_of(found->view())) : call.reply().null();
}

std::optional<bool> may_delete(Call& call, const Found<String>& found) {
  if (call.argc() == 2) return true;
  if (!found) return refuse(call, "ERR Key should be of string type if conditions are specified");
  const auto comparison = comparison_named(call.arg(2));
  if (!comparison) return refuse(call, "ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
  return compare(call, *comparison, found->view(), call.arg(3));
}

void delex(Call& call) {
  if (call.argc() != 2 && call.argc() != 4) return call.reply_wrong_arity();
  const Entry* entry =
      call.argc() == 2 ? call.db().peek(call.arg(1)) : read_source(call.db(), call.arg(1));
  const auto deletes = entry != nullptr ? may_delete(call, Found<String>{entry}) : false;
  if (!deletes) return;
  if (*deletes) delete_key(call, call.arg(1));
  call.reply().integer(*deletes ? 1 : 0);
}

KeyNeeds delex_needs(Args args) { return args.size() == 2 ? kNeedsToRemove : kNeedsToErase; }

constexpr Command kCommands[] = {
    {.name = "delex",
     .run = delex,
     .arity = -2,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsToErase,
     .needs_for = delex_needs,
     .syntax = "key [IFEQ old|IFNE old|IFDEQ digest|IFDNE digest]",
     .summary = "Deletes a key, or a string whose value or digest meets a condition.",
     .differs = "From Redis 8."},
    {.name = "digest",
     .run = digest,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .syntax = "key",
     .summary = "Gives a hash of a string, for the conditions of SET and DELEX.",
     .differs = "From Redis 8."},
};

}  // namespace

std::optional<Comparison> comparison_named(std::string_view word) {
  if (equals_ignoring_case(word, "ifeq")) return Comparison::equal;
  if (equals_ignoring_case(word, "ifne")) return Comparison::unequal;
  if (equals_ignoring_case(word, "ifdeq")) return Comparison::same_digest;
  if (equals_ignoring_case(word, "ifdne")) return Comparison::other_digest;
  return std::nullopt;
}

std::optional<bool> compare(Call& call, Comparison comparison, std::string_view value,
                            std::string_view operand) {
  const bool by_value = comparison == Comparison::equal || comparison == Comparison::unequal;
  if (!by_value && operand.size() != kDigestLength) {
    return refuse(call, "ERR must be exactly 16 hexadecimal characters");
  }
  const bool same = by_value ? value == operand : equals_ignoring_case(digest_of(value), operand);
  return same != holds_for_nothing(comparison);
}

void add_comparison_commands(CommandTable& table) { table.add("string", kCommands); }

}  // namespace mayfly::basic
