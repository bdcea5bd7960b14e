// Unions, intersections and differences of sets.
#include <algorithm>
#include <vector>

#include "commands/collections/arguments.h"
#include "commands/collections/groups.h"
#include "store/types/set.h"

namespace mayfly::collections {
namespace {

// A missing key is an empty set.
using Sets = std::vector<Found<Set>>;
using Operation = void(Sets& sets, Set::Editor& result);

std::optional<Sets> read_sets(Call& call, Args keys) {
  Sets sets;
  sets.reserve(keys.size());
  for (const auto key : keys) {
    if (call.refuse_wrong_type(sets.emplace_back(call.db().read<Set>(key)))) return std::nullopt;
  }
  return sets;
}

std::size_t size_of(const Found<Set>& set) { return set ? set->size() : 0; }

// The visit stops soon after `visit` first returns false, but perhaps not at once.
void visit_common(Sets& sets, FunctionRef<bool(std::string_view)> visit) {
  std::ranges::sort(sets, {}, size_of);
  if (!sets.front()) return;
  bool wanted = true;
  const auto consider = [&](const Element& member) {
    const auto has_it = [&](const Found<Set>& set) { return set->contains(member.name); };
    if (wanted && std::all_of(sets.begin() + 1, sets.end(), has_it)) wanted = visit(member.name);
  };
  std::uint64_t cursor = 0;
  do {
    cursor = sets.front()->scan(cursor, consider);
  } while (cursor != 0 && wanted);
}

void intersect(Sets& sets, Set::Editor& result) {
  visit_common(sets, [&](std::string_view member) {
    result.add(member);
    return true;
  });
}

void unite(Sets& sets, Set::Editor& result) {
  for (const auto& set : sets) {
    if (set) set->for_each([&](const Element& member) { result.add(member.name); });
  }
}

// Either tests each member of the first set against the others, or copies the first and removes
// the others' members, whichever is less work.
void subtract(Sets& sets, Set::Editor& result) {
  if (!sets.front()) return;
  std::erase_if(sets, [](const Found<Set>& set) { return !set; });
  const Set first = *sets.front();
  const auto others = std::span{sets}.subspan(1);
  std::size_t total = 0;
  for (const auto& set : sets) total += set->size();
  if (first.size() * sets.size() / 2 <= total) {
    return first.for_each([&](const Element& member) {
      const auto has_it = [&](const Found<Set>& set) { return set->contains(member.name); };
      if (std::ranges::none_of(others, has_it)) result.add(member.name);
    });
  }
  first.for_each([&](const Element& member) { result.add(member.name); });
  for (const auto& set : others) {
    set->for_each([&](const Element& member) { result.erase(member.name); });
  }
}

template <Operation kOperation>
void reply_result(Call& call) {
  auto sets = read_sets(call, call.args().subspan(1));
  if (!sets) return;
  auto result = call.db().new_value<Set>("");
  kOperation(*sets, *result);
  call.reply().set(result->view().size());
  result->view().for_each([&](const Element& member) { call.reply().bulk(member.name); });
}

template <Operation kOperation>
void store_result(Call& call) {
  auto sets = read_sets(call, call.args().subspan(2));
  if (!sets) return;
  auto result = call.db().new_value<Set>(call.arg(1));
  kOperation(*sets, *result);
  call.reply().count(result->view().size());
  result.store({EventClass::set, call.command().name});
}

void sintercard(Call& call) {
  const auto key_count = count_arg(call, 1, kNoKeys, 1);
  if (!key_count) return;
  if (*key_count > call.argc() - 2) {
    return call.reply().error("ERR Number of keys can't be greater than number of args");
  }
  std::optional<std::size_t> limit = 0;
  for (std::size_t i = 2 + *key_count; i < call.argc(); i += 2) {
    if (i + 1 == call.argc() || !call.arg_is(i, "limit")) return call.reply().error(kSyntaxError);
    limit = count_arg(call, i + 1, kNegativeLimit);
    if (!limit) return;
  }
  auto sets = read_sets(call, call.args().subspan(2, *key_count));
  if (!sets) return;
  std::size_t count = 0;
  visit_common(*sets, [&](std::string_view /*member*/) { return ++count != *limit; });
  call.reply().count(count);
}

constexpr CommandFlags kStores = kWrite | kDenyOom;

constexpr Command kRows[] = {
    {.name = "sdiff",
     .run = reply_result<subtract>,
     .arity = -2,
     .flags = kReadOnly,
     .keys = kAllKeys,
     .tips = {Tip::nondeterministic_output_order},
     .syntax = "key [key ...]",
     .summary = "Lists the members of the first set that are in none of the others."},
    {.name = "sdiffstore",
     .run = store_result<subtract>,
     .arity = -3,
     .flags = kStores,
     .keys = kAllKeys,
     .needs = kNeedsToStore,
     .syntax = "destination key [key ...]",
     .summary = "Like SDIFF, but writes the result to a key."},
    {.name = "sinter",
     .run = reply_result<intersect>,
     .arity = -2,
     .flags = kReadOnly,
     .keys = kAllKeys,
     .tips = {Tip::nondeterministic_output_order},
     .syntax = "key [key ...]",
     .summary = "Lists the members that are in all the sets."},
    {.name = "sintercard",
     .run = sintercard,
     .arity = -3,
     .flags = kReadOnly,
     .keys = {.counted_at = 1},
     .syntax = "numkeys key [key ...] [LIMIT limit]",
     .summary = "Counts the members that are in all the sets, up to a limit."},
    {.name = "sinterstore",
     .run = store_result<intersect>,
     .arity = -3,
     .flags = kStores,
     .keys = kAllKeys,
     .needs = kNeedsToStore,
     .syntax = "destination key [key ...]",
     .summary = "Like SINTER, but writes the result to a key."},
    {.name = "sunion",
     .run = reply_result<unite>,
     .arity = -2,
     .flags = kReadOnly,
     .keys = kAllKeys,
     .tips = {Tip::nondeterministic_output_order},
     .syntax = "key [key ...]",
     .summary = "Lists the members that are in any of the sets."},
    {.name = "sunionstore",
     .run = store_result<unite>,
     .arity = -3,
     .flags = kStores,
     .keys = kAllKeys,
     .needs = kNeedsToStore,
     .syntax = "destination key [key ...]",
     .summary = "Like SUNION, but writes the result to a key."},
};

}  // namespace

std::span<const Command> set_algebra_commands() { return kRows; }

}  // namespace mayfly::collections
