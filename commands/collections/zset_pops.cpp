// The sorted-set commands that take the lowest or highest members, and their blocking forms.
#include "commands/collections/arguments.h"
#include "commands/collections/first_ready.h"
#include "commands/collections/groups.h"
#include "commands/collections/members.h"
#include "common/numbers.h"
#include "store/types/sorted_set.h"

namespace mayfly::collections {
namespace {

constexpr EndNames kEnds{"MIN", "MAX"};
constexpr EndNames kPops{"ZPOPMIN", "ZPOPMAX"};
constexpr EndNames kEvents{"zpopmin", "zpopmax"};

void take(Edit<SortedSet>& zset, Direction from, std::size_t count, ElementVisitor write) {
  if (count == 0) return;
  const RankRange range = RankRange{0, zset->view().size()}.slice(from, 0, count);
  zset->view().for_each(range, from, write);
  zset.change({EventClass::zset, kEvents.of(from)})->erase(range);
}

void reply_member_and_score(Reply& reply, const Element& element) {
  reply.bulk(element.name);
  reply.real(element.score);
}

// Writes each as an array of two, even in RESP2.
auto as_arrays(Reply& reply) {
  return [&reply](const Element& each) {
    reply.array(2);
    reply_member_and_score(reply, each);
  };
}

template <Direction kFrom>
void pop(Call& call) {
  if (call.argc() > 3) return call.reply().error(kSyntaxError);
  std::optional<std::size_t> asked;
  if (call.argc() == 3) {
    asked = count_arg(call, 2, kMustBePositive);
    if (!asked) return;
  }
  auto zset = call.db().edit<SortedSet>(call.arg(1));
  if (call.refuse_wrong_type(zset)) return;
  if (!zset) return call.reply().array(0);
  if (!asked) return take(zset, kFrom, 1, as_arrays(call.reply()));
  const std::size_t count = std::min(*asked, zset->view().size());
  take(zset, kFrom, count, ScoredReply{call.reply(), true, count});
}

template <Direction kFrom>
void blocking_pop(Call& call) {
  const auto timeout = timeout_arg(call, call.argc() - 1);
  if (!timeout) return;
  const Args keys = call.args().subspan(1, call.argc() - 2);
  pop_first_ready<SortedSet>(call, keys, timeout, [&](std::string_view key, Edit<SortedSet>& zset) {
    call.reply().array(3);
    call.reply().bulk(key);
    take(zset, kFrom, 1, [&](const Element& each) { reply_member_and_score(call.reply(), each); });
    call.log_as(kPops.of(kFrom), key);
  });
}

void multi_pop(Call& call, const MultiPop& asked, std::optional<Milliseconds> timeout) {
  const auto serve = [&](std::string_view key, Edit<SortedSet>& zset) {
    const std::size_t count = std::min(asked.count, zset->view().size());
    call.reply().array(2);
    call.reply().bulk(key);
    call.reply().array(count);
    take(zset, asked.from, count, as_arrays(call.reply()));
    call.log_as(kPops.of(asked.from), key, NumberText{count});
  };
  pop_first_ready<SortedSet>(call, asked.keys, timeout, serve);
}

void zmpop(Call& call) {
  if (const auto asked = multi_pop_args(call, 1, kEnds)) multi_pop(call, *asked, std::nullopt);
}

void bzmpop(Call& call) {
  const auto asked = multi_pop_args(call, 2, kEnds);
  if (!asked) return;
  if (const auto timeout = timeout_arg(call, 1)) multi_pop(call, *asked, timeout);
}

constexpr Command kRows[] = {
    {.name = "bzmpop",
     .run = bzmpop,
     .arity = -5,
     .flags = kWrite | kBlocking,
     .keys = {.counted_at = 2},
     .needs = kNeedsToTake,
     .syntax = "timeout numkeys key [key ...] MIN|MAX [COUNT count]",
     .summary = "Like ZMPOP, but waits for one of the sorted sets to have a member."},
    {.name = "bzpopmax",
     .run = blocking_pop<Direction::backward>,
     .arity = -3,
     .flags = kWrite | kBlocking | kFast,
     .keys = {1, -2, 1},
     .needs = kNeedsToTake,
     .syntax = "key [key ...] timeout",
     .summary = "Takes the highest member of the first sorted set that has one, or waits."},
    {.name = "bzpopmin",
     .run = blocking_pop<Direction::forward>,
     .arity = -3,
     .flags = kWrite | kBlocking | kFast,
     .keys = {1, -2, 1},
     .needs = kNeedsToTake,
     .syntax = "key [key ...] timeout",
     .summary = "Takes the lowest member of the first sorted set that has one, or waits."},
    {.name = "zmpop",
     .run = zmpop,
     .arity = -4,
     .flags = kWrite,
     .keys = {.counted_at = 1},
     .needs = kNeedsToTake,
     .syntax = "numkeys key [key ...] MIN|MAX [COUNT count]",
     .summary = "Takes the lowest or highest members of the first sorted set that has any."},
    {.name = "zpopmax",
     .run = pop<Direction::backward>,
     .arity = -2,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsToTake,
     .syntax = "key [count]",
     .summary = "Takes the members with the highest scores."},
    {.name = "zpopmin",
     .run = pop<Direction::forward>,
     .arity = -2,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsToTake,
     .syntax = "key [count]",
     .summary = "Takes the members with the lowest scores."},
};

}  // namespace

std::span<const Command> zset_pop_commands() { return kRows; }

}  // namespace mayfly::collections
