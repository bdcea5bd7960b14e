// The list commands that pop or move items, and their blocking forms.
#include <string>

#include "commands/collections/arguments.h"
#include "commands/collections/first_ready.h"
#include "commands/collections/groups.h"
#include "commands/collections/list_ends.h"
#include "common/numbers.h"

namespace mayfly::collections {
namespace {

constexpr EndNames kEnds{"LEFT", "RIGHT"};
constexpr EndNames kPops{"LPOP", "RPOP"};

// Replies with an array of items or, given no count, with one item. Returns how many it took.
std::size_t pop_items(Reply& reply, Edit<List>& list, Direction from,
                      std::optional<std::size_t> count) {
  const RankRange range = list->view().all().slice(from, 0, count.value_or(1));
  if (count) reply.array(range.size());
  if (range.size() == 0) return 0;
  // The items are copied into the reply before they are erased, since nothing else holds them.
  reply_items(reply, list->view(), range, from);
  list.change(pop_event(from))->erase(range);
  return range.size();
}

template <Direction kFrom>
void pop(Call& call) {
  if (call.argc() > 3) return call.reply_wrong_arity();
  std::optional<std::size_t> count;
  if (call.argc() == 3) {
    count = count_arg(call, 2, kMustBePositive);
    if (!count) return;
  }
  auto list = call.db().edit<List>(call.arg(1));
  if (call.refuse_wrong_type(list)) return;
  if (!list) return count ? call.reply().null_array() : call.reply().null();
  pop_items(call.reply(), list, kFrom, count);
}

template <Direction kFrom>
void blocking_pop(Call& call) {
  const auto timeout = timeout_arg(call, call.argc() - 1);
  if (!timeout) return;
  const Args keys = call.args().subspan(1, call.argc() - 2);
  pop_first_ready<List>(call, keys, timeout, [&](std::string_view key, Edit<List>& list) {
    call.reply().array(2);
    call.reply().bulk(key);
    pop_items(call.reply(), list, kFrom, std::nullopt);
    call.log_as(kPops.of(kFrom), key);
  });
}

void multi_pop(Call& call, const MultiPop& asked, std::optional<Milliseconds> timeout) {
  pop_first_ready<List>(call, asked.keys, timeout, [&](std::string_view key, Edit<List>& list) {
    call.reply().array(2);
    call.reply().bulk(key);
    const std::size_t taken = pop_items(call.reply(), list, asked.from, asked.count);
    call.log_as(kPops.of(asked.from), key, NumberText{taken});
  });
}

void lmpop(Call& call) {
  if (const auto asked = multi_pop_args(call, 1, kEnds)) multi_pop(call, *asked, std::nullopt);
}

void blmpop(Call& call) {
  const auto asked = multi_pop_args(call, 2, kEnds);
  if (!asked) return;
  if (const auto timeout = timeout_arg(call, 1)) multi_pop(call, *asked, timeout);
}

struct Route {
  Direction from = Direction::backward;
  Direction to = Direction::forward;
};

std::optional<Route> route_args(Call& call) {
  const auto from = end_arg(call, 3, kEnds);
  const auto to = from ? end_arg(call, 4, kEnds) : std::nullopt;
  return to ? std::optional{Route{*from, *to}} : std::nullopt;
}

RankRange end_of(const List& list, Direction from) { return list.all().slice(from, 0, 1); }

void move_item(Call& call, Route route, std::optional<Milliseconds> timeout) {
  const auto source_key = call.arg(1);
  const auto target_key = call.arg(2);
  const Found<List> found{call.db().peek(source_key)};
  if (call.refuse_wrong_type(found)) return;
  if (!found) {
    if (timeout && call.block(call.args().subspan(1, 1), List::kType, *timeout)) return;
    return call.reply().null();
  }
  const std::string item{found->at(end_of(*found, route.from).first)};
  const std::string_view items[] = {item};
  const bool rotating = source_key == target_key;
  // The push comes before the pop, so that a target of the wrong type loses no item. It is also
  // the order of Redis's events.
  {
    auto target = call.db().edit_or_create<List>(target_key);
    if (call.refuse_wrong_type(target)) return;
    auto push = target.change(push_event(route.to));
    if (rotating) push->erase(end_of(target->view(), route.from));
    push->push(route.to, items);
  }
  auto source = call.db().edit<List>(source_key);
  if (rotating) {
    source.change(pop_event(route.from)).announce_anyway();
  } else {
    source.change(pop_event(route.from))->erase(end_of(source->view(), route.from));
  }
  if (timeout) {
    call.log_as("LMOVE", source_key, target_key, kEnds.of(route.from), kEnds.of(route.to));
  }
  call.reply().bulk(item);
}

void rpoplpush(Call& call) { move_item(call, Route{}, std::nullopt); }

void brpoplpush(Call& call) {
  if (const auto timeout = timeout_arg(call, 3)) move_item(call, Route{}, timeout);
}

void lmove(Call& call) {
  if (const auto route = route_args(call)) move_item(call, *route, std::nullopt);
}

void blmove(Call& call) {
  const auto route = route_args(call);
  if (!route) return;
  if (const auto timeout = timeout_arg(call, 5)) move_item(call, *route, timeout);
}

constexpr Command kRows[] = {
    {.name = "blmove",
     .run = blmove,
     .arity = 6,
     .flags = kWrite | kDenyOom | kBlocking,
     .keys = kTwoKeys,
     .needs = kNeedsToMove,
     .syntax = "source destination LEFT|RIGHT LEFT|RIGHT timeout",
     .summary = "Like LMOVE, but waits for the source to have an item."},
    {.name = "blmpop",
     .run = blmpop,
     .arity = -5,
     .flags = kWrite | kBlocking,
     .keys = {.counted_at = 2},
     .needs = kNeedsToTake,
     .syntax = "timeout numkeys key [key ...] LEFT|RIGHT [COUNT count]",
     .summary = "Like LMPOP, but waits for one of the lists to have an item."},
    {.name = "blpop",
     .run = blocking_pop<Direction::forward>,
     .arity = -3,
     .flags = kWrite | kBlocking,
     .keys = {1, -2, 1},
     .needs = kNeedsToTake,
     .syntax = "key [key ...] timeout",
     .summary = "Takes the front item of the first list that has one, waiting if none does."},
    {.name = "brpop",
     .run = blocking_pop<Direction::backward>,
     .arity = -3,
     .flags = kWrite | kBlocking,
     .keys = {1, -2, 1},
     .needs = kNeedsToTake,
     .syntax = "key [key ...] timeout",
     .summary = "Takes the back item of the first list that has one, waiting if none does."},
    {.name = "brpoplpush",
     .run = brpoplpush,
     .arity = 4,
     .flags = kWrite | kDenyOom | kBlocking,
     .keys = kTwoKeys,
     .needs = kNeedsToMove,
     .syntax = "source destination timeout",
     .summary = "The older form of BLMOVE with RIGHT LEFT."},
    {.name = "lmove",
     .run = lmove,
     .arity = 5,
     .flags = kWrite | kDenyOom,
     .keys = kTwoKeys,
     .needs = kNeedsToMove,
     .syntax = "source destination LEFT|RIGHT LEFT|RIGHT",
     .summary = "Moves an item from an end of one list to an end of another, or of the same."},
    {.name = "lmpop",
     .run = lmpop,
     .arity = -4,
     .flags = kWrite,
     .keys = {.counted_at = 1},
     .needs = kNeedsToTake,
     .syntax = "numkeys key [key ...] LEFT|RIGHT [COUNT count]",
     .summary = "Takes items from an end of the first list that has any."},
    {.name = "lpop",
     .run = pop<Direction::forward>,
     .arity = -2,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsToTake,
     .syntax = "key [count]",
     .summary = "Takes items from the front of a list."},
    {.name = "rpop",
     .run = pop<Direction::backward>,
     .arity = -2,
     .flags = kWrite | kFast,
     .keys = kOneKey,
     .needs = kNeedsToTake,
     .syntax = "key [count]",
     .summary = "Takes items from the back of a list."},
    {.name = "rpoplpush",
     .run = rpoplpush,
     .arity = 3,
     .flags = kWrite | kDenyOom,
     .keys = kTwoKeys,
     .needs = kNeedsToMove,
     .syntax = "source destination",
     .summary = "The older form of LMOVE with RIGHT LEFT."},
};

}  // namespace

std::span<const Command> list_pop_commands() { return kRows; }

}  // namespace mayfly::collections
