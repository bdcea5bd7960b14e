// The set commands that work on members.
#include <string>
#include <vector>

#include "commands/collections/arguments.h"
#include "commands/collections/batches.h"
#include "commands/collections/groups.h"
#include "commands/collections/members.h"
#include "store/types/set.h"

namespace mayfly::collections {
namespace {

constexpr Event kSadd{EventClass::set, "sadd"};
constexpr Event kSrem{EventClass::set, "srem"};
constexpr Event kSpop{EventClass::set, "spop"};

std::size_t add_members(Edit<Set>& set, Args members) {
  auto change = set.change(kSadd);
  change->expect(members.size(), members.front());
  std::size_t added = 0;
  for (const auto member : members) added += change->add(member) ? 1 : 0;
  return added;
}

void sadd(Call& call) {
  auto set = call.db().edit_or_create<Set>(call.arg(1));
  if (call.refuse_wrong_type(set)) return;
  call.reply().count(add_members(set, call.args().subspan(2)));
}

void srem(Call& call) { remove_members<Set>(call, kSrem); }

void smove(Call& call) {
  const auto member = call.arg(3);
  const Found<Set> source{call.db().peek(call.arg(1))};
  const Found<Set> target{call.db().peek(call.arg(2))};
  if (call.refuse_wrong_type(source)) return;
  if (!source) return call.reply().integer(0);
  if (call.refuse_wrong_type(target)) return;
  const bool present = source->contains(member);
  call.reply().integer(present ? 1 : 0);
  if (!present || call.arg(1) == call.arg(2)) return;
  {
    auto from = call.db().edit<Set>(call.arg(1));
    from.change(kSrem)->erase(member);
  }
  auto to = call.db().edit_or_create<Set>(call.arg(2));
  add_members(to, call.args().subspan(3));
}

void sismember(Call& call) {
  const auto set = call.db().read<Set>(call.arg(1));
  if (call.refuse_wrong_type(set)) return;
  call.reply().integer(set && set->contains(call.arg(2)) ? 1 : 0);
}

void smismember(Call& call) {
  const auto set = call.db().read<Set>(call.arg(1));
  if (call.refuse_wrong_type(set)) return;
  call.reply().array(call.argc() - 2);
  for (const auto member : call.args().subspan(2)) {
    call.reply().integer(set && set->contains(member) ? 1 : 0);
  }
}

void pop_one(Call& call, Edit<Set>& set) {
  std::string member;
  set->view().visit_random(call.random(), [&](const Element& each) { member = each.name; });
  set.change(kSpop)->erase(member);
  call.log_as("SREM", call.arg(1), member);
  call.reply().bulk(member);
}

void pop_several(Call& call, Edit<Set>& set, std::size_t count) {
  std::vector<std::string> members;
  members.reserve(count);
  sample_distinct(set->view(), count, call.random(),
                  [&](const Element& each) { members.emplace_back(each.name); });
  auto change = set.change(kSpop);
  for (const auto& member : members) {
    change->erase(member);
    call.reply().bulk(member);
  }
  if (set->empty()) return call.log_as("DEL", call.arg(1));
  log_in_batches(call, "SREM", call.arg(1), members);
}

void spop(Call& call) {
  if (call.argc() > 3) return call.reply().error(kSyntaxError);
  std::optional<std::size_t> asked;
  if (call.argc() == 3) {
    asked = count_arg(call, 2, kMustBePositive);
    if (!asked) return;
  }
  auto set = call.db().edit<Set>(call.arg(1));
  if (call.refuse_wrong_type(set)) return;
  if (!asked) return set ? pop_one(call, set) : call.reply().null();
  const std::size_t count = set ? std::min(*asked, set->view().size()) : 0;
  call.reply().set(count);
  if (count > 0) pop_several(call, set, count);
}

void smembers(Call& call) {
  const auto set = call.db().read<Set>(call.arg(1));
  if (call.refuse_wrong_type(set)) return;
  if (!set) return call.reply().set(0);
  call.reply().set(set->size());
  set->for_each([&](const Element& member) { call.reply().bulk(member.name); });
}

constexpr Command kRows[] = {
    {.name = "sadd",
     .run = sadd,
     .arity = -3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = kOneKey,
     .needs = kNeedsToInsert,
     .syntax = "key member [member ...]",
     .summary = "Puts members in a set, and counts those that are new."},
    {.name = "scard",
     .run = reply_size<Set>,
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .needs = kNeedsNoRights,
     .syntax = "key",
     .summary = "Counts a set's members."},
    {.name = "sismember",
     .run = sismember,
     .arity = 3,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .needs = kNeedsNoRights,
     .syntax = "key member",
     .summary = "Says whether a set has a member."},
    {.name = "smembers",
     .run = smembers,
     .arity = 2,
     .flags = kReadOnly,
     .keys = kOneKey,
     .tips = {Tip::nondeterministic_output_order},
     .syntax = "key",
     .summary = "Reads a whole set."},
    {.name = "smismember",
     .run = smismember,
     .arity = -3,
     .flags = kReadOnly | kFast,
     .keys = kOneKey,
     .syntax = "key member [member ...]",
     .summary = "Says of each member whether a set has it."},
    {.name = "smove",
     .run = smove,
     .arity = 4,
     .flags = kWrite | kFast,
     .keys = kTwoKeys,
     .needs = kNeedsToMove,
     .syntax = "source destination member",
     .summary = "Takes a member out of one set and puts it in another."},
    {.name = "spop",
     .run = spop,
     .arity = -2,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsToTake,
     .tips = {Tip::nondeterministic_output},
     .syntax = "key [count]",
     .summary = "Takes members out of a set at random."},
    {.name = "srandmember",
     .run = reply_random_members<Set>,
     .arity = -2,
     .flags = kReadOnly,
     .keys = kOneKey,
     .tips = {Tip::nondeterministic_output},
     .syntax = "key [count]",
     .summary = "Picks members at random, with repeats if the count is negative.",
     .differs = kRepeatsAreLimited},
    {.name = "srem",
     .run = srem,
     .arity = -3,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsToErase,
     .syntax = "key member [member ...]",
     .summary = "Removes members, and counts those that were there."},
    {.name = "sscan",
     .run = reply_scan<Set>,
     .arity = -3,
     .flags = kReadOnly,
     .keys = kOneKey,
     .tips = {Tip::nondeterministic_output},
     .syntax = "key cursor [MATCH pattern] [COUNT count]",
     .summary = "Reads a set a few members at a time."},
};

}  // namespace

std::span<const Command> set_commands() { return kRows; }

}  // namespace mayfly::collections
